sender:
  name: OpenAI
  retries: 72h
  unverified: >-
    The deadline is given only as a few seconds.
signature: openai
# The id is signed and survives retries, while the timestamp and signature change.
key: ["header:webhook-id"]
ttl: 7d
wait: 2s
sample:
  headers:
    Content-Type: application/json
    webhook-id: wh_$ID
  body: '{"object":"event","id":"evt_$ID","type":"response.completed","data":{"id":"resp_$ID"}}'
