"""Datasets, and the DataLoader that serves them in batches. Everything runs in one process."""

import sys
from typing import NoReturn

from minigrad.base.errors import missing
from minigrad.compat.stand_in import StandIn
from minigrad.utils.data.collate import default_collate, default_convert
from minigrad.utils.data.dataloader import DataLoader, get_worker_info
from minigrad.utils.data.dataset import (
    ChainDataset,
    ConcatDataset,
    Dataset,
    IterableDataset,
    Subset,
    TensorDataset,
    random_split,
)
from minigrad.utils.data.sampler import (
    BatchSampler,
    RandomSampler,
    Sampler,
    SequentialSampler,
    SubsetRandomSampler,
    WeightedRandomSampler,
)

__all__ = [
    "BatchSampler",
    "ChainDataset",
    "ConcatDataset",
    "DataLoader",
    "Dataset",
    "IterableDataset",
    "RandomSampler",
    "Sampler",
    "SequentialSampler",
    "Subset",
    "SubsetRandomSampler",
    "TensorDataset",
    "WeightedRandomSampler",
    "default_collate",
    "default_convert",
    "get_worker_info",
    "random_split",
]

# Scripts often import these without using them.
distributed = sys.modules[f"{__name__}.distributed"] = StandIn("torch.utils.data.distributed")


def __getattr__(name: str) -> NoReturn:
    raise missing("torch.utils.data", name)
