-- `position` counts a partition's entries. It comes from the entry before it, so there is no sequence to lose in a move.
ALTER TABLE journal ALTER COLUMN position DROP IDENTITY, ADD COLUMN partition integer NOT NULL DEFAULT 0;

-- False lets a search for reputation deltas pass an entry by without decoding it.
ALTER TABLE journal ADD COLUMN may_move_standing boolean NOT NULL DEFAULT true;

-- A sequence that started again has given out positions twice. Those players' entries go to the end of the feed.
ALTER TABLE journal DISABLE TRIGGER append_only;
WITH affected AS (
    SELECT player FROM journal WHERE position IN (SELECT position FROM journal GROUP BY 1 HAVING count(*) > 1)
)
UPDATE journal j SET position = (SELECT max(position) FROM journal) + moved.place
FROM (
    SELECT player, seq, row_number() OVER (ORDER BY player, seq) AS place
    FROM journal WHERE player = ANY (array(SELECT player FROM affected))
) moved
WHERE (j.player, j.seq) = (moved.player, moved.seq);
ALTER TABLE journal ENABLE TRIGGER append_only;

DROP INDEX journal_in_order;
ALTER TABLE journal ALTER COLUMN partition DROP DEFAULT, DROP CONSTRAINT journal_pkey,
    ADD PRIMARY KEY (player, seq, partition);
-- The condition is always true. A query must state it to use this index, so a plan made without statistics cannot
-- choose it, for its leading column, to find one player's entries.
CREATE UNIQUE INDEX journal_in_order ON journal (partition, position) WITH (fillfactor = 100) WHERE position > 0;

ALTER TABLE feed_gap ADD COLUMN partition integer NOT NULL DEFAULT 0;
ALTER TABLE feed_gap ALTER COLUMN partition DROP DEFAULT, DROP CONSTRAINT feed_gap_pkey,
    ADD PRIMARY KEY (position, partition);
