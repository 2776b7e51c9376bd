"""A small multilayer perceptron learns to tell three spirals apart."""

import math

import torch
from torch import nn
from torch.utils.data import DataLoader, TensorDataset, random_split

torch.manual_seed(0)
labels = torch.arange(900) % 3
radius = torch.rand(900)
angle = 5 * radius + 2 * math.pi * labels / 3 + 0.2 * torch.randn(900)
points = torch.stack([radius * angle.cos(), radius * angle.sin()], dim=1)
train, test = random_split(TensorDataset(points, labels), [750, 150])

model = nn.Sequential(nn.Linear(2, 64), nn.ReLU(), nn.Linear(64, 64), nn.ReLU(), nn.Linear(64, 3))
criterion = nn.CrossEntropyLoss()
optimizer = torch.optim.SGD(model.parameters(), lr=0.1, momentum=0.9)
scheduler = torch.optim.lr_scheduler.StepLR(optimizer, step_size=8, gamma=0.5)

for epoch in range(1, 21):
    total = 0.0
    for inputs, targets in DataLoader(train, batch_size=50, shuffle=True):
        optimizer.zero_grad()
        loss = criterion(model(inputs), targets)
        loss.backward()
        optimizer.step()
        total += loss.item() * len(inputs)
    scheduler.step()
    if epoch % 4 == 0:
        print(f"epoch {epoch:2}: loss {total / len(train):.4f}")

with torch.no_grad():
    correct = sum((model(x).argmax(dim=1) == y).sum().item() for x, y in DataLoader(test, 50))
print(f"{correct} of {len(test)} new points right")
