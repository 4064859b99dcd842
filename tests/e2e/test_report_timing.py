"""The reports on where time goes, on a planted truth, and the SQL aggregates under them."""

import json
import random
import sqlite3
import statistics
from contextlib import closing
from itertools import pairwise

import pytest

from harness.cli import warpline
from harness.planted import MS, ORIGIN, US, planting
from harness.store import SECOND

NCCL = "ncclDevKernel_AllReduce_Sum_f32_RING_LL"
SCALE, SCALE_NAME = "_ZN3net5scaleIfEEvPT_", "void net::scale<float>(float*)"
ODD = 'a "quoted\\" \x1b name'


def plant_training(node):
    """On GPU 0, in ms: copy 0-10, gemm 5-25 and 20-30, NCCL 25-45, memset 40-50, gemm 90-100."""
    first = node.spawn(pid=1, job="train")
    first.memcpy("H2D", 0, 10 * MS, 100, stream=9)
    first.kernel("gemm", 5 * MS, 20 * MS, grid=8, block=32)
    first.kernel("gemm", 20 * MS, 10 * MS, grid=8, block=32, stream=8)
    first.kernel(NCCL, 25 * MS, 20 * MS, stream=10)
    first.memset(40 * MS, 10 * MS, 100)
    first.kernel("gemm", 90 * MS, 10 * MS, grid=4, block=32)
    first.graph_launch(0, 40 * MS, gpu=1)
    second = node.spawn(pid=2, job="train", level="gpu")
    second.kernel(NCCL, 10 * MS, 30 * MS)
    second.kernel(SCALE, 60 * MS, 10 * MS)
    second.kernel(SCALE, 0, 0, gpu=None)


def plant_gaps(node):
    """Gaps, in ms: 10-50, 51-81 and 82-102. Thread 2 has no ranges, and thread 3 no launches."""
    process = node.spawn(pid=3, job="gappy")
    process.kernel("a", 0, 10 * MS)
    process.kernel("a", 2 * MS, MS, stream=8)
    process.call("cudaMalloc", 8 * MS, 12 * MS)
    process.call("cudaEventQuery", 9 * MS, US, thread=3)
    for start in (20, 30):
        process.call("cudaFree", start * MS, 8 * MS)
    process.kernel("a", 50 * MS, MS, launch=(50 * MS - 9 * US, US))
    process.call("cudaHostAlloc", 50 * MS, 25 * MS, thread=2)
    process.call("cudaEventQuery", 50 * MS + US, US, thread=3)
    process.memcpy("H2D", 81 * MS, MS, 1, launch=(80 * MS, US), thread=2)
    process.kernel("a", 102 * MS, MS, launch=(101 * MS, US))
    process.nvtx("epoch", 0, None)
    process.nvtx("step", 5 * MS, 75 * MS)
    process.nvtx("load", 5 * MS, 40 * MS)
    process.nvtx("brief", 29 * MS, 2 * MS)
    process.nvtx("elsewhere", 6 * MS, 40 * MS, thread=3)


def plant_launches(node):
    slow, fed, sleepy = (node.spawn(pid=pid, job="launch") for pid in (4, 5, 6))
    for i in range(10):
        slow.kernel("tiny", i * 20 * US, 4 * US, launch=(i * 20 * US - 7 * US, 5 * US))
        fed.kernel("big", MS + i * 101 * US, 100 * US, launch=(i * US, US), stream=7 + i % 2)
    for i in range(2):
        sleepy.kernel("rare", i * 9 * MS, MS, gpu=1, launch=(i * 9 * MS - 10 * US, 30 * US))
    call = sleepy.call("cudaGraphLaunch", -50 * US, 10 * US)
    sleepy.kernel("node", 0, US, gpu=1, graph=1, launch=(-50 * US, 10 * US), of=call, stream=8)


def plant_ranges(node):
    """Each kernel runs after its step has closed. Thread 2 launches the backward pass."""
    process = node.spawn(pid=7, job="marked")
    for step in range(3):
        at = step * 100 * MS
        process.nvtx(f"step {9 + step}", at, 50 * MS)
        process.nvtx("layer 1", at, 10 * MS)
        process.nvtx("backward", at + 20 * MS, 20 * MS)
        process.nvtx("prefetch", at + 21 * MS, 9 * MS, thread=3, domain="io")
        process.kernel("k", at + 60 * MS, 2 * MS, launch=(at + MS, US))
        process.kernel("k", at + 61 * MS, MS, launch=(at + 15 * MS, US), stream=8)
        process.kernel("k", at + 70 * MS, 4 * MS, launch=(at + 25 * MS, US), thread=2)
    process.nvtx("tick", 0, 0, kind="mark")
    process.memcpy("H2D", 400 * MS, 5 * MS, 1, launch=(399 * MS, US))
    other = node.spawn(pid=8, job="marked", ended=SECOND)
    other.nvtx(ODD, 0, None)
    other.nvtx(ODD, MS, 2 * MS)
    other.kernel("k", 5 * MS, 14 * MS, launch=(2 * MS, US), thread=2)


@pytest.fixture(scope="module")
def node(tmp_path_factory):
    with planting(tmp_path_factory.mktemp("t")) as node:
        for plant in (plant_training, plant_gaps, plant_launches, plant_ranges):
            plant(node)
    return node


def rows(node, columns, *arguments):
    return [tuple(row[key] for key in columns.split()) for row in node.report(*arguments)]


def sql(node, query):
    result = warpline("sql", "-", "--db", node.db, "--format", "json", input=query, check=True)
    return [tuple(row.values()) for row in json.loads(result.stdout)]


PARTS = "span_ns compute_ns collectives_ns copies_ns idle_ns"


def test_summary_splits_each_span_into_parts_that_add_up(node):
    assert rows(node, f"pid gpu {PARTS} idle_of_span", "summary", "--job", "train") == [
        (1, 0, 100 * MS, 35 * MS, 15 * MS, 10 * MS, 40 * MS, 0.4),
        (2, 0, 60 * MS, 10 * MS, 30 * MS, 0, 20 * MS, pytest.approx(1 / 3)),
        (1, 1, 40 * MS, 40 * MS, 0, 0, 0, 0),
        (2, None, 0, 0, 0, 0, 0, None),
    ]
    assert rows(node, f"job gpus {PARTS}", "summary", "--by", "job", "--job", "train") == [
        ("train", 2, 200 * MS, 85 * MS, 45 * MS, 10 * MS, 60 * MS)
    ]


def test_summary_is_clipped_to_the_window(node):
    window = ["--since", ORIGIN + 28 * MS, "--until", ORIGIN + 95 * MS]
    assert rows(node, PARTS, "summary", "--pid", 1, "--gpu", 0, *window) == [
        (67 * MS, 7 * MS, 15 * MS, 5 * MS, 40 * MS)
    ]


def test_a_copy_from_a_peer_does_not_make_the_peer_look_idle(tmp_path):
    with planting(tmp_path) as node:
        job = node.spawn(pid=1)
        job.kernel("gemm", 0, 10 * MS, gpu=0)
        job.kernel("gemm", 0, 10 * MS, gpu=1)
        for at in (0, 9 * MS):
            job.memcpy("P2P", at, MS, 100, gpu=0, peer=1, stream=9)
    assert rows(node, "gpu idle_ns", "summary", "--gpu", 1) == [(1, 0)]
    assert node.report("gaps", "--gpu", 1) == []
    assert rows(node, "bytes", "transfers", "--gpu", 1) == [(200,)]


def test_a_person_gets_shares_and_no_exact_times(node):
    result = warpline("report", "summary", "--db", node.db, "--pid", "1", "--limit", "1")
    assert [" ".join(line.split()) for line in result.stdout.splitlines()] == [
        "job pid gpu span compute collectives copies idle",
        "train 1 0 100 ms 35.0% 15.0% 10.0% 40.0%",
    ]


def test_only_its_own_compute_on_the_same_gpu_hides_a_collective(node):
    assert rows(node, "pid gpu nccl_ns exposed_ns hidden_ns share span_share", "overlap") == [
        (2, 0, 30 * MS, 30 * MS, 0, 1, 0.5),
        (1, 0, 20 * MS, 15 * MS, 5 * MS, 0.75, 0.15),
    ]


KERNELS = "name kernel calls total_ns share mean_ns median_ns p99_ns"


def test_kernels_by_name_and_by_shape(node):
    assert rows(node, KERNELS, "kernels", "--job", "train") == [
        (NCCL, NCCL, 2, 50 * MS, 0.5, 25 * MS, 25 * MS, 29_900 * US),
        ("gemm", "gemm", 3, 40 * MS, 0.4, 40 * MS // 3, 10 * MS, 19_800 * US),
        (SCALE_NAME, "scale<float>(float*)", 2, 10 * MS, 0.1, 5 * MS, 5 * MS, 9_900 * US),
    ]
    assert rows(
        node, "name grid block calls median_ns", "kernels", "--by", "shape", "--pid", 1
    ) == [
        ("gemm", "8x1x1", "32x1x1", 2, 15 * MS),
        (NCCL, "1x1x1", "1x1x1", 1, 20 * MS),
        ("gemm", "4x1x1", "32x1x1", 1, 10 * MS),
    ]


def test_kernels_come_from_the_rollups_once_the_detail_is_gone(folder):
    with planting(folder) as node:
        process = node.spawn(pid=1)
        for start, duration in ((0, MS), (SECOND, 2 * MS), (120 * SECOND, 6 * MS)):
            process.kernel("k", start, duration)
    with closing(sqlite3.connect(node.db)) as db, db:  # as eviction leaves it
        db.execute("DELETE FROM kernel_rows WHERE start_ns < ?", [ORIGIN + 120 * SECOND])
        db.execute("UPDATE coverage_rows SET oldest_ns = ?", [ORIGIN + 120 * SECOND])
        db.execute("UPDATE tally_rows SET evicted = 2 WHERE written > 0")

    assert rows(node, KERNELS, "kernels") == [("k", "k", 3, 9 * MS, 1, 3 * MS, None, None)]
    assert "only rollups are kept" in warpline("report", "kernels", "--db", node.db).stderr
    kept = ["--since", str(ORIGIN + 60 * SECOND)]
    assert rows(node, "calls median_ns", "kernels", *kept) == [(1, 6 * MS)]
    assert warpline("report", "kernels", "--db", node.db, *kept).stderr == ""


@pytest.mark.sanitized
def test_gaps_name_the_call_and_the_innermost_range(node):
    columns = "pid start_at_ns idle_ns call share nvtx"
    assert rows(node, columns, "gaps", "--job", "gappy", "--limit", "all") == [
        (3, ORIGIN + 10 * MS, 40 * MS, "cudaFree", 0.4, "load"),
        (3, ORIGIN + 51 * MS, 30 * MS, "cudaHostAlloc", 0.8, "step"),
        (3, ORIGIN + 82 * MS, 20 * MS, None, None, "epoch"),
    ]
    assert rows(node, columns, "gaps", "--job", "train") == [
        (1, ORIGIN + 50 * MS, 40 * MS, None, None, None),
        (2, ORIGIN + 40 * MS, 20 * MS, None, None, None),
    ]


def test_launches_give_times_and_a_verdict(node):
    launches = ["launches", "--job", "launch"]
    assert rows(node, "kernel launches call_ns queue_ns run_ns", *launches) == [
        ("big", 10, US, 1449 * US, 100 * US),
        ("tiny", 10, 5 * US, 2 * US, 4 * US),
        ("rare", 2, 30 * US, 0, MS),
        ("node", 1, None, 40 * US, US),
    ]
    assert rows(node, "pid span_ns busy_ns starved_ns verdict", *launches, "--by", "process") == [
        (4, 184 * US, 40 * US, 144 * US, "launch-bound"),
        (6, 10 * MS, 2 * MS, 100 * US, "not launch-bound: see report gaps"),
        (5, 1009 * US, MS, 0, "not launch-bound: kept busy"),
    ]


def test_api_totals(node):
    assert rows(node, "name calls total_ns max_ns", "api", "--pid", 3, "--limit", 3) == [
        ("cudaHostAlloc", 1, 25 * MS, 25 * MS),
        ("cudaFree", 2, 16 * MS, 8 * MS),
        ("cudaMalloc", 1, 12 * MS, 12 * MS),
    ]


RANGES = "nvtx ranges host_ns launches gpu_ns self_ns"


@pytest.mark.sanitized
def test_nvtx_gives_work_to_the_ranges_that_launched_it(node):
    assert rows(node, f"{RANGES} share", "nvtx", "--job", "marked") == [
        ("step #", 3, 150 * MS, 9, 21 * MS, 3 * MS, 0.525),
        (ODD, 2, 1002 * MS, 1, 14 * MS, 14 * MS, 0.35),
        ("backward", 3, 60 * MS, 3, 12 * MS, 12 * MS, 0.3),
        ("layer 1", 3, 30 * MS, 3, 6 * MS, 6 * MS, 0.15),
        ("(no range)", 0, 0, 1, 5 * MS, 5 * MS, 0.125),
        ("io: prefetch", 3, 27 * MS, 0, 0, 0, 0),
    ]
    assert ("step 10", 7 * MS) in rows(node, "nvtx gpu_ns", "nvtx", "--by", "name")


def test_work_in_the_window_keeps_a_range_that_closed_before_it(node):
    window = ["--since", ORIGIN + 71 * MS, "--until", ORIGIN + 160 * MS + 500 * US]
    assert rows(node, RANGES, "nvtx", "--pid", 7, *window) == [
        ("backward", 1, 20 * MS, 1, 3 * MS, 3 * MS),
        ("step 9", 0, 0, 1, 3 * MS, 0),
        ("layer 1", 1, 10 * MS, 1, 500 * US, 500 * US),
        ("step 10", 1, 50 * MS, 1, 500 * US, 0),
        ("io: prefetch", 1, 9 * MS, 0, 0, 0),
    ]


@pytest.mark.parametrize(
    ("arguments", "reason"),
    [
        (["overlap", "--pid", "3"], "no NCCL kernel was recorded"),
        (["nvtx", "--pid", "4"], "no NVTX range was recorded"),
        (["launches", "--pid", "2"], "this needs level calls, and tracing stayed below it"),
        (["gaps", "--pid", "8"], "no process left a GPU idle between two pieces of work"),
    ],
)
def test_an_empty_report_says_why(node, arguments, reason):
    result = warpline("report", *arguments, "--db", node.db, check=True)
    assert (result.stdout, result.stderr) == ("", f"warpline: {reason}\n")


@pytest.mark.sanitized
def test_the_aggregates_agree_with_counting_by_hand(node):
    generator = random.Random(1)
    groups = [
        [(start, start + generator.randrange(1, 9)) for start in generator.choices(range(900), k=n)]
        for n in (2, 3, 4, 10, 65, 200, 500)
    ]
    values = ",".join(str((i, *span)) for i, spans in enumerate(groups) for span in spans)
    answers = sql(
        node,
        f"""WITH spans (i, a, b) AS (VALUES {values}, (0, NULL, 5))
            SELECT median(a), percentile(a, 99), covered(a, b), longest_gaps(a, b, 5)
            FROM spans GROUP BY i""",
    )
    for spans, (median, p99, covered, longest) in zip(groups, answers, strict=True):
        starts = [start for start, _ in spans]
        busy = sorted({moment for span in spans for moment in range(*span)})
        gaps = [[a + 1, b] for a, b in pairwise(busy) if b > a + 1]
        assert median == statistics.median(starts)
        assert p99 == pytest.approx(statistics.quantiles(starts, n=100, method="inclusive")[98])
        assert covered == len(busy)
        assert json.loads(longest) == sorted(gaps, key=lambda gap: gap[0] - gap[1])[:5]

    nothing = "SELECT median(1), covered(1, 2), longest_gaps(1, 2, 3), range_totals(1, 2, 3, 4, 5)"
    assert sql(node, f"{nothing} WHERE false") == [(None, 0, "[]", "[]")]
    assert sql(node, f"SELECT covered({-(2**63)}, {2**63 - 1})") == [(2**63 - 1,)]


def test_numbers_are_written_as_in_a_table(node):
    query = "SELECT duration_text(5401118), bytes_text(1536.0), bytes_text(NULL), bytes_text('x')"
    assert sql(node, query) == [("5.40 ms", "1.50 KiB", None, None)]


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        ("percentile(pid, 101)", "from 0 to 100"),
        ("percentile(pid, pid)", "the same p"),
        ("median(job)", "only finite numbers"),
    ],
)
def test_a_percentile_of_nonsense_is_refused(node, call, cause):
    result = warpline("sql", f"SELECT {call} FROM processes", "--db", node.db)
    assert result.returncode == 1 and cause in result.stderr
