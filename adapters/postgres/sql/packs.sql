-- name: content
SELECT content::text FROM pack WHERE version = %s::numeric

-- name: renames
SELECT renames::text FROM pack WHERE version = %s::numeric

-- name: time_rules
SELECT time_rules::text FROM pack WHERE version = %s::numeric

-- name: versions
SELECT version, digest, published_at, actor, reason FROM pack ORDER BY version

-- name: publish
SELECT publish_pack(%s::integer, %s, %s, %s, %s, %b, %b, %b)

-- name: pauses
SELECT template_id, paused_at, actor, reason FROM pause ORDER BY template_id

-- name: pause_history
SELECT template_id, paused_at, resumed_at, number FROM ended_pause
UNION ALL
SELECT template_id, paused_at, NULL, NULL FROM pause
ORDER BY number NULLS LAST

-- name: revisions
SELECT number, pack_version, paused FROM revision ORDER BY number

-- name: resume
SELECT resume_template(%s, %s)

-- name: pause
SELECT set_pause(%s, %s, %s, %s)
