-- name: heads
SELECT * FROM feed_heads(%s::integer[])

-- name: read
SELECT * FROM read_feed(%s::integer, %s::bigint, %s, %s::integer, %s::integer)

-- name: entries
SELECT * FROM find_entries(%s::integer, %s, %s)
