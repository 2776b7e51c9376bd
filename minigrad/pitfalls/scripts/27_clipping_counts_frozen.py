"""With gradient clipping, the weights I did not freeze barely learn.

Topic: Freezing
"""

import torch
from torch import nn

from minigrad import for_torch  # torch.optim's optimizers, plus freeze

x = torch.tensor([0.5, 100.0])

# %% Broken
weight = nn.Parameter(torch.zeros(2))
optimizer = for_torch.SGD([weight], lr=1.0)
optimizer.freeze(weight[1:])
(weight * x).sum().backward()
norm = nn.utils.clip_grad_norm_([weight], max_norm=1.0)
optimizer.step()
print(f"norm {norm.item():.1f}, live step {weight[0].item():.3f}")
# prints: norm 100.0, live step -0.005

# %% Why
# Frozen elements still get gradients; the optimizer just ignores them. But
# clipping measures the norm of all of .grad, and scales everything down by the
# same factor. A large gradient that will never be used squashes the ones that
# will. Zeroing .grad by hand after clipping goes wrong in the same way.
#
# Zero the frozen gradients first, then clip.

# %% Fix
weight = nn.Parameter(torch.zeros(2))
optimizer = for_torch.SGD([weight], lr=1.0)
optimizer.freeze(weight[1:])
(weight * x).sum().backward()
optimizer.zero_frozen_grads()  # <- before clipping
norm = nn.utils.clip_grad_norm_([weight], max_norm=1.0)
optimizer.step()
print(f"norm {norm.item():.1f}, live step {weight[0].item():.3f}")
# prints: norm 0.5, live step -0.500
