header: webhook-signature
separator: " "
prefix: "v1,"
algorithm: hmac-sha256
encoding: base64
secret_encoding: whsec-or-text
public_key_prefix: "v1a,"
signed: "{header:webhook-id}.{timestamp}.{body}"
timestamp: "header:webhook-timestamp"
tolerance: 5m
