-- name: erase
SELECT erase_player(%s::bigint, %s::integer, %s, %s::integer, %s, %s, %s)

-- name: window_end
SELECT player FROM contract_instance WHERE player >= %s::bigint ORDER BY player OFFSET %s LIMIT 1

-- name: matches
SELECT player, (SELECT player_id FROM player WHERE (partition, key) = (c.partition, c.player)), number, status::text
FROM contract_instance c
WHERE player BETWEEN %s::bigint AND %s::bigint AND template_id = %s AND pack_version = ANY (%s::integer[])
ORDER BY player, seq DESC, number DESC

-- name: discrepancies
WITH lacking AS MATERIALIZED (
    SELECT seen.place, seen.player
    FROM ROWS FROM (json_to_recordset(%b) AS (player bigint, seq integer, hash text))
        WITH ORDINALITY AS seen (player, seq, hash, place)
    WHERE decode(seen.hash, 'base64')
        IS DISTINCT FROM (SELECT hash FROM journal j WHERE (j.player, j.seq) = (seen.player, seen.seq))
)
SELECT place - 1, p.last_seq, coalesce(p.erased, false)
FROM lacking LEFT JOIN LATERAL (
    SELECT player_id IS NULL AS erased, (SELECT coalesce(max(seq), 0) FROM journal j WHERE j.player = key) AS last_seq
    FROM player WHERE key = lacking.player OFFSET 0
) p ON true
ORDER BY place

-- name: last_entry
SELECT coalesce(player_id, ''), seq, head FROM player WHERE partition = %s AND key = %s
