-- name: has_citus
SELECT EXISTS (SELECT FROM pg_extension WHERE extname = 'citus')

-- name: is_distributed
SELECT EXISTS (SELECT FROM pg_dist_partition WHERE logicalrelid = to_regclass('partition'))

-- name: is_coordinator
SELECT groupid = 0 FROM pg_dist_local_group

-- name: coordinator
SELECT nodename || ':' || nodeport FROM pg_dist_node WHERE groupid = 0 AND noderole = 'primary'

-- name: workers
SELECT nodeid FROM pg_dist_node WHERE groupid <> 0 AND noderole = 'primary' AND isactive AND shouldhaveshards ORDER BY 1

-- name: allow_ddl
-- Each trigger reads only its own row. One connection to each node lets a transaction mix tables, types and functions.
SET LOCAL citus.enable_unsafe_triggers = on;
SET LOCAL citus.multi_shard_modify_mode = sequential;
SET LOCAL citus.shard_replication_factor = 1;
SET LOCAL client_min_messages = warning

-- name: new_tables
-- The tables that Citus does not manage yet, with the column to distribute each by. `partition` comes first.
SELECT relname, CASE
        WHEN relname = 'partition' THEN 'id'
        ELSE (SELECT attname FROM pg_attribute WHERE attrelid = pg_class.oid AND attname = 'partition')
    END
FROM pg_class
WHERE relkind = 'r' AND relname = ANY (%s) AND pg_table_is_visible(oid)
    AND oid NOT IN (SELECT logicalrelid FROM pg_dist_partition)
ORDER BY relname <> 'partition', relname

-- name: distribute_first
SELECT create_distributed_table(%s, %s, shard_count := (SELECT count(*)::integer FROM partition_range), colocate_with := 'none')

-- name: distribute
SELECT create_distributed_table(%s, %s, colocate_with := 'partition')

-- name: triggers
SELECT tgname, pg_get_triggerdef(oid) FROM pg_trigger WHERE tgrelid = %s::regclass AND NOT tgisinternal

-- name: drop_local_rows
SELECT truncate_local_data_after_distributing_table(%s)

-- name: share
SELECT citus_add_local_table_to_metadata(%s)

-- name: functions
-- Each function, and whether it works on the one partition that its argument `part` names.
SELECT oid::regprocedure::text, 'part' = ANY (coalesce(proargnames, '{}')),
    'plan_cache_mode=force_generic_plan' = ANY (coalesce(proconfig, '{}'))
FROM pg_proc WHERE proname = ANY (%s) AND pg_function_is_visible(oid) ORDER BY oid

-- name: copy_function
SELECT create_distributed_function(%s)

-- name: delegate
SELECT create_distributed_function(%s, 'part', colocate_with := 'partition')

-- name: crowded_shards
-- Each shard that holds several partitions, with its node and its range of hashes.
SELECT shardid, nodeid, shardminvalue::bigint, shardmaxvalue::bigint, count(*)
FROM pg_dist_shard JOIN pg_dist_placement USING (shardid) JOIN pg_dist_node USING (groupid)
JOIN unnest(%s::integer[]) AS id ON hashint4(id) BETWEEN shardminvalue::integer AND shardmaxvalue::integer
WHERE logicalrelid = 'partition'::regclass AND noderole = 'primary'
GROUP BY 1, 2, 3, 4 HAVING count(*) > 1 ORDER BY 3

-- name: split_shard
SELECT citus_split_shard_by_split_points(%s, %s::text[], %s::integer[], 'block_writes')

-- name: placement
SELECT nodename || ':' || nodeport, count(shardid)
FROM pg_dist_node LEFT JOIN (
    pg_dist_placement JOIN pg_dist_shard USING (shardid)
) placed ON placed.groupid = pg_dist_node.groupid AND logicalrelid = 'partition'::regclass
WHERE noderole = 'primary' AND pg_dist_node.groupid <> 0 GROUP BY nodeid, nodename, nodeport ORDER BY nodeid
