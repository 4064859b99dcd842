-- TARGET_INFO_SESSION_START_TIME
SELECT :base AS utcEpochNs,
       strftime('%Y-%m-%dT%H:%M:%S', :base / 1000000000, 'unixepoch') AS utcTime,
       strftime('%Y-%m-%dT%H:%M:%S', :base / 1000000000, 'unixepoch', 'localtime') AS localTime
