"""Ten rounds of a sine and a cosine in each of PyTorch's ways to run them."""

import time
from contextlib import contextmanager

import torch

ROUNDS = 10
ELEMENTS = 1 << 16


@contextmanager
def measured(name):
    """Prints the times between which the block's work is launched, and marks it in NVTX."""
    print(f"fact {name}_ns {time.time_ns()}")
    with torch.cuda.nvtx.range(name):
        yield
        torch.cuda.synchronize()
    print(f"fact {name}_ns {time.time_ns()}", flush=True)


def eager():
    with measured("eager"):
        values = torch.ones(ELEMENTS).cuda()
        for _ in range(ROUNDS):
            values.sin_().cos_()
        values[: ELEMENTS // 2].cpu()


def replayed(values):
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        values.sin_().cos_()
    with measured("graph"):
        for _ in range(ROUNDS):
            graph.replay()


def compiled(values):
    fused = torch.compile(lambda x: x.sin().cos())
    fused(values)
    with measured("compile"):
        for _ in range(ROUNDS):
            fused(values)


eager()
replayed(torch.ones(ELEMENTS, device="cuda"))
compiled(torch.ones(ELEMENTS, device="cuda"))
