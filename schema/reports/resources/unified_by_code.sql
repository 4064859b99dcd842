-- The CPU code that faulted, and where the memory that it touched was allocated.
SELECT fault_site AS code, site AS allocated_by, count(*) AS faults,
       count(DISTINCT process_id || ' ' || address) AS pages
FROM um_touches
WHERE what = 'cpu'
GROUP BY fault_site, site
ORDER BY faults DESC, code, allocated_by
LIMIT :limit
