-- The top list. The worker copies gains from the feed into these tables, so no command writes them.

-- The gains of one item that one step copied, as compressed columns. Times are microseconds since 1970.
CREATE TABLE gain_chunk (
    step bigint NOT NULL,
    first_us bigint NOT NULL,
    last_us bigint NOT NULL,
    item_id text COLLATE "C" NOT NULL,
    packed bytea NOT NULL,
    PRIMARY KEY (item_id, step)
);
ALTER TABLE gain_chunk ALTER COLUMN packed SET STORAGE EXTERNAL;

-- Chunks name a player by their position among these keys. An erased player's key is overwritten.
CREATE TABLE gain_players (
    page integer PRIMARY KEY,
    keys bytea NOT NULL
);
ALTER TABLE gain_players ALTER COLUMN keys SET STORAGE EXTERNAL;

CREATE TABLE gain_checkpoint (
    only_row boolean PRIMARY KEY DEFAULT true CHECK (only_row),
    step bigint NOT NULL,
    cursor json NOT NULL
);
INSERT INTO gain_checkpoint VALUES (true, 0, '[[0, 0, 0]]');

-- Each function does nothing unless `new_step` follows the last step.
CREATE FUNCTION add_gains(new_step bigint, new_cursor json, chunks json, pages json) RETURNS void
LANGUAGE plpgsql SET lock_timeout = '5s' AS $$
BEGIN
    UPDATE gain_checkpoint SET step = new_step, cursor = new_cursor WHERE step = new_step - 1;
    IF FOUND THEN
        INSERT INTO gain_chunk SELECT new_step, r.first_us, r.last_us, r.item_id, decode(r.packed, 'base64')
        FROM json_to_recordset(chunks) AS r (first_us bigint, last_us bigint, item_id text, packed text);
        INSERT INTO gain_players SELECT r.page, decode(r.keys, 'base64')
        FROM json_to_recordset(pages) AS r (page integer, keys text)
        ON CONFLICT (page) DO UPDATE SET keys = excluded.keys;
    END IF;
END $$;

CREATE FUNCTION reset_gains(new_step bigint, new_cursor json) RETURNS void
LANGUAGE plpgsql SET lock_timeout = '5s' AS $$
BEGIN
    UPDATE gain_checkpoint SET step = new_step, cursor = new_cursor WHERE step = new_step - 1;
    IF FOUND THEN
        DELETE FROM gain_chunk;
        DELETE FROM gain_players;
    END IF;
END $$;
