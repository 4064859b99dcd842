"""What each report costs, in CPU time, beside a GROUP BY over the same trace's kernels.

The trace is of a training job whose ranks launch kernels, copy, wait, call NCCL and mark their
phases with NVTX. Exits with 1 if a report misses a target.
"""

import argparse
import math
import random
import re
import resource
import subprocess
import sys
import tempfile
from contextlib import closing
from pathlib import Path

from bench.figures import print_table
from harness import wire
from harness.build import WARPLINE
from harness.planted import MS, ORIGIN, US, Node

BASELINE = ("sql", "SELECT name, count(*), sum(duration_ns) FROM kernels GROUP BY name")
RATIO_MAX = 2
# Growth is judged with this much room for noise, and only where a run is long enough to time.
GROWTH_SLACK = 1.25
TIMEABLE_S = 0.1
RANKS = 4
NAMES = 100
PHASES = {"forward": (200, 1), "backward": (260, 2), "optimizer": (36, 1)}  # kernels, thread
COLLECTIVES = 4
KERNELS_A_STEP = sum(kernels for kernels, _ in PHASES.values()) + COLLECTIVES
STEPS_A_BATCH = 10
STEP_NS = 12 * MS
NAME = (
    "_ZN5bench6native29vectorized_elementwise_kernelILi{}ENS0_13BinaryFunctorIfffNS0_"
    "15binary_internal10MulFunctorIfEEEESt5arrayIPcLm3EEEEviT0_T1_"
)


def plant_step(process, gpu, number, generator):
    start = host = device = number * STEP_NS
    process.memcpy("H2D", host + 10 * US, 90 * US, 1 << 20, gpu=gpu, launch=(host, 100 * US))
    host += 200 * US
    for phase, (kernels, thread) in PHASES.items():
        opened = host
        for _ in range(kernels):
            which = generator.randrange(NAMES)
            duration = generator.randrange(2 * US, 30 * US)
            host += generator.randrange(6 * US, 20 * US)
            device = max(device + US, host + 8 * US)
            launch = {"gpu": gpu, "thread": thread, "launch": (host, 5 * US)}
            grid = 1 << generator.randrange(3)
            process.kernel(NAME.format(which), device, duration, grid, 128, **launch)
            device += duration
        host += 10 * US
        process.nvtx(phase, opened, host - opened)
    for at in range(device - COLLECTIVES * MS // 2, device, MS // 2):
        host += 10 * US
        launch = {"gpu": gpu, "stream": 8, "launch": (min(host, at - 10 * US), 5 * US)}
        process.kernel("ncclDevKernel_AllReduce_Sum_f32_RING_LL", at + MS // 4, MS // 3, **launch)
    process.call("cudaStreamSynchronize", host + 10 * US, max(device + MS // 8 - host, US))
    process.nvtx(f"step {number}", start, STEP_NS - US)


def advance(batch):
    """Turns a batch into the one after it."""
    ids = len(batch.api_calls.correlation_id) + len(batch.nvtx_ranges.id)
    for table in (batch.kernels.work, batch.memcpys.work, batch.api_calls):
        table.correlation_id[0] += ids
    for table in (batch.kernels.work, batch.memcpys.work, batch.api_calls, batch.nvtx_ranges):
        table.spans.start_ns[0] += STEPS_A_BATCH * STEP_NS
    batch.nvtx_ranges.id[0] += ids
    batch.time_ns += STEPS_A_BATCH * STEP_NS
    for i, text in enumerate(batch.texts):
        if text.startswith(b"step "):
            batch.texts[i] = b"step %d" % (int(text[5:]) + STEPS_A_BATCH)
    for i, count in enumerate(batch.produced):
        batch.produced[i] += count // batch.number
    batch.number += 1
    del batch.level_changes[:]


def first_message(node, rank):
    process, generator = node.spawn(pid=100 + rank, job="train", rank=rank), random.Random(rank)
    for step in range(STEPS_A_BATCH):
        plant_step(process, rank, step, generator)
    fields = {"number": 1, "time_ns": ORIGIN, "devices": node.devices} | process.batch()
    return wire.agent_pb.AgentMessage(batch=fields)


def record(folder, kernels):
    """Returns the path of a trace with at least that many kernels."""
    node = Node(folder, gpus=RANKS)
    messages = [first_message(node, rank) for rank in range(RANKS)]
    node.start("--max-size", "none")
    with closing(Senders(node)) as senders:
        for _ in range(math.ceil(kernels / (RANKS * STEPS_A_BATCH * KERNELS_A_STEP))):
            senders.send(messages)
    node.amend()
    return node.db


class Senders:
    def __init__(self, node):
        self.node = node
        self.agents = [wire.Agent(node.socket, **process.hello) for process in node.processes]

    def send(self, messages):
        for agent, message in zip(self.agents, messages, strict=True):
            agent.number = message.batch.number
            agent.socket.sendall(wire.frame(message.SerializeToString()))
            advance(message.batch)

    def close(self):
        try:
            self.node.sync()
            for agent in self.agents:
                agent.await_ack()
                agent.close()
        finally:
            self.node.stop()


def all_reports():
    """Each report as a person gets it, and with each --by."""
    text = subprocess.check_output([WARPLINE, "help", "report"], text=True)
    for name, tables in re.findall(r"^  (\w+) .*\n(?: +--by (.*)\n)?", text, re.MULTILINE):
        yield (name,)
        yield from ((name, "--by", by) for by in tables.split(", ") if by)


def cpu_s(arguments, db):
    def spent():
        usage = resource.getrusage(resource.RUSAGE_CHILDREN)
        return usage.ru_utime + usage.ru_stime

    sides = [db, db] if "diff" in arguments[:2] else ["--db", db]
    before = spent()
    result = subprocess.run([WARPLINE, *arguments, *sides], capture_output=True, check=False)
    if result.returncode != 0:
        sys.exit(result.stderr.decode())
    return (spent() - before) / (len(sides) if sides[0] == db else 1)


def measure(commands, kernels, rounds):
    """Each command's least CPU time, since noise only adds. That of diff is for one side."""
    with tempfile.TemporaryDirectory() as folder:
        db = record(Path(folder), kernels)
        times = [[cpu_s(command, db) for command in commands] for _ in range(rounds)]
    return dict(zip(commands, map(min, zip(*times, strict=True)), strict=True))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kernels", type=int, default=5_000_000)
    parser.add_argument("--times", type=int, default=10, help="the larger trace; 1 for none")
    parser.add_argument("--rounds", type=int, default=3, help="on the smaller trace")
    parser.add_argument("--large-rounds", type=int, default=1, help="on the larger one")
    parser.add_argument("reports", nargs="*", help="only these")
    options = parser.parse_args()
    chosen = [it for it in all_reports() if it[0] in options.reports or not options.reports]
    commands = [BASELINE, *(("report", *report) for report in chosen)]

    small = measure(commands, options.kernels, options.rounds)
    more = options.kernels * options.times
    large = measure(commands, more, options.large_rounds) if options.times > 1 else None
    n_log_n = options.times * math.log(more) / math.log(options.kernels)

    rows = []
    for command, seconds in small.items():
        ratio = seconds / small[BASELINE]
        growth = large[command] / seconds if large and seconds >= TIMEABLE_S else None
        met = ratio <= RATIO_MAX and (growth or 0) <= n_log_n * GROWTH_SLACK
        name = "GROUP BY" if command == BASELINE else " ".join(command[1:])
        cells = [f"{seconds:.2f}", f"{ratio:.2f}", f"{growth:.1f}" if growth else ""]
        rows.append([name, *cells, "" if command == BASELINE else "met" if met else "MISSED"])
    print(f"{options.kernels:,} kernels. At {more:,}, n log n grows {n_log_n:.1f} times.")
    print_table(["Report", "CPU s", "Of GROUP BY", "Growth", "Targets"], rows)
    return any(row[-1] == "MISSED" for row in rows)


if __name__ == "__main__":
    sys.exit(main())
