-- CUPTI_ACTIVITY_KIND_RUNTIME
SELECT start_ns - :base AS start, end_ns - :base AS "end", api = 'driver' AS eventClass,
       globalPid | (thread_id & 0xffffff) AS globalTid, first_id + correlation_id AS correlationId,
       ifnull(versioned_name, '') AS nameId, result AS returnValue
FROM chosen_api_calls CROSS JOIN nsys_owners USING (process_id)
