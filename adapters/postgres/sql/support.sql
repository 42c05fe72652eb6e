-- name: erase
SELECT erase_player(%s::bigint, %s::integer, %s, %s::integer, %s, %s, %s)

-- name: window_end
SELECT player FROM contract_instance WHERE player >= %s::bigint ORDER BY player OFFSET %s LIMIT 1

-- name: matches
SELECT player, (SELECT player_id FROM player WHERE (partition, key) = (c.partition, c.player)), number, status::text,
    CASE WHEN %(whole)s THEN (SELECT body FROM journal WHERE (partition, player, seq) = (c.partition, c.player, c.seq)) END
FROM contract_instance c
WHERE player BETWEEN %(first)s::bigint AND %(last)s::bigint
    AND (%(listed)s::bigint[] IS NULL OR player = ANY (%(listed)s::bigint[]))
    AND template_id = %(template)s AND pack_version = ANY (%(versions)s::integer[])
ORDER BY player, seq DESC, number DESC

-- name: registered
SELECT key FROM player WHERE key = ANY (%s::bigint[]) AND player_id IS NOT NULL

-- name: discrepancies
WITH lacking AS MATERIALIZED (
    SELECT seen.place, seen.player, seen.seq
    FROM json_to_recordset(%(seen)b) AS seen (place integer, player bigint, seq integer, hash text)
    WHERE decode(seen.hash, 'base64')
        IS DISTINCT FROM (
            SELECT hash FROM journal j WHERE j.partition = %(part)s AND (j.player, j.seq) = (seen.player, seen.seq)
        )
)
SELECT place, p.last_seq, coalesce(p.erased, false)
FROM lacking LEFT JOIN LATERAL (
    -- The journal of a player who was restarted begins with the notice of their erasure.
    SELECT player_id IS NULL OR (
            SELECT j.seq > lacking.seq AND j.hash = sha256(%(notice_link)s || j.body) FROM journal j
            WHERE j.partition = %(part)s AND j.player = key ORDER BY j.seq LIMIT 1
        ) AS erased,
        (SELECT coalesce(max(seq), 0) FROM journal j WHERE j.partition = %(part)s AND j.player = key) AS last_seq
    FROM player WHERE partition = %(part)s AND key = lacking.player OFFSET 0
) p ON true
WHERE EXISTS (SELECT FROM partition WHERE id = %(part)s)

-- name: last_entry
SELECT coalesce(player_id, ''), seq, head FROM player WHERE partition = %s AND key = %s
