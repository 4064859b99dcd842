-- PROCESSES
SELECT globalPid, shown_pid AS pid, command AS name FROM nsys_owners WHERE alive ORDER BY ordinal
