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
    FROM json_to_recordset(%(seen)b) AS seen (place integer, player bigint, seq integer, hash text)
    WHERE decode(seen.hash, 'base64')
        IS DISTINCT FROM (
            SELECT hash FROM journal j WHERE j.partition = %(part)s AND (j.player, j.seq) = (seen.player, seen.seq)
        )
)
SELECT place, p.last_seq, coalesce(p.erased, false)
FROM lacking LEFT JOIN LATERAL (
    SELECT player_id IS NULL AS erased,
        (SELECT coalesce(max(seq), 0) FROM journal j WHERE j.partition = %(part)s AND j.player = key) AS last_seq
    FROM player WHERE partition = %(part)s AND key = lacking.player OFFSET 0
) p ON true
WHERE EXISTS (SELECT FROM partition WHERE id = %(part)s)

-- name: last_entry
SELECT coalesce(player_id, ''), seq, head FROM player WHERE partition = %s AND key = %s
