-- How many processes there are, and whether any of them was told to record.
SELECT (SELECT count(*) FROM processes) AS processes,
       (SELECT count(*) FROM processes WHERE state <> 'exited') AS cut,
       (SELECT count(*) FROM losses) AS losses,
       EXISTS (SELECT 1 FROM level_changes WHERE level NOT IN ('off', 'standby')) AS recording
