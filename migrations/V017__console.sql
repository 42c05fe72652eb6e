-- The console: drafts of the pack, search by the end of an id, and more to know of a webhook.

CREATE TABLE pack_draft (
    id text COLLATE "C" PRIMARY KEY,
    number bigint NOT NULL,
    draft json NOT NULL,
    pack bytea NOT NULL
);

-- A commit never changes the id, so only registration writes to this.
CREATE INDEX players_by_id_end ON player (reverse(lower(player_id)));

-- Refunds were counted as negative spending.
UPDATE hourly_stat SET measure = 'returned', amount = -amount WHERE measure = 'taken' AND amount < 0;

-- A worker starts again when `revision` is no longer the one that it claimed.
ALTER TABLE webhook_endpoint ADD COLUMN revision integer NOT NULL DEFAULT 0, ADD COLUMN last_succeeded_at timestamptz;

-- A message that is tried early gets an attempt back, so that this try uses up none.
CREATE OR REPLACE FUNCTION resume_webhook(hook text, moment timestamptz) RETURNS boolean
LANGUAGE plpgsql SET lock_timeout = '5s' AS $$
BEGIN
    UPDATE webhook_endpoint SET disabled = false, revision = revision + 1 WHERE id = hook;
    IF NOT FOUND THEN
        RETURN false;
    END IF;
    UPDATE webhook_queue SET due_at = moment, attempts = greatest(attempts - 1, 0) WHERE webhook = hook AND due_at > moment;
    RETURN true;
END $$;
