-- name: add
INSERT INTO api_key (name, role, created_at, creator, digest) VALUES (%s, %s, %s, %s, %s)
ON CONFLICT (name) DO NOTHING
RETURNING name

-- name: revoke
UPDATE api_key SET revoked_at = %s, revoked_by = %s WHERE name = %s AND revoked_at IS NULL
RETURNING name

-- name: all
SELECT name, role, created_at, creator, revoked_at, revoked_by FROM api_key ORDER BY created_at, name

-- name: in_force
SELECT name, role, digest FROM api_key WHERE revoked_at IS NULL
