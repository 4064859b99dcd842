-- Faults by band of addresses and by time, in at most :columns steps.
WITH axis AS (
    SELECT min(first_ns) AS first_ns, (max(last_ns) - min(first_ns)) / :columns + 1 AS step_ns
    FROM page_faulted_pages
)
SELECT band, axis.first_ns - :base + (from_ns - axis.first_ns) / step_ns * step_ns AS at_ns, step_ns,
       sum(side = 'cpu') AS cpu, sum(side = 'gpu') AS gpu
FROM axis
CROSS JOIN chosen_um_faults
CROSS JOIN page_faulted_pages USING (process_id, address)
GROUP BY band, at_ns
