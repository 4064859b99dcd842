"""`warpline report advise` on real programs that each have one planted flaw, or none."""

import json

import pytest

from gpu import jobs
from harness.build import BUILD
from harness.cli import warpline

FINDINGS = BUILD / "tests/gpu/findings"


def report(job, *arguments):
    text = warpline("report", *arguments, "--db", job.db, "--format", "json", check=True).stdout
    jobs.seen.append(text)
    return json.loads(text)


@pytest.mark.parametrize(
    ("flaw", "first"),
    [
        ("clean", []),
        ("pageable", ["pageable_copies"]),
        ("synchronize", ["synchronization"]),
        ("bounce", ["page_thrashing"]),
    ],
)
def test_the_planted_flaw_is_found_first(traced, flaw, first):
    job = traced(flaw, FINDINGS, flaw)
    job.assert_complete()
    findings = report(job, "advise")
    print([(row["finding"], row["cost_ns"], row["share"]) for row in findings])
    assert [row["finding"] for row in findings[:1]] == first
    assert sum(row["share"] for row in findings) <= 1
