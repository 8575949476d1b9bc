sender:
  name: Twilio Event Streams
  retries: 4h
  deadline: 5s
  unverified: >-
    A retry may regroup events, so each is claimed by itself.
signature: twilio
batch: { items: "json:", on_partial: forward }
# Each element is a CloudEvent, and each status of a message has its own id.
key: ["json:/source?", "json:/type?", "json:/id"]
ttl: 1d
wait: 3s
handshakes:
  # Every test of a sink has the account's id as its own.
  - when: { "json:/0/type": com.twilio.eventstreams.test-event }
sample:
  headers:
    Content-Type: application/json
  body: '[{"specversion":"1.0","type":"com.twilio.messaging.message.delivered","source":"/Messages/SM1","id":"EZ$ID","data":{}}]'
