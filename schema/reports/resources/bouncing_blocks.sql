-- The blocks of unified memory whose pages keep going back and forth. A round trip is all that ever
-- moved in the block going there and back once. Moves that the program asked for do not count.
WITH bounce_limits AS (
    SELECT 3 AS least_round_trips -- filling, reading back and one repeat are ordinary
),
moved AS (
    SELECT process_id, allocation, block, site, min(address) AS first_address,
           count(*) AS migrations, total(moved_bytes) AS block_bytes,
           min(total(moved_bytes * (what = 'H2D')), total(moved_bytes * (what = 'D2H')))
               + total(moved_bytes * (what = 'D2D')) / 2 AS returned_bytes,
           min(max(address + moved_bytes) - min(address),
               count(DISTINCT address) * max(moved_bytes)) AS footprint_bytes
    FROM um_touches
    WHERE cause != 'user'
    GROUP BY process_id, allocation, block
)
SELECT process_id, allocation, block, site AS block_site, first_address, migrations, block_bytes,
       footprint_bytes, CAST(returned_bytes / footprint_bytes AS INTEGER) AS round_trips
FROM moved CROSS JOIN bounce_limits
WHERE returned_bytes / footprint_bytes >= least_round_trips
