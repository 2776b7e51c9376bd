"""Fit a curve. The loss falls, and yet one parameter is not learning."""

import torch
from torch import nn

torch.manual_seed(0)
inputs = torch.linspace(-1, 1, 50).unsqueeze(1)
targets = 5 * inputs**2

model = nn.ModuleDict({"body": nn.Linear(1, 8), "head": nn.Linear(8, 1)})
optimizer = torch.optim.Adam(model.parameters(), lr=0.05)
model.scale = nn.Parameter(torch.ones(1))

for _ in range(100):
    model.zero_grad()
    outputs = model.scale * model.head(model.body(inputs).tanh())
    loss = nn.functional.mse_loss(outputs, targets)
    loss.backward()
    optimizer.step()
print(f"loss {loss.item():.3f}")
