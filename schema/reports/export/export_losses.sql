-- Each loss in words, at a time that is not before :base.
SELECT process_id, cause, category, records,
       max(start_ns, :base) AS start_ns, max(end_ns, :base) AS end_ns,
       printf('Warpline lost %s %srecord%s (%s)', ifnull(records, 'an unknown number of'),
              category || ' ', CASE records WHEN 1 THEN '' ELSE 's' END, cause) AS message
FROM chosen_losses
