-- Each process's time on each GPU, from its first work to its last, in four parts that add up to
-- it. A moment with several kinds of work goes to compute, or else to collectives.
SELECT ifnull(job, command) AS job, pid, gpu, process_id, span_ns, compute_ns,
       kernels_ns - compute_ns AS collectives_ns,
       busy_ns - kernels_ns AS copies_ns,
       span_ns - busy_ns AS idle_ns,
       nccl_ns
FROM time_by_process JOIN processes USING (process_id)
