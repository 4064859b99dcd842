-- Faults and migrations by managed allocation. A row with no address has those outside any that
-- was recorded.
SELECT pid, site, base AS address, size AS bytes,
       sum(cpu_faults) + sum(gpu_faults) AS faults,
       CAST(total(gpu_fault_ns) AS INTEGER) AS stall_ns,
       CAST(total(moved_bytes) AS INTEGER) AS moved_bytes
FROM um_touches JOIN chosen_processes USING (process_id)
GROUP BY process_id, allocation
ORDER BY total(moved_bytes) DESC, faults DESC, process_id, allocation
LIMIT :limit
