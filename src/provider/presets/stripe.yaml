sender: { name: Stripe, retries: 3d }
signature:
  header: Stripe-Signature
  separator: ","
  prefix: "v1="
  algorithm: hmac-sha256
  encoding: hex
  signed: "{timestamp}.{body}"
  timestamp: { prefix: "t=" }
  tolerance: 5m
# The event's id survives retries and resends. Different events share an object's id.
key: ["json:/id"]
# Stripe's CLI can resend an event for 30 days.
ttl: 31d
wait: 4s
sample:
  headers: { Content-Type: application/json }
  body: '{"id":"evt_$ID","object":"event","type":"payment_intent.succeeded","livemode":false,"data":{"object":{"id":"pi_$ID","object":"payment_intent","amount":2000,"currency":"usd"}}}'
