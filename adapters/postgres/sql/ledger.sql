-- name: create_realm
INSERT INTO realm (secret, test_clock) VALUES (%s, %s) ON CONFLICT DO NOTHING

-- name: realm
SELECT secret, test_clock FROM realm

-- name: set_test_now
UPDATE realm SET test_now = %s

-- name: load
SELECT * FROM load_players(%b, %b)

-- name: commit
SELECT commit_players(%s, %s::bigint[], %b, %b, %b, %b, %b, %b, %b)

-- name: committed
SELECT j.player FROM unnest(%s::bigint[], %s::integer[], %s::bytea[]) AS sent (player, seq, hash)
JOIN journal j USING (player, seq, hash)

-- name: contracts
SELECT c.number, c.progress, j.body
FROM contract_instance c, LATERAL (SELECT body FROM journal WHERE (player, seq) = (c.player, c.seq) OFFSET 0) j
WHERE c.player = %(player)s AND c.number > %(after)s::bigint AND c.status = ANY (%(statuses)s::contract_status[])
ORDER BY c.number LIMIT %(limit)s

-- name: endings
SELECT wanted.player, j.body
FROM unnest(%s::bigint[], %s::integer[]) AS wanted (player, number), LATERAL (
    SELECT body FROM contract_instance c JOIN journal USING (player, seq)
    WHERE (c.player, c.number) = (wanted.player, wanted.number) AND c.status <> 'active' OFFSET 0
) j

-- name: templates
SELECT number, template_id FROM contract_instance WHERE player = %s AND number = ANY (%s::integer[])

-- name: overdue_players
SELECT DISTINCT (SELECT player_id FROM player WHERE key = overdue.player)
FROM (SELECT player FROM contract_instance WHERE status = 'active' AND due_at <= %s ORDER BY due_at LIMIT %s) overdue

-- name: outcome
SELECT number, seq, granted, recorded_at FROM contract_outcome WHERE player = %s AND number = %s

-- name: standings
SELECT faction_id, standing FROM faction_standing WHERE player = %s

-- name: deltas
SELECT seq, position, source_kind, contract, source_id, faction_id, requested, applied, resulting, recorded_at
FROM reputation_delta
WHERE player = %(player)s AND (seq, position) > (%(seq)s::bigint, %(position)s::bigint)
    AND (%(faction_id)s::text IS NULL OR faction_id = %(faction_id)s)
ORDER BY seq, position LIMIT %(limit)s

-- name: journal
SELECT body, hash FROM (
    SELECT seq, body, hash, sum(octet_length(body)) OVER (ORDER BY seq * %(step)s) - octet_length(body) AS bytes_before
    FROM journal WHERE player = %(player)s AND seq > %(after)s::bigint AND seq <= %(after)s::bigint + %(limit)s
) page
WHERE bytes_before < %(bytes)s ORDER BY seq * %(step)s
