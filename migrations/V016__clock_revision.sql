-- Release 0.1.0 counted revisions from 1, so two ledgers could have the same one. A server tells that its database was
-- replaced by a change of revision, so an upgraded ledger starts one that follows the clock.
SELECT revise_rules() WHERE EXISTS (SELECT FROM pack);
