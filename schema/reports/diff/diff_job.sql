-- One row if the filters choose any process.
SELECT process_id FROM chosen_processes LIMIT 1
