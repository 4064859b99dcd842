"""What collectord costs, with no GPU. docs/performance.md has the method and figures."""

import argparse
import subprocess
import tempfile
import time
from contextlib import ExitStack, closing
from functools import partial
from operator import truediv
from pathlib import Path
from statistics import median

from bench.figures import estimate, print_table
from bench.workers import take_turns
from harness.build import BUILD
from harness.collector import Collector
from harness.store import SECOND, assert_conserved, assert_rollups_count, peak_memory
from harness.trace import Trace
from harness.usage import cpu_ns

MIB = 1 << 20
MINUTE = 60 * SECOND
IDLE_S = 10
SETTLE_S = 1
QUERIES_A_ROUND = 25
QUERIES = {
    "a 10 ms window": ("SELECT * FROM kernels WHERE start_ns BETWEEN :at AND :at + 10000000"),
    "a minute's top ten": (
        f"SELECT name, sum(total_ns) FROM kernel_stats WHERE minute_ns = :at - :at % {MINUTE}"
        " GROUP BY name ORDER BY 2 DESC LIMIT 10"
    ),
}


class Feeder:
    """Runs agents.c or wide.c, in a folder that goes with the stack."""

    def __init__(self, stack, workload):
        self.stack = stack
        self.with_calls = workload == "eager"
        self.folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        self.kernels = 0

    def start(self, program, *arguments):
        command = [BUILD / "tests/bench" / program, *arguments]
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
        self.process = self.stack.enter_context(subprocess.Popen(command, **pipes))

    def order(self, kernels):
        print(kernels, file=self.process.stdin, flush=True)
        answer = [int(word) for word in self.process.stdout.readline().split()]
        assert answer, f"{self.process.args[0]} failed"
        self.kernels += answer[0]
        return answer


class Baseline(Feeder):
    def __init__(self, stack, workload):
        super().__init__(stack, workload)
        self.trace = Trace(self.folder / "wide.db")
        self.start("wide", self.trace.db, workload)

    def play(self, kernels):
        """Kernels per CPU second."""
        kernels, spent_ns = self.order(kernels)
        return kernels * SECOND / spent_ns

    def check(self):
        """Returns the kernels that it holds."""
        assert self.trace.value("SELECT count(*) FROM kernels") == self.kernels
        assert self.trace.value("SELECT count(*) FROM api_calls") == self.kernels * self.with_calls
        return self.kernels

    def peak_mib(self):
        return ""


class Warpline(Feeder):
    def __init__(self, stack, workload, max_size="none"):
        super().__init__(stack, workload)
        self.trace = Collector(self.folder).start("--max-size", max_size)
        stack.callback(self.trace.stop)
        self.start("agents", self.trace.socket, workload)

    def play(self, kernels):
        """Kernels per CPU second of all collectord's threads, system time included."""
        before_ns = cpu_ns(self.trace.process.pid)
        (kernels,) = self.order(kernels)
        self.trace.sync()  # which waits out the checkpoint that follows a commit
        return kernels * SECOND / (cpu_ns(self.trace.process.pid) - before_ns)

    def total(self, column, category="kernel"):
        query = f"SELECT total({column}) FROM record_counts WHERE category = ?"
        return self.trace.value(query, category)

    def fill(self, step):
        while self.total("evicted") == 0:
            self.order(step)

    def check(self):
        """Returns the kernels that it holds."""
        assert self.trace.rows("SELECT * FROM losses") == []
        assert self.total("produced") == self.kernels
        assert self.total("produced", "api_call") == self.kernels * self.with_calls
        assert_conserved(self.trace)
        for category in ("kernel", "api_call"):
            rows = self.trace.value(f"SELECT count(*) FROM {category}s")
            assert rows == self.total("stored", category)
        assert_rollups_count(self.trace, self.kernels)
        return self.total("stored")

    def peak_mib(self):
        return peak_memory(self.trace) // MIB


def compare_ingest(options, stack):
    full = Warpline(stack, "eager", options.max_size)
    full.fill(options.kernels)
    contenders = {
        "baseline, kernels with calls": Baseline(stack, "eager"),
        "baseline, graph kernels": Baseline(stack, "graph"),
        "collectord, kernels with calls": Warpline(stack, "eager"),
        f"the same, full at {options.max_size}": full,
        "collectord, graph kernels": Warpline(stack, "graph"),
    }
    players = {name: partial(each.play, options.kernels) for name, each in contenders.items()}
    rates = take_turns(players, options.rounds)
    rows = [
        (
            name,
            f"{estimate(lambda rate: rate / 1e3, rates[name]):.0f}",
            f"{estimate(truediv, rates[name], rates['baseline, kernels with calls']):.2f}",
            f"{each.trace.db.stat().st_size / each.check():.0f}",
            each.peak_mib(),
        )
        for name, each in contenders.items()
    ]
    header = ["thousand kernels a CPU second", "times the first", "bytes a kernel", "peak MiB"]
    print_table(["ingest", *header], rows)


def measure_idle(_options, stack):
    """With eight agents that have sent records, and are now connected and silent."""
    idler = Warpline(stack, "eager", "auto")
    idler.order(200_000)
    time.sleep(SETTLE_S)
    before_ns = cpu_ns(idler.trace.process.pid)
    time.sleep(IDLE_S)
    spent_ns = cpu_ns(idler.trace.process.pid) - before_ns
    print(f"idle: {100 * spent_ns / (IDLE_S * SECOND):.3f}% of a core over {IDLE_S} s")


def time_query(trace, query):
    """Milliseconds of CPU, at times all over the trace, each on a connection with a cold cache."""
    ((first, last),) = trace.rows(
        "SELECT oldest_ns, newest_ns FROM coverage WHERE category = 'kernel'"
    )
    spent_ns = []
    for i in range(QUERIES_A_ROUND):
        with closing(trace.connect()) as db:
            db.execute("SELECT 1 FROM gpus")  # reads the schema
            began_ns = time.thread_time_ns()
            at = first + (last - first) * i // (QUERIES_A_ROUND + 1)
            rows = db.execute(query, {"at": at}).fetchall()
            spent_ns.append(time.thread_time_ns() - began_ns)
        assert len(rows) >= 10
    return median(spent_ns) / 1e6


def compare_queries(options, stack):
    stores = {size: Warpline(stack, "slow-graph") for size in (options.store // 10, options.store)}
    for size, store in stores.items():
        store.order(size)
        assert store.total("stored") == store.kernels
    rows = []
    for name, query in QUERIES.items():
        players = {size: partial(time_query, each.trace, query) for size, each in stores.items()}
        small, large = take_turns(players, options.rounds).values()
        times = [f"{estimate(float, each):.2f}" for each in (small, large)]
        rows.append((name, *times, f"{estimate(truediv, large, small):.2f}"))
    print_table(["query", *(f"ms at {size:,} kernels" for size in stores), "ratio"], rows)


PARTS = {"ingest": compare_ingest, "idle": measure_idle, "queries": compare_queries}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="|".join(PARTS), default=list(PARTS))
    parser.add_argument("--rounds", type=int, default=8)
    parser.add_argument("--kernels", type=int, default=600_000, help="in a round of ingest")
    parser.add_argument("--max-size", default="1G", help="of the collectord that evicts")
    parser.add_argument("--store", type=int, default=50_000_000, help="kernels to query")
    options = parser.parse_args()
    if unknown := set(options.parts) - set(PARTS):
        parser.error(f"no such part: {', '.join(unknown)}")
    if options.max_size == "none":
        parser.error("--max-size none would never evict")
    print(f"collectord, {options.rounds} rounds; medians with 95% intervals", flush=True)
    for part in options.parts:
        with ExitStack() as stack:
            PARTS[part](options, stack)


if __name__ == "__main__":
    main()
