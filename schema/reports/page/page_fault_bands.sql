-- The first page of each band of the map of faults, with the code that allocated it.
WITH bands AS (
    SELECT band, process_id, address, pages
    FROM (
        SELECT *, row_number() OVER (PARTITION BY band ORDER BY process_id, address) AS place,
               count(*) OVER (PARTITION BY band) AS pages
        FROM page_faulted_pages
    )
    WHERE place = 1
),
managed AS (
    SELECT DISTINCT process_id, address, bytes, site FROM chosen_allocations
    WHERE memory IN ('managed', 'managed_static')
)
SELECT band, b.process_id, printf('0x%x', b.address) AS address, pages, min(site) AS site
FROM bands b
LEFT JOIN managed m ON m.process_id = b.process_id AND b.address - m.address BETWEEN 0 AND bytes - 1
GROUP BY band
ORDER BY band
