header: X-HubSpot-Signature-v3
algorithm: hmac-sha256
encoding: base64
signed: "{method}{decoded_url}{body}{timestamp}"
timestamp: "header:X-HubSpot-Request-Timestamp"
timestamp_format: milliseconds
tolerance: 5m
