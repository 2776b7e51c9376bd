"""The freezer of the five optimizers on torch: our kernels where they can run, else torch's step.

The kernels take dense float32 and float64 on the CPU. Every other parameter goes to the step of
`torch.optim`, with the user's `fused` or `foreach`: as it is, or as proxies if it has a mask.
No value is read back from the device, so the host never waits for it.
"""

import numpy as np
import torch

from minigrad.accelerated.updates import thread_count
from minigrad.for_torch.backend import BACKEND, KERNEL_DTYPES, PLAIN_TYPES, start_for
from minigrad.freezable import sharding
from minigrad.freezable.backend import Group
from minigrad.freezable.builtin import BuiltinFreezer
from minigrad.freezable.caching_mask import CachingMask
from minigrad.freezable.guard import ending_with
from minigrad.freezable.nesting import Key, Nest, State
from minigrad.freezable.proxies import Cohort, Partition, Proxies, Swap
from minigrad.freezing.checks import check_fits, check_no_repeats
from minigrad.freezing.masks import Mask
from minigrad.freezing.rules import Rule

STEP: Key = (0, "step")


def kernels_take(param: torch.Tensor) -> bool:
    return (
        param.dtype in KERNEL_DTYPES
        and param.is_cpu
        and type(param) in PLAIN_TYPES
        and ((grad := param.grad) is None or not grad.is_sparse)
    )


class TorchFreezer(BuiltinFreezer):
    step = BACKEND.eagerly(BuiltinFreezer.step)

    def update(self, groups: list[Group]) -> None:
        masked = self.masked_by_group()
        # Where the user asked for torch's fused kernels, ours are only needed for the masks.
        ours = [
            [*filter(kernels_take, with_masks if group.get("fused") else group["params"])]
            for group, with_masks in zip(groups, masked)
        ]
        if any(len(own) < len(group["params"]) for own, group in zip(ours, groups)):
            self._step_in_torch(groups, masked, ours)
        if any(ours):
            before = thread_count.set(torch.get_num_threads)
            try:
                super().update([group | {"params": own} for own, group in zip(ours, groups)])
            finally:
                thread_count.reset(before)

    def _step_in_torch(
        self, groups: list[Group], masked: list[list[torch.Tensor]], ours: list[list[torch.Tensor]]
    ) -> None:
        left_out, live = [param for own in ours for param in own], []
        for group, with_masks, own in zip(groups, masked, ours):
            rule = self.rule_type.from_group(group)
            theirs = [param for param in with_masks if not kernels_take(param)]
            for param in (*own, *theirs):  # checked before torch writes anything
                if (grad := param.grad) is not None and not grad.is_sparse:
                    self._check(param, grad)
            for param in theirs:
                mask = self.mask_of(param)
                if mask is None or mask.all_frozen or param.grad is None:
                    left_out.append(param)
                else:
                    live.append((param, mask, group, rule))
        nest = Nest(self.optimizer, self.backend)
        swap, unfused = Swap(self.backend, nest), [*filter(_fused_step_is_broken, groups)]

        def work() -> None:
            for group in unfused:
                group["fused"] = False
            swap.start([self._proxies(nest, *each) for each in live], left_out)
            _torch_step(self.optimizer)

        def undo() -> None:
            swap.undo()
            for group in unfused:
                group["fused"] = True

        ending_with(undo, work)
        self.backend.increment_version([param for param, *_ in live])
        for param, mask, _, rule in live:
            mask.count_step(rule)
            if self.keeps_step:
                self.set_step(param, self.steps_taken(param) + 1)
            mask.last_step = self.steps_taken(param)

    def _check(self, param: torch.Tensor, grad: torch.Tensor) -> None:
        weight = self.backend.array_of(param)
        check_fits(weight, self.backend.array_of(grad), "gradient")
        for name, tensor in {"parameter": param, **self.pieces_of(param)}.items():
            check_fits(weight, self.backend.array_of(tensor), name)
            check_no_repeats(tensor.shape, sharding.local(tensor).stride(), name)

    def reset_state(self, param: torch.Tensor, chosen: np.ndarray) -> None:
        pieces, where = self.pieces_of(param), self.to_param_device(param, chosen)
        for key, piece in pieces.items():
            check_fits(self.backend.array_of(param), self.backend.array_of(piece), key)
        for key, piece in pieces.items():
            sharding.local(piece).masked_fill_(where, start_for(param, self.start_values[key]))  # type: ignore[arg-type]

    def _proxies(
        self, nest: Nest, param: torch.Tensor, mask: CachingMask, group: Group, rule: Rule
    ) -> Proxies:
        """Elements with equal counts are a cohort: the count is all the state that they share."""
        mask.last_step = None
        keys, state = [slot.key for slot in rule.slots() if slot.used], nest.read(param)
        if self.keeps_step and STEP not in state:
            self.set_step(param, 0)  # as in torch, "step" comes first
        for key in keys:
            if state.get((0, key)) is None:
                self.state[param][key] = self.backend.new_state(param, self.start_values[key])
        pieces: set[Key] = {(0, key) for key in keys}
        partition, cohorts = Partition.of(self.backend, param, mask), []
        for label in partition.labels:
            count = label + mask.new_steps
            scalars: State = {STEP: _step(count, param, group)} if self.keeps_step else {}
            cohorts.append(Cohort(scalars, pieces if self.keeps_step or count else set()))
        is_shared = param in self.index.shared
        return Proxies(self.backend, nest, param, partition, cohorts, [STEP], is_shared)

    def drop_if_unneeded(self, param: torch.Tensor, mask: Mask) -> None:
        super().drop_if_unneeded(param, mask)
        group, state = self.index.group_of(param), self.state.get(param, {})
        if "step" in state and param in self.masks:
            self.set_step(param, self.steps_taken(param))  # moves it to the CPU, for reading
        elif "step" in state and group.get("fused"):
            state["step"] = _step(self.steps_taken(param), param, group)


def _step(count: float, param: torch.Tensor, group: Group) -> torch.Tensor:
    """A value for state["step"], where torch's own step wants it."""
    device = param.device if group.get("fused") else "cpu"
    return torch.full((), count, dtype=torch.float32, device=device)


def _fused_step_is_broken(group: Group) -> bool:
    """In half precision on the CPU, torch's fused SGD skips most elements (seen in 2.13)."""
    is_fused_sgd = group.get("fused") and "nesterov" in group
    return bool(is_fused_sgd) and any(p.is_cpu and p.element_size() == 2 for p in group["params"])


def _torch_step(optimizer: torch.optim.Optimizer) -> None:
    """The `step` of torch's class that ours extends, without the hooks: they have run."""
    stock: type[torch.optim.Optimizer] = next(
        cls for cls in type(optimizer).__mro__ if cls.__module__.startswith("torch.optim")
    )
    step = stock.step
    while getattr(step, "hooked", False):
        step = step.__wrapped__
    step(optimizer)
