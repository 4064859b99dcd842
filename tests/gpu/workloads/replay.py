"""Replays graphs, and captures new ones, until the named file exists. Then one last eager phase."""

import sys
import time
from pathlib import Path

import torch

NODES = 20
PAUSE_S = 0.005

counter = torch.zeros(1, dtype=torch.int64, device="cuda")
counter.add_(0)


def capture():
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        for _ in range(NODES):
            counter.add_(1)
    return graph


graphs = [capture()]
added = 0
print("fact ready 1", flush=True)
while not Path(sys.argv[1]).exists():
    graphs = [graphs[0], graphs[-1], capture()]
    for graph in graphs * 10:
        graph.replay()
        counter.add_(1)
        added += NODES + 1
    torch.cuda.synchronize()
    time.sleep(PAUSE_S)

print("fact last_ns", time.time_ns())
graphs[0].replay()
counter.add_(1)
print("fact miscounted", counter.item() - added - NODES - 1)
