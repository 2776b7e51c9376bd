"""The freezer of an optimizer whose rule we do not know.

Elements that have been through the same steps form a *cohort*. If the rule treats elements
independently, each cohort has scalars of its own, such as "step". This file keeps the cohorts, and
cohort_step.py uses them for a step.
"""

from __future__ import annotations

import copy
from collections.abc import Callable
from typing import TYPE_CHECKING, TypeVar

import numpy as np

from minigrad.base.errors import warn
from minigrad.freezable import doubts, sharding, trial
from minigrad.freezable.base import BaseFreezer
from minigrad.freezable.caching_mask import CohortMask
from minigrad.freezable.cohort_step import MethodGuard, StepGuard
from minigrad.freezable.guard import WEIGHT, run_step
from minigrad.freezable.nesting import Key, Nest, State
from minigrad.freezable.proxies import Cohort, is_piece
from minigrad.freezing.rules import MAX_COUNT

if TYPE_CHECKING:
    from minigrad.freezable.backend import Backend, Optimizer, Tensor

T = TypeVar("T")

FRESH = 0  # the cohort that `reset=True` puts elements in


class CohortFreezer(BaseFreezer):
    masks: dict[Tensor, CohortMask]  # type: ignore[assignment]

    def __init__(self, optimizer: Optimizer, backend: Backend, own_class: type[Optimizer]) -> None:
        super().__init__(optimizer, backend)
        self.own_class = own_class  # the optimizer's class, as it was before `freezable`
        patched = vars(optimizer).get("_inner_step")
        self.has_foreign_step = bool(patched) and not hasattr(patched, "_wrapped_by_lr_sched")
        self.is_known = own_class in backend.element_wise_classes and not self.has_foreign_step
        self.start_values = {}
        self.cohorts: dict[Tensor, list[Cohort]] = {}
        # The scalars that we last put in `optimizer.state`, each with its `_fingerprint` then.
        self.shown: dict[Tensor, dict[Key, tuple[object, object]]] = {}
        self.verdicts: dict[Tensor, trial.Verdict] = {}
        self.assumed: trial.Verdict | None = None  # in the freezer of a trial
        self.trials: dict[object, trial.Verdict] = {}  # one serves all parameters of a kind

    def step(self, step: Callable[..., T], *args: object, **kwargs: object) -> T:
        return run_step(StepGuard(self), step, *args, **kwargs)

    def new_guard(self) -> MethodGuard:
        return MethodGuard(self)

    # Which promise holds

    def verdict(self, param: Tensor) -> trial.Verdict:
        if param not in self.verdicts:
            self.verdicts[param] = self.assumed or trial.verdict(self, param)
        return self.verdicts[param]

    def is_exact(self, param: Tensor) -> bool:
        if param not in self.masks:
            self.verdicts.pop(param, None)
        return self.verdict(param).element_wise

    def doubts_about(self, params: list[Tensor]) -> dict[Tensor, str]:
        """The reasons against "exact" that may turn up at any step, for those that have one now."""
        backend, nest, found = self.backend, self.nest(), {}
        if not self.is_known and (reason := doubts.about_optimizer(backend, nest)):
            return dict.fromkeys(params, reason)
        shared = self.sharing_memory()
        for param in params:
            if param in shared:
                found[param] = "the parameter shares its memory with another one"
            elif reason := doubts.about_state(backend, nest.read(param), param, self.is_known):
                found[param] = reason
        return found

    def review_promises(self) -> None:
        if exact := [param for param in self.masks if self.verdict(param).element_wise]:
            for param, reason in self.doubts_about(exact).items():
                self.give_up_exact(param, reason)

    def give_up_exact(self, param: Tensor, reason: str) -> None:
        self.verdicts[param] = self.verdict(param)._replace(element_wise=False)
        self.drop_if_unneeded(param, self.masks[param])
        warn(
            f"{type(self.optimizer).__name__} can no longer freeze a parameter exactly, because "
            f'{reason}. Frozen values still do not move, and the promise is now "values".'
        )

    def per_element(self, param: Tensor) -> dict[Key, Tensor]:
        """Without what only has the right shape by chance, such as a square preconditioner."""
        others = self.verdict(param).scalar_keys
        return {key: x for key, x in super().per_element(param).items() if key not in others}

    # Masks and cohorts

    def new_mask(self, param: Tensor) -> CohortMask:
        self.verdicts.pop(param, None)  # its state may tell more by now
        everything = self.as_cohort(param, self.nest().read(param))
        self.cohorts[param] = [Cohort(), everything]
        self._note_shown(param, everything.scalars)
        return CohortMask(param.shape, FRESH + 1)

    def mask_of(self, param: Tensor) -> CohortMask | None:
        """The parameter's mask, brought up to date, or None if it needs none."""
        mask = self.masks.get(param)
        if mask is not None:
            mask.check_shape(param.shape)
            if self.verdict(param).element_wise and self.guard is None:
                self._follow(param)
        return mask

    def step_counts(self, param: Tensor) -> np.ndarray:
        mask = self.mask_of(param)
        if mask is None or not self.verdict(param).element_wise:
            taken = steps_of(Cohort(self.nest().read(param)))
            return np.full(self.frozen(param).shape, taken, np.int32)
        counts = np.array([*map(steps_of, self.cohorts[param])], np.int32)
        return np.asarray(counts[mask.cohort_numbers])

    def change(self, param: Tensor, chosen: np.ndarray, freeze: bool, reset: bool) -> None:
        if freeze and any(doubts.updates_during_backward(x, param) for x in self.nest().members):
            raise NotImplementedError(
                f"{type(self.optimizer).__name__} has put a hook on this parameter, so it may "
                "update the parameter during backward. Frozen values cannot be protected there."
            )
        mask = self.mask_of(param) or self.new_mask(param)
        if reset:
            self.reset_state(param, chosen)
        if chosen.shape == mask.shape:
            mask.expand(param)
        mask.change(chosen, freeze, reset)
        self.masks[param] = mask
        self.drop_if_unneeded(param, mask)

    def reset_state(self, param: Tensor, chosen: np.ndarray) -> None:
        verdict, where = self.verdict(param), self.to_param_device(param, chosen)
        pieces = self.as_cohort(param, whole := self.nest().read(param)).pieces
        if not self.is_known and doubts.is_packed(self.backend, {k: whole[k] for k in pieces}):
            raise NotImplementedError(
                "reset=True cannot restart single elements of quantized or sparse state. To "
                "restart the whole parameter, write `del optimizer.state[param]`."
            )
        state = self.per_element(param)
        weight = state.pop(WEIGHT)
        # Most optimizers make state when they find none. The others have made it once, when built.
        fresh = {} if verdict.makes_state else trial.constructed_state(self, param)
        for key, piece in state.items():
            if isinstance(start := fresh.get(key), self.backend.tensor_type):
                piece.copy_(sharding.local(start).where(where, piece))
            elif _is_copy_of(weight, piece):  # slow weights, or a master copy: zeros would be fatal
                piece.copy_(weight.to(piece.dtype).where(where, piece))
            else:
                piece.masked_fill_(where, 0)
        self.cohorts[param][FRESH] = self.as_cohort(param, fresh)

    def drop_if_unneeded(self, param: Tensor, mask: CohortMask) -> None:
        """Split the cohorts that are now partly frozen, and merge those whose scalars agree."""
        element_wise, old = self.verdict(param).element_wise, self.cohorts[param]
        pairs = 2 * mask.cohort_numbers + mask.frozen
        renumber = np.zeros(2 * len(old), np.int32)
        cohorts, numbers = [Cohort()], dict[object, int]()
        present = np.flatnonzero(np.bincount(pairs.reshape(-1))).tolist()
        for pair in sorted(present, key=lambda pair: steps_of(old[pair // 2])):  # most steps last
            cohort, is_frozen = old[pair // 2] if element_wise else Cohort(), pair % 2
            likeness = is_frozen, frozenset(cohort.pieces), doubts.comparable(cohort.scalars)
            if likeness not in numbers:
                numbers[likeness] = len(cohorts)
                cohorts.append(cohort.copy(self.backend))
            renumber[pair] = numbers[likeness]
        mask.cohort_numbers[...], self.cohorts[param] = renumber[pairs], cohorts
        mask.compact()
        if element_wise:
            self.show_longest_trained(param)
        if mask.common_count() is not None:
            del self.masks[param], self.cohorts[param]
            self.shown.pop(param, None)

    def blank_state(self, param: Tensor) -> dict[str, object]:
        verdict = self.verdict(param)
        return {
            key: x if (0, key) in verdict.scalar_keys else self.backend.new_state(param, 0)
            for (number, key), x in verdict.example
            if verdict.element_wise and number == 0 and isinstance(key, str)
        }

    # Keeping `optimizer.state` and the cohorts in agreement

    def show(self, nest: Nest, param: Tensor, cohort: Cohort) -> None:
        """Put a cohort's scalars in the parameter's state, so that it looks as it does in torch."""
        pieces = {key for each in self.cohorts[param] for key in each.pieces}
        shown = {key: value for key, value in cohort.scalars.items() if key not in pieces}
        self.shown[param] = {}  # until it is true again
        nest.write(param, shown)
        self._note_shown(param, shown)

    def _note_shown(self, param: Tensor, scalars: State) -> None:
        self.shown[param] = {key: (value, _fingerprint(value)) for key, value in scalars.items()}

    def show_longest_trained(self, param: Tensor) -> None:
        """Show the cohort with the most steps. Also drop whatever state no cohort has any more."""
        nest, cohorts = self.nest(), self.cohorts[param]
        pieces = {key for cohort in cohorts for key in cohort.pieces}
        kept = {key: value for key, value in nest.read(param).items() if key in pieces}
        nest.replace(param, cohorts[-1].scalars | kept)
        self.show(nest, param, cohorts[-1])

    def _follow(self, param: Tensor) -> None:
        """Catch up, if other code has cleared the parameter's state, moved it or set a scalar."""
        state, cohorts = self.nest().read(param), self.cohorts[param]
        for key in {key for cohort in cohorts for key in cohort.pieces}:
            if not is_piece(self.backend, state.get(key), param):
                for cohort in cohorts:
                    cohort.pieces.discard(key)
        for key, (shown, fingerprint) in list(self.shown[param].items()):
            if key not in state:
                for cohort in cohorts:
                    cohort.scalars.pop(key, None)
                del self.shown[param][key]
                continue
            value, edited = state[key], _fingerprint(shown) != fingerprint  # perhaps in place
            if edited or value is not shown:
                edited = edited or doubts.comparable(value) != doubts.comparable(shown)
                for cohort in (each for each in cohorts if key in each.scalars):
                    own = copy.deepcopy(value) if edited else cohort.scalars[key]
                    cohort.scalars[key] = placed_like(self.backend, own, value)
                self.shown[param][key] = value, _fingerprint(value)

    def as_cohort(self, param: Tensor, state: State) -> Cohort:
        scalar_keys = self.verdict(param).scalar_keys
        pieces = {
            key for key in state.keys() - scalar_keys if is_piece(self.backend, state[key], param)
        }
        return Cohort({key: value for key, value in state.items() if key not in pieces}, pieces)


def steps_of(cohort: Cohort) -> int:
    """Its "step"; for a rule that keeps none, 1 once it has state and 0 before."""
    for (_, key), value in cohort.scalars.items():
        if key == "step":
            return min(int(value), MAX_COUNT)  # type: ignore[call-overload]
    return int(bool(cohort.scalars or cohort.pieces))


def placed_like(backend: Backend, value: object, other: object) -> object:
    if isinstance(value, backend.tensor_type) and isinstance(other, backend.tensor_type):
        return value.to(other.device)
    return value


def _is_copy_of(weight: Tensor, piece: Tensor) -> bool:
    return piece.is_floating_point() and bool((piece - weight).norm() <= weight.norm() / 2)


def _fingerprint(value: object) -> object:
    """Something that changes when `value` is edited in place. It does not wait for a GPU."""
    if getattr(value, "is_cpu", True):
        return doubts.comparable(value)
    return None if value.is_inference() else value._version  # type: ignore[attr-defined]
