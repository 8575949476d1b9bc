header: Typeform-Signature
prefix: "sha256="
algorithm: hmac-sha256
encoding: base64
