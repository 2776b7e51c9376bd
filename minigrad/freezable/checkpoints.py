"""Carry masks through `state_dict`, pickle and `deepcopy`.

A state dict is torch's, with one more key if any parameter has a mask. docs/freezing.md describes
it. Masks stay out of "state", where torch's loader would cast them to the parameter's dtype.
"""

from __future__ import annotations

import ast
import copy
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np

from minigrad.base.errors import warn
from minigrad.freezable.cohorts import CohortFreezer, placed_like
from minigrad.freezable.proxies import Cohort
from minigrad.freezing.masks import row_shape

if TYPE_CHECKING:
    from minigrad.freezable.backend import Optimizer, Tensor
    from minigrad.freezable.base import BaseFreezer

StateDict = dict[str, Any]
SavedMask = dict[str, Any]

KEY = "freezing"


def save(freezer: BaseFreezer, own_state_dict: Callable[[], StateDict]) -> StateDict:
    """The optimizer's own state dict, with each mask under the number of its parameter."""
    pending = save_masks(freezer)

    def add(_: Optimizer | None, state_dict: StateDict) -> None:
        params = numbered(freezer, state_dict)
        if masks := {n: pending.pop(param) for n, param in params.items() if param in pending}:
            state_dict[KEY] = masks

    # As the first hook, so that the user's own hooks see the masks.
    with freezer.optimizer.register_state_dict_post_hook(add, prepend=True):
        state_dict = own_state_dict()
    if pending:  # a `state_dict` of the optimizer's own may run no hooks
        add(None, state_dict)
    return freezer.backend.on_save(freezer, state_dict)


def load(
    freezer: BaseFreezer, own_load: Callable[[StateDict], None], state_dict: StateDict
) -> None:
    """Load the optimizer's own state, then the masks. If they do not fit, nothing changes."""
    optimizer, state_dict = freezer.optimizer, freezer.backend.on_load(freezer, state_dict)
    pending: list[dict[Tensor, SavedMask]] = []

    def check(_: Optimizer | None, edited: StateDict) -> None:
        # An optimizer's own loader may pass on only part of what it was given.
        pending[:] = [_checked_masks(freezer, edited if runs_hooks else state_dict)]

    def install(_: Optimizer | None) -> None:
        if not (masks := pending.pop()) and any(m.any_frozen for m in freezer.masks.values()):
            warn("The loaded state dict has nothing frozen, so now nothing is. Freeze again.")
        if masks:
            # torch shares state tensors with the dict they came from. Steps taken by their first
            # owner would then run ahead of our counts.
            state = optimizer.state
            state.update({param: copy.deepcopy(state[param]) for param in masks if param in state})
        install_masks(freezer, masks)

    runs_hooks = own_load.__func__ is freezer.backend.optimizer_type.load_state_dict  # type: ignore[attr-defined]
    if not runs_hooks:
        check(None, state_dict)
    # A wrapper's loader may hand the dict to a base optimizer, which must not take our masks.
    passed_on = state_dict if runs_hooks else {k: v for k, v in state_dict.items() if k != KEY}
    with (
        optimizer.register_load_state_dict_pre_hook(check),
        optimizer.register_load_state_dict_post_hook(install, prepend=True),
    ):
        own_load(passed_on)
    if pending:
        install(None)


def save_masks(freezer: BaseFreezer) -> dict[Tensor, SavedMask]:
    as_tensor, saved = freezer.backend.from_numpy, {}
    for param, mask in freezer.masks.items():
        entry: SavedMask = {
            "frozen": as_tensor(mask.frozen.copy()),
            "step_counts": as_tensor(freezer.step_counts(param).copy()),
        }
        if isinstance(freezer, CohortFreezer):
            entry["cohort_numbers"] = as_tensor(freezer.masks[param].cohort_numbers.copy())
            cohorts = [cohort.copy(freezer.backend) for cohort in freezer.cohorts[param]]
            # torch.distributed.checkpoint stores a tuple whole. It would take a list apart.
            entry["cohorts"] = tuple(
                {"scalars": each.scalars, "pieces": sorted(each.pieces, key=str)}
                for each in cohorts
            )
        saved[param] = entry
    return saved


def install_masks(freezer: BaseFreezer, saved: dict[Tensor, SavedMask]) -> None:
    """Replace all masks by `saved`. The state and the groups are already in place."""
    freezer.masks = {}
    for param, entry in saved.items():
        _check(param, entry)
        frozen, counts = (entry[key].numpy(force=True) for key in ("frozen", "step_counts"))
        mask = freezer.masks[param] = freezer.new_mask(param)
        if frozen.shape == mask.shape:
            # Only our kernels need the array. torch cannot resize a tensor that NumPy has seen.
            has_kernel = not isinstance(freezer, CohortFreezer)
            mask.expand(freezer.backend.array_of(param) if has_kernel else param)
        mask.frozen[...] = frozen.view("uint8") != 0  # a file's True may be any byte
        if isinstance(freezer, CohortFreezer):
            _install_cohorts(freezer, param, entry)
        else:
            mask.counts[...] = counts if freezer.nest().read(param) else 0
            mask.compact()
        freezer.gradient_hooks.cover(param)
    freezer.guard_other_optimizers()


def _install_cohorts(freezer: CohortFreezer, param: Tensor, entry: SavedMask) -> None:
    backend, mask, loaded = freezer.backend, freezer.masks[param], freezer.cohorts[param][-1]
    if not loaded.scalars and not loaded.pieces:  # the masks came without any state
        mask.cohort_numbers[...], cohorts = 0, [Cohort()]
    elif "cohorts" in entry:
        mask.cohort_numbers[...] = entry["cohort_numbers"].numpy(force=True)
        cohorts = [_read_cohort(each) for each in entry["cohorts"]]
    else:  # saved by a built-in optimizer, where the count is all that tells elements apart
        counts, numbers = np.unique(entry["step_counts"].numpy(force=True), return_inverse=True)
        mask.cohort_numbers[...] = numbers.reshape(mask.frozen.shape)
        step = loaded.scalars.get((0, "step"))
        cohorts = [
            Cohort({(0, "step"): step * 0 + count}, loaded.pieces)  # type: ignore[operator]
            if step is not None
            else Cohort({}, loaded.pieces if count else set())
            for count in counts.tolist()
        ]
    for cohort in cohorts:
        for key, value in cohort.scalars.items():
            cohort.scalars[key] = placed_like(backend, value, loaded.scalars.get(key))
    freezer.cohorts[param] = cohorts
    with backend.no_grad():
        freezer.drop_if_unneeded(param, mask)


def _read_cohort(saved: dict[str, Any]) -> Cohort:
    """In a distributed checkpoint of format 2, keys have become text, and empty dicts are gone."""
    scalars = {
        ast.literal_eval(key) if isinstance(key, str) else key: value
        for key, value in saved.get("scalars", {}).items()
    }
    return Cohort(scalars, set(saved["pieces"]))


def _checked_masks(freezer: BaseFreezer, state_dict: StateDict) -> dict[Tensor, SavedMask]:
    sizes = [len(group["params"]) for group in freezer.optimizer.param_groups]
    if "param_groups" in state_dict and sizes != [
        len(group["params"]) for group in state_dict["param_groups"]
    ]:
        return {}  # the optimizer's own loader says so
    # A distributed checkpoint turns the numbers into text.
    saved = {str(number): entry for number, entry in state_dict.get(KEY, {}).items()}
    params = {str(number): param for number, param in numbered(freezer, state_dict).items()}
    if unknown := [number for number in saved if number not in params]:
        raise ValueError(f"loaded state dict has masks for unknown parameters: {unknown}.")
    for number, entry in saved.items():
        _check(params[number], entry)
    return {params[number]: entry for number, entry in saved.items()}


def _check(param: Tensor, entry: SavedMask) -> None:
    """The kernels trust a mask, so one from a file is checked."""
    keys = ["frozen", "step_counts"]
    if "cohorts" in entry:
        keys.append("cohort_numbers")
    dtypes = [str(getattr(entry.get(key), "dtype", None)) for key in keys]
    if dtypes[0] != "torch.bool" or set(dtypes[1:]) != {"torch.int32"}:
        raise ValueError(
            "loaded state dict has a damaged 'freezing' entry: 'frozen' must be a bool tensor "
            "and 'step_counts' an int32 tensor. Do not cast them along with the weights."
        )
    frozen, *numbers = (entry[key].numpy(force=True) for key in keys)
    shape = tuple(param.shape)
    for counts in numbers:
        if frozen.shape != counts.shape or frozen.shape not in (shape, row_shape(shape)):
            raise ValueError(
                f"loaded state dict has a freeze mask of shape {list(frozen.shape)} and counts of "
                f"shape {list(counts.shape)} for a parameter of shape {list(shape)}."
            )
        if (counts < 0).any():
            raise ValueError("loaded state dict has negative step counts.")
    if "cohorts" in entry and (numbers[1] >= len(entry["cohorts"])).any():
        raise ValueError("loaded state dict has a damaged 'freezing' entry: a cohort is missing.")


def numbered(freezer: BaseFreezer, state_dict: StateDict) -> dict[int | str, Tensor]:
    """Each parameter, under the number or the name that it has in `state_dict`."""
    params = freezer.parameters()
    if "param_groups" not in state_dict:  # a format of the optimizer's own
        return dict(enumerate(params))
    numbers = [number for group in state_dict["param_groups"] for number in group["params"]]
    return dict(zip(numbers, params))
