-- name: begin
-- Citus passes on to its workers only the level that BEGIN itself gives.
BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY

-- name: settings
SET LOCAL enable_seqscan = off;
SET LOCAL jit = off;
SET LOCAL lock_timeout = '5s';
SET LOCAL idle_in_transaction_session_timeout = '60s'

-- name: snapshot
-- Evaluated on the node that holds the partition.
SELECT pg_postmaster_start_time(), pg_current_snapshot()::text FROM partition WHERE id = %s

-- name: players
SELECT key, coalesce(player_id, ''), seq, head, coalesce(state_seq, 0), state,
    (SELECT count(*) FROM contract_instance c WHERE (c.partition, c.player) = (p.partition, p.key) AND status = 'completed')
FROM player p WHERE partition = %s AND key > %s AND key <= %s ORDER BY key LIMIT %s

-- name: entries
SELECT player, seq, body, hash FROM journal WHERE partition = %s AND player > %s AND player <= %s ORDER BY player, seq
