header: HmacSignature
algorithm: hmac-sha256
encoding: base64
secret_encoding: hex
