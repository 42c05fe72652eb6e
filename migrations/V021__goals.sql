-- Shared goals. Only the fold over the feed adds to these tables, so no command waits for them. None is distributed.

CREATE TABLE goal_fold (
    only_row boolean PRIMARY KEY DEFAULT true CHECK (only_row),
    step bigint NOT NULL,
    state json NOT NULL
);
-- No pack so far has goals, so the journal so far need not be read.
INSERT INTO goal_fold SELECT true, 0, json_build_object('idle_version', coalesce(max(version), 0)) FROM pack;

CREATE TABLE goal_total (
    id bigint PRIMARY KEY,
    goal_id text COLLATE "C" NOT NULL,
    period text COLLATE "C" NOT NULL,
    "group" text NOT NULL,
    status text NOT NULL,
    total bigint NOT NULL,
    contributors bigint NOT NULL,
    closing json
) WITH (fillfactor = 70);
CREATE INDEX totals_of_period ON goal_total (goal_id, period);
CREATE INDEX unfinished_totals ON goal_total (goal_id, period) WHERE status IN ('open', 'closing');

CREATE TABLE goal_contributor (
    player bigint NOT NULL,
    total_id bigint NOT NULL,
    amount bigint NOT NULL,
    seq integer NOT NULL,
    PRIMARY KEY (player, total_id)
);
CREATE INDEX leaders ON goal_contributor (total_id, amount DESC, player);

-- False, and changes nothing, if another process has saved this step.
CREATE FUNCTION save_goals(
    new_step bigint, new_state json, starts_over boolean, totals json, erased bigint[],
    total_ids bigint[], players bigint[], seqs integer[], amounts bigint[]
) RETURNS boolean
LANGUAGE plpgsql SET enable_seqscan = off SET jit = off SET lock_timeout = '5s' AS $$
BEGIN
    UPDATE goal_fold SET step = new_step, state = new_state WHERE only_row AND step = new_step - 1;
    IF NOT FOUND THEN
        RETURN false;
    END IF;
    IF starts_over THEN
        DELETE FROM goal_contributor WHERE total_id IN (SELECT id FROM goal_total WHERE status = 'open');
        DELETE FROM goal_total WHERE status = 'open';
    END IF;
    IF cardinality(erased) > 0 THEN
        DELETE FROM goal_contributor WHERE player = ANY (erased);
    END IF;
    INSERT INTO goal_total SELECT * FROM json_populate_recordset(NULL::goal_total, totals)
    ON CONFLICT (id) DO UPDATE SET
        status = excluded.status, total = excluded.total, contributors = excluded.contributors, closing = excluded.closing;
    INSERT INTO goal_contributor (total_id, player, seq, amount) SELECT * FROM unnest(total_ids, players, seqs, amounts)
    ON CONFLICT (player, total_id) DO UPDATE SET amount = goal_contributor.amount + excluded.amount, seq = excluded.seq;
    RETURN true;
END $$;

-- False if the total is not closing, as when another process has done this.
CREATE FUNCTION win_goal(won_id bigint, moment timestamptz, new_terms json, least_amount bigint) RETURNS boolean
LANGUAGE plpgsql SET jit = off SET plan_cache_mode = force_custom_plan AS $$
BEGIN
    UPDATE goal_total SET status = 'won' WHERE id = won_id AND status = 'closing';
    IF NOT FOUND THEN
        RETURN false;
    END IF;
    INSERT INTO mass_payout VALUES (won_id, false, moment, new_terms);
    INSERT INTO player_payout (player, payout, contributed, due_at, seq, status)
    SELECT player, won_id, amount, moment, seq, 'pending' FROM goal_contributor
    WHERE total_id = won_id AND amount >= least_amount ORDER BY player;
    RETURN true;
END $$;
