-- The samples in which power or heat held the clocks down. Being idle, or a setting, is not that.
SELECT * FROM chosen_gpu_samples
WHERE throttle_bits & (4 | 8 | 32 | 64 | 128)
