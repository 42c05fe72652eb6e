-- The console: hourly totals, sessions, forecast runs and player search.

-- Counts and totals only, so erasing a player leaves nothing of theirs here.
CREATE TABLE tally (
    hour timestamptz NOT NULL,
    measure text COLLATE "C" NOT NULL,
    subject text COLLATE "C" NOT NULL,
    amount numeric NOT NULL,
    PRIMARY KEY (measure, hour, subject)
) WITH (fillfactor = 70);

-- The last entry of the feed that the tallies include.
CREATE TABLE tally_place (
    only_row boolean PRIMARY KEY DEFAULT true CHECK (only_row),
    position bigint NOT NULL
);
INSERT INTO tally_place VALUES (true, 0);

CREATE TABLE console_pass (
    digest bytea PRIMARY KEY,
    expires_at timestamptz NOT NULL
);

CREATE TABLE forecast_run (
    id text COLLATE "C" PRIMARY KEY,
    number bigint GENERATED ALWAYS AS IDENTITY,
    run json NOT NULL,
    findings bytea
);

-- A commit never changes the id, so only registration writes to this.
CREATE INDEX players_by_id ON player (lower(player_id));
