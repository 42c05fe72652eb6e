-- name: layout
SELECT id, first_key FROM partition_range ORDER BY first_key

-- name: exists
SELECT true FROM partition WHERE id = %s

-- name: is_gone
SELECT true WHERE NOT EXISTS (SELECT FROM partition_range WHERE id = %s)

-- name: hashes
SELECT id, hashint4(id) FROM generate_series(1, %s::integer) AS id ORDER BY id

-- name: split
SELECT split_partition(%s::integer, %s::integer[], %s::bigint[], %s::bigint)
