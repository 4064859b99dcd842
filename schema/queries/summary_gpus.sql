-- The name of each GPU.
SELECT gpu, name FROM gpus
