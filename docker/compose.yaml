# Needs POSTGRES_PASSWORD and REDIS_PASSWORD in docker/.env. Any other setting there reaches recaudit too.
x-recaudit: &recaudit
  build:
    context: ..
    dockerfile: docker/Dockerfile
    # `spark` adds Spark and Java, for a RECAUDIT_SPARK_URL that is not Spark Connect's sc://.
    target: ${IMAGE_TARGET:-service}
  init: true
  restart: unless-stopped
  stop_grace_period: 30s
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  env_file: .env
  environment:
    # What is set here wins over .env, so these are only defaults.
    RECAUDIT_DEFAULT_DATABASE_URL: postgresql://recaudit@postgres/recaudit
    PGPASSWORD: ${POSTGRES_PASSWORD:?set it in docker/.env}
    RECAUDIT_DEFAULT_BROKER_URL: redis://:${REDIS_PASSWORD:?set it in docker/.env}@redis/0
  volumes:
    - storage:/data
  depends_on:
    migrate: {condition: service_completed_successfully}
    redis: {condition: service_healthy}

x-patience: &patience
  interval: 30s
  timeout: 20s
  start_period: 60s

services:
  migrate:
    <<: *recaudit
    command: [migrate]
    restart: "no"
    depends_on:
      postgres: {condition: service_healthy}

  api:
    <<: *recaudit
    command: [api, --host, 0.0.0.0, --port, "8000"]
    ports: ["${API_ADDRESS:-127.0.0.1:8000}:8000"]
    healthcheck:
      <<: *patience
      test: [CMD, curl, --fail, --silent, "http://127.0.0.1:8000/readyz"]

  worker:
    <<: *recaudit
    command: [worker]
    healthcheck:
      <<: *patience
      test: [CMD, recaudit, health, worker]

  scheduler:
    <<: *recaudit
    command: [scheduler]
    healthcheck:
      <<: *patience
      test: [CMD, recaudit, health, scheduler]

  postgres:
    image: postgres:17
    restart: unless-stopped
    environment:
      POSTGRES_USER: recaudit
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?set it in docker/.env}
    volumes:
      - postgres:/var/lib/postgresql/data
    healthcheck:
      # Over TCP, because the image's first start runs a server that listens only on its socket.
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, recaudit]
      interval: 5s
      start_period: 60s

  redis:
    image: redis:7
    restart: unless-stopped
    command: [redis-server, --appendonly, "yes", --requirepass, "${REDIS_PASSWORD:?set it in docker/.env}"]
    environment:
      REDISCLI_AUTH: ${REDIS_PASSWORD:?set it in docker/.env}
    volumes:
      - redis:/data
    healthcheck:
      test: [CMD-SHELL, redis-cli ping | grep -q PONG]
      interval: 5s

volumes:
  storage:
  postgres:
  redis:
