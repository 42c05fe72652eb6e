-- name: checkpoint
SELECT step, cursor::text FROM gain_checkpoint

-- name: key_pages
SELECT keys FROM gain_players ORDER BY page

-- name: add
SELECT add_gains(%s::bigint, %b, %b, %b)

-- name: reset
SELECT reset_gains(%s::bigint, %b)

-- name: chunks
SELECT step, packed FROM gain_chunk
WHERE item_id = %s AND step >= %s::bigint AND step < %s::bigint AND last_us >= %s::bigint AND first_us < %s::bigint
ORDER BY step LIMIT %s
