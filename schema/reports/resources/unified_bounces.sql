-- Pages that bounce, by block of 2 MiB.
SELECT pid, block_site AS site, first_address AS address,
       CAST(footprint_bytes AS INTEGER) AS bytes, round_trips,
       CAST(block_bytes AS INTEGER) AS moved_bytes
FROM bouncing_blocks JOIN chosen_processes USING (process_id)
ORDER BY block_bytes DESC, process_id, first_address, allocation
LIMIT :limit
