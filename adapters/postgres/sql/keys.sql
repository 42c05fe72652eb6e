-- name: add
INSERT INTO access_key (name, role, created_at, created_by, digest) VALUES (%s, %s, %s, %s, %s)
ON CONFLICT (name) DO NOTHING
RETURNING name

-- name: revoke
UPDATE access_key SET revoked_at = %s, revoked_by = %s WHERE name = %s AND revoked_at IS NULL
RETURNING name

-- name: all
SELECT name, role, created_at, created_by, revoked_at, revoked_by FROM access_key ORDER BY created_at, name

-- name: in_force
SELECT name, role, digest FROM access_key WHERE revoked_at IS NULL
