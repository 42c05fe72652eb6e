-- Every write is one function call, so no lock is held while the database waits for a client.
--
-- Rows travel as one array for each column. The functions pin their plans to index look-ups: a plan that was cached
-- while the tables were empty would otherwise go on scanning them as they grow.

-- What the functions below return. `kind` says which columns are set:
--   0, the rules in force:       key (the revision), number (the pack version), test_now
--   1, a player:                 key, number (state_seq), hash, content (the state), bodies (the entries after it)
--   2, a used idempotency key:   key, content (its name), bodies (the entry that used it)
--   3, a used event id:          key, content (its name)
--   4, a player left unwritten:  key
CREATE TYPE loaded AS (kind integer, key bigint, number integer, hash bytea, content bytea, bodies bytea[], test_now timestamptz);

-- `known` is the seq up to which the caller has each player. The state is left out unless it is newer.
CREATE FUNCTION load_players(
    part integer, keys bigint[], known integer[], claim_players bigint[], claim_is_event boolean[], claim_names text[]
) RETURNS SETOF loaded
LANGUAGE plpgsql STABLE
SET enable_seqscan = off SET enable_bitmapscan = off SET jit = off SET plan_cache_mode = force_generic_plan
SET lock_timeout = '2s'
AS $$
BEGIN
    RETURN QUERY
    SELECT 0, revision, pack_version, NULL::bytea, NULL::bytea, NULL::bytea[], test_now FROM partition WHERE id = part
    UNION ALL
    SELECT 1, wanted.key, p.state_seq, p.head,
        CASE WHEN p.state_seq > wanted.known THEN p.state END,
        CASE WHEN p.seq > greatest(p.state_seq, wanted.known) THEN array(
            SELECT j.body FROM journal j
            WHERE j.partition = part AND j.player = wanted.key AND j.seq > greatest(p.state_seq, wanted.known)
            ORDER BY j.seq
        ) END,
        NULL
    FROM unnest(keys, known) AS wanted (key, known),
        LATERAL (SELECT * FROM player WHERE player.partition = part AND player.key = wanted.key OFFSET 0) p;

    IF claim_players IS NOT NULL THEN
        RETURN QUERY
        SELECT 2 + wanted.is_event::integer, wanted.player, NULL::integer, NULL::bytea, convert_to(wanted.name, 'UTF8'),
            CASE WHEN NOT wanted.is_event THEN array(
                SELECT j.body FROM journal j WHERE (j.partition, j.player, j.seq) = (part, wanted.player, c.seq)
            ) END,
            NULL::timestamptz
        FROM unnest(claim_players, claim_is_event, claim_names) AS wanted (player, is_event, name), LATERAL (
            SELECT claim.seq FROM claim
            WHERE (claim.partition, claim.player, claim.is_event, claim.name)
                = (part, wanted.player, wanted.is_event, wanted.name)
            OFFSET 0
        ) c;
    END IF;
END $$;

-- Writes each player whose chain still ends in their previous head and none of whose new claims is taken, provided that
-- the rules are still the revision `decided_on`. A new player has an id, and a claim that is only looked up has no seq.
-- Unless every player was written and none is in `read_keys`, it then loads the unwritten ones and those.
-- Its arguments have built-in types, so that a prepared call still works after a restore has made the others anew.
-- The commit that restarts an erased player gives the tombstone its id again.
CREATE FUNCTION commit_players(
    part integer, decided_on bigint, row_wait text,
    keys bigint[], known integer[], new_ids text[], seqs integer[], previous_heads bytea[], heads bytea[], states bytea[],
    entry_players bigint[], entry_seqs integer[], entry_hashes bytea[], entry_bodies bytea[], entry_standings boolean[],
    contract_players bigint[], contract_numbers bigint[], contract_seqs integer[], contract_statuses text[],
    contract_versions integer[], contract_due timestamptz[], contract_progress bytea[], contract_slots smallint[],
    contract_boards text[], contract_templates text[],
    claim_players bigint[], claim_is_event boolean[], claim_names text[], claim_seqs integer[],
    read_keys bigint[], read_known integer[]
) RETURNS SETOF loaded
LANGUAGE plpgsql
SET enable_seqscan = off SET enable_bitmapscan = off SET jit = off SET plan_cache_mode = force_generic_plan
SET lock_timeout = '2s'
AS $$
DECLARE
    in_force bigint;
    first_position bigint;
    last_position bigint;
    written bigint[] := '{}';
    stale bigint[] := '{}';
    is_unknown boolean;
BEGIN
    -- Only a write keeps Citus from moving the shard, which would leave the lock below on the old copy.
    IF current_setting('citus.version', true) IS NOT NULL THEN
        UPDATE partition SET revision = 0 WHERE id = part AND revision < 0;
    END IF;
    SELECT revision, start_position INTO in_force, first_position FROM partition WHERE id = part FOR NO KEY UPDATE;
    -- No other commit of this partition is running now, so a locked row is held by something that may never let go.
    row_wait := set_config('lock_timeout', row_wait, true);
    IF current_setting('synchronous_commit') = 'off' THEN
        PERFORM set_config('synchronous_commit', 'on', true);
    END IF;

    IF in_force = decided_on THEN
        IF claim_players IS NOT NULL THEN
            stale := array(
                SELECT wanted.player
                FROM unnest(claim_players, claim_is_event, claim_names, claim_seqs) AS wanted (player, is_event, name, seq),
                    LATERAL (
                        SELECT FROM claim
                        WHERE (claim.partition, claim.player, claim.is_event, claim.name)
                            = (part, wanted.player, wanted.is_event, wanted.name)
                        OFFSET 0
                    ) c
                WHERE wanted.seq IS NOT NULL
            );
        END IF;

        -- Updates are upserts throughout, because the planner has no say in how those find their rows.
        WITH upserted AS (
            INSERT INTO player AS p (partition, key, player_id, seq, previous_head, head, state, state_seq)
            SELECT part, r.*, CASE WHEN r.state IS NOT NULL THEN r.seq END
            FROM unnest(keys, new_ids, seqs, previous_heads, heads, states) AS r (key, id, seq, previous_head, head, state)
            WHERE r.key <> ALL (stale)
            ON CONFLICT (key, partition) DO UPDATE SET
                player_id = coalesce(p.player_id, excluded.player_id),
                seq = excluded.seq, head = excluded.head, previous_head = excluded.previous_head,
                state_seq = coalesce(excluded.state_seq, p.state_seq), state = coalesce(excluded.state, p.state)
            WHERE p.head = excluded.previous_head
            RETURNING key, player_id
        )
        SELECT coalesce(array_agg(key), '{}'), bool_or(player_id IS NULL) INTO written, is_unknown FROM upserted;
        IF is_unknown THEN
            RAISE serialization_failure USING MESSAGE = 'a player was read from a history that this database lacks';
        END IF;
    END IF;

    -- A call with no players is a readiness check. It takes the table locks that a commit needs, and writes nothing.
    -- LOCK TABLE would need every node of a Citus cluster.
    IF keys IS NULL THEN
        INSERT INTO player SELECT * FROM player WHERE partition = part AND key = -1;
        INSERT INTO journal SELECT * FROM journal WHERE partition = part AND player = -1;
        INSERT INTO contract_instance SELECT * FROM contract_instance WHERE partition = part AND player = -1;
        INSERT INTO claim SELECT * FROM claim WHERE partition = part AND player = -1;
    END IF;

    IF cardinality(written) < cardinality(keys) THEN
        stale := array(SELECT unnest(keys) EXCEPT SELECT unnest(written));
    END IF;

    IF cardinality(written) > 0 THEN
        -- A statement of its own, as Citus would pass a subquery's result through a file.
        SELECT position INTO last_position FROM journal
        WHERE partition = part AND position > 0 ORDER BY position DESC LIMIT 1;
        INSERT INTO journal (partition, position, player, seq, hash, body, may_move_standing)
        SELECT part, greatest(first_position, last_position) + row_number() OVER (), r.*
        FROM unnest(entry_players, entry_seqs, entry_hashes, entry_bodies, entry_standings)
            AS r (player, seq, hash, body, moves_standing)
        WHERE r.player <> ALL (stale);

        -- A seq of 0 leaves the stored one as it is.
        IF contract_players IS NOT NULL THEN
            INSERT INTO contract_instance AS c
                (partition, player, number, seq, status, pack_version, due_at, progress, slot, board_id, template_id)
            SELECT part, r.* FROM unnest(
                contract_players, contract_numbers, contract_seqs, contract_statuses::contract_status[], contract_versions,
                contract_due, contract_progress, contract_slots, contract_boards, contract_templates
            ) AS r (player, number, seq, status, pack_version, due_at, progress, slot, board_id, template_id)
            WHERE r.player <> ALL (stale)
            ON CONFLICT (player, number, partition) DO UPDATE SET
                status = excluded.status, pack_version = excluded.pack_version, due_at = excluded.due_at,
                progress = excluded.progress, seq = greatest(excluded.seq, c.seq);
        END IF;

        IF claim_players IS NOT NULL THEN
            INSERT INTO claim (partition, player, is_event, name, seq)
            SELECT part, r.* FROM unnest(claim_players, claim_is_event, claim_names, claim_seqs)
                AS r (player, is_event, name, seq)
            WHERE r.seq IS NOT NULL AND r.player <> ALL (stale);
        END IF;
    END IF;

    IF cardinality(stale) > 0 THEN
        RETURN QUERY SELECT 4, unnest(stale), NULL::integer, NULL::bytea, NULL::bytea, NULL::bytea[], NULL::timestamptz;
        SELECT read_keys || array_agg(r.key), read_known || array_agg(r.known) INTO read_keys, read_known
        FROM unnest(keys, known) AS r (key, known) WHERE r.key = ANY (stale);
    END IF;
    IF read_keys IS NOT NULL THEN
        IF claim_players IS NOT NULL THEN
            SELECT array_agg(r.player), array_agg(r.is_event), array_agg(r.name)
            INTO claim_players, claim_is_event, claim_names
            FROM unnest(claim_players, claim_is_event, claim_names) AS r (player, is_event, name)
            WHERE r.player IN (SELECT unnest(read_keys));
        END IF;
        RETURN QUERY SELECT * FROM load_players(part, read_keys, read_known, claim_players, claim_is_event, claim_names);
    END IF;
END $$;

-- Those of these players who have a row that something other than a commit has locked.
CREATE FUNCTION locked_players(part integer, keys bigint[]) RETURNS SETOF bigint
LANGUAGE plpgsql SET enable_seqscan = off SET jit = off SET lock_timeout = '100ms'
AS $$
BEGIN
    PERFORM FROM partition WHERE id = part FOR NO KEY UPDATE;
    RETURN QUERY
    SELECT key FROM player WHERE partition = part AND key = ANY (keys)
    EXCEPT SELECT key FROM (
        SELECT key FROM player WHERE partition = part AND key = ANY (keys) FOR NO KEY UPDATE SKIP LOCKED
    ) free;
    RETURN QUERY
    SELECT player FROM (
        SELECT player, number FROM contract_instance WHERE partition = part AND player = ANY (keys) AND status = 'active'
        EXCEPT SELECT * FROM (
            SELECT player, number FROM contract_instance
            WHERE partition = part AND player = ANY (keys) AND status = 'active' FOR NO KEY UPDATE SKIP LOCKED
        ) free
    ) locked;
END $$;

-- Deletes every row of a player, and leaves the `player` row as a tombstone with one journal entry, the notice. False if
-- the player's chain no longer ends in `last_hash`. refuse_change() knows this function by its name and first type.
CREATE FUNCTION erase_player(
    erased bigint, part integer, last_hash bytea, notice_seq integer, notice_hash bytea, notice bytea, tombstone bytea
) RETURNS boolean
LANGUAGE plpgsql SET enable_seqscan = off SET jit = off SET lock_timeout = '2s'
AS $$
DECLARE
    last_position bigint;
BEGIN
    IF current_setting('synchronous_commit') = 'off' THEN
        PERFORM set_config('synchronous_commit', 'on', true);
    END IF;
    UPDATE player SET player_id = NULL, seq = notice_seq, state_seq = notice_seq, state = tombstone, head = notice_hash
    WHERE partition = part AND key = erased AND head = last_hash;
    IF NOT FOUND THEN
        RETURN false;
    END IF;

    INSERT INTO feed_gap (partition, position, mark)
    SELECT part, position, feed_mark(hash) FROM journal WHERE partition = part AND player = erased;
    SELECT max(position) INTO last_position FROM journal WHERE partition = part AND player = erased;
    DELETE FROM journal WHERE partition = part AND player = erased;
    DELETE FROM claim WHERE partition = part AND player = erased;
    DELETE FROM contract_instance WHERE partition = part AND player = erased;

    -- The partition is locked last, so that a long history holds up no other player.
    SELECT greatest(start_position, last_position) INTO last_position FROM partition WHERE id = part FOR NO KEY UPDATE;
    INSERT INTO journal (partition, position, player, seq, hash, body)
    SELECT part, greatest(last_position, max(position)) + 1, erased, notice_seq, notice_hash, notice
    FROM journal WHERE partition = part AND position > 0;
    RETURN true;
END $$;

-- Starts a new revision of the rules. Once it commits, no commit that was decided on an older one can apply. The number
-- follows the clock in microseconds, so that a restored database does not give a lost revision's number to other rules.
CREATE FUNCTION revise_rules() RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    next_number bigint := greatest((SELECT max(number) + 1 FROM revision), extract(epoch FROM clock_timestamp()) * 1000000);
    in_force integer := (SELECT coalesce(max(version), 0) FROM pack);
    all_paused text[] := array(SELECT template_id FROM pause ORDER BY 1);
BEGIN
    INSERT INTO revision VALUES (next_number, in_force, all_paused);
    UPDATE partition SET revision = next_number, pack_version = in_force;
END $$;

-- Every id that each piece of content has had, up to this version.
ALTER TABLE pack ADD COLUMN renames json NOT NULL DEFAULT '[]';

-- The three functions below take turns by locking the row of `realm`.

-- Null if the version has been published meanwhile, or if the one before it does not have the digest `base_digest`.
CREATE FUNCTION publish_pack(
    new_version integer, base_digest text, new_digest text, new_actor text, new_reason text, new_content json,
    new_renames json
)
RETURNS timestamptz LANGUAGE plpgsql SET lock_timeout = '5s' AS $$
DECLARE
    moment timestamptz;
BEGIN
    UPDATE realm SET only_row = true;
    moment := coalesce((SELECT max(test_now) FROM partition), clock_timestamp());
    INSERT INTO pack (version, digest, published_at, actor, reason, content, renames)
    SELECT new_version, new_digest, moment, new_actor, new_reason, new_content, new_renames
    WHERE base_digest IS NOT DISTINCT FROM (SELECT digest FROM pack WHERE version = new_version - 1)
    ON CONFLICT DO NOTHING;
    IF NOT FOUND THEN
        RETURN NULL;
    END IF;
    PERFORM revise_rules();
    RETURN moment;
END $$;

-- Resumes the template if `since` is null. False if it already was as asked.
CREATE FUNCTION set_pause(template text, since timestamptz, new_actor text, new_reason text)
RETURNS boolean LANGUAGE plpgsql SET lock_timeout = '5s' AS $$
BEGIN
    UPDATE realm SET only_row = true;
    IF since IS NULL THEN
        DELETE FROM pause WHERE template_id = template;
    ELSE
        INSERT INTO pause VALUES (template, since, new_actor, new_reason) ON CONFLICT DO NOTHING;
    END IF;
    IF NOT FOUND THEN
        RETURN false;
    END IF;
    PERFORM revise_rules();
    RETURN true;
END $$;

CREATE FUNCTION set_test_clock(moment timestamptz) RETURNS void LANGUAGE plpgsql SET lock_timeout = '5s' AS $$
BEGIN
    UPDATE realm SET only_row = true WHERE test_clock;
    IF NOT FOUND THEN
        RAISE check_violation USING MESSAGE = 'this database was created without a test clock';
    END IF;
    PERFORM revise_rules();
    UPDATE partition SET test_now = moment;
END $$;
