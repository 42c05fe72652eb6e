-- name: freeze_view
SET TRANSACTION ISOLATION LEVEL REPEATABLE READ READ ONLY;
SET LOCAL enable_seqscan = off;
SET LOCAL jit = off

-- name: accounts
SELECT key, coalesce(player_id, ''), seq, head, coalesce(state_seq, 0), state::text,
    (SELECT json_object_agg(faction_id, standing) FROM faction_standing WHERE player = key)::text,
    (
        SELECT json_object_agg(faction_id, total)
        FROM (SELECT faction_id, sum(applied) AS total FROM reputation_delta WHERE player = key GROUP BY 1) sums
    )::text,
    (SELECT count(*) FROM contract_outcome WHERE player = key)
FROM player WHERE key > %s ORDER BY key LIMIT %s

-- name: links
SELECT player, seq, body, hash FROM journal WHERE player > %s AND player <= %s ORDER BY player, seq
