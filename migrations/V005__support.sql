-- Pauses and erasure.

CREATE TABLE pause (
    template_id text COLLATE "C" PRIMARY KEY,
    paused_at timestamptz NOT NULL,
    actor text NOT NULL,
    reason text
);

-- Deletes every row of a player, and leaves the `player` row as a tombstone with one journal entry, the notice.
-- The new head makes any commit in flight stale, so it reloads and finds the tombstone.
-- refuse_change() knows this function by its name.
CREATE FUNCTION erase_player(erased bigint, notice_seq integer, link bytea, notice bytea, tombstone json)
RETURNS void LANGUAGE plpgsql SET enable_seqscan = off SET jit = off AS $$
BEGIN
    PERFORM pg_advisory_xact_lock_shared(commit_lock());
    IF current_setting('synchronous_commit') = 'off' THEN
        PERFORM set_config('synchronous_commit', 'on', true);
    END IF;

    UPDATE player SET player_id = NULL, seq = notice_seq, state_seq = notice_seq, state = tombstone,
        previous_head = link, head = sha256(link || notice)
    WHERE key = erased AND seq = notice_seq - 1 AND player_id IS NOT NULL;
    IF NOT FOUND THEN
        RAISE no_data_found USING MESSAGE = 'the notice does not follow the last entry of a player';
    END IF;

    DELETE FROM journal WHERE player = erased;
    DELETE FROM claim WHERE player = erased;
    DELETE FROM contract_instance WHERE player = erased;
    DELETE FROM contract_outcome WHERE player = erased;
    DELETE FROM faction_standing WHERE player = erased;
    DELETE FROM reputation_delta WHERE player = erased;
    INSERT INTO journal (player, seq, hash, body) VALUES (erased, notice_seq, sha256(link || notice), notice);
END $$;
