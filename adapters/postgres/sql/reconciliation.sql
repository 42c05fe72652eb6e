-- name: freeze_view
SET TRANSACTION ISOLATION LEVEL REPEATABLE READ READ ONLY;
SET LOCAL enable_seqscan = off;
SET LOCAL jit = off;
SET LOCAL lock_timeout = '5s';
SET LOCAL idle_in_transaction_session_timeout = '60s'

-- name: players
SELECT key, coalesce(player_id, ''), seq, head, coalesce(state_seq, 0), state,
    (SELECT count(*) FROM contract_instance c WHERE (c.partition, c.player) = (p.partition, p.key) AND status = 'completed')
FROM player p WHERE key > %s ORDER BY key LIMIT %s

-- name: entries
SELECT player, seq, body, hash FROM journal WHERE player > %s AND player <= %s ORDER BY player, seq
