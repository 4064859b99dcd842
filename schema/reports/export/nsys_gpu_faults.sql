-- CUDA_UM_GPU_PAGE_FAULT_EVENTS
SELECT start_ns - :base AS start, end_ns - :base AS "end", globalPid, ifnull(gpu, -1) AS deviceId,
       address, fault_groups AS numberOfPageFaults,
       CASE access WHEN 'read' THEN 1 WHEN 'write' THEN 2 WHEN 'atomic' THEN 3
                   WHEN 'prefetch' THEN 4 ELSE 0
       END AS faultAccessType
FROM chosen_um_faults CROSS JOIN nsys_owners USING (process_id)
WHERE side = 'gpu'
