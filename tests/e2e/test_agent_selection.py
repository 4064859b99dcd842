"""Standby, WARPLINE_CAPTURE and WARPLINE_KERNELS."""

import pytest

from harness.standin import LOSSES, PLAYJOB_BARE, STANDIN_CUPTI, kernel_counts, play

START, STOP = "call cudaProfilerStart_v4000", "call cudaProfilerStop_v4000"
COLD = {"WARPLINE_LEVEL": "standby", "WARPLINE_STANDBY": "cold"}


def test_cold_standby_leaves_cupti_untouched(collector):
    job = play(collector, "init\nmark m\nkernel k\nwait 300ms", **COLD)
    assert job.counts["cupti_calls"] == 0
    assert collector.column("SELECT level FROM level_changes") == ["standby"]
    assert collector.rows("SELECT * FROM timeline") == collector.rows(LOSSES) == []


def test_cold_standby_does_not_load_cupti(collector):
    settings = COLD | {"WARPLINE_CUPTI": STANDIN_CUPTI}
    job = play(collector, "init\nlibrary", PLAYJOB_BARE, **settings)
    assert job.said("library") == ["none"]


@pytest.mark.sanitized
@pytest.mark.parametrize("level", ["gpu", "calls"])
def test_capture_records_between_start_and_stop(collector, level):
    outside = "kernel outside\nmark outside\nmemcpy h2d"
    window = f"{START}\nkernel inside dur=1ms\nmark inside\n{STOP}"
    script = "\n".join(["init", outside, window, outside, STOP, window, outside])
    play(collector, script, WARPLINE_CAPTURE="profiler-api", WARPLINE_LEVEL=level)
    with_calls = level == "calls"
    assert collector.rows("SELECT name, launch_ns NOT NULL, gpu NOT NULL FROM kernels") == (
        [("inside", with_calls, 1)] * 2
    )
    assert collector.column("SELECT name FROM nvtx_ranges") == ["inside"] * 2 * with_calls
    assert collector.rows("SELECT * FROM memcpys") == collector.rows(LOSSES) == []


def test_by_default_start_and_stop_change_nothing(collector):
    play(collector, f"init\nkernel k\n{START}\nkernel k\n{STOP}\nkernel k", WARPLINE_LEVEL="full")
    assert kernel_counts(collector) == {"k": 3}


def test_kernels_outside_the_glob_are_counted(collector):
    script = "init\nkernel _Z5sgemmv repeat=3\nkernel _Z4reluv repeat=5\nkernel\nmemcpy h2d"
    play(collector, script, WARPLINE_KERNELS="_Z*gemm*")
    assert kernel_counts(collector) == {"sgemm()": 3}
    assert collector.rows(LOSSES) == [("filtered", "kernel", 6)]
