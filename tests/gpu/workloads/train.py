"""A training loop that launches the same kernels and copies on every run."""

import torch
from torch import nn

torch.manual_seed(0)
model = nn.Sequential(nn.Linear(256, 512), nn.LayerNorm(512), nn.GELU(), nn.Linear(512, 16)).cuda()
optimizer = torch.optim.SGD(model.parameters(), lr=0.01, momentum=0.9)

for _ in range(20):
    inputs = torch.randn(64, 256).pin_memory().cuda(non_blocking=True)
    labels = torch.randint(16, (64,)).cuda()
    loss = nn.functional.cross_entropy(model(inputs.clone()), labels)
    optimizer.zero_grad()
    loss.backward()
    optimizer.step()
    print(f"fact loss_millionths {round(loss.item() * 1e6)}")
torch.cuda.synchronize()
