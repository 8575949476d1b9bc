header: X-Paystack-Signature
algorithm: hmac-sha512
encoding: hex
