-- name: start_session
-- The driver reads times as text only in the ISO style.
SELECT pg_backend_pid(), set_config('DateStyle', 'ISO', false)

-- name: probe
-- A statement keeps its locks until its client has sent all of it and read its rows, and PostgreSQL 15 and 16 have no
-- timeout for either. This ends each session of ours that has locked a partition, waits for its client, and blocks others.
WITH hung AS MATERIALIZED (
    SELECT pid FROM pg_stat_activity holder
    WHERE (datname, usename, application_name) = (current_database(), session_user, current_setting('application_name'))
        AND state = 'active' AND wait_event_type = 'Client' AND query_start < now() - interval '2 seconds'
        AND pid IN (SELECT pid FROM pg_locks WHERE relation = to_regclass('partition') AND mode <> 'AccessShareLock')
        AND EXISTS (SELECT FROM pg_stat_activity WHERE wait_event_type = 'Lock' AND holder.pid = ANY (pg_blocking_pids(pid)))
)
SELECT pg_backend_pid(), count(pg_terminate_backend(pid)) FROM hung

-- name: probe_partition
SELECT true FROM partition WHERE id = %s
