header: X-Razorpay-Signature
algorithm: hmac-sha256
encoding: hex
