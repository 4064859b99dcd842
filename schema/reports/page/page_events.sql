-- All that the timeline draws, in order of start. The first four columns name an event's lane.
-- Each part is read in the order of its key, so SQLite merges them and sorts only the losses.
SELECT 'stream' AS lane, process_id, gpu, stream AS number, start_ns, end_ns, 'kernel' AS category,
       short_name AS name, name AS full_name,
       printf('grid %d×%d×%d, block %d×%d×%d, %d registers, %d B shared',
              grid_x, grid_y, grid_z, block_x, block_y, block_z,
              registers, static_shared_bytes + dynamic_shared_bytes) AS note,
       NULL AS amount, launch_ns, thread_id
FROM chosen_kernels
UNION ALL
SELECT 'stream', process_id, gpu, stream, start_ns, end_ns, 'memcpy', 'copy ' || kind, NULL,
       src_memory || ' to ' || dst_memory, bytes, launch_ns, thread_id
FROM chosen_memcpys
UNION ALL
SELECT 'stream', process_id, gpu, stream, start_ns, end_ns, 'memset', 'memset', NULL,
       memory || ' memory', bytes, launch_ns, thread_id
FROM chosen_memsets
UNION ALL
SELECT 'stream', process_id, gpu, stream, start_ns, end_ns, 'graph_launch',
       'graph ' || ifnull(graph_id, 0), NULL, NULL, NULL, launch_ns, thread_id
FROM chosen_graph_launches
UNION ALL
SELECT 'migrations', process_id, ifnull(dst_gpu, src_gpu), NULL, start_ns, end_ns, 'um_migration',
       'migration ' || kind, NULL, 'cause: ' || cause, bytes, NULL, NULL
FROM chosen_um_migrations
UNION ALL
SELECT 'faults', process_id, gpu, NULL, start_ns, end_ns, 'um_fault',
       upper(side) || ' fault', NULL, access || ifnull(' in ' || site, ''), NULL, NULL, NULL
FROM chosen_um_faults
UNION ALL
SELECT 'calls', process_id, NULL, thread_id, start_ns, end_ns, 'api_call', name, NULL,
       CASE WHEN result != 0 THEN 'returned ' || result END, NULL, NULL, NULL
FROM chosen_api_calls
UNION ALL
-- A range that is still open is drawn up to the last record.
SELECT 'nvtx', process_id, NULL, thread_id, start_ns,
       ifnull(end_ns, min(
           (SELECT max(newest_ns) FROM coverage
            WHERE category NOT IN ('kernel_stats', 'gpu_usage', 'gpu_samples')),
           (SELECT ifnull(ended_ns, :until) FROM processes WHERE process_id = r.process_id))),
       'nvtx_range', name, domain || ': ' || name,
       CASE WHEN end_ns IS NULL THEN 'not seen to end' WHEN kind = 'mark' THEN 'a mark' END,
       NULL, NULL, NULL
FROM chosen_nvtx_ranges r
UNION ALL
SELECT 'losses', process_id, NULL, NULL, start_ns, end_ns, 'loss', cause, NULL,
       category, records, NULL, NULL
FROM chosen_losses
ORDER BY start_ns
