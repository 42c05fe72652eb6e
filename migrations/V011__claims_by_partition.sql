ALTER TABLE claim DROP CONSTRAINT claim_pkey, ADD COLUMN partition integer NOT NULL DEFAULT 0;
ALTER TABLE claim ALTER COLUMN partition DROP DEFAULT, ADD PRIMARY KEY (player, is_event, name, partition);
