"""The hook that I registered on my model is never called.

Topic: Hooks
"""

import torch
from torch import nn

model = nn.Linear(2, 1)
calls = []
model.register_forward_hook(lambda module, args, output: calls.append(output))

# %% Broken
model.forward(torch.ones(2))
print("times the hook ran:", len(calls))
# prints: times the hook ran: 0

# %% Why
# forward is just the method that you wrote. Hooks, backward hooks included,
# are handled by the module's __call__, which runs them around forward.
#
# Call the module itself.

# %% Fix
model(torch.ones(2))
print("times the hook ran:", len(calls))
# prints: times the hook ran: 1
