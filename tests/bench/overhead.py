"""What each tracer adds to a job on a real GPU. docs/performance.md has the method and figures."""

import argparse
import subprocess
import sys
import tempfile
import time
from collections import Counter
from contextlib import ExitStack, closing
from functools import partial
from pathlib import Path
from statistics import median

from bench import contenders
from bench.figures import estimate, print_table
from bench.workers import Worker, take_turns
from gpu import machine
from harness.build import BUILD

LAUNCHES = [BUILD / "tests/bench/launches"]
TRANSFORMER = [sys.executable, Path(__file__).with_name("transformer.py")]
PROGRAMS = [
    (LAUNCHES, ["launch1", "launch8"]),
    (TRANSFORMER, ["eager", "train"]),
    (TRANSFORMER, ["graph"]),
]
WORKLOADS = [name for _, names in PROGRAMS for name in names] + ["start"]
RIVALS = ["floor", "Nsight Systems", "torch.profiler"]
MIB = 1 << 20
STEADY_ROUNDS = 8
DELIVERY_S = 0.8  # a flush, a round of the pump and a seal


def print_overheads(workload, times):
    base = times["no tracer"]
    rows = [
        (
            name,
            f"{median(values) / 1e3:.2f}",
            f"{estimate(lambda t, b: (t - b) / 1e3, values, base):+.2f}",
            f"{estimate(lambda t, b: 100 * (t - b) / b, values, base):+.2f}",
        )
        for name, values in times.items()
    ]
    print_table([workload, "us a step", "added, us", "added, %"], rows)
    for rival in filter(times.__contains__, RIVALS):
        ratio = estimate(lambda t, r, b: (t - b) / (r - b), times["calls"], times[rival], base)
        print(f"calls adds {ratio:.2f} times what {rival} adds")


def print_agent_cost(worker, workload):
    """Over rounds with no pause between them. The worker is a spare, in no comparison."""

    def totals():
        time.sleep(DELIVERY_S)
        return worker.contender.totals() + Counter(cpu_ns=worker.agent_cpu_ns())

    worker.play(workload)
    before = totals()
    for _ in range(STEADY_ROUNDS):
        worker.play(workload)
    used = totals() - before
    cpu_ns, records, kernels = (used.pop(key) for key in ("cpu_ns", "record_count", "kernel_count"))
    print(f"the agent's threads: {cpu_ns / records:.0f} ns a record", end="; ")
    print(f"{records / kernels:.2f} records a kernel")
    parts = ", ".join(f"{part} {size / kernels:.1f}" for part, size in sorted(used.items()))
    print(f"wire: {used.total() / kernels:.1f} bytes a kernel: {parts}")


def print_memory(workers, spare, bare):
    """`bare` is a floor with the smallest buffers, and so shows what CUPTI itself holds."""
    resident = {name: worker.resident_bytes() / MIB for name, worker in workers.items()}
    print("resident MiB:", {name: round(size) for name, size in resident.items()})
    print(f"the agent holds {(spare.resident_bytes() - bare.resident_bytes()) / MIB:.0f} MiB")


def check_traces(workers, set_up_kernels):
    counts = {name: worker.contender.kernels(worker) for name, worker in workers.items()}
    counts = {name: count for name, count in counts.items() if count is not None}
    if "torch.profiler" in counts:  # it runs only during the rounds
        counts["torch.profiler"] += set_up_kernels
    print("\nkernels in each trace:", counts)
    assert counts["floor"] > set_up_kernels
    assert len(set(counts.values())) == 1, "a trace lacks kernels"


def compare(command, workloads, chosen, rounds, stack):
    def start(contender):
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        return stack.enter_context(closing(Worker(contender, command, folder)))

    workers = {name: start(contender) for name, contender in chosen.items()}
    spare, bare = start(contenders.TappedWarpline()), start(contenders.Floor(FLOOR="small"))
    for worker in [*workers.values(), spare, bare]:
        worker.await_ready()
    time.sleep(DELIVERY_S)
    set_up_kernels = spare.contender.totals()["kernel_count"]
    for workload in workloads:
        players = {name: partial(worker.play, workload) for name, worker in workers.items()}
        times = take_turns(players, rounds)
        workers = {name: workers[name] for name in times}
        print_overheads(workload, times)
        print_agent_cost(spare, workload)
        bare.play(workload)

    print_memory(workers, spare, bare)
    for worker in workers.values():
        worker.dismiss()
    for worker in workers.values():
        worker.wait()
    check_traces(workers, set_up_kernels)


def compare_starts(rounds, stack):
    def run(contender, folder):
        command, env = contender.wrap(LAUNCHES, folder)
        began = time.perf_counter_ns()
        subprocess.run(command, env=env, check=True, capture_output=True)
        return time.perf_counter_ns() - began

    usual = contenders.usual([])
    players = {}
    for name in ("no tracer", "floor", "standby", "calls"):
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        players[name] = partial(run, stack.enter_context(closing(usual[name])), folder)
    print_overheads("start", take_turns(players, rounds))
    assert usual["calls"].collector.value("SELECT count(*) FROM kernels") == rounds + 1


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("workloads", nargs="*", metavar="|".join(WORKLOADS), default=WORKLOADS)
    parser.add_argument("--rounds", type=int, default=12)
    parser.add_argument(
        "--floor", action="append", metavar="WORDS[@LIBCUPTI]", help="compare floors: see floor.c"
    )
    options = parser.parse_args()
    if unknown := set(options.workloads) - set(WORKLOADS):
        parser.error(f"no such workload: {', '.join(unknown)}")
    if not machine.gpus():
        print("No GPU here, so the overhead benchmarks are skipped.")
        return
    print(f"{machine.gpus()[0].name}, {options.rounds} rounds; medians with 95% intervals")

    for command, offered in PROGRAMS:
        if workloads := [name for name in offered if name in options.workloads]:
            varied = options.floor and contenders.varied(options.floor)
            chosen = varied or contenders.usual(workloads)
            with ExitStack() as stack:
                compare(command, workloads, chosen, options.rounds, stack)
    if "start" in options.workloads:
        with ExitStack() as stack:
            compare_starts(options.rounds, stack)


if __name__ == "__main__":
    main()
