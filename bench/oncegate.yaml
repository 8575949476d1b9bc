# Defaults throughout: logging and metrics stay on.
listen: 127.0.0.1:$port
metrics: { listen: "127.0.0.1:$metrics" }
upstream: { url: "http://127.0.0.1:$app" }
$store
sources:
  github:
    provider: github
    path: /github
    mode: $mode
    secrets: ["$secret"]
