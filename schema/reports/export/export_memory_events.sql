-- Allocations and releases. What was held as the window opens is allocated at that moment.
SELECT process_id, gpu, address, bytes, memory, site, from_ns AS time_ns, false AS is_release
FROM chosen_allocations
WHERE end_ns NOT NULL OR +process_id IN (SELECT process_id FROM export_processes WHERE alive)
UNION ALL
SELECT process_id, gpu, address, bytes, memory, site, end_ns, true
FROM chosen_allocations
WHERE end_ns <= :until
