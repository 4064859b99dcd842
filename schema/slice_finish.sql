-- Makes a slice's counts and coverage true of its own rows. What it left out counts as evicted.

CREATE TEMP TABLE totals (
    process_id INTEGER, category INTEGER, records, oldest_ns, newest_ns, max_duration_ns,
    PRIMARY KEY (process_id, category)
);

INSERT INTO totals SELECT
    process_id, (SELECT code FROM words WHERE enum = 'Category' AND word = category), count(*),
    min(start_ns), max(ifnull(end_ns, start_ns)), max(ifnull(duration_ns, 0))
FROM timeline GROUP BY process_id, category;

UPDATE tally_rows SET evicted = written - withheld - ifnull(
    (SELECT records FROM totals
     WHERE process_id = tally_rows.process_id AND category = tally_rows.category), 0);

INSERT INTO coverage_rows
SELECT category, min(oldest_ns), max(newest_ns), max(max_duration_ns) FROM totals GROUP BY category;
