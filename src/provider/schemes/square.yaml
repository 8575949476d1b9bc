header: X-Square-HmacSha256-Signature
algorithm: hmac-sha256
encoding: base64
signed: "{url}{body}"
