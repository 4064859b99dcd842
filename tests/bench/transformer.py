"""The PyTorch workloads: `transformer.py SOCKET [profile]`. workers.py has the protocol."""

import contextlib
import gc
import os
import socket
import sys
import time

import torch
from torch import nn
from torch.nn import functional
from torch.profiler import ProfilerActivity, profile

# The shape of GPT-2 small, with a smaller vocabulary so that a dozen copies fit on one GPU.
LAYERS, WIDTH, HEADS, VOCABULARY = 12, 768, 12, 8192
CORE = 2


class Block(nn.Module):
    def __init__(self):
        super().__init__()
        self.norm_in, self.norm_out = nn.LayerNorm(WIDTH), nn.LayerNorm(WIDTH)
        self.qkv, self.mix = nn.Linear(WIDTH, 3 * WIDTH), nn.Linear(WIDTH, WIDTH)
        self.up, self.down = nn.Linear(WIDTH, 4 * WIDTH), nn.Linear(4 * WIDTH, WIDTH)

    def forward(self, x):
        heads = self.qkv(self.norm_in(x)).unflatten(-1, (3, HEADS, -1)).permute(2, 0, 3, 1, 4)
        attended = functional.scaled_dot_product_attention(*heads, is_causal=True)
        x = x + self.mix(attended.transpose(1, 2).flatten(2))
        return x + self.down(functional.gelu(self.up(self.norm_out(x))))


def make_workloads():
    """Each workload's step, and how many steps make a round of about a quarter of a second."""
    blocks = [Block() for _ in range(LAYERS)]
    model = nn.Sequential(nn.Embedding(VOCABULARY, WIDTH), *blocks, nn.Linear(WIDTH, VOCABULARY))
    optimizer = torch.optim.SGD(model.parameters(), lr=1e-6)
    prompt, batch = torch.randint(VOCABULARY, (1, 8)), torch.randint(VOCABULARY, (8, 512))

    @torch.no_grad()
    def infer():
        model(prompt)

    def train():
        optimizer.zero_grad()
        functional.cross_entropy(model(batch).flatten(0, 1), batch.flatten()).backward()
        optimizer.step()

    infer()
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        infer()
    return {"eager": (infer, 100), "train": (train, 4), "graph": (graph.replay, 200)}


def play_round(step, steps):
    """Every contender runs on the same core, since cores differ."""
    cores = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {sorted(cores)[CORE % len(cores)]})
    began = time.perf_counter_ns()
    for _ in range(steps):
        step()
    torch.cuda.synchronize()
    elapsed = time.perf_counter_ns() - began
    os.sched_setaffinity(0, cores)
    return elapsed


def count_kernels(profiler):
    events = profiler.profiler.kineto_results.events()
    on_gpu = (event.name() for event in events if event.device_type().name == "CUDA")
    return sum(not name.startswith(("Memcpy", "Memset")) for name in on_gpu)


def main():
    with torch.device("cuda"):
        workloads = make_workloads()
    workloads["train"][0]()  # starts autograd's thread, which must not inherit one core
    torch.cuda.synchronize()
    gc.disable()

    with socket.socket(socket.AF_UNIX) as connection:
        connection.connect(sys.argv[1])
        for line in connection.makefile():
            step, steps = workloads[line.strip()]
            # The profiler's start and stop are outside the timed part, to its advantage.
            tracing = "profile" in sys.argv[2:]
            with (
                profile(activities=[ProfilerActivity.CUDA])
                if tracing
                else contextlib.nullcontext() as p
            ):
                elapsed = play_round(step, steps)
            connection.sendall(f"{elapsed} {steps} {count_kernels(p) if p else 0}\n".encode())


main()
