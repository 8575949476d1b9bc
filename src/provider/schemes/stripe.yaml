header: Stripe-Signature
prefix: "v1="
algorithm: hmac-sha256
encoding: hex
separator: ","
signed: "{timestamp}.{body}"
timestamp: { prefix: "t=" }
tolerance: 5m
