header: X-Slack-Signature
prefix: "v0="
algorithm: hmac-sha256
encoding: hex
signed: "v0:{timestamp}:{body}"
timestamp: "header:X-Slack-Request-Timestamp"
tolerance: 5m
