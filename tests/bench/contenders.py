"""The tracers that are compared. Each wraps a command, and can then count its trace's kernels."""

import re
from collections import Counter
from pathlib import Path

from bench.wiretap import Wiretap
from gpu import machine
from gpu.jobs import injected, job_env
from harness.build import AGENT, BUILD
from harness.collector import Collector
from harness.trace import Trace

FLOOR = BUILD / "tests/bench/libfloor.so"


class NoTracer:
    may_fail = False  # whether the benchmark goes on without it

    def __init__(self, **settings):
        self.settings = settings

    def wrap(self, command, folder):
        """The command and environment to run."""
        return command, job_env(**self.settings)

    def kernels(self, worker):
        """After the worker's exit. None if this contender does not record each kernel."""
        return None

    def close(self):
        pass


class Floor(NoTracer):
    def wrap(self, command, folder):
        return command, job_env(CUDA_INJECTION64_PATH=FLOOR, **self.settings)

    def kernels(self, worker):
        if "whole" in self.settings.get("FLOOR", ""):
            return None
        return int(re.search(r"floor kernels (\d+)", worker.log.read_text())[1])


class Warpline(NoTracer):
    collector = None

    def wrap(self, command, folder):
        self.collector = self.collector or Collector(folder).start("--max-size", "none")
        return command, injected(self.collector, NVTX_INJECTION64_PATH=AGENT, **self.settings)

    def kernels(self, worker):
        self.collector.sync()
        assert self.collector.column("SELECT state FROM processes") == ["exited"]
        assert self.collector.rows("SELECT * FROM losses") == []
        if self.settings.get("WARPLINE_GRAPHS") == "whole":
            assert self.collector.value("SELECT count(*) FROM graph_launches") >= worker.replays
            return None
        if self.settings.get("WARPLINE_LEVEL") == "standby":
            return None
        return self.collector.value("SELECT count(*) FROM kernels")

    def close(self):
        if self.collector:
            self.collector.stop()


class TappedWarpline(Warpline):
    def wrap(self, command, folder):
        command, env = super().wrap(command, folder)
        self.tap = Wiretap(folder, self.collector.socket)
        return command, env | {"WARPLINE_SOCKET": str(self.tap.socket)}

    def totals(self):
        """Records, kernels, and the bytes of each part of the wire, so far."""
        self.collector.sync()
        query = "SELECT total(produced), total(produced * (category = 'kernel')) FROM record_counts"
        records, kernels = map(int, self.collector.rows(query)[0])
        return Counter(self.tap.sizes, record_count=records, kernel_count=kernels)


class NsightSystems(NoTracer):
    may_fail = True
    OPTIONS = "--trace=cuda,nvtx --cuda-graph-trace=node --sample=none --cpuctxsw=none"

    def wrap(self, command, folder):
        self.export = folder / "nsys.sqlite"
        output = ["--export=sqlite", "-o", folder / "nsys"]
        return [machine.nsys(), "profile", *self.OPTIONS.split(), *output, *command], job_env()

    def kernels(self, worker):
        return Trace(self.export).value("SELECT count(*) FROM CUPTI_ACTIVITY_KIND_KERNEL")


class TorchProfiler(NoTracer):
    def wrap(self, command, folder):
        return [*command, "profile"], job_env()

    def kernels(self, worker):
        return worker.kernels_reported


def usual(workloads):
    contenders = {"no tracer": NoTracer(), "no tracer, again": NoTracer(), "floor": Floor()}
    contenders["cold standby"] = Warpline(WARPLINE_LEVEL="standby", WARPLINE_STANDBY="cold")
    for level in ("standby", "gpu", "calls", "full"):
        contenders[level] = Warpline(WARPLINE_LEVEL=level)
    if "graph" in workloads:
        contenders["floor, whole graphs"] = Floor(FLOOR="whole")
        contenders["calls, whole graphs"] = Warpline(WARPLINE_GRAPHS="whole")
    if {"eager", "train", "graph"} & set(workloads):
        contenders["torch.profiler"] = TorchProfiler()
    if machine.nsys():
        contenders["Nsight Systems"] = NsightSystems()
    return contenders


def varied(variants):
    """Floors, each given as floor.c's words with a libcupti's path after any @, beside Warpline."""
    contenders = {"no tracer": NoTracer(), "floor": Floor(), "calls": Warpline()}
    for variant in variants:
        words, _, cupti = variant.partition("@")
        name = f"floor {words} {Path(cupti).parent.name}".strip()
        contenders[name] = Floor(FLOOR=words, WARPLINE_CUPTI=cupti)
    return contenders
