-- The changes of regeneration, decay and resets in every pack version up to this one.
ALTER TABLE pack ADD COLUMN time_rules json NOT NULL DEFAULT '[]';

DROP FUNCTION publish_pack;

-- When the version was published, or null if the one before it no longer has the digest `base_digest`.
CREATE FUNCTION publish_pack(
    new_version integer, base_digest text, new_digest text, new_actor text, new_reason text, new_content json,
    new_renames json, new_time_rules json
)
RETURNS timestamptz LANGUAGE plpgsql SET lock_timeout = '5s' AS $$
DECLARE
    moment timestamptz;
BEGIN
    UPDATE realm SET only_row = true;
    moment := coalesce((SELECT max(test_now) FROM partition), clock_timestamp());
    INSERT INTO pack (version, digest, published_at, actor, reason, content, renames, time_rules)
    SELECT new_version, new_digest, moment, new_actor, new_reason, new_content, new_renames, new_time_rules
    WHERE base_digest IS NOT DISTINCT FROM (SELECT digest FROM pack WHERE version = new_version - 1)
    ON CONFLICT DO NOTHING;
    IF NOT FOUND THEN
        RETURN NULL;
    END IF;
    PERFORM revise_rules();
    RETURN moment;
END $$;
