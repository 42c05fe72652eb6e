-- name: claim
INSERT INTO job (name, due_at) VALUES (%s, now() + make_interval(secs => %s))
ON CONFLICT (name) DO UPDATE SET due_at = excluded.due_at WHERE job.due_at <= now()
RETURNING name

-- name: read
SELECT state::text FROM job WHERE name = %s AND state IS NOT NULL

-- name: save
UPDATE job SET state = %b, due_at = now() + make_interval(secs => %s) WHERE name = %s
