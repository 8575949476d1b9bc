sender:
  name: Paddle Billing
  retries: 3d
  deadline: 5s
  unverified: >-
    Paddle's pages give both 2 and 3 days of retries.
signature: paddle
# A replay keeps event_id and gets a new notification_id.
key: ["json:/event_id"]
ignore: [/notification_id]
# A notification can be replayed for 90 days.
ttl: 91d
wait: 2s
sample:
  headers:
    Content-Type: application/json
  body: '{"event_id":"evt_$ID","event_type":"transaction.completed","notification_id":"ntf_$ID","data":{"id":"txn_$ID"}}'
