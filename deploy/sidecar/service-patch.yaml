# Sends the app's traffic through oncegate. The port is a number because not every version of
# Kubernetes and its add-ons finds a sidecar's port by name.
apiVersion: v1
kind: Service
metadata:
  name: shop
spec:
  ports:
    - { port: 80, targetPort: 8080 }
