-- Payouts to many players, and new starts for erased ones.

-- A mass grant, or the reward of a goal that was won. Like the webhooks' tables, these two are never distributed.
CREATE TABLE mass_payout (
    id bigint PRIMARY KEY,
    is_grant boolean NOT NULL,
    created_at timestamptz NOT NULL,
    terms json NOT NULL,
    reversal json
);
CREATE INDEX latest_grants ON mass_payout (created_at, id) WHERE is_grant;

-- `seq` is an entry that the player had when they became due. A row with no `due_at` needs no more work.
CREATE TABLE player_payout (
    player bigint NOT NULL,
    payout bigint NOT NULL,
    contributed bigint NOT NULL,
    due_at timestamptz,
    seq integer NOT NULL,
    status text NOT NULL,
    refusal text,
    PRIMARY KEY (player, payout)
);
CREATE INDEX players_of_payout ON player_payout (payout);
CREATE INDEX payouts_in_order ON player_payout (due_at, player) WHERE due_at IS NOT NULL;

-- Stores a grant with all of its players, or everyone if `keys` is null. False if it exists.
CREATE FUNCTION add_mass_grant(new_id bigint, moment timestamptz, new_terms json, keys bigint[]) RETURNS boolean
LANGUAGE plpgsql SET jit = off SET plan_cache_mode = force_custom_plan AS $$
BEGIN
    INSERT INTO mass_payout VALUES (new_id, true, moment, new_terms) ON CONFLICT DO NOTHING;
    IF NOT FOUND THEN
        RETURN false;
    END IF;
    INSERT INTO player_payout (player, payout, contributed, due_at, seq, status)
    SELECT key, new_id, 0, moment, seq, 'pending' FROM player
    WHERE player_id IS NOT NULL AND (keys IS NULL OR key = ANY (keys));
    RETURN true;
END $$;

-- False if it has been reversed before.
CREATE FUNCTION reverse_mass_grant(grant_id bigint, moment timestamptz, new_reversal json) RETURNS boolean
LANGUAGE plpgsql SET jit = off AS $$
BEGIN
    UPDATE mass_payout SET reversal = new_reversal WHERE id = grant_id AND reversal IS NULL;
    IF NOT FOUND THEN
        RETURN false;
    END IF;
    UPDATE player_payout SET status = 'reversing', refusal = NULL, due_at = moment WHERE payout = grant_id;
    RETURN true;
END $$;

-- The plan is pinned to the index, because statistics know nothing of a queue's present size.
CREATE FUNCTION due_payouts(moment timestamptz, max_rows integer, only_payout bigint)
RETURNS TABLE (payout bigint, status text, player bigint, seq integer, contributed bigint)
LANGUAGE sql STABLE SET enable_seqscan = off SET enable_bitmapscan = off SET enable_sort = off SET jit = off AS $$
    SELECT payout, status, player, seq, contributed FROM player_payout
    WHERE due_at <= moment AND coalesce(payout = only_payout, true) ORDER BY due_at, player LIMIT max_rows
$$;

-- Changes the rows that still have the status `was`, and deletes those whose new status is null.
CREATE FUNCTION record_payouts(payout_id bigint, was text, retry_at timestamptz, players bigint[], statuses text[], refusals text[])
RETURNS void LANGUAGE plpgsql
SET enable_seqscan = off SET enable_bitmapscan = off SET jit = off SET lock_timeout = '2s'
SET plan_cache_mode = force_custom_plan
AS $$
BEGIN
    -- A call that a crash undoes only repeats idempotent commands, so it need not wait for the disk.
    PERFORM set_config('synchronous_commit', 'off', true);
    PERFORM FROM mass_payout WHERE id = payout_id FOR SHARE;
    WITH result AS MATERIALIZED (
        SELECT r.status, r.refusal, (
            SELECT ctid FROM (SELECT ctid, payout, status FROM player_payout p WHERE p.player = r.player OFFSET 0) own
            WHERE own.payout = payout_id AND own.status = was
        ) AS place
        FROM unnest(players, statuses, refusals) AS r (player, status, refusal)
    ), dropped AS (
        DELETE FROM player_payout WHERE ctid = ANY (array(SELECT place FROM result WHERE status IS NULL))
    )
    UPDATE player_payout p
    SET status = result.status, refusal = result.refusal, due_at = CASE WHEN result.refusal IS NOT NULL THEN retry_at END
    FROM result WHERE p.ctid = result.place AND result.status IS NOT NULL;
END $$;

-- Writes each player whose chain still ends in their previous head and none of whose new claims is taken, provided that
-- the rules are still the revision `decided_on`. A new player has an id, and a claim that is only looked up has no seq.
-- Unless every player was written and none is in `read_keys`, it then loads the unwritten ones and those.
-- Its arguments have built-in types, so that a prepared call still works after a restore has made the others anew.
-- The only change from V012 is that the commit that restarts an erased player gives the tombstone its id again.
CREATE OR REPLACE FUNCTION commit_players(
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
