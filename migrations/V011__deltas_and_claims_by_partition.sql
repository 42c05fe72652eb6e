-- A delta's row only finds its change in the journal, which has the rest.
ALTER TABLE reputation_delta
    DROP CONSTRAINT reputation_delta_pkey,
    DROP COLUMN recorded_at, DROP COLUMN requested, DROP COLUMN resulting, DROP COLUMN contract,
    DROP COLUMN source_kind, DROP COLUMN source_id,
    ADD COLUMN partition integer NOT NULL DEFAULT 0;
ALTER TABLE reputation_delta ALTER COLUMN partition DROP DEFAULT, ADD PRIMARY KEY (player, seq, position, partition);

ALTER TABLE claim DROP CONSTRAINT claim_pkey, ADD COLUMN partition integer NOT NULL DEFAULT 0;
ALTER TABLE claim ALTER COLUMN partition DROP DEFAULT, ADD PRIMARY KEY (player, is_event, name, partition);
