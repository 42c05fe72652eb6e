-- name: create_realm
INSERT INTO realm (secret, test_clock) VALUES (%s, %s) ON CONFLICT DO NOTHING

-- name: realm
SELECT secret, test_clock FROM realm

-- name: revision
SELECT true FROM revision WHERE number = %s

-- name: set_test_now
SELECT set_test_clock(%s)

-- name: committed
SELECT j.player FROM unnest(%s::bigint[], %s::integer[], %s::bytea[]) AS sent (player, seq, hash)
JOIN journal j USING (player, seq, hash) WHERE j.partition = %s

-- name: contracts
SELECT c.number, c.progress, (SELECT body FROM journal WHERE (partition, player, seq) = (%(part)s, c.player, c.seq))
FROM contract_instance c
WHERE c.partition = %(part)s AND c.player = %(player)s AND c.number > %(after)s::bigint
    AND c.status = ANY (%(statuses)s::contract_status[])
ORDER BY c.number LIMIT %(limit)s

-- name: endings
SELECT c.player, (SELECT body FROM journal WHERE (partition, player, seq) = (%(part)s, c.player, c.seq))
FROM unnest(%(players)s::bigint[], %(numbers)s::bigint[]) AS wanted (player, number), LATERAL (
    SELECT player, seq FROM contract_instance
    WHERE (partition, player, number) = (%(part)s, wanted.player, wanted.number) AND status <> 'active' OFFSET 0
) c

-- name: templates
SELECT number, template_id FROM contract_instance
WHERE partition = %(part)s AND player = %(player)s AND number = ANY (%(numbers)s::bigint[])

-- name: overdue_players
SELECT DISTINCT (SELECT player_id FROM player WHERE (partition, key) = (%(part)s, overdue.player))
FROM (
    SELECT player FROM contract_instance
    WHERE partition = %(part)s AND status = 'active' AND due_at <= %(now)s AND player <> ALL (%(skipped)s::bigint[])
        AND NOT (due_at = %(held)s AND template_id = ANY (%(paused)s::text[]))
    ORDER BY due_at LIMIT %(limit)s
) overdue

-- name: deltas
-- An entry that moves a faction's standing has its id among its bytes.
SELECT seq, body FROM journal
WHERE partition = %(part)s AND player = %(player)s AND seq >= %(seq)s::bigint AND may_move_standing
    AND position(%(faction_id)s::bytea IN body) > 0
ORDER BY seq LIMIT %(limit)s

-- name: journal
SELECT body, hash FROM (
    SELECT seq, body, hash, sum(octet_length(body)) OVER (ORDER BY seq * %(step)s) - octet_length(body) AS bytes_before
    FROM journal
    WHERE partition = %(part)s AND player = %(player)s AND seq > %(after)s::bigint AND seq <= %(after)s::bigint + %(limit)s
) page
WHERE bytes_before < %(bytes)s ORDER BY seq * %(step)s

-- name: players
SELECT key, head, state, CASE WHEN seq > state_seq THEN array(
    SELECT body FROM journal j WHERE (j.partition, j.player) = (p.partition, p.key) AND j.seq > p.state_seq ORDER BY j.seq
) END
FROM player p WHERE key > %s AND player_id IS NOT NULL ORDER BY key LIMIT %s

-- name: listed
SELECT key, player_id, seq FROM player WHERE key > %s AND player_id IS NOT NULL ORDER BY key LIMIT %s

-- name: whole_journal
SELECT player_id, array(SELECT body FROM journal WHERE partition = %(part)s AND player = %(key)s ORDER BY seq)
FROM player WHERE partition = %(part)s AND key = %(key)s AND player_id IS NOT NULL
