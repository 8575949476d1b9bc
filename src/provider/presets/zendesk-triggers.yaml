sender:
  name: Zendesk triggers and automations
  deadline: 12s
  unverified: >-
    A retry may get a new invocation id, and is then forwarded. The deadline is from a third party.
signature: zendesk
# The body is whatever the trigger says, and two real firings can be identical.
key: ["header:X-Zendesk-Webhook-Id?", "header:X-Zendesk-Webhook-Invocation-Id"]
ttl: 1d
wait: 8s
sample:
  headers:
    Content-Type: application/json
    X-Zendesk-Webhook-Id: w1
    X-Zendesk-Webhook-Invocation-Id: $ID
  body: '{"ticket_id":"1"}'
