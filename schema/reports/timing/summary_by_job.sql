-- Where each job's time went, summed over its processes and their GPUs.
SELECT job,
       count(DISTINCT gpu) AS gpus,
       CAST(total(span_ns) AS INTEGER) AS span_ns,
       total(compute_ns) / total(span_ns) AS compute_of_span,
       total(collectives_ns) / total(span_ns) AS collectives_of_span,
       total(copies_ns) / total(span_ns) AS copies_of_span,
       total(idle_ns) / total(span_ns) AS idle_of_span,
       CAST(total(compute_ns) AS INTEGER) AS compute_ns,
       CAST(total(collectives_ns) AS INTEGER) AS collectives_ns,
       CAST(total(copies_ns) AS INTEGER) AS copies_ns,
       CAST(total(idle_ns) AS INTEGER) AS idle_ns
FROM time_parts
GROUP BY job
ORDER BY 3 DESC, job
LIMIT :limit
