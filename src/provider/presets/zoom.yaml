sender:
  name: Zoom
  retries: 85m
  deadline: 3s
  unverified: >-
    No id header is known to survive a retry. A repeat with a new download token is forwarded.
signature: zoom
# There is no event id, and two participants of one meeting can share an event_ts.
key: [canonical]
ttl: 1d
wait: 2s
handshakes:
  - when: { "json:/event": endpoint.url_validation }
sample:
  headers:
    Content-Type: application/json
  body: '{"event":"meeting.started","event_ts":1767225600000,"payload":{"account_id":"A1","object":{"id":"$ID"}}}'
