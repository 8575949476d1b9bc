header: Linear-Signature
algorithm: hmac-sha256
encoding: hex
timestamp: "json:/webhookTimestamp?"
timestamp_format: milliseconds
# A retry is not known to get a new timestamp, and the last comes after about 7 hours.
tolerance: 12h
