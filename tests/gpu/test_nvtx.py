"""NVTX ranges, the first of which opens before CUDA starts."""

import pytest

from gpu.jobs import CASES


@pytest.fixture(scope="module")
def job(traced):
    return traced("nvtx", CASES, "nvtx")


def test_nothing_is_missing(job):
    job.assert_complete()


def test_ranges(job):
    assert job.rows("""
        SELECT name, kind, domain, end_ns IS NULL FROM nvtx_ranges ORDER BY start_ns""") == [
        ("outer", "push", None, 0),
        ('it\'s a "range"', "range", None, 0),
        ("inner", "push", None, 0),
        ("mark", "mark", None, 0),
        ("in a domain", "push", "loader", 0),
        ("left open", "push", None, 1),
    ]
    assert job.column("SELECT DISTINCT thread_id FROM nvtx_ranges") == [job.fact("pid")]


def test_ranges_nest_round_the_launch(job):
    spans = {row[0]: row[1:] for row in job.rows("SELECT name, start_ns, end_ns FROM nvtx_ranges")}
    outer, inner, mark = spans["outer"], spans["inner"], spans["mark"]
    launch = job.value("SELECT launch_ns FROM kernels")
    times = [outer[0], inner[0], launch, *mark, inner[1], outer[1]]
    assert times == sorted(times)
    assert mark[0] == mark[1]
