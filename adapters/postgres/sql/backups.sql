-- name: contents
SELECT format('%I.%I', nspname, relname)
FROM pg_class JOIN pg_namespace ON pg_namespace.oid = relnamespace
WHERE relkind IN ('r', 'p') AND nspname !~ '^pg_' AND nspname <> 'information_schema'
ORDER BY 1 LIMIT 1

-- name: stay_idle
SET LOCAL idle_in_transaction_session_timeout = 0

-- name: analyze
ANALYZE
