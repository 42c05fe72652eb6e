-- name: start_session
-- The driver reads times as text only in the ISO style.
SELECT pg_backend_pid(), set_config('DateStyle', 'ISO', false)

-- name: backend_pid
SELECT pg_backend_pid();
