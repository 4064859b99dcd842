-- What is missing, where it would have been.
SELECT process_id, NULL, NULL, start_ns, end_ns, NULL, NULL, NULL,
       CASE WHEN end_ns > start_ns THEN 'loose' ELSE 'instant' END, 'loss', message,
       cause, category, records
FROM export_losses
