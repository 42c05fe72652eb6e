-- A publication takes the next number or nothing, which puts racing imports in order without a lock.
CREATE TABLE outcome_publications (
    publication bigint PRIMARY KEY
);

CREATE TABLE outcome_contexts (
    context_id text COLLATE "C" NOT NULL UNIQUE,
    scope_id text COLLATE "C" NOT NULL,
    season_id text COLLATE "C" NOT NULL,
    context_version integer NOT NULL CHECK (context_version > 0),
    manifest text NOT NULL,
    outcome_ids bytea NOT NULL,
    simulation bytea NOT NULL,
    PRIMARY KEY (scope_id, context_version)
);

CREATE INDEX outcome_contexts_by_season ON outcome_contexts (season_id, context_version);

-- Chunks are written before their context, so they cannot refer to it by a foreign key.
CREATE TABLE outcome_chunks (
    context_id text COLLATE "C" NOT NULL,
    outcome_id text COLLATE "C" NOT NULL,
    first_world integer NOT NULL,
    packed bytea NOT NULL,
    PRIMARY KEY (context_id, outcome_id, first_world)
) WITH (toast_tuple_target = 8160);

-- Chunks are packed already, and PostgreSQL's own compression would only slow their reads.
ALTER TABLE outcome_chunks ALTER COLUMN packed SET STORAGE EXTERNAL;

CREATE TABLE outcome_catalogs (
    catalog_version integer PRIMARY KEY,
    templates bytea NOT NULL
);

CREATE FUNCTION refuse_outcome_update() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    RAISE EXCEPTION 'rows of % never change: import a new version', TG_TABLE_NAME;
END
$$;

CREATE TRIGGER immutable BEFORE UPDATE ON outcome_contexts EXECUTE FUNCTION refuse_outcome_update();
CREATE TRIGGER immutable BEFORE UPDATE ON outcome_chunks EXECUTE FUNCTION refuse_outcome_update();
CREATE TRIGGER immutable BEFORE UPDATE ON outcome_catalogs EXECUTE FUNCTION refuse_outcome_update();
