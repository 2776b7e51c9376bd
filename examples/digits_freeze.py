"""Freeze the output rows of the digits 5 to 9 in mid-training, and see if they stay put."""

import torch
from sklearn.datasets import load_digits
from torch import nn

torch.manual_seed(0)
digits = load_digits()
images = torch.tensor(digits.data, dtype=torch.float32) / 16
labels = torch.tensor(digits.target)
train, test = torch.randperm(len(images)).split([1500, 297])

model = nn.Sequential(nn.Linear(64, 32), nn.Tanh(), nn.Linear(32, 10))
head = model[2]
optimizer = torch.optim.AdamW(model.parameters(), lr=0.01)


def fit(epochs):
    for epoch in epochs:
        for batch in train.split(50):
            optimizer.zero_grad()
            loss = nn.functional.cross_entropy(model(images[batch]), labels[batch])
            loss.backward()
            optimizer.step()
        with torch.no_grad():
            correct = model(images[test]).argmax(dim=1) == labels[test]
        print(f"epoch {epoch}: loss {loss.item():.3f}, accuracy {correct.float().mean():.1%}")


fit(range(1, 4))

before = head.weight[5:].detach().clone()
optimizer.freeze(head.weight[5:])
fit(range(4, 7))

drift = (head.weight[5:] - before).abs().max().item()
print(f"the frozen rows moved by {drift:.4g}")
