-- name: content
SELECT content::text FROM pack WHERE version = %s::numeric

-- name: versions
SELECT version, digest, published_at, actor, reason FROM pack ORDER BY version

-- name: hold_commits
SELECT pg_advisory_xact_lock(commit_lock())

-- name: publish
WITH bumped AS (UPDATE realm SET pack_version = pack_version + 1, revision = revision + 1 RETURNING pack_version)
INSERT INTO pack (version, digest, actor, reason, content) SELECT pack_version, %s, %s, %s, %b FROM bumped
RETURNING version, digest, published_at, actor, reason

-- name: pauses
SELECT template_id, paused_at, actor, reason FROM pause ORDER BY template_id

-- name: pause
WITH paused AS (INSERT INTO pause VALUES (%s, %s, %s, %s) ON CONFLICT DO NOTHING RETURNING 1)
UPDATE realm SET revision = revision + 1 FROM paused

-- name: resume
WITH resumed AS (DELETE FROM pause WHERE template_id = %s RETURNING 1)
UPDATE realm SET revision = revision + 1 FROM resumed
