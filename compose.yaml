services:
  questledger:
    build: .
    environment:
      QUESTLEDGER_DATABASE_URL: postgresql://questledger@postgres/questledger
      PGPASSWORD: ${POSTGRES_PASSWORD:?Set POSTGRES_PASSWORD}
      # If this is empty, a key is generated into /data/admin.key.
      QUESTLEDGER_ADMIN_KEY: ${QUESTLEDGER_ADMIN_KEY:-}
    ports:
      - 127.0.0.1:8000:8000
    volumes:
      - data:/data
    depends_on:
      postgres:
        condition: service_healthy
    stop_grace_period: 30s
    restart: unless-stopped

  postgres:
    # No newer than the pg_dump in the Dockerfile.
    image: postgres:15
    environment:
      POSTGRES_USER: questledger
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?Set POSTGRES_PASSWORD}
    volumes:
      - postgres:/var/lib/postgresql/data
    shm_size: 256mb
    healthcheck:
      # Over TCP, which the image's temporary server does not listen on while it sets up.
      test: [CMD, pg_isready, --host=127.0.0.1, --username=questledger]
      interval: 2s
      retries: 30
    restart: unless-stopped

volumes:
  data:
  postgres:
