-- Makes a slice's counts and coverage true of its own rows. What it left out counts as evicted.

CREATE TEMP TABLE totals (
    process_id INTEGER, word TEXT, records, oldest_ns, newest_ns, max_duration_ns,
    PRIMARY KEY (process_id, word)
) WITHOUT ROWID;

-- GROUP BY would sort every row in a temporary file.
INSERT INTO totals
SELECT process_id, category, 1, start_ns, ifnull(end_ns, start_ns), ifnull(duration_ns, 0)
FROM timeline WHERE true
ON CONFLICT (process_id, word) DO UPDATE SET
    records = records + 1,
    oldest_ns = min(oldest_ns, excluded.oldest_ns),
    newest_ns = max(newest_ns, excluded.newest_ns),
    max_duration_ns = max(max_duration_ns, excluded.max_duration_ns);

UPDATE tally_rows SET evicted = written - withheld - ifnull(
    (SELECT records FROM totals JOIN words USING (word)
     WHERE process_id = tally_rows.process_id AND enum = 'Category' AND code = category), 0);

INSERT INTO coverage_rows
SELECT code, min(oldest_ns), max(newest_ns), max(max_duration_ns)
FROM totals JOIN words USING (word) WHERE enum = 'Category' GROUP BY code;
