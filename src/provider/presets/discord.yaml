sender:
  name: Discord webhook events
  retries: 10m
  deadline: 3s
  unverified: >-
    A retry that changes the content is forwarded.
signature: discord
# There is no event id. The body holds the time at which the event happened.
key: [canonical]
ttl: 1h
wait: 2s
ack: { status: 204, content_type: application/json }
handshakes:
  - when: { "json:/type": 0 }
sample:
  headers:
    Content-Type: application/json
  body: '{"version":1,"application_id":"1","type":1,"event":{"type":"ENTITLEMENT_CREATE","timestamp":"2026-01-01T00:00:00.000000","data":{"id":"$ID"}}}'
