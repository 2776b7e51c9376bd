"""My hook on one tensor changes the gradient of another.

Topic: Hooks
"""

import torch


def backward_with(hook):
    a = torch.ones(2, requires_grad=True)
    b = torch.ones(2, requires_grad=True)
    skip, branch = a * 1, b * 1
    branch.register_hook(hook)
    ((skip + branch) * torch.tensor([1.0, 2.0])).sum().backward()
    print("through the hook:", b.grad.tolist())
    print("not hooked:      ", a.grad.tolist())


# %% Broken
backward_with(lambda grad: grad.mul_(10))
# prints: through the hook: [10.0, 20.0]
# prints: not hooked:       [10.0, 20.0]

# %% Why
# Both sides of a sum have the same gradient, so backward hands the very same
# tensor to both instead of copying it. A hook that edits its argument in
# place, with mul_, *= or grad[i] = 0, edits it for everyone who shares it.
#
# Return a new tensor. To assign into a gradient, clone it first.

# %% Fix
backward_with(lambda grad: grad * 10)
# prints: through the hook: [10.0, 20.0]
# prints: not hooked:       [1.0, 2.0]
