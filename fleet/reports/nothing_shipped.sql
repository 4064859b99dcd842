-- A line to say, if the filters leave no work at all.
SELECT 'no work on a GPU was shipped to this folder for the chosen jobs and time'
WHERE NOT EXISTS (
    SELECT 1 FROM gpu_usage
    WHERE "date" BETWEEN :first_date AND :last_date AND :chosen_job
      AND second_ns > :since - 1000000000 AND second_ns < :until
    LIMIT 1
)
