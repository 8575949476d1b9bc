admin:                            # for `docker compose exec oncegate oncegate events`
  listen: 127.0.0.1:9091
  tokens:
    compose: { secret: { env: ADMIN_TOKEN }, role: operator }
upstream:
  url: http://app:3000
pass: ["/"]                       # everything that is not a webhook
store:
  url: redis://redis:6379
  namespace: app
shutdown: { delay: 0s, drain: 65s }
sources:
  stripe:
    provider: stripe
    path: /webhooks/stripe
    secrets: [{ env: STRIPE_SECRET }]
