"""Odd records end as right rows or counted losses."""

import pytest

from harness.standin import LOSSES, Job, check_ended_well, diagnostics, kernel_counts, play

WRAP = 1 << 32
HOUR = 3600 * 10**9


@pytest.mark.sanitized
def test_impossible_times_are_losses(collector):
    times = [
        "start=@0 end=@0",
        "start=@0 end=1ms",
        "start=1ms end=@0",
        "start=2ms end=1ms",
        "start=@1 end=@2",
        "start=1ms end=@0x7fffffffffffffff",
        "start=@0x7ffffffffffffff0 end=@0x7fffffffffffffff",
        "start=@0x8000000000000000 end=1ms",
        "start=@0xfffffffffffffff0 end=@0xffffffffffffffff",
    ]
    commands = ["kernel bad", "memcpy h2d", "memset", "um h2d", "um gpu_fault"]
    lines = [f"{command} {span}" for command in commands for span in times]
    play(collector, "\n".join(["init", *lines, "alloc 0x10 start=@0", "kernel instant dur=0"]))
    assert collector.rows("SELECT name, duration_ns FROM kernels") == [("instant", 0)]
    spanned = ["kernel", "memcpy", "memset", "um_fault", "um_migration"]
    assert collector.rows(LOSSES) == [("invalid_time", "allocation", 1)] + [
        ("invalid_time", category, len(times)) for category in spanned
    ]


@pytest.mark.parametrize("level", ["gpu", "calls"])
def test_correlation_ids_stay_unique_across_wraps(collector, level):
    """Halfway between the wraps, a kernel stands for the billions of calls that lead there."""
    expected = []
    with Job(collector.job_env(WARPLINE_LEVEL=level)) as job:
        job.do("init")
        for first, count in [(WRAP - 100, 1), (WRAP - 3, 6), (WRAP * 3 // 2, 1), (2 * WRAP - 3, 6)]:
            job.do(f"correlation {first % WRAP}\nkernel k repeat={count}")
            expected += range(first, first + count)
            collector.wait_for("SELECT count(*) = ? FROM kernels", len(expected))
        job.finish()
    check_ended_well(collector, job)
    assert collector.rows(
        "SELECT correlation_id, launch_ns NOT NULL FROM kernels ORDER BY start_ns"
    ) == [(number, level == "calls") for number in expected]
    calls = collector.column("SELECT correlation_id FROM api_calls ORDER BY start_ns")
    assert calls == (expected if level == "calls" else [])


def test_correlation_id_zero_far_from_a_wrap_means_none(collector):
    play(collector, "init\nkernel a\ncorrelation 0\nkernel b call=none\nkernel c call=none")
    assert collector.column("SELECT correlation_id FROM kernels ORDER BY name") == [1, 0, 1]


@pytest.mark.parametrize("step", [HOUR, -HOUR])
def test_a_clock_step_loses_only_the_work_astride_it(collector, step):
    with Job(collector.job_env()) as job:
        job.do("init\nkernel before dur=1ms\nsync\nkernel astride hold=1 stream=9 thread=1")
        job.finish(f"step_clock {step}\nrelease\nkernel after dur=1ms")
    check_ended_well(collector, job)
    hours = f"round((start_ns - {job.origin_ns}) / {HOUR}.0)"
    assert collector.rows(f"SELECT name, {hours}, duration_ns FROM kernels ORDER BY 1") == [
        ("after", step // HOUR, 10**6),
        ("before", 0, 10**6),
    ]
    assert collector.rows(LOSSES) == [("invalid_time", "kernel", 1)]
    [message] = diagnostics(collector)
    assert "the system clock stepped by" in message
    assert float(message.split()[-2]) == pytest.approx(step / 1e9, abs=0.1)


@pytest.mark.sanitized
def test_unknown_kinds_are_counted_and_skipped(collector):
    play(collector, "init\nkernel k\nunknown_record 99\nunknown_record 0x7fffffff\nkernel k")
    assert kernel_counts(collector) == {"k": 2}
    assert collector.rows(LOSSES) == [("filtered", None, 2)]
    [message] = diagnostics(collector)
    assert "does not know" in message


@pytest.mark.sanitized
@pytest.mark.parametrize("glob", ["*", "**"])
def test_odd_names(collector, glob):
    """The second glob passes every name too, but through the filter."""
    names = ["", "name=", "long pad=100000", "cut pad=300000", "a%ff%c3z", "it's%0a%22%25s"]
    play(collector, "init" + "".join(f"\nkernel {name}" for name in names), WARPLINE_KERNELS=glob)
    null, empty, long, cut, broken, quoted = collector.column(
        "SELECT mangled_name FROM kernels ORDER BY start_ns"
    )
    assert not null and not empty
    assert (long[:4], len(long)) == ("long", 100_000)
    assert (cut[:3], len(cut)) == ("cut", 256 * 1024)
    assert (broken[0], broken[-1]) == ("a", "z") and len(broken) > 2
    assert quoted == "it's\n\"%s"


def test_with_no_pc_an_allocations_site_comes_from_the_stack(collector):
    calls = ["cudaMalloc_v3020", "cudaMalloc_v3020", "cuMemAlloc_v2", "cudaMallocAsync_v11020"]
    lines = [f"alloc {0x1000 + n} pc=0 call={call}" for n, call in enumerate(calls)]
    play(collector, "\n".join(["init", *lines]))
    runtime, again, driver, stream_ordered = collector.column(
        "SELECT site FROM allocations ORDER BY address"
    )
    assert runtime.startswith("playjob+0x") and driver.startswith("playjob+0x")
    # The job has no libcudart, so a runtime call's first frame in it is taken as the runtime's.
    assert runtime == again != driver
    assert stream_ordered is None


def test_launches_that_share_a_correlation_id_get_no_launch_time(collector):
    frozen = "correlation 7\nkernel frozen hold=1\n" * 3
    play(collector, f"init\n{frozen}kernel sound\nrelease")
    timed = "SELECT name, count(*), count(launch_ns) FROM kernels GROUP BY 1"
    assert collector.rows(timed) == [("frozen", 3, 0), ("sound", 1, 1)]
    assert diagnostics(collector) == [
        "CUPTI gave several launches one correlation id, so they have no launch_ns"
    ]
