header: X-Twilio-Signature
algorithm: hmac-sha1
encoding: base64
signed: "{url}{sorted_form}"
# A body that is no form is signed through its hash in the URL.
body_hash: "query:bodySHA256"
# Twilio signs some URLs with their port and some without.
port_variants: true
algorithm_from:
  header: X-Twilio-Webhooks-Signature-Settings
  prefix: "algorithm="
  names: { HMAC_SHA1: hmac-sha1, HMAC_SHA256: hmac-sha256 }
