header: X-WC-Webhook-Signature
algorithm: hmac-sha256
encoding: base64
secret_encoding: html
