-- CUDA_UM_CPU_PAGE_FAULT_EVENTS
SELECT start_ns - :base AS start, globalPid, address,
       ifnull(site, '[Unknown]') AS CpuInstruction,
       ifnull(substr(site, 1, instr(site || '+0x', '+0x') - 1), '[Unknown]') AS module,
       '' AS sourceFile, 0 AS sourceLine
FROM chosen_um_faults CROSS JOIN nsys_owners USING (process_id)
WHERE side = 'cpu'
