# A subaccount's event is also signed with the primary account's key.
field: ["json:/signature/signature", "json:/signature/parent-signature"]
algorithm: hmac-sha256
encoding: hex
signed: "{timestamp}{json:/signature/token}"
timestamp: "json:/signature/timestamp"
# A retry is reported to repeat the first timestamp.
tolerance: none
