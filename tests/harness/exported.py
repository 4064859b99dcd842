"""A planted job of two ranks, and what the tests of its exports share."""

import gzip
import json

from harness.cli import warpline
from harness.planted import MS, US, planting

GEMM = "_ZN3net4gemmILi16EEEvPf"
ALL_REDUCE = "ncclDevKernel_AllReduce"
PAGE = 0x7F0000000000


def plant_rank(process, gpu, steps):
    """Rank 1 is the slower. All times are whole microseconds."""
    lag = gpu * 300 * US
    for step in range(steps):
        at = (1 + 10 * step) * MS
        process.nvtx("step", at - 500 * US, 9 * MS)
        process.memcpy(
            "H2D", at, 400 * US, 8_000_000, "pageable", gpu=gpu, launch=(at - 90 * US, 30 * US)
        )
        process.memset(at + 500 * US, 20 * US, 1_000_000, gpu=gpu, launch=(at - 50 * US, 5 * US))
        process.kernel(GEMM, at + MS, 3 * MS + lag, 64, 256, gpu=gpu, launch=(at, 7 * US + lag))
        process.kernel(
            ALL_REDUCE,
            at + 3 * MS,
            4 * MS - lag,
            call="cuLaunchKernelEx",
            gpu=gpu,
            stream=20,
            launch=(at + 2 * MS, 9 * US),
        )
        process.call("cudaStreamSynchronize_v3020", at + 3 * MS, 4 * MS)


def plant_extras(process):
    """One of each other record, in the last 5 ms of the first step."""
    process.nvtx("request", 6 * MS, MS, kind="range", domain="server")
    process.nvtx("ready", 8 * MS, 0, kind="mark")
    process.fault(PAGE, 8100 * US, site="libnet.so+0x2a")
    process.fault(PAGE, 8200 * US, 50 * US, gpu=0, access="read", groups=3)
    process.migration(PAGE, 2_000_000, 8300 * US, 40 * US, dst=0)
    process.migration(PAGE, 1_000_000, 8400 * US, 20 * US, src=0, cause="eviction")
    process.allocation(PAGE, 4_000_000, 8 * MS, 9 * MS, memory="managed")


def plant_job(folder, steps=1, pids=(100, 101), first_rank=0):
    folder.mkdir(exist_ok=True)
    with planting(folder) as node:
        for gpu, pid in enumerate(pids):
            rank = node.spawn(pid, job="train", rank=first_rank + gpu, command="train.py")
            plant_rank(rank, gpu, steps)
        plant_extras(node.processes[0])
    return node


def export(output, *arguments):
    """Returns the lines that it tells, other than the names of its files."""
    result = warpline("export", "-o", output, *map(str, arguments))
    assert (result.returncode, result.stdout) == (0, ""), result.stderr
    lines = [line.removeprefix("warpline: ") for line in result.stderr.splitlines()]
    return [line for line in lines if not line.startswith("wrote ")]


def read_json(path):
    data = path.read_bytes()
    return json.loads(gzip.decompress(data) if path.suffix == ".gz" else data)
