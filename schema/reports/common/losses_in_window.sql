-- What the chosen processes lost in the window. A loss astride its edge counts in full.
SELECT cause, category, sum(records) AS records, count(records) < count(*) AS uncounted
FROM chosen_losses
GROUP BY cause, category
ORDER BY cause, category
