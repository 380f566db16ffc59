# Set POSTGRES_PASSWORD and QDRANT_API_KEY first: see docs/operations.md.
services:
  gateway:
    build:
      context: .
      args:
        TORCH_INDEX: ${TORCH_INDEX:-}
    environment:
      SOURCEGATE_DATABASE_URL: postgresql://sourcegate@postgres/sourcegate
      PGPASSWORD: ${POSTGRES_PASSWORD:?Set POSTGRES_PASSWORD}
      SOURCEGATE_QDRANT_URL: http://qdrant:6333
      SOURCEGATE_QDRANT_API_KEY: ${QDRANT_API_KEY:?Set QDRANT_API_KEY}
      SOURCEGATE_TIMEZONE: ${SOURCEGATE_TIMEZONE:-UTC}
      SOURCEGATE_PUBLIC_URL: ${SOURCEGATE_PUBLIC_URL:-http://127.0.0.1:8420}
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
