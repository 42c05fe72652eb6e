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
