sender:
  name: SendGrid Event Webhook
  retries: 24h
  deadline: 10s
  unverified: >-
    A retry may regroup events, so each is claimed by itself. The test button is assumed to use the
    address `example@test.com`. The deadline is from a third party.
signature: sendgrid
batch: { items: "json:", on_partial: forward }
# All the events of one message share sg_message_id.
key: ["json:/sg_event_id"]
ttl: 2d
wait: 8s
handshakes:
  # The test button may send the same ids every time.
  - when: { "json:/0/email": example@test.com }
sample:
  headers:
    Content-Type: application/json
  body: '[{"email":"user@example.com","event":"delivered","sg_event_id":"$ID","sg_message_id":"m1","timestamp":1767225600}]'
