"""My hook runs, but the gradient comes out unchanged.

Topic: Hooks
"""

import torch


# %% Broken
def clip(grad):
    grad = grad.clamp(-1, 1)


x = torch.ones(2, requires_grad=True)
x.register_hook(clip)
(x * torch.tensor([0.5, 100.0])).sum().backward()
print("x.grad:", x.grad.tolist())
# prints: x.grad: [0.5, 100.0]


# %% Why
# `grad = ...` only points a local name at a new tensor. The hook then returns
# None, which means "I was only looking", and the old gradient travels on.
#
# Return the new gradient.


# %% Fix
def clip(grad):
    return grad.clamp(-1, 1)  # <- return it


x = torch.ones(2, requires_grad=True)
x.register_hook(clip)
(x * torch.tensor([0.5, 100.0])).sum().backward()
print("x.grad:", x.grad.tolist())
# prints: x.grad: [0.5, 1.0]
