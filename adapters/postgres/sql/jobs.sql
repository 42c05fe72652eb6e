-- name: claim
UPDATE background_job SET due_at = now() + make_interval(secs => %(lease_s)s) WHERE name = %(name)s AND due_at <= now()
RETURNING name

-- name: claim_new
INSERT INTO background_job (name, due_at) VALUES (%(name)s, now() + make_interval(secs => %(lease_s)s)) ON CONFLICT DO NOTHING
RETURNING name

-- name: read
SELECT state::text FROM background_job WHERE name = %s AND state IS NOT NULL

-- name: save
UPDATE background_job SET state = %b, due_at = now() + make_interval(secs => %s) WHERE name = %s
