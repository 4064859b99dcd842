-- Makes a slice's counts and coverage true of its own rows, which slice_finish.c has summed in
-- `totals`. What the slice left out counts as evicted.

UPDATE tally_rows SET evicted = written - withheld - ifnull(
    (SELECT records FROM totals
     WHERE process_id = tally_rows.process_id AND category = tally_rows.category), 0);

INSERT INTO coverage_rows
SELECT category, min(oldest_ns), max(newest_ns), max(max_duration_ns) FROM totals GROUP BY category;
