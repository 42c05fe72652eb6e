-- A contract's number grows to 64 bits, as it now ends in a tag that a restored database does not give out again.
-- A completed contract's outcome is in the entry `seq`. It has only one, because a finished contract never changes.
DROP TRIGGER finished_contract ON contract_instance;
DROP INDEX one_active_contract;
ALTER TABLE contract_instance
    DROP CONSTRAINT contract_instance_pkey,
    ALTER COLUMN number TYPE bigint,
    ALTER COLUMN progress TYPE bytea USING convert_to(progress::text, 'UTF8'),
    ADD COLUMN partition integer NOT NULL DEFAULT 0;
ALTER TABLE contract_instance ALTER COLUMN partition DROP DEFAULT, ADD PRIMARY KEY (player, number, partition);
CREATE UNIQUE INDEX one_active_contract ON contract_instance (player, board_id, slot, partition) WHERE status = 'active';

-- After the update, because a trigger before it would lock every row first.
CREATE TRIGGER finished_contract AFTER UPDATE ON contract_instance FOR EACH ROW WHEN (OLD.status <> 'active')
    EXECUTE FUNCTION refuse_change('a finished contract never changes');
