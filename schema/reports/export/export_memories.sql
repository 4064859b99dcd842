-- The kinds of memory: Warpline's word, Nsight Systems' number, and the label that both tools show.
SELECT column1 AS word, column2 AS id, column3 AS label
FROM (VALUES ('pageable', 0, 'Pageable'), ('pinned', 1, 'Pinned'), ('device', 2, 'Device'),
             ('array', 3, 'Array'), ('managed', 4, 'Managed'),
             ('device_static', 5, 'Device Static'), ('managed_static', 6, 'Managed Static'),
             ('unknown', 7, 'Unknown'))
