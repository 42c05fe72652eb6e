-- name: claim
UPDATE job SET due_at = now() + make_interval(secs => %(lease_s)s) WHERE id = %(name)s AND due_at <= now()
RETURNING id

-- name: claim_new
INSERT INTO job (id, due_at) VALUES (%(name)s, now() + make_interval(secs => %(lease_s)s)) ON CONFLICT DO NOTHING
RETURNING id

-- name: read
SELECT state::text FROM job WHERE id = %s AND state IS NOT NULL

-- name: save
UPDATE job SET state = %b, due_at = now() + make_interval(secs => %s) WHERE id = %s
