-- name: ledgers
-- Each schema that holds a ledger, and whether it is the one that this session's search_path leads to.
SELECT nspname, pg_table_is_visible(pg_class.oid)
FROM pg_class JOIN pg_namespace ON pg_namespace.oid = relnamespace
WHERE relname = 'questledger_migrations' AND relkind = 'r'
ORDER BY 1

-- name: backend_pid
SELECT pg_backend_pid()

-- name: unrelated
-- Tables, views and sequences outside the ledger's schema, and those in it that belong to someone else.
-- A partition goes with its parent, and a column's sequence with its table. Extensions' own are never dumped.
SELECT nspname, relation.relname
FROM pg_class AS relation
JOIN pg_namespace ON pg_namespace.oid = relation.relnamespace
LEFT JOIN pg_depend AS owned ON relation.relkind = 'S' AND owned.classid = 'pg_class'::regclass
    AND owned.objid = relation.oid AND owned.refclassid = 'pg_class'::regclass AND owned.deptype IN ('a', 'i')
JOIN pg_class AS root ON root.oid = coalesce(owned.refobjid, pg_partition_root(relation.oid), relation.oid)
JOIN pg_class AS ledger ON ledger.oid = 'questledger_migrations'::regclass
WHERE relation.relkind IN ('r', 'p', 'v', 'm', 'f', 'S') AND nspname !~ '^pg_' AND nspname <> 'information_schema'
    AND NOT EXISTS (SELECT FROM pg_depend WHERE classid = 'pg_class'::regclass AND objid = root.oid AND deptype = 'e')
    AND (relation.relnamespace <> ledger.relnamespace OR root.relowner <> ledger.relowner AND root.relname <> ALL(%s))
ORDER BY 1, 2

-- name: restore_settings
-- Settings are local, so that none outlives the transaction on a pooler's connection.
SELECT set_config(name, '0', true) FROM pg_settings
WHERE name IN ('statement_timeout', 'lock_timeout', 'idle_in_transaction_session_timeout', 'transaction_timeout');
SET LOCAL check_function_bodies = off;
SET LOCAL client_min_messages = warning;

-- name: default_schema
SELECT quote_ident(current_schema())

-- name: existing_table
SELECT format('%I.%I', nspname, relname)
FROM pg_class JOIN pg_namespace ON pg_namespace.oid = relnamespace
WHERE relkind IN ('r', 'p') AND (nspname = current_schema() OR relname = 'questledger_migrations')
    AND NOT EXISTS (SELECT FROM pg_depend WHERE classid = 'pg_class'::regclass AND objid = pg_class.oid AND deptype = 'e')
ORDER BY 1 LIMIT 1

-- name: migrations
SELECT name FROM questledger_migrations
