-- The public views. docs/views.md describes every column.
--
-- They keep to SQLite 3.31. start_ns is always the stored column, and the join to a row's owner is a
-- CROSS JOIN, which the planner may not reorder, so a condition on start_ns searches the key. Names
-- come by LEFT JOIN: SQLite leaves that out if a query does not use it and is not an aggregate.

CREATE VIEW processes AS SELECT
    id AS process_id, host, pid, uid, command, job, rank, container, started_ns, ended_ns, state,
    cupti_version, agent_version
FROM process_rows;

CREATE VIEW level_changes AS SELECT process_id, time_ns, level FROM level_change_rows;

CREATE VIEW gpus AS SELECT gpu, host, uuid, parent_uuid, name, compute_capability, memory_bytes
FROM gpu_rows;

CREATE VIEW kernels AS SELECT
    o.process_id, o.gpu, o.context, o.stream,
    r.start_ns, r.start_ns + r.duration_ns AS end_ns, r.duration_ns,
    r.correlation_id, o.graph_id, (o.graph_id << 32) | r.graph_node AS graph_node_id,
    CASE WHEN o.thread_id NOT NULL THEN r.start_ns - r.lead_ns END AS launch_ns, o.thread_id,
    n.name, n.short_name, n.mangled_name,
    s.grid_x, s.grid_y, s.grid_z, s.block_x, s.block_y, s.block_z,
    s.registers, s.static_shared_bytes, s.dynamic_shared_bytes
FROM kernel_rows r
CROSS JOIN origins o ON o.id = r.origin
LEFT JOIN shapes s ON s.id = r.shape
LEFT JOIN symbols n ON n.id = s.symbol;

CREATE VIEW memcpys AS SELECT
    o.process_id, o.gpu, o.context, o.stream,
    r.start_ns, r.start_ns + r.duration_ns AS end_ns, r.duration_ns,
    r.correlation_id, o.graph_id, (o.graph_id << 32) | r.graph_node AS graph_node_id,
    CASE WHEN o.thread_id NOT NULL THEN r.start_ns - r.lead_ns END AS launch_ns, o.thread_id,
    ifnull((SELECT word FROM words WHERE enum = 'CopyKind' AND code = r.kind), 'unknown')
        AS kind,
    r.bytes,
    ifnull((SELECT word FROM words WHERE enum = 'Memory' AND code = r.src_memory), 'unknown')
        AS src_memory,
    ifnull((SELECT word FROM words WHERE enum = 'Memory' AND code = r.dst_memory), 'unknown')
        AS dst_memory,
    r.src_gpu, r.dst_gpu
FROM memcpy_rows r
CROSS JOIN origins o ON o.id = r.origin;

CREATE VIEW memsets AS SELECT
    o.process_id, o.gpu, o.context, o.stream,
    r.start_ns, r.start_ns + r.duration_ns AS end_ns, r.duration_ns,
    r.correlation_id, o.graph_id, (o.graph_id << 32) | r.graph_node AS graph_node_id,
    CASE WHEN o.thread_id NOT NULL THEN r.start_ns - r.lead_ns END AS launch_ns, o.thread_id,
    r.bytes, r.value,
    ifnull((SELECT word FROM words WHERE enum = 'Memory' AND code = r.memory), 'unknown')
        AS memory
FROM memset_rows r
CROSS JOIN origins o ON o.id = r.origin;

CREATE VIEW graph_launches AS SELECT
    o.process_id, o.gpu, o.context, o.stream,
    r.start_ns, r.start_ns + r.duration_ns AS end_ns, r.duration_ns,
    r.correlation_id, o.graph_id, NULL AS graph_node_id,
    CASE WHEN o.thread_id NOT NULL THEN r.start_ns - r.lead_ns END AS launch_ns, o.thread_id
FROM graph_launch_rows r
CROSS JOIN origins o ON o.id = r.origin;

CREATE VIEW um_faults AS SELECT
    r.process_id, CASE WHEN r.on_gpu THEN 'gpu' ELSE 'cpu' END AS side, r.gpu,
    r.start_ns, r.start_ns + r.duration_ns AS end_ns, r.duration_ns,
    r.address,
    ifnull((SELECT word FROM words WHERE enum = 'Access' AND code = r.access), 'unknown')
        AS access,
    r.fault_groups,
    (SELECT value FROM texts WHERE id = r.site) AS site
FROM um_fault_rows r;

CREATE VIEW um_migrations AS SELECT
    r.process_id,
    ifnull((SELECT word FROM words WHERE enum = 'CopyKind' AND code = r.kind), 'unknown')
        AS kind,
    r.src_gpu, r.dst_gpu,
    r.start_ns, r.start_ns + r.duration_ns AS end_ns, r.duration_ns,
    r.address, r.bytes,
    ifnull((SELECT word FROM words WHERE enum = 'UmCause' AND code = r.cause), 'unknown')
        AS cause
FROM um_migration_rows r;

CREATE VIEW um_events AS SELECT
    r.process_id,
    ifnull((SELECT word FROM words WHERE enum = 'UmEventKind' AND code = r.kind), 'unknown')
        AS kind,
    r.gpu, r.peer_gpu,
    r.start_ns, r.start_ns + r.duration_ns AS end_ns, r.duration_ns,
    r.address, r.bytes,
    (SELECT word FROM words WHERE enum = 'UmCause' AND code = r.cause) AS cause
FROM um_event_rows r;

CREATE VIEW allocations AS SELECT
    r.process_id, r.gpu, r.address, r.bytes,
    ifnull((SELECT word FROM words WHERE enum = 'Memory' AND code = r.memory), 'unknown')
        AS memory,
    r.start_ns,
    (SELECT time_ns FROM release_rows
     WHERE process_id = r.process_id AND address = r.address AND time_ns >= r.start_ns
     ORDER BY time_ns LIMIT 1) AS end_ns,
    (SELECT value FROM texts WHERE id = r.site) AS site
FROM allocation_rows r;

CREATE VIEW api_calls AS SELECT
    c.process_id, c.thread_id,
    r.start_ns, r.start_ns + r.duration_ns AS end_ns, r.duration_ns,
    ifnull((SELECT word FROM words WHERE enum = 'Api' AND code = c.api), 'unknown')
        AS api,
    (SELECT value FROM texts WHERE id = c.name) AS name,
    (SELECT value FROM texts WHERE id = c.versioned_name) AS versioned_name,
    r.correlation_id, c.result
FROM api_call_rows r
CROSS JOIN callers c ON c.id = r.caller;

CREATE VIEW nvtx_ranges AS SELECT
    r.process_id, r.thread_id,
    r.start_ns, r.start_ns + r.duration_ns AS end_ns, r.duration_ns,
    (SELECT value FROM texts WHERE id = r.name) AS name,
    (SELECT value FROM texts WHERE id = r.domain) AS domain,
    ifnull((SELECT word FROM words WHERE enum = 'NvtxKind' AND code = r.kind), 'unknown')
        AS kind
FROM nvtx_range_rows r;

CREATE VIEW timeline (category, name, process_id, gpu, stream, start_ns, end_ns, duration_ns) AS
SELECT 'kernel', name, process_id, gpu, stream, start_ns, end_ns, duration_ns FROM kernels
UNION ALL
SELECT 'memcpy', kind, process_id, gpu, stream, start_ns, end_ns, duration_ns FROM memcpys
UNION ALL
SELECT 'memset', 'memset', process_id, gpu, stream, start_ns, end_ns, duration_ns FROM memsets
UNION ALL
SELECT 'graph_launch', 'graph ' || ifnull(graph_id, 0), process_id, gpu, stream,
    start_ns, end_ns, duration_ns
FROM graph_launches
UNION ALL
SELECT 'um_fault', side, process_id, gpu, NULL, start_ns, end_ns, duration_ns FROM um_faults
UNION ALL
SELECT 'um_migration', kind, process_id, ifnull(dst_gpu, src_gpu), NULL,
    start_ns, end_ns, duration_ns
FROM um_migrations
UNION ALL
SELECT 'um_event', kind, process_id, gpu, NULL, start_ns, end_ns, duration_ns FROM um_events
UNION ALL
SELECT 'allocation', memory, process_id, gpu, NULL, start_ns, end_ns, end_ns - start_ns
FROM allocations
UNION ALL
SELECT 'api_call', name, process_id, NULL, NULL, start_ns, end_ns, duration_ns FROM api_calls
UNION ALL
SELECT 'nvtx_range', name, process_id, NULL, NULL, start_ns, end_ns, duration_ns FROM nvtx_ranges;

CREATE VIEW recent_launches AS SELECT
    r.process_id, r.thread_id, r.stream, n.name, r.correlation_id, r.launch_ns
FROM recent_launch_rows r
CROSS JOIN symbols n ON n.id = r.symbol;

CREATE VIEW kernel_stats AS SELECT
    r.minute_ns, r.process_id, nullif(r.gpu, -1) AS gpu, n.name,
    r.calls, r.total_ns, r.min_ns, r.max_ns, n.short_name, n.mangled_name
FROM kernel_stat_rows r
CROSS JOIN symbols n ON n.id = r.symbol;

CREATE VIEW gpu_usage AS SELECT
    second_ns, process_id, nullif(gpu, -1) AS gpu, busy_ns, kernels,
    h2d_bytes, d2h_bytes, d2d_bytes, p2p_bytes, h2h_bytes
FROM gpu_usage_rows;

CREATE VIEW gpu_samples AS SELECT
    gpu, time_ns, gpu_percent, memory_percent, sm_mhz, memory_mhz, power_mw, temperature_c,
    memory_used_bytes,
    CASE WHEN throttle_bits NOT NULL THEN ltrim(
        CASE WHEN throttle_bits & 1 THEN ',idle' ELSE '' END ||
        CASE WHEN throttle_bits & 2 THEN ',application_clocks' ELSE '' END ||
        CASE WHEN throttle_bits & 4 THEN ',sw_power_cap' ELSE '' END ||
        CASE WHEN throttle_bits & 8 THEN ',hw_slowdown' ELSE '' END ||
        CASE WHEN throttle_bits & 16 THEN ',sync_boost' ELSE '' END ||
        CASE WHEN throttle_bits & 32 THEN ',sw_thermal' ELSE '' END ||
        CASE WHEN throttle_bits & 64 THEN ',hw_thermal' ELSE '' END ||
        CASE WHEN throttle_bits & 128 THEN ',hw_power_brake' ELSE '' END ||
        CASE WHEN throttle_bits & 256 THEN ',display_clocks' ELSE '' END ||
        CASE WHEN throttle_bits & ~511 THEN ',unknown' ELSE '' END, ',')
    END AS throttle_reasons,
    throttle_bits
FROM gpu_sample_rows;

-- A cut is read from the process's state, so the two cannot disagree.
CREATE VIEW losses AS SELECT
    r.process_id,
    ifnull((SELECT word FROM words WHERE enum = 'LossCause' AND code = r.cause), 'unknown')
        AS cause,
    (SELECT word FROM words WHERE enum = 'Category' AND code = r.category) AS category,
    r.records, r.start_ns, r.end_ns
FROM loss_rows r
UNION ALL
SELECT id, 'cut', NULL, NULL, min(heard_ns, ended_ns), ended_ns
FROM process_rows WHERE state = 'cut';

CREATE VIEW record_counts AS SELECT
    r.process_id, w.word AS category, r.produced, r.written - r.withheld - r.evicted AS stored,
    (SELECT CAST(total(records) AS INTEGER) FROM loss_rows
     WHERE process_id = r.process_id AND category = r.category) AS lost,
    r.evicted
FROM tally_rows r
CROSS JOIN words w ON w.enum = 'Category' AND w.code = r.category;

-- An allocation's two ends are stored apart, so the whole span is the only bound on its length.
CREATE VIEW coverage AS SELECT
    w.word AS category, r.oldest_ns, r.newest_ns,
    CASE w.word WHEN 'allocation' THEN r.newest_ns - r.oldest_ns ELSE r.max_duration_ns END
        AS max_duration_ns
FROM coverage_rows r
CROSS JOIN words w ON w.enum = 'Category' AND w.code = r.category
WHERE r.oldest_ns <= r.newest_ns
UNION ALL
SELECT 'kernel_stats', (SELECT min(minute_ns) FROM kernel_stat_rows),
    (SELECT max(minute_ns) FROM kernel_stat_rows) + 60000000000, 60000000000
WHERE EXISTS (SELECT 1 FROM kernel_stat_rows)
UNION ALL
SELECT 'gpu_usage', (SELECT min(second_ns) FROM gpu_usage_rows),
    (SELECT max(second_ns) FROM gpu_usage_rows) + 1000000000, 1000000000
WHERE EXISTS (SELECT 1 FROM gpu_usage_rows)
UNION ALL
SELECT 'gpu_samples', (SELECT min(time_ns) FROM gpu_sample_rows),
    (SELECT max(time_ns) FROM gpu_sample_rows), 0
WHERE EXISTS (SELECT 1 FROM gpu_sample_rows);

CREATE VIEW diagnostics AS SELECT process_id, time_ns, message FROM diagnostic_rows;
