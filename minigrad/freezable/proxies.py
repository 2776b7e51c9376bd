"""The definition of freezing, carried out with an optimizer's own `step`.

Elements that have been through the same steps form a *cohort*. For one step, a live cohort becomes
a parameter of its own. That temporary parameter is called a *proxy*. Frozen elements have no
proxy, so the step does not reach them.
"""

from __future__ import annotations

import copy
from collections.abc import Callable, Collection
from dataclasses import dataclass, field
from itertools import pairwise
from typing import TYPE_CHECKING, Any

import numpy as np

from minigrad.freezable import sharding
from minigrad.freezable.caching_mask import CachingMask
from minigrad.freezable.nesting import Key, Nest, State
from minigrad.freezing.masks import row_shape

if TYPE_CHECKING:
    from minigrad.freezable.backend import Backend, Group, Tensor


@dataclass
class Cohort:
    """The state of elements with one history."""

    scalars: State = field(default_factory=dict)  # what they share, such as "step"
    pieces: set[Key] = field(default_factory=set)  # what they have in the parameter's own state

    def copy(self, backend: Backend) -> Cohort:
        scalars = {
            key: value.clone() if isinstance(value, backend.tensor_type) else copy.deepcopy(value)
            for key, value in self.scalars.items()
        }
        return Cohort(scalars, set(self.pieces))


class Partition:
    """Where each live cohort of a mask lies, in this process's part of the parameter.

    A cohort's label is its entry in the mask: its step count, or its number. `without_last` leaves
    out the cohort with the highest label, for a step in which the parameter itself serves that one.
    """

    def __init__(
        self, backend: Backend, param: Tensor, mask: CachingMask, without_last: bool
    ) -> None:
        self.by_rows = param.dim() > 0 and mask.frozen.shape == row_shape(mask.shape)
        # Every process steps every cohort, if only as an empty tensor, so all keep equal scalars.
        self.labels: list[int] = np.unique(mask.counts[~mask.frozen]).tolist()
        self.without_last, self.last_label = without_last, self.labels[-1]
        rows, left_out = sharding.local_rows(param), mask.frozen
        if without_last:
            left_out = left_out | (mask.counts == self.labels.pop())
        live = np.flatnonzero(~left_out[rows])
        labels = mask.counts[rows].reshape(-1)[live]
        order = np.argsort(labels, kind="stable")
        bounds = [*np.searchsorted(labels[order], self.labels).tolist(), len(live)]
        live = live[order].astype(np.int64, copy=False)
        self.spans = [slice(*pair) for pair in pairwise(bounds)]  # of each cohort, in `index`
        with backend.no_grad():
            self.index = backend.to_device(live, param)
        runs = [_as_slice(live[span]) for span in self.spans]
        can_view = None not in runs and not without_last  # or the parameter's step would move them
        self.runs = [run for run in runs if run is not None] if can_view else None

    @staticmethod
    def of(
        backend: Backend, param: Tensor, mask: CachingMask, without_last: bool = False
    ) -> Partition:
        if mask.partition is None or mask.partition.index.device != param.device:
            mask.partition = Partition(backend, param, mask, without_last)
        return mask.partition

    def entries(self, tensor: Tensor) -> Tensor:
        """`tensor`, with a row or an element at each place that `index` can name."""
        return tensor if self.by_rows else tensor.reshape(tensor.numel())

    def gather(self, tensor: Tensor) -> Tensor:
        return self.entries(tensor).index_select(0, self.index).contiguous()

    def scatter(self, tensor: Tensor, gathered: Tensor) -> None:
        entries = self.entries(tensor).index_copy_(0, self.index, gathered.to(tensor.dtype))
        if not self.by_rows and not tensor.is_contiguous():  # reshaping made a copy
            tensor.copy_(entries.view(tensor.shape).clone())


class Parts:
    """Each live cohort's part of one tensor: a view if all are slices, and otherwise a copy.

    They are contiguous either way, which fused kernels take on trust.
    """

    def __init__(self, partition: Partition, tensor: Tensor, is_shared: bool = False) -> None:
        self.partition, self.gathered, self.original = partition, None, None
        if partition.runs is not None and tensor.is_contiguous():
            entries = partition.entries(tensor)
            self.each = [entries[run] for run in partition.runs]
        else:
            self.gathered = partition.gather(tensor)
            self.original = self.gathered.clone() if is_shared else None
            self.each = [self.gathered[span] for span in partition.spans]
        if not partition.by_rows:  # optimizers tell weights from biases by their dimensions
            self.each = [part.view(len(part), *[1] * (tensor.dim() - 1)) for part in self.each]

    def write_back(self, tensor: Tensor) -> None:
        if (new := self.gathered) is None:
            return
        if self.original is not None:  # keep what another parameter's step did to the same memory
            new = new + (self.partition.gather(tensor) - self.original)
        self.partition.scatter(tensor, new)


class Proxies:
    """The proxies for one parameter, during one step. `cohorts` go with `partition.labels`."""

    def __init__(
        self,
        backend: Backend,
        nest: Nest,
        param: Tensor,
        partition: Partition,
        cohorts: list[Cohort],
        scalar_keys: Collection[Key] = (),
        shares_memory: bool = False,
    ) -> None:
        self.backend, self.nest, self.param, self.partition = backend, nest, param, partition
        self.cohorts, self.scalar_keys = cohorts, scalar_keys
        self.is_sparse = (grad := param.grad) is not None and grad.is_sparse
        self.weights = Parts(partition, sharding.local(param), shares_memory)
        self.tensors = [like(param, self._lend(part)) for part in self.weights.each]
        self.moved_grads: Parts | None = None  # taken out of a parameter that is stepped as well
        if grad is not None:
            for tensor, part in zip(self.tensors, self._gradient_parts(grad)):
                tensor.grad = part
        state = nest.read(param)
        keys = {key for cohort in cohorts for key in cohort.pieces}
        self.pieces = {key: self._state_parts(key, state[key]) for key in keys}
        # What the step made anew, each with its place. None from `give_state` until we have looked.
        self.rebound: list[tuple[Tensor, Tensor]] | None = []

    def give_state(self) -> None:
        for i, (tensor, cohort) in enumerate(zip(self.tensors, self.cohorts)):
            pieces = {key: self._lend(self.pieces[key].each[i]) for key in cohort.pieces}
            self.nest.write(tensor, cohort.scalars | pieces)
        self.rebound = None
        if self.moved_grads is not None and (grad := self.param.grad) is not None:
            local = sharding.local(grad)  # a norm of all gradients must count each only once
            self.partition.scatter(local, self.partition.gather(local).zero_())

    def write_back(self) -> None:
        """Carry what the step did over to the parameter, its state and the cohorts."""
        if self.rebound is None:
            # Copied first, since one may be a view of another's place: `last, now = now, new`.
            changes = [change for i in range(len(self.tensors)) for change in self._collect(i)]
            self.rebound = [(place, new.detach().clone()) for place, new in changes]
        for place, new in self.rebound:
            place.copy_(new)
        self.weights.write_back(sharding.local(self.param))
        if self.moved_grads is not None and (grad := self.param.grad) is not None:
            self.moved_grads.write_back(sharding.local(grad))
        state = self.nest.read(self.param)
        for key, parts in self.pieces.items():
            parts.write_back(sharding.local(state[key]))
        for tensor in self.tensors:
            self.nest.drop(tensor)

    def _collect(self, i: int) -> list[tuple[Tensor, Tensor]]:
        """Update cohort `i`. Return the tensors that the step made anew, each with its place."""
        tensor, scalars, pieces = self.tensors[i], {}, set()
        pairs = [(self.weights.each[i], tensor)]
        for key, value in self.nest.read(tensor).items():
            if not is_piece(self.backend, value, tensor) or key in self.scalar_keys:
                scalars[key] = value
                continue
            piece: Tensor = _dense(value)
            if key not in self.pieces:
                whole = self.nest.read(self.param).get(key)
                if not is_piece(self.backend, whole, self.param):
                    whole = self.backend.new_state(self.param, 0, piece.dtype)
                    self.nest.write(self.param, {key: whole})
                self.pieces[key] = self._state_parts(key, whole)
            pieces.add(key)
            pairs.append((self.pieces[key].each[i], piece))
        self.cohorts[i].scalars, self.cohorts[i].pieces = scalars, pieces
        address = self.backend.address
        return [(place, new) for place, new in pairs if address(new) != address(place)]

    def _lend(self, part: Tensor) -> Tensor:
        # torch adds a sparse tensor in the wrong place to a view that starts inside its storage.
        return part.clone() if self.is_sparse and part.storage_offset() else part.data

    def _state_parts(self, key: Key, whole: object) -> Parts:
        dense = _dense(whole)
        if dense is not whole:
            self.nest.write(self.param, {key: dense})
        return Parts(self.partition, sharding.local(dense))

    def _gradient_parts(self, grad: Tensor) -> list[Tensor]:
        if grad.is_sparse:
            return _sparse_parts(self.partition, grad)
        parts = Parts(self.partition, sharding.local(grad))
        self.moved_grads = parts if self.partition.without_last else None
        return parts.each


class Swap:
    """Other tensors in an optimizer's groups, from `start` until `undo`."""

    def __init__(self, backend: Backend, nest: Nest) -> None:
        self.backend, self.nest = backend, nest
        self.groups: list[tuple[Group, Group]] = []  # each with what it had
        self.added: list[tuple[list[Group], int]] = []  # each list with its old length
        self.proxies: list[Proxies] = []
        self.in_addition = False  # the real parameters keep their places, and proxies go last

    def start(self, proxies: list[Proxies], left_out: list[Tensor]) -> None:
        replacements: dict[int, list[Tensor]] = {id(param): [] for param in left_out}
        for each in proxies:
            self.proxies.append(each)
            each.give_state()
            replacements[id(each.param)] = each.tensors
            self.in_addition = each.partition.without_last
        if not replacements:
            return
        sharded = any(sharding.is_sharded(each.param) for each in proxies)
        extra: dict[int, list[Group]] = {}
        lists = {id(groups := member.param_groups): groups for member in self.nest.members}
        for groups in lists.values():
            self.added.append((groups, len(groups)))
            for group in list(groups):
                if id(group) not in extra:
                    extra[id(group)] = self._replace(group, replacements, sharded)
                groups += extra[id(group)]

    def undo(self) -> None:
        for group, old in self.groups:
            group.update(old)
        for groups, length in self.added:
            del groups[length:]
        for each in self.proxies:
            each.write_back()
        self.groups, self.added, self.proxies = [], [], []

    def _replace(
        self, group: Group, replacements: dict[int, list[Tensor]], sharded: bool
    ) -> list[Group]:
        """Change `group`. Return copies of it, for tensors that torch cannot batch together."""
        old: Group = {key: group[key] for key in ("params", "param_names") if key in group}
        params = old["params"]
        new = {key: list(old[key]) for key in old}
        for i in reversed([i for i, param in enumerate(params) if id(param) in replacements]):
            tensors = replacements[id(params[i])]
            place = slice(len(params), len(params)) if self.in_addition else slice(i, i + 1)
            new["params"][place] = tensors
            if "param_names" in new:
                new["param_names"][place] = [old["param_names"][i]] * len(tensors)
        kind: Callable[[Tensor], object] | None = None
        if sharded or (group.get("fused") and group.get("momentum")):
            # foreach takes DTensors or plain ones; fused SGD a first step for all or for none.
            kind = lambda x: (sharding.is_sharded(x), not self.nest.read(x))  # noqa: E731
        first, *others = _split(new, kind) if kind and new["params"] else [new]
        self.groups.append((group, old))
        group.update(first)
        return [group | other for other in others]


def like(param: Tensor, tensor: Tensor) -> Tensor:
    """Make `tensor` pass for `param`: some optimizers read attributes that users set on one."""
    vars(tensor).update({name: x for name, x in vars(param).items() if not hasattr(tensor, name)})
    return tensor.requires_grad_(param.requires_grad)


def is_piece(backend: Backend, value: object, param: Tensor) -> bool:
    """Whether some state has a value for each element of `param`."""
    return isinstance(value, backend.tensor_type) and value.shape == param.shape


def _sparse_parts(partition: Partition, grad: Any) -> list[Tensor]:
    """Each live cohort's part of a sparse gradient. Only torch has those."""
    grad = grad.coalesce()
    if partition.by_rows:
        return [grad.index_select(0, partition.index[span]) for span in partition.spans]
    # A listed zero is not the same as an element left out, which SparseAdam does not update.
    dense = grad.to_dense()
    listed = dense.new_zeros(dense.shape, dtype=bool)
    listed[tuple(grad.indices())] = True
    pairs: Any = zip(Parts(partition, dense).each, Parts(partition, listed).each)
    return [part.sparse_mask(mask.to_sparse()) for part, mask in pairs]


def _dense(tensor: object) -> Tensor:
    return tensor.to_dense() if tensor.is_sparse else tensor  # type: ignore[attr-defined, return-value]


def _split(lists: Group, kind: Callable[[Tensor], object]) -> list[Group]:
    positions: dict[object, list[int]] = {}
    for position, tensor in enumerate(lists["params"]):
        positions.setdefault(kind(tensor), []).append(position)
    return [{key: [lists[key][i] for i in some] for key in lists} for some in positions.values()]


def _as_slice(places: np.ndarray) -> slice | None:
    """The slice that selects `places`, which are in order, if there is one."""
    first, last = (int(places[0]), int(places[-1])) if len(places) else (0, -1)
    return slice(first, last + 1) if last + 1 - first == len(places) else None
