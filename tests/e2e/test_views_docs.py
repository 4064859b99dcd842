"""docs/views.md against the schema."""

import re

from harness.build import ROOT

PAGE = (ROOT / "docs/views.md").read_text()
SECTIONS = dict(re.findall(r"^### `?(\w+)`?\n(.*?)(?=^#|\Z)", PAGE, re.MULTILINE | re.DOTALL))


def documented_columns(section):
    for cell in re.findall(r"^\| (`.*?`|[A-Z]+) \|", SECTIONS[section], re.MULTILINE):
        yield from documented_columns(cell) if cell.isupper() else re.findall(r"\w+", cell)


def test_the_page_lists_every_column_of_every_view_in_order(collector):
    actual = {
        view: collector.column("SELECT name FROM pragma_table_info(?)", view)
        for view in collector.column("SELECT name FROM sqlite_master WHERE type = 'view'")
    }
    assert {view: list(documented_columns(view)) for view in SECTIONS if view.islower()} == actual


def test_the_overlap_query_searches_the_key(collector):
    (query,) = re.findall(r"```sql\n(.*?)```", PAGE, re.DOTALL)
    plan = collector.rows("EXPLAIN QUERY PLAN " + re.sub(r":\w+", "0", query))
    assert any("PRIMARY KEY (start_ns>? AND start_ns<?)" in step[-1] for step in plan)
