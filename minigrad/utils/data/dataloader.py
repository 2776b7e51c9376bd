"""Serving a dataset in batches."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from typing import Any, Generic, TypeVar

from minigrad.autograd.tensor_base import wrap
from minigrad.base.errors import warn
from minigrad.tensors.generator import Generator
from minigrad.tensors.tensor import Tensor
from minigrad.utils.data.collate import default_collate, default_convert
from minigrad.utils.data.dataset import IterableDataset, Subset, TensorDataset, fetch_samples
from minigrad.utils.data.sampler import (
    BatchSampler,
    RandomSampler,
    SequentialSampler,
    count_batches,
    draw_seed,
    in_batches,
)

__all__ = ["DataLoader", "default_collate", "default_convert", "get_worker_info"]

T_co = TypeVar("T_co", covariant=True)

_FIXED = ("dataset", "batch_size", "sampler", "batch_sampler", "drop_last", "persistent_workers")


class DataLoader(Generic[T_co]):
    """Iterate over a dataset in batches: `for inputs, labels in DataLoader(data, 32, True)`.

    Indices come from `sampler` (in order, or with `shuffle` a new order each epoch) in lists of
    `batch_size`, and `collate_fn` joins each list's samples. `batch_size=None` gives them singly.

    Loading happens in this process whatever `num_workers` is, in the order that torch's workers
    would keep. So the options that tune workers and GPU transfers change nothing, and a dataset
    that draws random numbers draws them from the main stream.
    """

    def __init__(
        self,
        dataset: Any,
        batch_size: int | None = 1,
        shuffle: bool | None = None,
        sampler: Iterable[Any] | None = None,
        batch_sampler: Iterable[list[Any]] | None = None,
        num_workers: int = 0,
        collate_fn: Callable[[Any], Any] | None = None,
        pin_memory: bool = False,
        drop_last: bool = False,
        timeout: float = 0,
        worker_init_fn: Callable[[int], None] | None = None,
        multiprocessing_context: Any = None,
        generator: Generator | None = None,
        *,
        prefetch_factor: int | None = None,
        persistent_workers: bool = False,
        pin_memory_device: str = "",
        in_order: bool = True,
    ) -> None:
        self.num_workers = num_workers
        self.pin_memory = pin_memory
        self.pin_memory_device = pin_memory_device
        self.timeout = timeout
        self.worker_init_fn = worker_init_fn
        self.multiprocessing_context = multiprocessing_context
        self.prefetch_factor = prefetch_factor
        self.persistent_workers = persistent_workers
        self.in_order = in_order
        self._check_worker_options()

        chooses_order = shuffle or sampler is not None
        if isinstance(dataset, IterableDataset) and (chooses_order or batch_sampler is not None):
            raise ValueError(
                "DataLoader with IterableDataset: expected unspecified shuffle, sampler and "
                "batch_sampler options, since a stream has no indices"
            )
        if shuffle and sampler is not None:
            raise ValueError("sampler option is mutually exclusive with shuffle")
        if batch_sampler is not None:
            if batch_size != 1 or chooses_order or drop_last:
                raise ValueError(
                    "batch_sampler option is mutually exclusive with batch_size, shuffle, "
                    "sampler, and drop_last"
                )
            batch_size = None
        elif batch_size is None and drop_last:
            raise ValueError("batch_size=None is mutually exclusive with drop_last")

        if shuffle:
            sampler = RandomSampler(dataset, generator=generator)
        elif sampler is None:
            sampler = SequentialSampler(dataset)
        if batch_size is not None:
            batch_sampler = BatchSampler(sampler, batch_size, drop_last)
        if collate_fn is None:
            collate_fn = default_convert if batch_sampler is None else default_collate

        self.dataset = dataset
        self.batch_size = batch_size
        self.sampler: Any = sampler
        self.batch_sampler: Any = batch_sampler
        self.drop_last = drop_last
        self.collate_fn = collate_fn
        self.generator = generator
        self._has_started = False

    def _check_worker_options(self) -> None:
        for name in ("num_workers", "timeout", "prefetch_factor"):
            if (getattr(self, name) or 0) < 0:
                raise ValueError(f"{name} option should be non-negative")
        for name in ("prefetch_factor", "persistent_workers", "multiprocessing_context"):
            if getattr(self, name) and not self.num_workers:
                raise ValueError(f"{name} option needs num_workers > 0")
        if self.worker_init_fn is not None and self.num_workers:
            warn("worker_init_fn is not called: minigrad loads data in the main process")

    def __setattr__(self, name: str, value: Any) -> None:
        if name in _FIXED and name in vars(self):
            raise ValueError(
                f"{name} attribute should not be set after DataLoader is initialized: "
                "make a new DataLoader"
            )
        super().__setattr__(name, value)

    def __len__(self) -> int:
        if not isinstance(self.dataset, IterableDataset):
            return len(self.sampler if self.batch_sampler is None else self.batch_sampler)
        return count_batches(len(self.sampler), self.batch_size or 1, self.drop_last)

    def __iter__(self) -> Iterator[Any]:
        batches = self._batches()
        # torch draws a seed for its workers here, even with none. Skipping that would shift every
        # later random number.
        if not (self.persistent_workers and self._has_started):
            draw_seed(self.generator)
        self._has_started = True
        return _Epoch(self, batches)

    def _batches(self) -> Iterator[Any]:
        if isinstance(self.dataset, IterableDataset):
            if self.batch_size is None:
                return map(self.collate_fn, self.dataset)
            return map(self.collate_fn, in_batches(self.dataset, self.batch_size, self.drop_last))
        if self.batch_sampler is None:
            return (self.collate_fn(self.dataset[index]) for index in self.sampler)
        return map(self._load, self.batch_sampler)

    def _load(self, indices: list[Any]) -> Any:
        if self.collate_fn is default_collate and (batch := _take_rows(self.dataset, indices)):
            return batch
        return self.collate_fn(fetch_samples(self.dataset, indices))


class _Epoch(Iterator[Any]):
    """One pass over a DataLoader. Unlike a generator, it has a length."""

    def __init__(self, loader: DataLoader[Any], batches: Iterator[Any]) -> None:
        self._loader = loader
        self._batches = batches

    def __next__(self) -> Any:
        return next(self._batches)

    def __len__(self) -> int:
        return len(self._loader)


def _take_rows(dataset: Any, indices: list[Any]) -> list[Tensor] | None:
    """A fast path: a TensorDataset's batch in one NumPy call per tensor. None if it cannot be."""
    while type(dataset) is Subset:
        dataset, indices = dataset.dataset, [dataset.indices[i] for i in indices]
    if type(dataset) is not TensorDataset or set(map(type, indices)) != {int}:
        return None
    if any(tensor.requires_grad for tensor in dataset.tensors):
        return None
    return [wrap(tensor._array.take(list(indices), axis=0)) for tensor in dataset.tensors]


def get_worker_info() -> None:
    """None, which tells a dataset that it runs in the main process."""
