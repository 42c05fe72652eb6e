-- The feed, webhooks and hourly stats go by partition, and a partition can be split.
--
-- A function that takes `part` reads only that partition, and none reads both a ledger table and a webhook table.
-- Plans are pinned to indexes, because statistics know nothing of a new partition or of a queue's present size.

-- The last entry of each of these partitions that exists.
CREATE FUNCTION feed_heads(parts integer[])
RETURNS TABLE (id integer, start_position bigint, "position" bigint, hash bytea, is_standby boolean)
LANGUAGE plpgsql STABLE
SET enable_seqscan = off SET enable_bitmapscan = off SET enable_sort = off SET jit = off SET lock_timeout = '2s'
AS $$
DECLARE
    part integer;
BEGIN
    FOREACH part IN ARRAY parts LOOP
        RETURN QUERY
        SELECT p.id, p.start_position, coalesce(head.position, 0), coalesce(head.hash, ''), pg_is_in_recovery()
        FROM partition p LEFT JOIN (
            SELECT j.position, j.hash FROM journal j
            WHERE j.partition = part AND j.position > 0 ORDER BY j.position DESC LIMIT 1
        ) head ON true
        WHERE p.id = part;
    END LOOP;
END $$;

-- No rows if the partition does not exist. Otherwise the first row has the last entry up to `after`, with a status in
-- place of the player's id: whether an entry with `after_mark` ever stood at `after`. The entries that follow come next.
CREATE FUNCTION read_feed(part integer, after bigint, after_mark bytea, max_entries integer, max_bytes integer)
RETURNS TABLE ("position" bigint, player bigint, player_id text, seq integer, hash bytea, body bytea)
LANGUAGE plpgsql STABLE
SET enable_seqscan = off SET enable_bitmapscan = off SET enable_sort = off SET jit = off SET lock_timeout = '2s'
AS $$
BEGIN
    RETURN QUERY
    SELECT coalesce(previous.position, 0), NULL::bigint,
        CASE
            WHEN after = 0 OR (previous.position, feed_mark(previous.hash)) = (after, after_mark)
                OR EXISTS (SELECT FROM feed_gap g WHERE (g.partition, g.position, g.mark) = (part, after, after_mark))
                THEN 'found'
            WHEN pg_is_in_recovery()
                AND NOT EXISTS (SELECT FROM journal j WHERE j.partition = part AND j.position > 0 AND j.position >= after)
                THEN 'ahead'
            ELSE 'lost'
        END,
        NULL::integer, coalesce(previous.hash, ''), NULL::bytea
    FROM partition p LEFT JOIN (
        SELECT j.position, j.hash FROM journal j
        WHERE j.partition = part AND j.position > 0 AND j.position <= after ORDER BY j.position DESC LIMIT 1
    ) previous ON true
    WHERE p.id = part;

    RETURN QUERY
    SELECT page.position, page.player,
        (SELECT p.player_id COLLATE "default" FROM player p WHERE (p.partition, p.key) = (part, page.player)),
        page.seq, page.hash, page.body
    FROM (
        SELECT j.position, j.player, j.seq, j.hash, j.body,
            sum(octet_length(j.body)) OVER (ORDER BY j.position ROWS UNBOUNDED PRECEDING) - octet_length(j.body) AS bytes_before
        FROM journal j WHERE j.partition = part AND j.position > 0 AND j.position > after
        ORDER BY j.position LIMIT max_entries
    ) page
    WHERE page.bytes_before < max_bytes;
END $$;

-- A row for each of these entries, with nulls for one that does not exist. A standby cannot be sure of that, and leaves
-- the row out. No rows if the partition does not exist.
CREATE FUNCTION find_entries(part integer, players bigint[], seqs integer[])
RETURNS TABLE ("position" bigint, player bigint, player_id text, seq integer, hash bytea, body bytea)
LANGUAGE plpgsql STABLE SET enable_seqscan = off SET enable_bitmapscan = off SET jit = off SET lock_timeout = '2s'
AS $$
BEGIN
    RETURN QUERY
    SELECT stored.position, wanted.player,
        (SELECT p.player_id COLLATE "default" FROM player p WHERE (p.partition, p.key) = (part, wanted.player)),
        wanted.seq, stored.hash, stored.body
    FROM unnest(players, seqs) AS wanted (player, seq) LEFT JOIN LATERAL (
        SELECT j.position, j.hash, j.body FROM journal j
        WHERE (j.partition, j.player, j.seq) = (part, wanted.player, wanted.seq) OFFSET 0
    ) stored ON true
    WHERE EXISTS (SELECT FROM partition WHERE id = part) AND (stored.hash IS NOT NULL OR NOT pg_is_in_recovery());
END $$;

-- A stored cursor is a list of [first key, position, mark], one for each partition.
CREATE FUNCTION mark_number(hash bytea) RETURNS bigint LANGUAGE sql
RETURN ('x' || encode(feed_mark(hash), 'hex'))::bit(56)::bigint;
CREATE FUNCTION cursor_at(last_position bigint) RETURNS jsonb LANGUAGE sql
RETURN coalesce((
    SELECT jsonb_build_array(jsonb_build_array(0, position, mark_number(hash))) FROM journal
    WHERE partition = 0 AND position > 0 AND position <= last_position ORDER BY position DESC LIMIT 1
), '[[0, 0, 0]]');

ALTER TABLE stats_checkpoint ALTER COLUMN position TYPE jsonb USING cursor_at(position);
ALTER TABLE stats_checkpoint RENAME COLUMN position TO cursor;

-- Entries up to `cursor` have been queued. If the journal loses that place, the webhook goes back to `first_cursor`.
-- `position` is now that of the last message. Positions number one webhook's messages across all partitions.
ALTER TABLE webhook_endpoint ADD COLUMN cursor jsonb, ADD COLUMN first_cursor jsonb;
UPDATE webhook_endpoint SET cursor = cursor_at(position), first_cursor = cursor_at(position);
ALTER TABLE webhook_endpoint ALTER COLUMN cursor SET NOT NULL, ALTER COLUMN first_cursor SET NOT NULL;

-- A message names its entry by player, seq and mark, which no split or restore gives to another entry.
ALTER TABLE webhook_queue ADD COLUMN seq integer, ADD COLUMN size integer, ADD COLUMN mark bigint;
UPDATE webhook_queue m SET seq = j.seq, size = octet_length(j.body), mark = mark_number(j.hash)
FROM journal j WHERE j.partition = 0 AND j.position > 0 AND (j.position, j.player) = (m.position, m.player);
DELETE FROM webhook_queue WHERE seq IS NULL;
UPDATE webhook_queue m SET due_at = now()
WHERE due_at > now() AND attempts = 0 AND EXISTS (SELECT FROM player WHERE key = m.player AND player_id IS NULL);
ALTER TABLE webhook_queue ALTER COLUMN seq SET NOT NULL, ALTER COLUMN size SET NOT NULL, ALTER COLUMN mark SET NOT NULL;
DROP FUNCTION cursor_at, mark_number;

-- False if there are `max_webhooks` already.
CREATE FUNCTION add_webhook(new_id text, new_definition json, start jsonb, max_webhooks integer) RETURNS boolean
LANGUAGE plpgsql SET lock_timeout = '5s' AS $$
BEGIN
    LOCK TABLE webhook_endpoint IN SHARE ROW EXCLUSIVE MODE;
    INSERT INTO webhook_endpoint (id, definition, position, cursor, first_cursor)
    SELECT new_id, new_definition, 0, start, start WHERE (SELECT count(*) FROM webhook_endpoint) < max_webhooks;
    RETURN FOUND;
END $$;

CREATE FUNCTION remove_webhook(hook text) RETURNS boolean LANGUAGE plpgsql SET lock_timeout = '5s' AS $$
BEGIN
    DELETE FROM webhook_endpoint WHERE id = hook;
    IF NOT FOUND THEN
        RETURN false;
    END IF;
    DELETE FROM webhook_queue WHERE webhook = hook;
    RETURN true;
END $$;

CREATE FUNCTION resume_webhook(hook text, moment timestamptz) RETURNS boolean LANGUAGE plpgsql SET lock_timeout = '5s' AS $$
BEGIN
    UPDATE webhook_endpoint SET disabled = false WHERE id = hook;
    IF NOT FOUND THEN
        RETURN false;
    END IF;
    UPDATE webhook_queue SET due_at = moment WHERE webhook = hook AND due_at > moment;
    RETURN true;
END $$;

-- Queues dead messages again, all of them if `positions` is null. Returns how many, or null if there is no such webhook.
CREATE FUNCTION replay_messages(hook text, positions bigint[], moment timestamptz) RETURNS bigint
LANGUAGE plpgsql SET lock_timeout = '5s' SET plan_cache_mode = force_custom_plan AS $$
DECLARE
    queued bigint;
BEGIN
    PERFORM FROM webhook_endpoint WHERE id = hook FOR UPDATE;
    IF NOT FOUND THEN
        RETURN NULL;
    END IF;
    WITH replayed AS (
        UPDATE webhook_queue SET due_at = moment, attempts = 0
        WHERE webhook = hook AND due_at IS NULL AND (positions IS NULL OR position = ANY (positions))
        RETURNING player
    ), later AS (
        UPDATE webhook_queue SET due_at = moment
        WHERE webhook = hook AND due_at IS NOT NULL AND player IN (SELECT player FROM replayed)
    )
    SELECT count(*) INTO queued FROM replayed;
    RETURN queued;
END $$;

-- Renews the holder's lease, records its results, queues new messages, and returns those that are due. Null if the
-- webhook is gone or has another holder, or if its cursor is not the one that the holder last stored: a failover has then
-- undone some of the queue, and the holder's results may be about other entries.
CREATE FUNCTION ack_and_fetch(
    hook text, caller text, lease_s float8, moment timestamptz, old_cursor jsonb, new_cursor jsonb, disable boolean,
    done_players bigint[], done_positions bigint[], failures json, postponed bigint[], postponed_until timestamptz,
    erased bigint[], new_players bigint[], new_positions bigint[], new_seqs integer[], new_marks bigint[], new_sizes integer[],
    busy bigint[], max_messages integer, max_per_player integer, max_bytes integer
) RETURNS text
LANGUAGE plpgsql
SET enable_seqscan = off SET enable_bitmapscan = off SET enable_sort = off SET jit = off SET lock_timeout = '5s'
SET plan_cache_mode = force_custom_plan
AS $$
DECLARE
    failure record;
    newest_failed_at timestamptz := failures -> -1 ->> 'failed_at';
BEGIN
    -- A call that a crash undoes only repeats messages, so it need not wait for the disk.
    PERFORM set_config('synchronous_commit', 'off', true);
    UPDATE webhook_endpoint SET
        held_until = now() + make_interval(secs => lease_s), disabled = disabled OR disable, cursor = new_cursor,
        position = greatest(position, new_positions[cardinality(new_positions)]),
        last_error = coalesce(failures -> -1 ->> 'error', last_error),
        last_failed_at = coalesce(newest_failed_at, last_failed_at)
    WHERE id = hook AND holder = caller AND cursor = old_cursor;
    IF NOT FOUND THEN
        UPDATE webhook_endpoint SET holder = NULL, held_until = now() WHERE id = hook AND holder = caller;
        RETURN NULL;
    END IF;

    IF cardinality(done_players) > 0 THEN
        DELETE FROM webhook_queue WHERE ctid = ANY (array(
            SELECT (SELECT ctid FROM webhook_queue m WHERE (m.webhook, m.player, m.position) = (hook, done.player, done.position))
            FROM unnest(done_players, done_positions) AS done (player, "position")
        ));
    END IF;

    FOR failure IN
        SELECT * FROM json_to_recordset(failures)
            AS (player bigint, "position" bigint, attempts integer, error text, failed_at timestamptz, retry_at timestamptz)
    LOOP
        UPDATE webhook_queue
        SET attempts = failure.attempts, error = failure.error, failed_at = failure.failed_at, due_at = failure.retry_at
        WHERE (webhook, player, position) = (hook, failure.player, failure.position);
        -- A message that an erasure has removed must not delay the notice.
        IF FOUND AND failure.retry_at IS NOT NULL THEN
            UPDATE webhook_queue SET due_at = failure.retry_at
            WHERE (webhook, player) = (hook, failure.player) AND due_at IS NOT NULL;
        END IF;
    END LOOP;

    IF cardinality(postponed) > 0 THEN
        UPDATE webhook_queue SET due_at = postponed_until
        WHERE webhook = hook AND player = ANY (postponed) AND due_at < postponed_until;
    END IF;

    IF cardinality(erased) > 0 THEN
        DELETE FROM webhook_queue WHERE webhook = hook AND player = ANY (erased);
    END IF;

    IF cardinality(new_players) > 0 THEN
        WITH fresh AS (
            SELECT * FROM unnest(new_players, new_positions, new_seqs, new_marks, new_sizes)
                AS r (player, "position", seq, mark, size)
        ), waiting AS MATERIALIZED (
            SELECT player, (
                SELECT due_at
                FROM (SELECT due_at FROM webhook_queue m WHERE (m.webhook, m.player) = (hook, owner.player) OFFSET 0) own
                WHERE due_at IS NOT NULL LIMIT 1
            ) AS due_at
            FROM (SELECT DISTINCT player FROM fresh) owner
        )
        INSERT INTO webhook_queue (webhook, player, position, seq, mark, size, due_at)
        SELECT hook, fresh.*, coalesce(waiting.due_at, moment) FROM fresh JOIN waiting USING (player);
    END IF;

    RETURN (
        SELECT coalesce(json_agg(json_build_array(player, position, seq, mark, size, attempts) ORDER BY due_at, position), '[]')
        FROM (
            SELECT *, sum(size) OVER (ORDER BY due_at, position) - size AS bytes_before
            FROM (
                SELECT *, row_number() OVER (PARTITION BY player ORDER BY position) AS nth
                FROM (
                    SELECT player, position, seq, mark, size, attempts, due_at FROM webhook_queue
                    WHERE webhook = hook AND due_at <= moment AND player <> ALL (busy)
                    ORDER BY due_at, position LIMIT max_messages
                ) due
            ) numbered
            WHERE nth <= max_per_player
        ) sized
        WHERE bytes_before < max_bytes
    );
END $$;

-- Adds to the hourly stats and moves their cursor, provided that it is still `old_cursor`. With no cursors, only adds.
CREATE FUNCTION add_stats(amounts json, old_cursor jsonb, new_cursor jsonb) RETURNS void
LANGUAGE plpgsql SET lock_timeout = '5s' AS $$
BEGIN
    IF old_cursor IS NOT NULL THEN
        UPDATE stats_checkpoint SET cursor = new_cursor WHERE cursor = old_cursor;
        IF NOT FOUND THEN
            RETURN;
        END IF;
    END IF;
    -- Rows are taken in one order, so that two processes cannot deadlock.
    INSERT INTO hourly_stat
    SELECT * FROM json_to_recordset(amounts) AS r (hour timestamptz, measure text, subject text, amount numeric)
    ORDER BY 1, 2, 3
    ON CONFLICT (measure, hour, subject) DO UPDATE SET amount = hourly_stat.amount + excluded.amount;
END $$;

-- Erasure deletes rows, and a split moves them. Nothing else gets past this.
CREATE OR REPLACE FUNCTION refuse_change() RETURNS trigger LANGUAGE plpgsql AS $$
DECLARE
    callers text;
BEGIN
    GET DIAGNOSTICS callers = PG_CONTEXT;
    IF TG_OP = 'DELETE' AND (strpos(callers, 'erase_player(bigint,') > 0 OR strpos(callers, 'split_partition(integer,') > 0) THEN
        RETURN NULL;
    END IF;
    RAISE integrity_constraint_violation USING
        MESSAGE = format('%s on %s is refused: %s', TG_OP, TG_TABLE_NAME, TG_ARGV[0]), CONSTRAINT = TG_NAME,
        DETAIL = format('The trigger is %s.', TG_NAME);
END $$;

-- Replaces a partition by its children, unless that has been done. Entries keep their positions, and each child numbers
-- its new entries from the parent's last position. Rows are copied and deleted, as a distribution column cannot be updated.
CREATE FUNCTION split_partition(part integer, children integer[], first_keys bigint[], last_key bigint) RETURNS void
LANGUAGE plpgsql SET lock_timeout = '5s' SET jit = off AS $$
DECLARE
    old partition;
    name text;
    key_column text;
    other_columns text;
    moved bigint;
BEGIN
    IF current_setting('synchronous_commit') = 'off' THEN
        PERFORM set_config('synchronous_commit', 'on', true);
    END IF;
    -- A change of the rules must reach the children, so it waits here.
    UPDATE realm SET only_row = true;
    DELETE FROM partition WHERE id = part RETURNING * INTO old;
    IF NOT FOUND THEN
        RETURN;
    END IF;
    -- An erasure locks its player before the partition. Give way to it before the deadlock detector picks either.
    PERFORM set_config('lock_timeout', '200ms', true);

    old.start_position := greatest(
        old.start_position, (SELECT max(position) FROM journal WHERE partition = part AND position > 0)
    );
    DELETE FROM partition_range WHERE id = part;
    INSERT INTO partition_range SELECT * FROM unnest(children, first_keys);
    FOR child IN 1 .. cardinality(children) LOOP
        old.id := children[child];
        old.first_key := first_keys[child];
        INSERT INTO partition VALUES (old.*);
    END LOOP;

    FOREACH name IN ARRAY '{player, journal, contract_instance, claim}'::text[] LOOP
        key_column := CASE name WHEN 'player' THEN 'key' ELSE 'player' END;
        SELECT string_agg(quote_ident(attname), ', ') INTO other_columns FROM pg_attribute
        WHERE attrelid = name::regclass AND attnum > 0 AND NOT attisdropped AND attname <> 'partition';
        EXECUTE format(
            'INSERT INTO %1$I (partition, %3$s) SELECT $4[width_bucket(%2$I, $5)], %3$s FROM %1$I '
                'WHERE partition = $1 AND %2$I BETWEEN $2 AND $3',
            name, key_column, other_columns
        ) USING part, first_keys[1], last_key, children, first_keys;
        EXECUTE format('DELETE FROM %I WHERE partition = $1 AND %I BETWEEN $2 AND $3', name, key_column)
        USING part, first_keys[1], last_key;
        GET DIAGNOSTICS moved = ROW_COUNT;
        RAISE INFO '%: % rows', name, moved;
    END LOOP;

    -- A gap does not say whose entry it was. An old cursor is looked for in every child, so one of them is enough.
    INSERT INTO feed_gap (partition, position, mark) SELECT children[1], position, mark FROM feed_gap WHERE partition = part;
    DELETE FROM feed_gap WHERE partition = part;
END $$;
