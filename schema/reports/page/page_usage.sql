-- From the rollups, each GPU's busy time in steps of :step, a whole number of seconds.
-- Processes that share a GPU may be busy at once, so a second counts for a second at most.
WITH seconds AS (
    SELECT gpu, second_ns, min(sum(busy_ns), 1000000000) AS busy_ns
    FROM chosen_gpu_usage
    WHERE gpu IN (SELECT gpu FROM page_gpus)
    GROUP BY gpu, second_ns
)
SELECT gpu, second_ns / :step * :step - :base AS from_ns, sum(busy_ns) AS busy_ns
FROM seconds
GROUP BY gpu, second_ns / :step
