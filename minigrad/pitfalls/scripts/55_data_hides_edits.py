"""I edited a tensor through .data, and my gradient is silently wrong.

Topic: The graph
"""

import torch

# %% Broken
x = torch.tensor([1.0, 2.0], requires_grad=True)
loss = (x * x).sum()
shown = x.data
shown *= 100  # as percentages, for a log
loss.backward()
print("the gradient of x * x at [1, 2]:", x.grad.tolist())
# prints: the gradient of x * x at [1, 2]: [200.0, 400.0]

# %% Why
# x.data shares its memory with x, and the graph saved x to compute the
# gradient 2 * x. Autograd normally catches a write to a saved tensor, but it
# cannot see one made through .data, so backward used the new numbers.
#
# Use detach(), whose writes are caught, and clone() what you mean to edit.

# %% Fix
x = torch.tensor([1.0, 2.0], requires_grad=True)
loss = (x * x).sum()
shown = x.detach().clone()  # <- memory of its own
shown *= 100
loss.backward()
print("the gradient of x * x at [1, 2]:", x.grad.tolist())
# prints: the gradient of x * x at [1, 2]: [2.0, 4.0]
