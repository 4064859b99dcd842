"""Plants a known truth in a database, through a real collectord, for the tests of its readers.

    with planting(folder) as node:
        job = node.spawn(pid=7, job="train")
        job.kernel("gemm", 0, 5 * MS, stream=7, launch=(-10 * US, 4 * US))

A record's place is its start and duration, in nanoseconds after ORIGIN.
"""

import json
import sqlite3
from collections import defaultdict
from contextlib import closing, contextmanager
from itertools import count

from harness import wire
from harness.cli import warpline
from harness.collector import Collector
from harness.store import SECOND, recent

US, MS = 1000, 1_000_000
ORIGIN = recent()
DELTA_COLUMNS = {"start_ns", "correlation_id", "graph_node", "id"}
NESTED = {
    "spans": ("start_ns", "duration_ns"),
    "work": ("origin", "correlation_id", "lead_ns", "graph_node"),
}


def enum(kind, word):
    return getattr(wire.batch_pb, f"{kind}_{word.upper()}")


def device(gpu):
    return 0 if gpu is None else gpu + 1


def encode(name, rows):
    """Rows as a table of batch.proto."""
    if name in ("origins", "shapes", "callers", "releases", "recent_launches"):
        return {"rows": len(rows)} | {key: [row[key] for row in rows] for key in rows[0]}
    table = {
        key: (wire.deltas if key in DELTA_COLUMNS else list)([row[key] for row in rows])
        for key in rows[0]
    }
    inner = {"spans": {"rows": len(rows)} | {key: table.pop(key) for key in NESTED["spans"]}}
    if "origin" in table:
        inner |= {key: table.pop(key) for key in NESTED["work"]}
        inner = inner if name == "graph_launches" else {"work": inner}
    return table | inner


class Process:
    """At most 32,768 rows of each kind."""

    def __init__(self, identity, level, started, ended, hello):
        self.identity, self.hello = identity, hello | {"started_ns": ORIGIN + started}
        self.ended = ended
        self.tables, self.texts, self.losses = defaultdict(list), [], []
        self.level = {"time_ns": ORIGIN + started, "level": enum("LEVEL", level)}
        self.ids = count(1)

    def _text(self, text):
        if text is None:
            return 0
        self.texts += [] if text in self.texts else [text]
        return self.texts.index(text) + 1

    def _intern(self, table, **row):
        self.tables[table] += [] if row in self.tables[table] else [row]
        return self.tables[table].index(row)

    def _add(self, table, start, duration, **row):
        self.tables[table].append({"start_ns": ORIGIN + start, "duration_ns": duration} | row)

    def call(self, name, start, duration, thread=1, result=0):
        """Returns its correlation id."""
        api = enum("API", "runtime" if name.startswith("cuda") else "driver")
        caller = self._intern(
            "callers", name=self._text(name), api=api, thread_id=thread, result=result
        )
        number = next(self.ids)
        self._add("api_calls", start, duration, caller=caller, correlation_id=number)
        return number

    def _work(self, start, call, gpu=0, stream=7, thread=1, launch=None, graph=0, node=0, of=None):
        """`launch` is the place of its call. `of` is the id of a call that is planted already."""
        number = of or (self.call(call, *launch, thread) if launch else next(self.ids))
        origin = {"device": device(gpu), "context": 1, "stream": stream, "graph_id": graph}
        return {
            "origin": self._intern("origins", **origin, thread_id=thread if launch else 0),
            "correlation_id": number,
            "lead_ns": start - launch[0] if launch else 0,
            "graph_node": node,
        }

    def kernel(self, name, start, duration, grid=1, block=1, call="cuLaunchKernel", **work):
        sizes = {"grid_x": grid, "block_x": block}
        sizes |= dict.fromkeys(("grid_y", "grid_z", "block_y", "block_z"), 1)
        shape = self._intern("shapes", name=self._text(name), **sizes)
        self._add("kernels", start, duration, shape=shape, **self._work(start, call, **work))

    def memcpy(
        self, kind, start, duration, size, host="pinned", call="cudaMemcpyAsync", peer=None, **work
    ):
        """`peer` is where a P2P copy goes."""
        gpu = work.get("gpu", 0)
        ends = {"src": None if kind[0] == "H" else gpu, "dst": None if kind[2] == "H" else gpu}
        ends |= {} if peer is None else {"dst": peer}
        row = {"kind": enum("COPY_KIND", kind), "bytes": size} | self._work(start, call, **work)
        for end, where in ends.items():
            row[f"{end}_device"] = device(where)
            row[f"{end}_memory"] = enum("MEMORY", host if where is None else "device")
        self._add("memcpys", start, duration, **row)

    def memset(self, start, duration, size, **work):
        row = {"bytes": size, "memory": enum("MEMORY", "device")}
        self._add("memsets", start, duration, **row, **self._work(start, "cudaMemsetAsync", **work))

    def graph_launch(self, start, duration, graph=1, **work):
        row = self._work(start, "cudaGraphLaunch", graph=graph, **work)
        self._add("graph_launches", start, duration, **row)

    def nvtx(self, name, start, duration, thread=1, kind="push", domain=None):
        """A duration of None leaves it open."""
        row = {"id": next(self.ids), "kind": enum("NVTX_KIND", kind), "thread_id": thread}
        row |= {"name": self._text(name), "domain": self._text(domain), "open": duration is None}
        self._add("nvtx_ranges", start, duration or 0, **row)

    def allocation(self, address, size, start, end=None, memory="device", gpu=0, site=None):
        row = {"device": device(gpu), "address": address, "bytes": size, "site": self._text(site)}
        self._add("allocations", start, 0, **row, memory=enum("MEMORY", memory))
        if end is not None:
            self.tables["releases"].append({"time_ns": ORIGIN + end, "address": address})

    def fault(self, address, start, duration=0, gpu=None, access="write", groups=1, site=None):
        """With no GPU it is the CPU's."""
        row = {"device": device(gpu), "address": address, "access": enum("ACCESS", access)}
        self._add("um_faults", start, duration, **row, fault_groups=groups, site=self._text(site))

    def migration(self, address, size, start, duration, src=None, dst=None, cause="coherence"):
        kind = "H2D" if src is None else "D2H" if dst is None else "D2D"
        row = {"kind": enum("COPY_KIND", kind), "address": address, "bytes": size}
        row |= {"src_device": device(src), "dst_device": device(dst)}
        self._add("um_migrations", start, duration, **row, cause=enum("UM_CAUSE", cause))

    def um_event(self, kind, address, size, start, duration=0, gpu=0):
        row = {"kind": enum("UM_EVENT_KIND", kind), "device": device(gpu), "address": address}
        self._add("um_events", start, duration, **row, bytes=size)

    def unfinished(self, name, launch, stream=7, thread=1):
        row = {"thread_id": thread, "stream": stream, "name": self._text(name)}
        row |= {"correlation_id": next(self.ids), "launch_ns": ORIGIN + launch}
        self.tables["recent_launches"].append(row)

    def loss(self, cause, start, duration, category="none", records=0):
        span = {"start_ns": ORIGIN + start, "end_ns": ORIGIN + start + duration}
        what = {"cause": enum("LOSS_CAUSE", cause), "category": enum("CATEGORY", category)}
        self.losses.append(span | what | {"records": records})

    def batch(self):
        fields = {name: encode(name, rows) for name, rows in self.tables.items()}
        produced = [0] * len(wire.batch_pb.Category.keys())
        for word, category in wire.batch_pb.Category.items():
            table = word.removeprefix("CATEGORY_").lower().replace("launch", "launche") + "s"
            lost = sum(loss["records"] for loss in self.losses if loss["category"] == category)
            produced[category] = category and len(self.tables.get(table, ())) + lost
        texts = [text if isinstance(text, bytes) else text.encode() for text in self.texts]
        notes = {"losses": self.losses, "level_changes": [self.level], "produced": produced}
        return fields | notes | {"texts": texts}


class Node(Collector):
    def __init__(self, folder, gpus):
        super().__init__(folder)
        self.processes, self.samples = [], []
        self.devices = [
            {"ordinal": gpu, "uuid": f"{folder.name[-8:]:>8}{gpu:8}".encode(), "name": b"Planted"}
            for gpu in range(gpus)
        ]

    def spawn(self, pid, uid=1000, container=None, level="calls", started=-SECOND, **labels):
        """Labels are command, job and rank. `ended=None` leaves it running; by default it exits
        ten minutes after ORIGIN. Processes get the ids 1, 2 and so on."""
        ended = labels.pop("ended", 600 * SECOND)
        hello = {key: str(value).encode() for key, value in ({"command": "job"} | labels).items()}
        self.processes.append(Process((pid, uid, container), level, started, ended, hello))
        return self.processes[-1]

    def sample(self, gpu, at, percent=100, throttle_bits=0, sm_mhz=1980, memory_used_bytes=0):
        self.samples.append((ORIGIN + at, gpu, percent, sm_mhz, memory_used_bytes, throttle_bits))

    def send(self):
        agents = [wire.Agent(self.socket, **process.hello) for process in self.processes]
        for agent, process in zip(agents, self.processes, strict=True):
            agent.send(devices=self.devices, time_ns=ORIGIN, **process.batch())
        self.sync()
        for agent in agents:
            agent.await_ack()
            agent.close()

    def amend(self):
        """Writes what only the kernel and NVML can tell a collectord."""
        with closing(sqlite3.connect(self.db)) as db, db:
            for number, process in enumerate(self.processes, start=1):
                running = process.ended is None
                state = ("running", None) if running else ("exited", ORIGIN + process.ended)
                db.execute(
                    """UPDATE process_rows SET pid = ?, uid = ?, container = ?, state = ?,
                       ended_ns = ? WHERE id = ?""",
                    (*process.identity, *state, number),
                )
            db.executemany(
                """INSERT INTO gpu_sample_rows (time_ns, gpu, gpu_percent, sm_mhz,
                   memory_used_bytes, throttle_bits) VALUES (?, ?, ?, ?, ?, ?)""",
                self.samples,
            )

    def report(self, *arguments):
        """The rows of `warpline report`, as dicts."""
        result = warpline("report", *map(str, arguments), "--db", self.db, "--format", "json")
        assert result.returncode == 0, result.stderr
        return json.loads(result.stdout)


@contextmanager
def planting(folder, gpus=2):
    """On leaving, the node's `db` holds what was planted, and no collectord runs."""
    node = Node(folder, gpus)
    yield node
    node.start("--max-size", "none")
    try:
        node.send()
    finally:
        node.stop()
    node.amend()
