header: X-Twilio-Email-Event-Webhook-Signature
algorithm: ecdsa-p256
encoding: base64
secret_encoding: base64
signed: "{timestamp}{body}"
timestamp: "header:X-Twilio-Email-Event-Webhook-Timestamp"
# A retry is not known to get a new timestamp, so any age is accepted.
tolerance: none
