"""A character model with an embedding and hand-written attention learns a few sentences."""

import math

import torch
import torch.nn.functional as F
from torch import nn

TEXT = (
    "the gradient was zero, and still the weight moved. "
    "the optimizer remembered the steps before, and the weight rolled on. "
    "the student froze the weight, and the weight stood still. "
    "the student thawed the weight, and it went on from where it stopped. "
)
CONTEXT, WIDTH = 16, 32

torch.manual_seed(0)
alphabet = sorted(set(TEXT))
data = torch.tensor([alphabet.index(letter) for letter in TEXT * 2])


class Attention(nn.Module):
    def __init__(self):
        super().__init__()
        self.query_key_value = nn.Linear(WIDTH, 3 * WIDTH)
        self.register_buffer("past", torch.tril(torch.ones(CONTEXT, CONTEXT)))

    def forward(self, x):
        length = x.size(1)
        query, key, value = self.query_key_value(x).chunk(3, dim=-1)
        scores = query @ key.transpose(1, 2) / math.sqrt(WIDTH)
        scores = scores.masked_fill(self.past[:length, :length] == 0, float("-inf"))
        return scores.softmax(dim=-1) @ value


class CharModel(nn.Module):
    def __init__(self):
        super().__init__()
        self.letters = nn.Embedding(len(alphabet), WIDTH)
        self.positions = nn.Embedding(CONTEXT, WIDTH)
        self.attention = Attention()
        self.norm = nn.LayerNorm(WIDTH)
        self.head = nn.Sequential(nn.Linear(WIDTH, 64), nn.GELU(), nn.Linear(64, len(alphabet)))

    def forward(self, letters):
        x = self.letters(letters) + self.positions(torch.arange(letters.size(1)))
        return self.head(self.norm(x + self.attention(x)))


model = CharModel()
optimizer = torch.optim.AdamW(model.parameters(), lr=0.01)

for step in range(1, 301):
    starts = torch.randint(len(TEXT), (16, 1))
    windows = data[starts + torch.arange(CONTEXT + 1)]
    loss = F.cross_entropy(model(windows[:, :-1]).flatten(0, 1), windows[:, 1:].flatten())
    optimizer.zero_grad()
    loss.backward()
    nn.utils.clip_grad_norm_(model.parameters(), 1.0)
    optimizer.step()
    if step % 50 == 0:
        print(f"step {step}: loss {loss.item():.3f}")

written = data[None, :4]
with torch.no_grad():
    for _ in range(70):
        chances = model(written[:, -CONTEXT:])[:, -1].softmax(dim=-1)
        written = torch.cat([written, torch.multinomial(chances, 1)], dim=1)
print("".join(alphabet[index] for index in written[0].tolist()))
