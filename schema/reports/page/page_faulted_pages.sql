-- The pages that faulted, in order of address, dealt into at most :bands bands.
SELECT process_id, address, first_ns, last_ns,
       (row_number() OVER (ORDER BY process_id, address) - 1) * :bands
           / max(count(*) OVER (), :bands) AS band
FROM (
    SELECT process_id, address, min(from_ns) AS first_ns, max(from_ns) AS last_ns
    FROM chosen_um_faults
    GROUP BY process_id, address
)
