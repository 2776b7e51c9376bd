"""I swapped one Conv2d mask hook for another, and the old one seems to stay.

Topic: Start here
Causes: momentum-drift
"""

import torch
from torch import nn

image = torch.ones(1, 1, 3, 3)


def train(conv, optimizer):
    before = conv.weight.detach().clone()
    for _ in range(5):
        optimizer.zero_grad()
        conv(image).sum().backward()
        optimizer.step()
    moved = (conv.weight != before).flatten(1).any(dim=1)
    return moved.nonzero().flatten().tolist()


# %% Broken
conv = nn.Conv2d(1, 4, kernel_size=2, bias=False)
optimizer = torch.optim.SGD(conv.parameters(), lr=0.1, momentum=0.9)
for chosen in ([0, 1], [2, 3]):
    mask = torch.zeros(4, 1, 1, 1)
    mask[chosen] = 1
    handle = conv.weight.register_hook(mask.mul)
    print("training filters", chosen, "moved", train(conv, optimizer))
    handle.remove()
# prints: training filters [0, 1] moved [0, 1]
# prints: training filters [2, 3] moved [0, 1, 2, 3]

# %% Why
# The first hook is really gone, and in the second round filters 0 and 1 get a
# gradient of exactly zero. What stayed behind is their momentum, inside the
# optimizer. They coast on it, which looks just as if the old mask were still
# letting their gradient through.
#
# Swap masks in the optimizer, where the momentum lives. A frozen filter keeps
# its momentum untouched until its next turn.

# %% Fix
from minigrad import for_torch  # torch.optim's optimizers, plus freeze

conv = nn.Conv2d(1, 4, kernel_size=2, bias=False)
optimizer = for_torch.SGD(conv.parameters(), lr=0.1, momentum=0.9)
for chosen in ([0, 1], [2, 3]):
    optimizer.freeze(conv.weight)  # <- all the filters...
    optimizer.unfreeze(conv.weight, chosen)  # <- ...but these
    print("training filters", chosen, "moved", train(conv, optimizer))
# prints: training filters [0, 1] moved [0, 1]
# prints: training filters [2, 3] moved [2, 3]
