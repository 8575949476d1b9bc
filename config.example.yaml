# Every key is described in docs/configuration.md. To try this file:
#   export STRIPE_SECRET=... SHOPIFY_SECRET=... GITHUB_SECRET=... ACME_SECRET=...
#   oncegate check --config config.example.yaml

listen: 0.0.0.0:8080              # where webhooks arrive
metrics:
  listen: 0.0.0.0:9090            # /metrics, /healthz and /readyz

# The console and `oncegate events` need a token.
# admin:
#   tokens:
#     ops: { secret: { env: ADMIN_TOKEN }, role: operator }

upstream:
  url: http://127.0.0.1:3000      # the app
  timeout: 60s                    # after this, whether the app acted is unknown

data_dir: ./oncegate-data         # the embedded store and the spool; one process at a time

# Replicas share a Redis instead. Run it with maxmemory-policy noeviction.
# store:
#   url: redis://127.0.0.1:6379
#   namespace: shop               # one for each app
#   password: { env: REDIS_PASSWORD }

limits:
  body: 32MiB

sources:
  # A preset knows how its sender signs, what names an event and how long to remember it.
  stripe:
    provider: stripe
    path: /webhooks/stripe
    secrets: [{ env: STRIPE_SECRET }]   # list the old one too while rotating

  shopify:
    provider: shopify
    path: /webhooks/shopify/{*}
    secrets: [{ env: SHOPIFY_SECRET }]
    mode: observe                 # forward everything, and report what proxy would have stopped
    records:                      # see docs/records.md
      customers:
        when: { "header:X-Shopify-Topic": [customers/update] }
        key: ["json:/id"]
        version: "json:/updated_at"
        on_stale: skip
        echo: { window: 5m, ignore: [/updated_at] }

  github:
    provider: github
    path: /webhooks/github
    secrets: [{ env: GITHUB_SECRET }]
    # GitHub never retries, so what the app refuses is queued: see docs/delivery.md.
    delivery: { concurrency: 4, rate: 10/s }    # per replica
    labels: { repository: "json:/repository/full_name" }

  # A sender with no preset: see docs/signatures.md.
  acme:
    path: /webhooks/acme
    secrets: [{ env: ACME_SECRET }]
    signature:
      header: X-Acme-Signature
      prefix: "sha256="
    key: ["json:/event_id"]
    ttl: 14d                      # longer than the sender keeps retrying
    on_unknown: hold              # or retry, to risk a duplicate instead
    on_store_error: reject        # or spool to disk, or forward without deduplication
