-- Unified memory. With no `stream` among the arguments, readers do not take it for work.
SELECT process_id, gpu, NULL, start_ns, end_ns, NULL, NULL, NULL,
       CASE WHEN end_ns > start_ns THEN 'loose' ELSE 'instant' END, 'unified_memory', name,
       printf('0x%x', address) AS address, bytes, cause, access, faults, site
FROM (
    SELECT process_id, gpu, start_ns, end_ns, upper(side) || ' page fault' AS name, address,
           NULL AS bytes, NULL AS cause, access, fault_groups AS faults, site
    FROM chosen_um_faults
    UNION ALL
    SELECT process_id, ifnull(dst_gpu, src_gpu), start_ns, end_ns,
           'Migration ' || replace(kind, '2', 'to'), address, bytes, cause, NULL, NULL, NULL
    FROM chosen_um_migrations
    UNION ALL
    SELECT process_id, gpu, start_ns, end_ns, kind, address, bytes, cause, NULL, NULL, NULL
    FROM chosen_um_events
)
