-- Every threshold and assumption behind the findings.
SELECT
    -- Work is summed in cells of this length. Idle time is exact between cells, and within one
    -- unless streams overlap in it, when it comes out too low.
    1000000 AS cell_ns,
    -- How far ahead of the GPU a host could usefully run. A cause gets only its own round's idle time.
    100000000 AS round_ns,
    -- The pause between two pieces of work that are both queued already. No host can remove it.
    2000 AS turnaround_ns,
    -- Work that starts this soon after its call began found nothing queued ahead of it.
    30000 AS prompt_ns,
    -- A host that launches at least this often is doing little else.
    200000 AS launch_period_ns,
    -- What any copy, or its call, may take however small it is.
    10000 AS copy_latency_ns,
    -- A pinned copy of this size shows the speed of the link.
    1048576 AS large_copy_bytes,
    -- That speed if none does: PCIe 4.0 x16 in practice.
    25.0 AS assumed_bytes_per_ns,
    -- Fewer synchronizations or frees than this are setting up and tearing down, not a loop.
    10 AS loop_calls,
    -- A finding must cost both this much time and this share of its process's.
    1000000 AS least_cost_ns,
    0.01 AS least_share
