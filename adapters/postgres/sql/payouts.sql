-- name: add_grant
SELECT add_mass_grant(%s::bigint, %s, %b, %s::bigint[])

-- name: reverse
SELECT reverse_mass_grant(%s::bigint, %s, %b)

-- name: get
SELECT json_build_object('id', id, 'terms', terms, 'reversal', reversal, 'created_at', created_at)::text
FROM mass_payout WHERE id = %s

-- name: grants
SELECT json_build_object('id', id, 'terms', terms, 'reversal', reversal, 'created_at', created_at)::text
FROM mass_payout
WHERE is_grant AND (
    %(before)s::bigint IS NULL OR (created_at, id) < (SELECT created_at, id FROM mass_payout WHERE id = %(before)s::bigint)
)
ORDER BY created_at DESC, id DESC LIMIT %(limit)s

-- name: counts
SELECT status, refusal, count(*) FROM player_payout WHERE payout = %s GROUP BY 1, 2

-- name: due
SELECT * FROM due_payouts(%s, %s::integer, %s::bigint)

-- name: record
SELECT record_payouts(%s::bigint, %s, %s, %s::bigint[], %s::text[], %s::text[])

-- name: retry
UPDATE player_payout SET due_at = %s, refusal = NULL WHERE payout = %s AND refusal IS NOT NULL

-- name: forget
DELETE FROM player_payout WHERE player = %s AND seq < %s
