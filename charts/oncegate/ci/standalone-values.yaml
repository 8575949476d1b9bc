# Two replicas on Redis, in front of the Service "shop". The Secret "shop-webhooks" holds the keys
# "stripe" and "redis".
image:
  repository: registry.example.com/oncegate

replicaCount: 2

existingSecrets: [shop-webhooks]

config:
  upstream:
    url: http://shop:80
  store:
    url: redis://redis:6379
    password: { file: /etc/oncegate/secrets/shop-webhooks/redis }
  sources:
    stripe:
      provider: stripe
      path: /webhooks/stripe
      secrets: [{ file: /etc/oncegate/secrets/shop-webhooks/stripe }]

podDisruptionBudget:
  enabled: true

networkPolicy:
  enabled: true
  metricsFrom:
    - namespaceSelector:
        matchLabels: { kubernetes.io/metadata.name: monitoring }
