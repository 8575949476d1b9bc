header: X-Hub-Signature
prefix: "sha256="
algorithm: hmac-sha256
encoding: hex
