-- The first few distinct reasons why something was not traced, and how many others there are.
WITH reasons AS (
    SELECT message,
           row_number() OVER (ORDER BY min(time_ns), message) AS place,
           count(*) OVER () AS reasons
    FROM diagnostics
    GROUP BY message
)
SELECT CASE
           WHEN place <= 5 THEN message
           ELSE 'and ' || (reasons - 5) || ' more, in the view diagnostics'
       END AS diagnostics
FROM reasons
WHERE place <= 6
ORDER BY place
