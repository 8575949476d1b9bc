header: X-Zendesk-Webhook-Signature
algorithm: hmac-sha256
encoding: base64
signed: "{timestamp}{body}"
timestamp: "header:X-Zendesk-Webhook-Signature-Timestamp"
timestamp_format: rfc3339
# A retry is not known to get a new timestamp, so any age is accepted.
tolerance: none
