-- name: state
SELECT state::text FROM goal_fold

-- name: save
SELECT save_goals(%s::bigint, %b, %s, %b::json, %s::bigint[], %s::bigint[], %s::bigint[], %s::integer[], %s::bigint[])

-- name: totals
SELECT row_to_json(goal_total)::text FROM goal_total WHERE id = ANY (%s::bigint[])

-- name: unfinished
SELECT goal_id, period, status, max(total) FROM goal_total WHERE status IN ('open', 'closing') GROUP BY 1, 2, 3

-- name: highest
SELECT row_to_json(goal_total)::text FROM goal_total
WHERE goal_id = %s AND period = %s AND status = coalesce(%s, status) ORDER BY total DESC, id LIMIT %s

-- name: players_by_amount
SELECT amount, count(*) FROM goal_contributor WHERE total_id = %s GROUP BY 1

-- name: win
SELECT win_goal(%s::bigint, %s, %b, %s::bigint)

-- name: leaders
SELECT total_id, player, seq, amount FROM goal_contributor WHERE total_id = %s ORDER BY amount DESC, player LIMIT %s

-- name: contributed
SELECT total_id, amount FROM goal_contributor WHERE player = %s AND total_id = ANY (%s::bigint[])

-- name: forget
DELETE FROM goal_contributor WHERE player = %s AND seq < %s
