-- Commits and the feed go by partition. This migration and the next five rebuild one table each, so that an interrupted
-- upgrade keeps what it has finished. No server can use the database until the last of them has run.

-- Wait for the commits in flight, then remove every way for an older server to write.
SELECT pg_advisory_xact_lock(commit_lock());
DROP FUNCTION load_players, commit_players, erase_player, sight_feed, commit_lock;
DROP TRIGGER leaves_a_gap ON journal;
DROP FUNCTION keep_feed_gaps;

-- A partition holds the players whose keys run from its `first_key` up to the next partition's. A commit locks the row,
-- so a partition's entries become visible in the order of their positions, which all lie above `start_position`.
-- The other columns are the same in every row, so that a commit reads nothing outside its partition.
CREATE TABLE partition (
    id integer PRIMARY KEY,
    first_key bigint NOT NULL,
    start_position bigint NOT NULL,
    revision bigint NOT NULL,
    pack_version integer NOT NULL,
    test_now timestamptz
) WITH (fillfactor = 50);
INSERT INTO partition
SELECT 0, 0, 0, coalesce(max(revision), 0), coalesce(max(pack_version), 0), max(test_now) FROM realm;

-- The layout again, in a table that is never distributed, so that a server can read it while a Citus worker is down.
CREATE TABLE partition_range (
    id integer PRIMARY KEY,
    first_key bigint NOT NULL
);
INSERT INTO partition_range VALUES (0, 0);

-- The rules of each revision, which entries name.
CREATE TABLE revision (
    number bigint PRIMARY KEY,
    pack_version integer NOT NULL,
    paused text[] NOT NULL
);
INSERT INTO revision SELECT revision, pack_version, array(SELECT template_id FROM pause ORDER BY 1) FROM partition;

-- Citus leaves a trigger that names TRUNCATE off the shards, so the other events need a trigger of their own.
DO $$
DECLARE
    guard record;
BEGIN
    FOR guard IN SELECT * FROM (VALUES
        ('journal', 'append_only', 'UPDATE OR DELETE', 'it is append-only'),
        ('claim', 'append_only', 'UPDATE OR DELETE', 'it is append-only'),
        ('pack', 'append_only', 'UPDATE OR DELETE', 'it is append-only'),
        ('revision', 'append_only', 'UPDATE OR DELETE', 'it is append-only'),
        ('contract_instance', 'kept_for_good', 'DELETE', 'contracts are kept for good'),
        ('player', 'kept_for_good', 'DELETE', 'an erased player leaves a tombstone'),
        ('api_key', 'kept_for_good', 'DELETE', 'the journal names its actors by these keys')
    ) AS guards (relation, name, events, reason) LOOP
        EXECUTE format(
            'CREATE OR REPLACE TRIGGER %2$I BEFORE %3$s ON %1$I EXECUTE FUNCTION refuse_change(%4$L); '
                'CREATE TRIGGER never_truncated BEFORE TRUNCATE ON %1$I EXECUTE FUNCTION refuse_change(%4$L)',
            guard.relation, guard.name, guard.events, guard.reason
        );
    END LOOP;
END $$;

ALTER TABLE realm DROP COLUMN revision, DROP COLUMN pack_version, DROP COLUMN test_now;

-- These held second copies of what the journal and the player's state hold.
DROP TABLE contract_outcome, faction_standing, reputation_delta;
