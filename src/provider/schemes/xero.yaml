header: X-Xero-Signature
algorithm: hmac-sha256
encoding: base64
