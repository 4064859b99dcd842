-- The chosen NVTX ranges, without those left open by a process that ended before the window.
SELECT * FROM chosen_nvtx_ranges
WHERE end_ns NOT NULL OR +process_id IN (SELECT process_id FROM export_processes WHERE alive)
