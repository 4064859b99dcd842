-- Each unified-memory fault, migration and sign of thrashing, with the allocation that held its
-- address at that time. `allocation` is a number for it, or 0 if none was recorded.
WITH touches AS (
    SELECT row_number() OVER () AS touch, * FROM (
        SELECT process_id, address, start_ns AS at_ns, side AS what, site AS fault_site,
               inside_ns, 0 AS bytes, NULL AS cause
        FROM chosen_um_faults
        UNION ALL
        SELECT process_id, address, start_ns, kind, NULL, inside_ns,
               bytes * ifnull(1.0 * inside_ns / duration_ns, 1), cause
        FROM chosen_um_migrations
        UNION ALL
        SELECT process_id, address, start_ns, kind, NULL, 0, 0, NULL
        FROM chosen_um_events WHERE kind = 'thrashing')
),
managed AS (
    SELECT row_number() OVER (ORDER BY start_ns, process_id, address) AS allocation,
           process_id, address AS base, bytes AS size, start_ns, end_ns, site
    FROM chosen_allocations
    WHERE memory IN ('managed', 'managed_static')
),
-- SQLite can index a join only on equality. A range lies in at most two aligned tiles of the next
-- power of 16 above its size, so an address is looked up by its tile of each such size.
bases AS (
    SELECT process_id, base, max(size) AS size, 4 * length(printf('%x', max(size))) AS bits
    FROM managed
    GROUP BY process_id, base
),
tiles AS (
    SELECT *, base >> bits AS tile FROM bases
    UNION SELECT *, (base + size - 1) >> bits FROM bases
),
-- Addresses are reused, so touches and allocations are merged by time at each base address.
merged AS (
    SELECT process_id, base, start_ns AS at_ns, allocation, NULL AS touch, NULL AS address
    FROM managed
    UNION ALL
    SELECT touches.process_id, base, at_ns, NULL, touch, address
    FROM touches
    CROSS JOIN (SELECT DISTINCT bits FROM bases) AS sizes
    CROSS JOIN tiles ON tiles.process_id = touches.process_id AND tiles.bits = sizes.bits
        AND tile = address >> sizes.bits
    WHERE address - base BETWEEN 0 AND size - 1
),
latest AS (
    SELECT touch, at_ns, address,
           max(allocation) OVER (PARTITION BY process_id, base ORDER BY at_ns) AS allocation
    FROM merged
),
owners AS (
    SELECT touch, max(allocation) AS allocation, base, size, site
    FROM latest CROSS JOIN managed USING (allocation)
    WHERE address - base < size AND at_ns <= ifnull(end_ns, at_ns)
    GROUP BY touch
)
SELECT process_id, at_ns, address, what, cause, fault_site,
       address >> 21 AS block, -- the driver manages memory in blocks of 2 MiB
       ifnull(allocation, 0) AS allocation, base, size, site,
       what = 'cpu' AS cpu_faults,
       what = 'gpu' AS gpu_faults,
       inside_ns * (what = 'gpu') AS gpu_fault_ns,
       inside_ns * (what = 'D2H') AS to_host_ns,
       bytes AS moved_bytes
FROM touches LEFT JOIN owners USING (touch)
