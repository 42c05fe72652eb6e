-- A process of 0.1.0 that is still running fails on the ledger's own tables, but could take the leases of jobs and webhooks
-- from the new workers, and add keys and webhooks. Each of those statements names one of these columns.
ALTER TABLE job RENAME COLUMN name TO id;
ALTER TABLE api_key RENAME COLUMN created_by TO creator;
ALTER TABLE webhook RENAME COLUMN definition TO settings;

-- False if there are `max_webhooks` already.
CREATE OR REPLACE FUNCTION add_webhook(new_id text, new_definition json, start jsonb, max_webhooks integer) RETURNS boolean
LANGUAGE plpgsql SET lock_timeout = '5s' AS $$
BEGIN
    LOCK TABLE webhook IN SHARE ROW EXCLUSIVE MODE;
    INSERT INTO webhook (id, settings, position, cursor, first_cursor)
    SELECT new_id, new_definition, 0, start, start WHERE (SELECT count(*) FROM webhook) < max_webhooks;
    RETURN FOUND;
END $$;
