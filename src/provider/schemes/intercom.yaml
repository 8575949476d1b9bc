header: X-Hub-Signature
prefix: "sha1="
algorithm: hmac-sha1
encoding: hex
