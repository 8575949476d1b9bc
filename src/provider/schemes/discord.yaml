header: X-Signature-Ed25519
algorithm: ed25519
encoding: hex
secret_encoding: hex
signed: "{timestamp}{body}"
timestamp: "header:X-Signature-Timestamp"
# A retry is not known to get a new timestamp, so any age is accepted.
tolerance: none
