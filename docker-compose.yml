# Put POSTGRES_PASSWORD and PRUNERY_API_KEYS in .env, then:
#   docker compose up --build --detach --scale worker=2

# Add any other PRUNERY_ setting here.
x-settings: &settings
  PRUNERY_DATABASE_URL: postgresql://prunery@postgres:5432/prunery
  PGPASSWORD: ${POSTGRES_PASSWORD:?Set POSTGRES_PASSWORD, for example in .env}
  PRUNERY_BROKER_URL: redis://redis:6379/0

x-prunery: &prunery
  build: .
  init: true
  restart: unless-stopped
  depends_on:
    postgres: { condition: service_healthy }
    redis: { condition: service_healthy }

services:
  api:
    <<: *prunery
    command: [prunery, serve, --host, 0.0.0.0, --port, "8000"]
    environment:
      <<: *settings
      PRUNERY_API_KEYS: ${PRUNERY_API_KEYS:?Set PRUNERY_API_KEYS, for example in .env}
      PRUNERY_PREDICT_KEYS: ${PRUNERY_PREDICT_KEYS:-}
    ports: ["8000:8000"]

  worker:
    <<: *prunery
    command: [prunery, worker]
    environment:
      <<: *settings
      PRUNERY_THREADS: ${PRUNERY_THREADS:-}
    healthcheck: { disable: true }

  postgres:
    image: postgres:17
    restart: unless-stopped
    environment:
      POSTGRES_USER: prunery
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?Set POSTGRES_PASSWORD, for example in .env}
    volumes: ["postgres:/var/lib/postgresql/data"]
    healthcheck:
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, prunery]
      interval: 2s
      retries: 30

  redis:
    image: redis:7
    restart: unless-stopped
    volumes: ["redis:/data"]
    healthcheck:
      test: [CMD, redis-cli, ping]
      interval: 2s
      retries: 30

volumes:
  postgres:
  redis:
