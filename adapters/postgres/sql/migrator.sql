-- name: lock
-- Whoever waited for the lock must see what its last owner committed, whatever the role's defaults.
SET TRANSACTION ISOLATION LEVEL READ COMMITTED;
SET LOCAL statement_timeout = 0;
SET LOCAL lock_timeout = 0;
SET LOCAL idle_in_transaction_session_timeout = '10s';
SET LOCAL maintenance_work_mem = '256MB';
SELECT pg_advisory_xact_lock(hashtextextended('questledger migrations', 0));

-- name: tracked
SELECT EXISTS (
    SELECT FROM pg_tables WHERE tablename = 'questledger_migrations' AND schemaname = ANY (current_schemas(false))
);

-- name: track
CREATE TABLE IF NOT EXISTS questledger_migrations (
    name text PRIMARY KEY,
    checksum text NOT NULL,
    applied_at timestamptz NOT NULL DEFAULT now()
);

-- name: applied
SELECT name, checksum FROM questledger_migrations;

-- name: record
INSERT INTO questledger_migrations (name, checksum) VALUES (%s, %s);
