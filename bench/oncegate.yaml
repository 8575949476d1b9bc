# Logging and metrics stay on.
listen: 127.0.0.1:$port
metrics: { listen: "127.0.0.1:$metrics" }
upstream: { url: "http://127.0.0.1:$app", idle_timeout: $idle_timeout }
$store
$settings
sources:
  $sender:
    provider: $sender
    path: /$sender
    mode: $mode
    secrets: ["$secret"]
