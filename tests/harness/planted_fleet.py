"""Four nodes of two GPUs, planted through real collectords and shipped by the real `ship`.

The last node has shipped only its first minute. Times are seconds after ORIGIN.
"""

import sqlite3
from contextlib import ExitStack, closing

from harness.cli import warpline
from harness.planted import MS, ORIGIN, planting
from harness.store import SECOND

HOSTS = ("n0", "n1", "n2 a=%41", "n3")
ALL_REDUCE = "ncclDevKernel_AllReduce"
SERVE = "o'brien :since"


def work(process, first, last, gpu=0, each=500 * MS):
    for second in range(first, last):
        process.kernel("gemm", second * SECOND, each, gpu=gpu)
    return process


def plant_train(nodes):
    """Ten steps. Rank 3 has a slow GPU, and rank 6 starts each step late."""
    for rank in range(8):
        process = nodes[rank // 2].spawn(100 + rank, job="train", rank=rank, ended=20 * SECOND)
        start, length = 200 * MS * (rank == 6), 400 * MS + 100 * MS * (rank == 3)
        for step in range(0, 10 * SECOND, SECOND):
            process.kernel("gemm", step + start, length, gpu=rank % 2)
            arrival = start + length
            process.kernel(ALL_REDUCE, step + arrival, 900 * MS - arrival, gpu=rank % 2)
    process.loss("agent_full", 5 * SECOND, MS, "kernel", 7)


def plant_serve(nodes):
    """Healthy replicas. One has a hiccup, one less to do, and one a larger `gemm` besides."""
    for replica in range(5):
        node, gpu = nodes[replica // 2], replica % 2
        process = node.spawn(200 + replica, uid=1001, job=SERVE, ended=50 * SECOND)
        for second in range(30, 35 if replica == 2 else 40):
            hiccup = 600 * MS * (replica == 1 and second == 33)
            for place, name in enumerate(("norm", "gelu", "gemm")):
                length = 10 * MS + hiccup * (name == "gemm")
                process.kernel(name, second * SECOND + place * 10 * MS, length, gpu=gpu)
            if replica == 3:
                process.kernel("gemm", second * SECOND + 30 * MS, 200 * MS, gpu=gpu)


def plant_hung(nodes):
    """Rank 2 never joins a collective. The others wait in it, as far as is known."""
    for rank, node in enumerate(nodes):
        process = node.spawn(300 + rank, job="hung", rank=rank, ended=None)
        work(process, 55, 108 if rank == 2 else 110)
        if rank != 2:
            process.unfinished(ALL_REDUCE, 110 * SECOND)
    work(nodes[0].spawn(310, job="hung", command="launcher", ended=None), 50, 51)


def plant_crashed(nodes):
    """A first run ends. In the second, rank 1 is cut within the second in which rank 0 stops."""
    for rank in range(3):
        work(nodes[rank].spawn(400 + rank, job="crashed", rank=rank, ended=125 * SECOND), 120, 122)
    labels = {"job": "crashed", "started": 130 * SECOND}
    waiting = work(nodes[0].spawn(410, rank=0, ended=None, **labels), 140, 150, each=300 * MS)
    waiting.unfinished(ALL_REDUCE, 150 * SECOND)
    work(nodes[1].spawn(411, rank=1, ended=151 * SECOND, **labels), 140, 150, each=320 * MS)


def plant_others(nodes):
    work(nodes[1].spawn(500, uid=1002, job="notebook", ended=None), 200, 202, gpu=1)
    for rank in range(2):
        work(
            nodes[rank].spawn(510 + rank, job="untraced", rank=rank, level="off", ended=None),
            80,
            81,
        )
    for rank, node in enumerate((nodes[0], nodes[3], nodes[3])):
        process = node.spawn(600 + rank, job="lagging", rank=rank, ended=None)
        work(process, 55, 70, gpu=rank % 2)


def ship_fleet(folder):
    """Returns the fleet's folder."""
    with ExitStack() as stack:
        nodes = []
        for number in range(len(HOSTS)):
            (folder / str(number)).mkdir()
            nodes.append(stack.enter_context(planting(folder / str(number))))
        for plant in (plant_train, plant_serve, plant_hung, plant_crashed, plant_others):
            plant(nodes)
    target = folder / "fleet's [files]"
    target.mkdir()
    for node, host in zip(nodes, HOSTS, strict=True):
        with closing(sqlite3.connect(node.db)) as db, db:
            db.execute("UPDATE process_rows SET host = ?", (host,))
            db.execute("UPDATE gpu_rows SET host = ?", (host,))
            db.execute("UPDATE process_rows SET state = 'cut' WHERE pid = 411")
        until = ORIGIN + (60 if host == HOSTS[-1] else 900) * SECOND
        result = warpline("ship", "--db", node.db, "--to", target, "--until", str(until))
        assert result.returncode == 0, result.stderr
    return target
