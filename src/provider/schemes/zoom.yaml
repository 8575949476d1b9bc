header: X-Zm-Signature
prefix: "v0="
algorithm: hmac-sha256
encoding: hex
signed: "v0:{timestamp}:{body}"
timestamp: "header:X-Zm-Request-Timestamp"
# A retry is not known to get a new timestamp, so any age is accepted.
tolerance: none
