-- The rows that follow from the others.

-- Warpline has no names of threads, so each bears its process's.
INSERT INTO StringIds (value) SELECT name FROM PROCESSES EXCEPT SELECT value FROM StringIds
    WHERE value IN (SELECT name FROM PROCESSES);
INSERT INTO ThreadNames (nameId, globalTid)
SELECT s.id, globalTid
FROM (SELECT globalTid FROM CUPTI_ACTIVITY_KIND_RUNTIME UNION SELECT globalTid FROM NVTX_EVENTS)
JOIN PROCESSES p ON p.globalPid = globalTid >> 24 << 24
JOIN (SELECT DISTINCT id, value FROM StringIds WHERE value IN (SELECT name FROM PROCESSES)) s
    ON s.value = p.name;

-- Readers find a domain's name in the event that creates it, once in each process.
INSERT INTO NVTX_EVENTS (start, eventType, text, globalTid, domainId)
SELECT 0, 75, value, (process << 24) | (process & 0xffffff), id
FROM (SELECT DISTINCT domainId AS id, globalTid >> 24 AS process FROM NVTX_EVENTS
      WHERE domainId != 0)
JOIN StringIds USING (id);

UPDATE NVTX_EVENTS SET rangeId = rowid WHERE eventType = 60;

INSERT INTO ANALYSIS_DETAILS
SELECT 1 << 48, ifnull(max(ns), 0), 0, ifnull(max(ns), 0)
FROM (SELECT max("end") AS ns FROM CUPTI_ACTIVITY_KIND_KERNEL
      UNION ALL SELECT max("end") FROM CUPTI_ACTIVITY_KIND_MEMCPY
      UNION ALL SELECT max("end") FROM CUPTI_ACTIVITY_KIND_MEMSET
      UNION ALL SELECT max("end") FROM CUPTI_ACTIVITY_KIND_GRAPH_TRACE
      UNION ALL SELECT max("end") FROM CUPTI_ACTIVITY_KIND_RUNTIME
      UNION ALL SELECT max(ifnull("end", start)) FROM NVTX_EVENTS);
