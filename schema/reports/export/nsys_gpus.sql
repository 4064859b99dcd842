-- TARGET_INFO_GPU
SELECT 1 << 48 AS vmId, id, name, totalGlobalMem AS totalMemory,
       CASE WHEN uuid GLOB 'GPU-*' THEN substr(uuid, 5) ELSE uuid END AS uuid,
       computeMajor, computeMinor, computeMajor AS smMajor, computeMinor AS smMinor
FROM export_gpus
