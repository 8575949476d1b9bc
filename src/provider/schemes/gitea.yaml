# Only a JSON POST is signed over its body, so choose that content type for the hook.
header: [X-Gitea-Signature, X-Forgejo-Signature]
algorithm: hmac-sha256
encoding: hex
