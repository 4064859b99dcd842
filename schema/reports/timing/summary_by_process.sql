-- Where each process's time on each GPU went.
SELECT job, pid, gpu, span_ns,
       compute_ns * 1.0 / span_ns AS compute_of_span,
       collectives_ns * 1.0 / span_ns AS collectives_of_span,
       copies_ns * 1.0 / span_ns AS copies_of_span,
       idle_ns * 1.0 / span_ns AS idle_of_span,
       compute_ns, collectives_ns, copies_ns, idle_ns
FROM time_parts
ORDER BY span_ns DESC, process_id, gpu
LIMIT :limit
