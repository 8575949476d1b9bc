# docs/configuration.md describes every key, and how to have your editor check them.
# To try this file:
#   export STRIPE_SECRET=... SHOPIFY_SECRET=... GITHUB_SECRET=... ACME_SECRET=...
#   oncegate check --config config.example.yaml

listen: 0.0.0.0:8080              # where webhooks arrive
metrics:
  listen: 0.0.0.0:9090            # /metrics, /healthz and /readyz

# The console needs a token. `oncegate events` needs none on this machine.
# admin:
#   tokens:
#     ops: { secret: { env: ADMIN_TOKEN }, role: operator }

# A chat message says when events need a person: see docs/notify.md.
# notify: { url: { env: CHAT_HOOK } }

# Stored requests are in clear unless there is a key: see docs/encryption.md.
# encryption: { keys: [{ env: ENCRYPTION_KEY }] }

upstream:
  url: http://127.0.0.1:3000      # the app
  timeout: 60s                    # a slower answer leaves it unknown whether the app acted

data_dir: ./oncegate-data         # holds the embedded store and the spool, for one process

# To run several replicas, give them one Redis, with maxmemory-policy noeviction, or one PostgreSQL.
# store:
#   url: redis://127.0.0.1:6379   # or postgres://oncegate@127.0.0.1:5432/shop
#   namespace: shop               # give each app its own
#   password: { env: REDIS_PASSWORD }
#   compact: true                 # for Redis: a third of the memory; upgrade every replica first

limits:
  body: 32MiB

sources:
  # A preset knows how its sender signs, what names an event and how long to remember it.
  stripe:
    provider: stripe
    path: /webhooks/stripe
    secrets: [{ env: STRIPE_SECRET }]   # while you rotate it, list the old one too

  shopify:
    provider: shopify
    path: /webhooks/shopify/{*}
    secrets: [{ env: SHOPIFY_SECRET }]
    mode: observe                 # forwards everything, and reports what `proxy` would stop
    records:                      # skips echoes and stale updates: see docs/records.md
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
    delivery: { concurrency: 4, rate: 10/s }    # both limits are per replica
    labels: { repository: "json:/repository/full_name" }

  # This sender has no preset, so the source describes it: see docs/signatures.md.
  acme:
    path: /webhooks/acme
    secrets: [{ env: ACME_SECRET }]
    signature:
      header: X-Acme-Signature
      prefix: "sha256="
    key: ["json:/event_id"]
    ttl: 14d                      # keep this longer than the sender's retries
    on_unknown: hold              # `retry` would risk a duplicate instead of asking a person
    on_store_error: reject        # `spool` would use the disk, and `forward` would risk repeats
