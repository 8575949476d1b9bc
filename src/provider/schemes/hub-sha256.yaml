header: X-Hub-Signature-256
prefix: "sha256="
algorithm: hmac-sha256
encoding: hex
