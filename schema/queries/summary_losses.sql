-- What is missing from the trace, and why.
SELECT cause AS losses,
       ifnull(category, 'any') AS category,
       CASE
           WHEN count(records) = count(*) THEN sum(records)
           WHEN count(records) = 0 THEN 'unknown'
           ELSE 'at least ' || sum(records)
       END AS records,
       count(DISTINCT process_id) AS processes
FROM losses
GROUP BY cause, losses.category
ORDER BY 1, 2
