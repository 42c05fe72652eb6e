-- Named keys. `digest` is the SHA-256 of the secret, which is stored nowhere.
CREATE TABLE api_key (
    name text COLLATE "C" PRIMARY KEY,
    role text NOT NULL,
    created_at timestamptz NOT NULL,
    created_by text NOT NULL,
    revoked_at timestamptz,
    revoked_by text CHECK ((revoked_by IS NULL) = (revoked_at IS NULL)),
    digest bytea NOT NULL UNIQUE
);
CREATE INDEX keys_in_force ON api_key (name) WHERE revoked_at IS NULL;

CREATE TRIGGER kept_for_good BEFORE DELETE OR TRUNCATE ON api_key
    EXECUTE FUNCTION refuse_change('the journal names its actors by these keys');
CREATE TRIGGER only_revoked BEFORE UPDATE ON api_key FOR EACH ROW
    WHEN (OLD.revoked_at IS NOT NULL OR (OLD.name, OLD.role, OLD.digest) <> (NEW.name, NEW.role, NEW.digest))
    EXECUTE FUNCTION refuse_change('a key can only be revoked, and only once');
