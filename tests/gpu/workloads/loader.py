"""Two epochs of a DataLoader whose workers are forked after CUDA is up."""

import torch
from torch.utils.data import DataLoader, TensorDataset

total = torch.zeros((), dtype=torch.int64, device="cuda")
loader = DataLoader(
    TensorDataset(torch.arange(640)),
    batch_size=32,
    num_workers=4,
    pin_memory=True,
    multiprocessing_context="fork",
)
for _ in range(2):
    for (batch,) in loader:
        total += batch.cuda(non_blocking=True).sum()
print("fact total", total.item())
