-- The GPUs that the filters choose.
SELECT gpu, name, memory_bytes FROM chosen_gpus ORDER BY gpu LIMIT :limit
