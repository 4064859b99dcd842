"""Prints how many tests of a JUnit file passed, failed and were skipped. Fails if it has none."""

import sys
from collections import Counter
from pathlib import Path
from xml.etree import ElementTree


def outcome(case):
    tags = {child.tag for child in case}
    if tags & {"failure", "error"}:
        return "failed"
    return "skipped" if "skipped" in tags else "passed"


report = Path(sys.argv[1])
cases = ElementTree.parse(report).iter("testcase") if report.exists() else []
counts = Counter(map(outcome, cases))
if not counts:
    sys.exit(f"no test results in {report}")
print(counts["passed"], counts["failed"], counts["skipped"])
