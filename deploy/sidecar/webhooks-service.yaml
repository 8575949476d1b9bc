# A pod whose app is unready leaves the app's Service, sidecar and all. It stays in this one, so
# route the webhook paths here.
apiVersion: v1
kind: Service
metadata:
  name: shop-webhooks
spec:
  publishNotReadyAddresses: true
  selector:
    oncegate/instance: shop
  ports:
    - { name: http, port: 80, targetPort: 8080 }
