-- How long nothing must happen before it is worth telling.
SELECT
    -- With no launch pending. Loading data or writing a checkpoint often takes less.
    60000000000 AS quiet_ns,
    -- With a launch pending and nothing finishing. Few kernels run this long.
    10000000000 AS stuck_ns
