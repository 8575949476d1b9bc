each: "json:/notificationItems"
field: "json:/NotificationRequestItem/additionalData/hmacSignature"
algorithm: hmac-sha256
encoding: base64
secret_encoding: hex
signed: "{json:/NotificationRequestItem/pspReference?}:\
  {json:/NotificationRequestItem/originalReference?}:\
  {json:/NotificationRequestItem/merchantAccountCode?}:\
  {json:/NotificationRequestItem/merchantReference?}:\
  {json:/NotificationRequestItem/amount/value?}:\
  {json:/NotificationRequestItem/amount/currency?}:\
  {json:/NotificationRequestItem/eventCode?}:\
  {json:/NotificationRequestItem/success?}"
