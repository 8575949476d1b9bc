header: Paddle-Signature
prefix: "h1="
algorithm: hmac-sha256
encoding: hex
separator: ";"
signed: "{timestamp}:{body}"
timestamp: { prefix: "ts=" }
# Paddle's SDKs allow 5 seconds, which a slightly wrong clock would use up.
tolerance: 5m
