listen: 127.0.0.1:$port
metrics: { listen: "127.0.0.1:$metrics" }
upstream: { url: "http://127.0.0.1:$app" }
$store
sources:
  batch:
    path: /batch
    mode: $mode
    signature: none
    key: ["json:/id"]
    batch: { items: "json:" }
