# Shopify's newer Events product drops the X- from every header.
header: [X-Shopify-Hmac-Sha256, Shopify-Hmac-Sha256]
algorithm: hmac-sha256
encoding: base64
