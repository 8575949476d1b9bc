# export STRIPE_SECRET=whsec_example ADMIN_TOKEN=$(openssl rand -hex 20)
# docker compose up --build --detach
# docker compose exec oncegate oncegate send stripe -c /etc/oncegate/config/config.yaml --repeat 2
# docker compose exec oncegate oncegate events list
name: oncegate

services:
  oncegate:
    build:
      context: ../..
      dockerfile: deploy/Dockerfile
    ports:
      - "8080:8080"
      - "127.0.0.1:9090:9090"
    environment:
      STRIPE_SECRET: ${STRIPE_SECRET:?set it to the signing secret of the endpoint}
      ADMIN_TOKEN: ${ADMIN_TOKEN:?set it to a long random string}
      ONCEGATE_CONFIG: /etc/oncegate/config/config.yaml
    volumes:
      # The folder, since a mounted file stops changing once an editor replaces it.
      - ./config:/etc/oncegate/config:ro
    read_only: true
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]
    stop_grace_period: 75s        # above shutdown.delay plus shutdown.drain
    restart: unless-stopped
    depends_on: [app, redis]

  # Stands in for your app. It publishes no port, so nothing gets round oncegate.
  app:
    image: traefik/whoami
    command: [--port, "3000", --verbose]

  redis:
    image: redis:7
    command: [--appendonly, "yes", --appendfsync, always, --maxmemory-policy, noeviction]
    volumes:
      - redis:/data
    restart: unless-stopped

volumes:
  redis:
