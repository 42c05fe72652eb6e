-- `state` becomes bytes: a format byte and MessagePack, or the JSON that is there until the player's next command.
-- The key is a hash of the id, so the id needs no unique index of its own.
ALTER TABLE player
    DROP CONSTRAINT player_pkey,
    DROP CONSTRAINT player_player_id_key,
    ALTER COLUMN state TYPE bytea USING convert_to(state::text, 'UTF8'),
    ADD COLUMN partition integer NOT NULL DEFAULT 0;
ALTER TABLE player ALTER COLUMN partition DROP DEFAULT, ADD PRIMARY KEY (key, partition);
