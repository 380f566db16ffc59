# Set POSTGRES_PASSWORD and QDRANT_API_KEY first: see docs/operations.md.
services:
  gateway:
    build:
      context: .
      args:
        EXTRAS:
    env_file: # For what has no line below: the secrets of sources, and OpenTelemetry's variables.
      - path: .env
        required: false
    environment:
      SOURCEGATE_DATABASE_URL: postgresql://sourcegate@postgres/sourcegate
      PGPASSWORD: ${POSTGRES_PASSWORD:?Set POSTGRES_PASSWORD}
      SOURCEGATE_QDRANT_URL: http://qdrant:6333
      SOURCEGATE_QDRANT_API_KEY: ${QDRANT_API_KEY:?Set QDRANT_API_KEY}
      SOURCEGATE_TIMEZONE: ${SOURCEGATE_TIMEZONE:-UTC}
      SOURCEGATE_PUBLIC_URL: ${SOURCEGATE_PUBLIC_URL:-http://127.0.0.1:8420}
      # Each of these is passed on if your shell or .env sets it.
      SOURCEGATE_LOG_KEY_FILE:
      SOURCEGATE_QDRANT_CA_FILE:
      SOURCEGATE_QDRANT_SHARDS:
      SOURCEGATE_QDRANT_REPLICAS:
      SOURCEGATE_MODEL:
      SOURCEGATE_FLOOR:
      SOURCEGATE_RERANKER:
      SOURCEGATE_DEVICE:
      SOURCEGATE_WITHHOLD_INSTRUCTIONS:
      SOURCEGATE_QUERY_RETENTION_DAYS:
      SOURCEGATE_ALLOWED_ORIGINS:
      SOURCEGATE_LLM_URL:
      SOURCEGATE_LLM_MODEL:
      SOURCEGATE_LLM_API_KEY:
      SOURCEGATE_LLM_CEILING:
      SOURCEGATE_LLM_WINDOW:
      SOURCEGATE_LLM_SECONDS:
      SOURCEGATE_LLM_CONCURRENT:
      SOURCEGATE_MAX_BODY_BYTES:
      SOURCEGATE_MAX_ADMIN_BODY_BYTES:
      SOURCEGATE_MAX_BODY_SECONDS:
      SOURCEGATE_MAX_UPLOADS:
      SOURCEGATE_MAX_UPLOAD_BYTES:
      SOURCEGATE_MAX_QUERY_CHARACTERS:
      SOURCEGATE_MAX_BATCH:
      SOURCEGATE_RATE_PER_SECOND:
      SOURCEGATE_RATE_BURST:
      SOURCEGATE_MAX_CONCURRENT:
      SOURCEGATE_MAX_QUEUE:
      SOURCEGATE_MAX_QUEUE_SECONDS:
      SOURCEGATE_SHUTDOWN_SECONDS:
      SOURCEGATE_METRICS_TOKEN:
      SOURCEGATE_LOG_LEVEL:
      SOURCEGATE_OIDC_ISSUER:
      SOURCEGATE_OIDC_AUDIENCE:
      SOURCEGATE_OIDC_SCOPES:
      SOURCEGATE_OIDC_ACCEPT_ID_TOKENS:
      SOURCEGATE_OIDC_ALGORITHMS:
      SOURCEGATE_OIDC_USER_CLAIM:
      SOURCEGATE_OIDC_USER_IGNORES_CASE:
      SOURCEGATE_OIDC_GROUPS_CLAIM:
      SOURCEGATE_OIDC_TENANT_CLAIM:
      SOURCEGATE_OIDC_CLIENT_ID:
      SOURCEGATE_OIDC_CLIENT_SECRET:
      SOURCEGATE_CONSOLE_ADMINISTRATORS:
      SOURCEGATE_CONSOLE_AUDITORS:
      SOURCEGATE_CONSOLE_VIEW_AS:
      SOURCEGATE_SESSION_MINUTES:
    stop_grace_period: 30s
    ports:
      - 127.0.0.1:8420:8420
    volumes:
      - gateway:/data # The log's signing key.
    healthcheck:
      test: [CMD, python, -c, "import urllib.request; urllib.request.urlopen('http://127.0.0.1:8420/readyz', timeout=5)"]
      interval: 10s
      timeout: 6s
      start_period: 30s
    depends_on:
      postgres:
        condition: service_healthy
      qdrant:
        condition: service_healthy
    restart: unless-stopped

  postgres:
    image: postgres:17.6-bookworm
    environment:
      POSTGRES_USER: sourcegate
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?Set POSTGRES_PASSWORD}
    volumes:
      - postgres:/var/lib/postgresql/data
    healthcheck:
      test: [CMD, pg_isready, -h, 127.0.0.1, -U, sourcegate]
      interval: 5s
      retries: 12
    restart: unless-stopped

  qdrant:
    image: qdrant/qdrant:v1.21.0
    environment:
      QDRANT__SERVICE__API_KEY: ${QDRANT_API_KEY:?Set QDRANT_API_KEY}
      QDRANT__TELEMETRY_DISABLED: "true"
    volumes:
      - qdrant:/qdrant/storage
    healthcheck:
      # The image has no HTTP client.
      test: [CMD, bash, -c, "exec 3<>/dev/tcp/127.0.0.1/6333"]
      interval: 5s
      retries: 12
    restart: unless-stopped

volumes:
  gateway:
  postgres:
  qdrant:
