import pytest
import torch

import minigrad
from minigrad import for_torch
from minigrad.for_torch import optimizers
from tests.optim.reference import DEVICE, Backend


@pytest.fixture(params=["minigrad", "for_torch", "torch_operations"])
def backend(request, monkeypatch):
    """Each of the three ways that a step is taken."""
    if request.param == "minigrad":
        return Backend(minigrad, minigrad.optim)
    if request.param == "for_torch":
        return Backend(torch, for_torch)
    monkeypatch.setattr(optimizers, "KERNEL_DTYPES", {torch.bool})
    return Backend(torch, for_torch, DEVICE)
