-- API calls. Below level `full` the driver's launch is recorded in place of the runtime's, and
-- Holistic Trace Analysis knows a launch only by the runtime's name.
WITH calls AS (
    SELECT *,
           CASE WHEN name NOT IN ('cuLaunchKernel', 'cuLaunchKernelEx') THEN false
                WHEN process_id NOT IN (SELECT process_id FROM level_changes WHERE level = 'full')
                THEN true
                ELSE 'full' IS NOT (SELECT level FROM level_changes l
                                    WHERE l.process_id = c.process_id AND time_ns <= start_ns
                                    ORDER BY time_ns DESC)
           END AS stands_in
    FROM chosen_api_calls c
    LIMIT -1 -- so that SQLite works out each column once
)
SELECT process_id, NULL, thread_id, start_ns, end_ns, correlation_id, NULL, NULL,
       'span', CASE WHEN api = 'runtime' OR stands_in THEN 'cuda_runtime' ELSE 'cuda_driver' END,
       CASE WHEN NOT stands_in THEN name
            WHEN name = 'cuLaunchKernel' THEN 'cudaLaunchKernel'
            ELSE 'cudaLaunchKernelExC'
       END,
       CASE WHEN stands_in THEN name END AS "recorded as", nullif(result, 0) AS result
FROM calls
