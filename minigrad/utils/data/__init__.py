"""Datasets, and the DataLoader that serves them in batches. Everything runs in one process."""

from typing import TYPE_CHECKING, NoReturn

from minigrad.base.errors import missing
from minigrad.compat.stand_in import StandIn
from minigrad.utils.data import dataloader, dataset, sampler
from minigrad.utils.data.dataloader import *  # noqa: F403
from minigrad.utils.data.dataset import *  # noqa: F403
from minigrad.utils.data.sampler import *  # noqa: F403

if not TYPE_CHECKING:  # a type checker cannot read this, and follows the imports instead
    __all__ = dataloader.__all__ + dataset.__all__ + sampler.__all__

# Scripts often import these without using them.
distributed = StandIn("torch.utils.data.distributed")


def __getattr__(name: str) -> NoReturn:
    raise missing("torch.utils.data", name)
