-- name: sight
SELECT max(position), (array_agg(feed_mark(hash)))[1], NULL::text[] FROM (SELECT * FROM journal WHERE partition = 0 AND position > 0 AND %s::bigint IS NOT NULL ORDER BY position DESC LIMIT 1) head

-- name: read
-- The first row says whether the reader's place is in this history. One snapshot serves both parts.
SELECT 0::bigint, NULL::bigint, NULL, NULL::bytea, NULL::bytea
WHERE %(after)s::bigint = 0
    OR (%(after)s::bigint, %(mark)s::bytea)
        = (SELECT position, feed_mark(hash) FROM journal WHERE position >= %(after)s ORDER BY position LIMIT 1)
    OR EXISTS (SELECT FROM feed_gap WHERE position = %(after)s AND mark = %(mark)s)
UNION ALL
SELECT position, player, (SELECT player_id FROM player WHERE key = page.player), hash, body
FROM (
    SELECT position, player, hash, body,
        sum(octet_length(body)) OVER (ORDER BY position ROWS UNBOUNDED PRECEDING) - octet_length(body) AS bytes_before
    FROM journal WHERE position > %(after)s ORDER BY position LIMIT %(limit)s
) page
WHERE position <= %(through)s AND bytes_before < %(bytes)s
ORDER BY 1

-- name: first_from
SELECT position, player, (SELECT player_id FROM player WHERE key = journal.player), hash, body
FROM journal WHERE position >= %s ORDER BY position LIMIT 1
