"""A parent and its multiprocessing children, each launching its own number of kernels."""

import multiprocessing
import os
import time

import torch

# A forked child leaves through _exit, which runs no exit handler. Only the records that are older
# than the two seconds that Warpline may take are sure to be kept.
FORKED_LINGER_S = 2


def work(name, launches, linger_s=0):
    values = torch.empty(1024, device="cuda")
    for _ in range(launches):
        values.sin_()
    torch.cuda.synchronize()
    os.write(1, f"fact {name} {os.getpid()}\n".encode())
    time.sleep(linger_s)


def start(method, target, *arguments):
    child = multiprocessing.get_context(method).Process(target=target, args=arguments)
    child.start()
    return child


if __name__ == "__main__":
    children = [
        start("fork", work, "forked", 11, FORKED_LINGER_S),
        start("spawn", work, "spawned", 13),
    ]
    work("parent", 3)
    # Like a data loader's worker, this child inherits a running CUDA and never uses it.
    children.append(start("fork", os.getpid))
    work("parent_again", 4)
    for child in children:
        child.join()
    raise SystemExit(any(child.exitcode for child in children))
