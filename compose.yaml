# docs/deploying.md says how to write the .env that this reads.
name: countersign

x-countersign: &countersign
  build: .
  init: true
  restart: unless-stopped
  # Any other setting in .env reaches every process.
  env_file: .env
  environment:
    DATABASE_URL: postgresql://countersign:${POSTGRES_PASSWORD:?see docs/deploying.md}@postgres/countersign
    CELERY_BROKER_URL: redis://redis:6379/0
    COUNTERSIGN_DJANGO_KEY: ${COUNTERSIGN_DJANGO_KEY:?see docs/deploying.md}
    COUNTERSIGN_ENCRYPTION_KEY: ${COUNTERSIGN_ENCRYPTION_KEY:?see docs/deploying.md}
    COUNTERSIGN_AUDIT_KEY: ${COUNTERSIGN_AUDIT_KEY:?see docs/deploying.md}
    COUNTERSIGN_HOSTS: web,${COUNTERSIGN_HOSTS:-}
  volumes:
    - data:/var/lib/countersign # files, and the log's newest checkpoint
  depends_on:
    postgres: { condition: service_healthy }
    redis: { condition: service_healthy }

services:
  web:
    <<: *countersign
    ports:
      - 127.0.0.1:8000:8000 # for a proxy on this machine, which ends TLS
    healthcheck:
      test: [CMD, python, -c, "import urllib.request as it; it.urlopen('http://127.0.0.1:8000/healthz')"]
      interval: 10s
      start_period: 2m

  worker:
    <<: *countersign
    command: [worker]
    # A write that is cut off becomes an unknown outcome, which a reviewer must settle.
    stop_grace_period: 2m
    deploy:
      replicas: 2

  scheduler:
    <<: *countersign
    command: [scheduler]

  chat:
    <<: *countersign
    command: [chat]
    profiles: [chat]

  postgres:
    image: postgres:17
    restart: unless-stopped
    command: [postgres, -c, max_connections=200]
    shm_size: 256mb # parallel queries can outgrow Docker's 64 MB
    environment:
      POSTGRES_USER: countersign
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?see docs/deploying.md}
    volumes:
      - postgres:/var/lib/postgresql/data
    healthcheck:
      # Over TCP, since the image's first start answers on its socket before it is ready.
      test: [CMD, pg_isready, --host=127.0.0.1, --username=countersign]
      interval: 2s
      retries: 30

  redis:
    image: redis:8
    restart: unless-stopped
    # Nothing is kept: the scheduler finds again whatever a task would have announced.
    command: [redis-server, --save, ""]
    healthcheck:
      test: [CMD, redis-cli, ping]
      interval: 2s
      retries: 30

volumes:
  data:
  postgres:
