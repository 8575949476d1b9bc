header: X-PagerDuty-Signature
prefix: "v1="
algorithm: hmac-sha256
encoding: hex
separator: ","
