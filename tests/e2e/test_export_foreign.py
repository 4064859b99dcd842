"""`warpline export --format nsys` and `chrome`. tests/slow/ gives them to their real readers."""

import os
import resource
import signal
import sqlite3
import subprocess
import time
from contextlib import closing
from pathlib import Path

import pytest

from harness import store
from harness.build import WARPLINE, clean_env
from harness.cli import assert_refused
from harness.exported import ALL_REDUCE, GEMM, PAGE, export, plant_job, read_json
from harness.planted import MS, ORIGIN, US, planting
from harness.trace import Trace

GEMM_NAME = "void net::gemm<16>(float*)"
HOSTILE = '"rank": 9 \\ \'); DROP TABLE StringIds; -- %s\n\x1b[2J é'
LOSS = "this window has losses: 5 kernel records (agent_full)"
GRACE_S = 0.5  # before which a reader does not give way to collectord


@pytest.fixture(scope="module")
def node(tmp_path_factory):
    return plant_job(tmp_path_factory.mktemp("a"))


@pytest.fixture(scope="module")
def odd(tmp_path_factory):
    """Its first pid is also one of `node`'s."""
    with planting(tmp_path_factory.mktemp("b")) as node:
        job = node.spawn(100, job=HOSTILE, command=HOSTILE, level="full", ended=50 * MS)
        job.kernel(HOSTILE, MS, MS, launch=(US, US))
        job.nvtx(HOSTILE, 2 * US, None, domain=HOSTILE)
        job.loss("agent_full", 3 * MS, MS, "kernel", 5)
        other = node.spawn(0, job="serve", command="")
        other.graph_launch(MS, MS, graph=4, launch=(US, US))
        other.memcpy("P2P", 3 * MS, US, 10, peer=1)
        call = other.call("cudaGraphLaunch_v10000", 4 * MS, US)
        for start in (5 * MS, 6 * MS):
            other.kernel("node", start, US, graph=5, of=call, launch=(4 * MS, US))
    return node


def nsys(folder, *arguments):
    told = export(folder / "out.sqlite", "--format", "nsys", *arguments)
    return Trace(folder / "out.sqlite"), told


def chrome(folder, *arguments):
    told = export(folder / "out.json", *arguments)
    return read_json(folder / "out.json"), told


def string(column):
    return f"(SELECT value FROM StringIds WHERE id = {column})"


def timed(file, table, columns, where="true"):
    """Each row's start in microseconds after ORIGIN, and then the columns."""
    start = f"(start + utcEpochNs - {ORIGIN}) / 1000.0"
    tables = f"{table}, TARGET_INFO_SESSION_START_TIME"
    return file.rows(f"SELECT {start}, {columns} FROM {tables} WHERE {where} ORDER BY start")


def events(trace, phases, *keys):
    """As timed(), in the order of the file."""
    base = (trace["baseTimeNanoseconds"] - ORIGIN) // US
    chosen = [event for event in trace["traceEvents"] if event["ph"] in phases]
    return [(event["ts"] + base, *map(event.get, keys)) for event in chosen]


def names(trace, what):
    chosen = [event for event in trace["traceEvents"] if event["name"] == what]
    return [(event["pid"], event["tid"], *event["args"].values()) for event in chosen]


def arrows(trace):
    """The names of the spans that start where each arrow does, and where it ends."""
    spans = {span[:3]: span[3] for span in events(trace, "X", "pid", "tid", "name")}
    starts, ends = (
        {end[3]: spans[end[:3]] for end in events(trace, phase, "pid", "tid", "id")}
        for phase in "sf"
    )
    assert starts.keys() == ends.keys()
    return [(starts[arrow], ends[arrow]) for arrow in starts]


def test_nsys_rows(node, folder):
    file, told = nsys(folder, "--db", node.db, "--pid", 100)
    pid = 1 << 48 | 100 << 24
    work = "end - start, deviceId, streamId, correlationId, globalPid"
    kernel = ", ".join(map(string, ("demangledName", "shortName", "mangledName")))

    assert told == []
    assert timed(file, "CUPTI_ACTIVITY_KIND_KERNEL", f"{work}, {kernel}, gridX, blockX") == [
        (2000, 3 * MS, 0, 7, 4, pid, GEMM_NAME, "gemm", GEMM, 64, 256),
        (4000, 4 * MS, 0, 20, 5, pid, ALL_REDUCE, ALL_REDUCE, ALL_REDUCE, 1, 1),
    ]
    copy = "bytes, copyKind, srcKind, dstKind, migrationCause, virtualAddress"
    assert timed(file, "CUPTI_ACTIVITY_KIND_MEMCPY", f"{work}, {copy}") == [
        (1000, 400 * US, 0, 7, 2, pid, 8_000_000, 1, 0, 2, None, None),
        (8300, 40 * US, 0, 0, 0, pid, 2_000_000, 11, 7, 7, 2, PAGE),
        (8400, 20 * US, 0, 0, 0, pid, 1_000_000, 12, 7, 7, 4, PAGE),
    ]
    assert timed(file, "CUPTI_ACTIVITY_KIND_MEMSET", f"{work}, bytes, memKind") == [
        (1500, 20 * US, 0, 7, 3, pid, 1_000_000, 2)
    ]
    call = f"end - start, eventClass, globalTid, correlationId, {string('nameId')}"
    assert timed(file, "CUPTI_ACTIVITY_KIND_RUNTIME", call) == [
        (910, 30 * US, 0, pid + 1, 2, "cudaMemcpyAsync"),
        (950, 5 * US, 0, pid + 1, 3, "cudaMemsetAsync"),
        (1000, 7 * US, 1, pid + 1, 4, "cuLaunchKernel"),
        (3000, 9 * US, 1, pid + 1, 5, "cuLaunchKernelEx"),
        (4000, 4 * MS, 0, pid + 1, 6, "cudaStreamSynchronize_v3020"),
    ]
    domain = "(SELECT text FROM NVTX_EVENTS WHERE eventType = 75 AND domainId = e.domainId)"
    ranges = f"end - start, eventType, text, {string('textId')}, {domain}"
    assert timed(file, "NVTX_EVENTS e", ranges, "eventType != 75") == [
        (500, 9 * MS, 59, "step", "step", None),
        (6000, MS, 60, "request", "request", "server"),
        (8000, None, 34, "ready", "ready", None),
    ]
    site = f"address, {string('CpuInstruction')}, {string('module')}"
    assert timed(file, "CUDA_UM_CPU_PAGE_FAULT_EVENTS", site) == [
        (8100, PAGE, "libnet.so+0x2a", "libnet.so")
    ]
    fault = "end - start, address, numberOfPageFaults, faultAccessType"
    assert timed(file, "CUDA_UM_GPU_PAGE_FAULT_EVENTS", fault) == [(8200, 50 * US, PAGE, 3, 1)]
    assert timed(file, "CUDA_GPU_MEMORY_USAGE_EVENTS", "bytes, memKind, memoryOperationType") == [
        (8000, 4_000_000, 4, 0),
        (9000, 4_000_000, 4, 1),
    ]
    assert file.rows("SELECT * FROM PROCESSES") == [(pid, 100, "train.py")]
    assert file.rows(f"SELECT {string('nameId')}, globalTid FROM ThreadNames") == [
        ("train.py", pid + 1)
    ]
    assert file.value("SELECT count(*) - count(DISTINCT value) FROM StringIds") == 0
    assert not file.rows("SELECT 1 FROM sqlite_master WHERE name LIKE '%GRAPH_TRACE'")
    assert os.listdir(folder) == ["out.sqlite"]


@pytest.mark.sanitized
def test_nsys_of_merged_files_with_a_repeated_pid_a_loss_and_hostile_names(node, odd, folder):
    file, told = nsys(folder, "--db", node.db, "--db", odd.db)
    host = node.value("SELECT DISTINCT host FROM processes")

    assert told == [LOSS]
    assert file.rows("SELECT pid, name FROM PROCESSES") == [
        (100, "train.py"),
        (101, "train.py"),
        (5000003, HOSTILE),
        (5000004, "unknown"),
    ]
    assert file.column("SELECT text FROM DIAGNOSTIC_EVENT ORDER BY text") == [
        "Warpline lost 5 kernel records (agent_full) in the next 1000000 ns",
        f"pid 5000003 stands for pid 100 on {host}",
        f"pid 5000004 stands for pid 0 on {host}",
        LOSS,
    ]
    launches = file.rows(
        f"""SELECT globalPid >> 24 & 0xffffff, globalTid >> 24 & 0xffffff, deviceId,
            {string("demangledName")} FROM CUPTI_ACTIVITY_KIND_KERNEL
            JOIN CUPTI_ACTIVITY_KIND_RUNTIME USING (correlationId) ORDER BY 1, 4"""
    )
    assert launches == [
        *[(pid, pid, pid - 100, name) for pid in (100, 101) for name in (ALL_REDUCE, GEMM_NAME)],
        (5000003, 5000003, 2, HOSTILE),
        *[(5000004, 5000004, 2, "node")] * 2,
    ]
    assert file.rows("SELECT eventType, end FROM NVTX_EVENTS WHERE text = ?", HOSTILE) == [
        (59, None),
        (75, None),
    ]
    assert timed(file, "CUPTI_ACTIVITY_KIND_GRAPH_TRACE", "end - start, graphId") == [(1000, MS, 4)]
    peers = timed(file, "CUPTI_ACTIVITY_KIND_MEMCPY", "srcDeviceId, dstDeviceId", "copyKind = 10")
    assert peers == [(3000, 2, 3)]


def test_chrome_events(node, folder):
    trace, told = chrome(folder, "--db", node.db, "--pid", 100)

    assert (told, trace["distributedInfo"]) == ([], {"rank": 0})
    assert events(trace, "X", "dur", "pid", "tid", "cat", "name") == [
        (500, 9000, 100, 1, "user_annotation", "step"),
        (910, 30, 100, 1, "cuda_runtime", "cudaMemcpyAsync"),
        (950, 5, 100, 1, "cuda_runtime", "cudaMemsetAsync"),
        (1000, 7, 100, 1, "cuda_runtime", "cudaLaunchKernel"),
        (3000, 9, 100, 1, "cuda_runtime", "cudaLaunchKernelExC"),
        (4000, 4000, 100, 1, "cuda_runtime", "cudaStreamSynchronize"),
        (2000, 3000, 0, 7, "kernel", GEMM_NAME),
        (4000, 4000, 0, 20, "kernel", ALL_REDUCE),
        (1000, 400, 0, 7, "gpu_memcpy", "Memcpy HtoD (Pageable -> Device)"),
        (1500, 20, 0, 7, "gpu_memset", "Memset (Device)"),
    ]
    arguments = {name: args for _, name, args in events(trace, "X", "name", "args")}
    place = {"device": 0, "context": 1, "stream": 7}
    shape = {"registers per thread": 0, "shared memory": 0, "grid": [64, 1, 1]}
    copy = {"correlation": 2, "bytes": 8_000_000, "memory bandwidth (GB/s)": 20.0}
    assert arguments["cudaLaunchKernel"] == {"correlation": 4, "recorded as": "cuLaunchKernel"}
    assert arguments[GEMM_NAME] == place | shape | {"correlation": 4, "block": [256, 1, 1]}
    assert arguments["Memcpy HtoD (Pageable -> Device)"] == place | copy
    assert events(trace, "ibe", "ph", "pid", "name") == [
        (6000, "b", 100, "request"),
        (7000, "e", 100, "request"),
        (8000, "i", 100, "ready"),
        (8100, "i", 100, "CPU page fault"),
        (8200, "b", 0, "GPU page fault"),
        (8250, "e", 0, "GPU page fault"),
        (8300, "b", 0, "Migration HtoD"),
        (8340, "e", 0, "Migration HtoD"),
        (8400, "b", 0, "Migration DtoH"),
        (8420, "e", 0, "Migration DtoH"),
        (8000, "i", 100, "[memory]"),
        (9000, "i", 100, "[memory]"),
    ]
    assert names(trace, "process_name") == [
        (100, 0, "rank 0: train.py (CPU)"),
        (0, 0, "rank 0: train.py (GPU 0)"),
    ]
    assert names(trace, "thread_name") == [
        (100, 1, "thread 1"),
        (0, 7, "stream 7"),
        (0, 20, "stream 20"),
    ]
    assert arrows(trace) == [
        ("cudaLaunchKernel", GEMM_NAME),
        ("cudaLaunchKernelExC", ALL_REDUCE),
        ("cudaMemcpyAsync", "Memcpy HtoD (Pageable -> Device)"),
        ("cudaMemsetAsync", "Memset (Device)"),
    ]


def test_chrome_of_a_shared_gpu_with_graphs_a_loss_and_hostile_names(odd, folder):
    trace, told = chrome(folder, "--db", odd.db)

    assert told == [LOSS] and "distributedInfo" not in trace
    assert '"rank": ' not in (folder / "out.json").read_text()
    assert sorted(names(trace, "process_name")) == [
        (0, 0, f"{HOSTILE} (GPU 0)"),
        (100, 0, f"{HOSTILE} (CPU)"),
        (5000002, 0, "unknown (CPU)"),
        (20000001, 0, "unknown (GPU 0)"),
    ]
    assert arrows(trace) == [
        ("cuLaunchKernel", HOSTILE),
        *[("cudaGraphLaunch", "node")] * 2,
        ("cudaGraphLaunch", "CUDA graph 4"),
    ]
    assert events(trace, "X", "dur", "args")[0] == (2, 49998, {"domain": HOSTILE, "open": True})
    assert events(trace, "bei", "name") == [
        (3000, "Warpline lost 5 kernel records (agent_full)"),
        (4000, "Warpline lost 5 kernel records (agent_full)"),
        (1, LOSS),
    ]


@pytest.mark.sanitized
def test_a_gzipped_file_for_each_rank(node, folder):
    assert export(folder / "r{rank}.json.gz", "--db", node.db) == []
    assert sorted(os.listdir(folder)) == ["r0.json.gz", "r1.json.gz"]
    for rank in (0, 1):
        export(folder / f"alone{rank}.json", "--db", node.db, "--pid", 100 + rank)
        trace = read_json(folder / f"r{rank}.json.gz")
        assert trace == read_json(folder / f"alone{rank}.json")
        assert trace["distributedInfo"] == {"rank": rank}


def test_more_ranks_than_one_pass_holds_and_processes_with_none(folder):
    with planting(folder) as node:
        for rank in range(66):
            node.spawn(100 + rank, job="wide", rank=rank).kernel(f"k{rank}", MS, US)
        node.spawn(7, job="wide").kernel("helper", MS, US)

    assert export(folder / "{rank}.json", "--db", node.db) == ["left out 1 process with no rank"]
    for rank in range(66):
        assert events(read_json(folder / f"{rank}.json"), "X", "name") == [(1000, f"k{rank}")]
    told = export(folder / "only{rank}.json", "--db", node.db, "--pid", 7)
    assert told == ["no process has a rank, so they are numbered from 0"]
    assert events(read_json(folder / "only0.json"), "X", "name") == [(1000, "helper")]


def test_a_window_keeps_whole_rows_and_no_arrow_from_outside(node, folder):
    filters = "--db", node.db, "--gpu", 1, "--since", ORIGIN + 2500 * US, "--until", ORIGIN + 4 * MS
    trace, _ = chrome(folder, *filters)
    file, _ = nsys(folder, *filters)

    kernels = [(2000, 3300), (4000, 3700)]
    assert [event[:2] for event in events(trace, "X", "dur", "cat") if "kernel" in event] == kernels
    assert arrows(trace) == [("cudaLaunchKernelExC", ALL_REDUCE)]
    assert timed(file, "CUPTI_ACTIVITY_KIND_KERNEL", "(end - start) / 1000") == kernels
    assert file.column("SELECT pid FROM PROCESSES") == [101]


def test_an_empty_window_gives_an_empty_file_and_the_reason(odd, folder):
    filters = "--db", odd.db, "--pid", 100, "--since", ORIGIN + 60 * MS
    trace, told = chrome(folder, *filters)
    file, also_told = nsys(folder, *filters)

    assert told == also_told == ["no chosen process ran in this window"]
    assert trace["traceEvents"] == file.rows("SELECT * FROM NVTX_EVENTS") == []


def test_evicted_detail_is_told_and_marked(folder):
    node = plant_job(folder / "node", steps=2, pids=[100])
    export(folder / "late.db", "--db", node.db, "--since", ORIGIN + 10 * MS)
    trace, (line,) = chrome(folder, "--db", folder / "late.db")
    file, told = nsys(folder, "--db", folder / "late.db")

    assert line.startswith("this window reaches past the detail")
    assert told == file.column("SELECT text FROM DIAGNOSTIC_EVENT") == [line]
    assert (10500, "caveat", line) in events(trace, "i", "cat", "name")


def test_records_with_no_name_thread_or_gpu(folder):
    with planting(folder) as node:
        job = node.spawn(7)
        job.kernel(None, MS, US, gpu=None, stream=0)
        job.kernel("", 2 * MS, US, call="", launch=(MS, US), thread=0)
        job.nvtx(None, MS, US, thread=0)
        job.fault(PAGE, MS)
    trace, _ = chrome(folder, "--db", node.db)
    file, _ = nsys(folder, "--db", node.db)

    assert timed(file, "CUPTI_ACTIVITY_KIND_KERNEL", "deviceId") == [(1000, -1), (2000, 0)]
    assert timed(file, "CUDA_UM_CPU_PAGE_FAULT_EVENTS", string("module")) == [(1000, "[Unknown]")]
    assert len(events(trace, "X")) == 4
    assert (20000001, 0, "job (unknown GPU)") in names(trace, "process_name")


def test_a_database_tells_of_its_losses(odd, folder):
    assert export(folder / "out.db", "--db", odd.db) == [LOSS]


@pytest.mark.parametrize(
    ("arguments", "cause", "status"),
    [
        (["-o", "a.sqlite"], "cannot tell a format", 2),
        (["--format", "chrome", "-o", "-"], "cannot write to standard output", 2),
        (["--format", "nsys", "-o", "{rank}.sqlite"], "only the format chrome", 2),
        (["-o", "a.json", "--job", "absent"], "no process matches", 1),
        (["-o", "taken{rank}.json"], "taken1.json already exists", 1),
    ],
)
def test_bad_usage(node, folder, arguments, cause, status):
    (folder / "taken1.json").write_text("mine")
    assert_refused(folder, ["export", "--db", node.db, *arguments], cause, status=status)


def test_ranks_of_several_jobs_are_refused(odd, folder):
    assert_refused(folder, ["export", "--db", odd.db, "-o", "{rank}.json"], "one with --job")


@pytest.mark.parametrize(
    ("name", "format"), [("a.sqlite", "nsys"), ("a.json", "chrome"), ("{rank}.json.gz", "chrome")]
)
def test_a_file_that_cannot_be_written_leaves_nothing(node, folder, name, format):
    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (200, 200))

    closed = folder / "closed.db"
    with closing(node.connect()) as live, closing(sqlite3.connect(closed)) as copy:
        live.backup(copy)
    arguments = ["export", "--db", closed, "--format", format, "-o", name]
    cause = f"cannot write {name.format(rank=0)}: File too large"
    assert_refused(folder, arguments, cause, preexec_fn=limit)


def test_live_exports_give_way_to_collectord_and_start_again(idle_collector, folder):
    """Both are stopped in mid-file while the WAL fills, as slow ones would find it."""
    kernels = 40_000
    collector = idle_collector.start("--max-size", "none")
    store.play(collector, 1, kernels)
    collector.sync()
    pid = collector.value("SELECT pid FROM processes")
    exports = {}
    for format, name in (("nsys", "live.sqlite"), ("chrome", "live.json")):
        copies = folder / format
        copies.mkdir()
        os.utime(copies, (0, 0))
        command = [WARPLINE, "export", "--db", collector.db, "--pid", str(pid), "--format", format]
        environment = clean_env(TMPDIR=copies, SQLITE_TMPDIR=folder)
        exports[copies] = job = subprocess.Popen([*command, "-o", folder / name], env=environment)
        while int(Path(f"/proc/{job.pid}/io").read_text().split()[1]) < 1 << 19:
            assert job.poll() is None
        job.send_signal(signal.SIGSTOP)
    try:
        store.play(collector, 1, 200_000)
        collector.sync()
        time.sleep(GRACE_S)
    finally:
        for job in exports.values():
            job.send_signal(signal.SIGCONT)

    for copies, job in exports.items():
        assert job.wait(timeout=120) == 0
        assert copies.stat().st_mtime > 0 and os.listdir(copies) == []
    for table in ("KERNEL", "RUNTIME"):
        count = f"SELECT count(*), count(DISTINCT correlationId) FROM CUPTI_ACTIVITY_KIND_{table}"
        assert Trace(folder / "live.sqlite").rows(count) == [(kernels, kernels)]
    assert len(events(read_json(folder / "live.json"), "X")) == 2 * kernels
