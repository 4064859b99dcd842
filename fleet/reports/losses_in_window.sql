-- A line to say for each kind of loss. One astride the window's edge counts in full.
SELECT concat('this window has losses: ',
              CASE WHEN count(records) = 0 THEN 'an unknown number of'
                   WHEN count(records) < count(*) THEN 'over ' || sum(records)
                   ELSE '' || sum(records) END,
              ' ' || category, ' record', CASE WHEN sum(records) = 1 THEN '' ELSE 's' END,
              ' (', cause, ') on ', min(host),
              ' and ' || nullif(count(DISTINCT host) - 1, 0) || ' more',
              CASE WHEN cause = 'shed' THEN '; the reports still count them' END)
FROM losses
WHERE "date" <= :last_date AND :chosen_job
  AND start_ns <= :until AND coalesce(end_ns, :until) >= :since
GROUP BY cause, category
ORDER BY cause, category
