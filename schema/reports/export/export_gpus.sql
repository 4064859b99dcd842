-- Every GPU, named as in PyTorch's deviceProperties. A chosen copy may end on any of them.
SELECT gpu AS id, name, memory_bytes AS totalGlobalMem,
       CAST(compute_capability AS INTEGER) AS computeMajor,
       CAST(substr(compute_capability, instr(compute_capability, '.') + 1) AS INTEGER)
           AS computeMinor,
       uuid, host
FROM gpus
