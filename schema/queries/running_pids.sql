-- The processes that are being recorded.
SELECT pid FROM processes WHERE state = 'running'
