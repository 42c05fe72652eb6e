-- The feed and webhooks. These tables hold positions and keys, never a copy of an entry.

-- Where an erased entry stood, so that a cursor on it can be told from one whose entry was lost in a restore.
CREATE TABLE feed_gap (
    position bigint PRIMARY KEY,
    mark bytea NOT NULL
);

CREATE FUNCTION feed_mark(hash bytea) RETURNS bytea LANGUAGE sql IMMUTABLE RETURN substring(hash FOR 7);

CREATE FUNCTION keep_feed_gaps() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO feed_gap SELECT position, feed_mark(hash) FROM erased ON CONFLICT DO NOTHING;
    RETURN NULL;
END $$;

CREATE TRIGGER leaves_a_gap AFTER DELETE ON journal REFERENCING OLD TABLE AS erased EXECUTE FUNCTION keep_feed_gaps();
ALTER TABLE journal ENABLE ALWAYS TRIGGER leaves_a_gap;

-- The last visible entry, and the commits in flight just after it was seen. A commit takes commit_lock() before it
-- draws a position and keeps it until it is visible, so only these can still add an earlier entry. Looking at the
-- lock's holders, unlike taking it, makes no writer wait.
CREATE FUNCTION sight_feed(settled bigint, OUT head bigint, OUT mark bytea, OUT in_flight text[])
LANGUAGE plpgsql SET enable_seqscan = off SET jit = off
AS $$
BEGIN
    SELECT j.position, feed_mark(j.hash) INTO head, mark FROM journal j ORDER BY j.position DESC LIMIT 1;
    IF head <> settled THEN
        SELECT array_agg(virtualtransaction) INTO in_flight FROM pg_locks
        WHERE locktype = 'advisory' AND objsubid = 1 AND (classid::bigint << 32 | objid::bigint) = commit_lock()
            AND database = (SELECT oid FROM pg_database WHERE datname = current_database());
    END IF;
END $$;

-- Entries up to `position` have been queued as messages. One worker at a time, the holder, sends them.
CREATE TABLE webhook (
    id text COLLATE "C" PRIMARY KEY,
    definition json NOT NULL,
    position bigint NOT NULL,
    disabled boolean NOT NULL DEFAULT false,
    last_error text,
    last_failed_at timestamptz,
    holder text,
    held_until timestamptz NOT NULL DEFAULT '-infinity'
) WITH (fillfactor = 20);

-- An entry that a receiver has yet to accept. A dead one has no `due_at`. A player's live messages all share one
-- `due_at`, which keeps them in order. Whoever writes here first locks the webhook's row.
CREATE TABLE webhook_message (
    player bigint NOT NULL,
    position bigint NOT NULL,
    due_at timestamptz,
    failed_at timestamptz,
    attempts integer NOT NULL DEFAULT 0,
    webhook text COLLATE "C" NOT NULL,
    error text,
    PRIMARY KEY (webhook, player, position)
) WITH (autovacuum_vacuum_scale_factor = 0, autovacuum_vacuum_threshold = 10000, vacuum_truncate = false);
CREATE INDEX due_messages ON webhook_message (webhook, due_at, position) WHERE due_at IS NOT NULL;
CREATE INDEX dead_messages ON webhook_message (webhook, position) WHERE due_at IS NULL;
