# A fleet to try out: three workers, PostgreSQL, and a Vault in development mode, which keeps its secrets in memory.
# docs/fleet.md says how to start it and what to change for production.
name: codetether

services:
  worker:
    build: ..
    deploy:
      replicas: 3
    ports:
      - 127.0.0.1:41241-41243:41241
    environment:
      CODETETHER_CONFIG: /etc/codetether/config.toml
      CODETETHER_AUTH_TOKEN: ${CODETETHER_AUTH_TOKEN:?choose the token that clients send}
      CODETETHER_DATABASE_URL: postgres://codetether:${POSTGRES_PASSWORD:?choose a password}@postgres/codetether
      VAULT_ADDR: http://vault:8200
      VAULT_TOKEN: ${VAULT_TOKEN:?choose a root token for Vault}
    volumes:
      - ./worker.toml:/etc/codetether/config.toml:ro
    # bubblewrap needs user namespaces and a fresh /proc, which Docker's default profiles refuse.
    security_opt:
      - seccomp=unconfined
      - apparmor=unconfined
      - systempaths=unconfined
    stop_grace_period: 40s
    restart: unless-stopped
    depends_on:
      postgres:
        condition: service_healthy
      vault:
        condition: service_healthy

  postgres:
    image: postgres:17
    environment:
      POSTGRES_USER: codetether
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?choose a password}
    volumes:
      - postgres:/var/lib/postgresql/data
    healthcheck:
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, codetether]
      interval: 2s
      retries: 30
    restart: unless-stopped

  vault:
    image: hashicorp/vault:1.20
    cap_add: [IPC_LOCK]
    environment:
      VAULT_DEV_ROOT_TOKEN_ID: ${VAULT_TOKEN:?choose a root token for Vault}
      VAULT_TOKEN: ${VAULT_TOKEN:?choose a root token for Vault}
      VAULT_ADDR: http://127.0.0.1:8200
    healthcheck:
      test: [CMD, vault, status]
      interval: 2s
      retries: 30

volumes:
  postgres:
