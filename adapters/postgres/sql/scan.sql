-- name: count
SELECT count(player_id) FROM player

-- name: players
SELECT key, player_id, seq FROM player
WHERE key > %s::bigint AND key <= %s::bigint AND player_id IS NOT NULL ORDER BY key LIMIT %s::bigint

-- name: entries
SELECT player, seq, body FROM (
    SELECT *, sum(octet_length(body)) OVER (ORDER BY player, seq ROWS UNBOUNDED PRECEDING) - octet_length(body) AS bytes_before
    FROM (
        SELECT player, seq, body FROM journal
        WHERE (player, seq) > (%(player)s::bigint, %(seq)s::integer) AND player <= %(through)s::bigint
        ORDER BY player, seq LIMIT %(limit)s
    ) rows
) page
WHERE bytes_before < %(bytes)s ORDER BY player, seq
