"""What is done to a `freezable` optimizer while one of its own methods runs.

A parameter with a mask is stepped in one of three ways:

- The class is known to be element-wise. Each live cohort gets a proxy, and the optimizer does
  not see the parameter at all. This is the fastest way.
- The class has only passed the trial. It keeps the real parameter, in its usual place and under a
  guard, and that serves the live cohort with the most steps. Only if there are other live cohorts
  do those get proxies, after all real parameters of the group.
- The promise is "values". There is a guard, and nothing else.
"""

from __future__ import annotations

from itertools import chain
from typing import TYPE_CHECKING

from minigrad.freezable.guard import Guard
from minigrad.freezable.nesting import Muting, State
from minigrad.freezable.proxies import Cohort, Partition, Proxies, Swap, is_piece

if TYPE_CHECKING:
    from minigrad.freezable.backend import Tensor
    from minigrad.freezable.cohorts import CohortFreezer


class MethodGuard(Guard):
    """For any method but `step`. If it writes to a parameter, the promise becomes "values"."""

    freezer: CohortFreezer

    def enter(self) -> None:
        for param in self.freezer.masks:
            self.freezer.mask_of(param)
        super().enter()

    def leave(self) -> None:
        snapshot, freezer = self.snapshot, self.freezer
        exact = [param for param in freezer.masks if freezer.verdict(param).element_wise]
        written = [param for param in exact if snapshot and snapshot.has_changed(param)]
        super().leave()
        for param in written:
            freezer.give_up_exact(param, "it also writes outside its step")


class StepGuard(Guard):
    freezer: CohortFreezer

    def __init__(self, freezer: CohortFreezer) -> None:
        super().__init__(freezer)
        self.muting, self.swap = Muting(freezer.backend), Swap(freezer.backend, self.nest)
        self.leading: dict[Tensor, Cohort] = {}  # whose scalars the state shows after the step
        self.set_aside: dict[Tensor, State] = {}  # the whole state, where the parameter serves one
        self.stepped: list[Tensor] = []  # those of them whose cohort is not yet up to date
        self.proxies: list[Proxies] = []

    def enter(self) -> None:
        freezer, backend, is_known = self.freezer, self.freezer.backend, self.freezer.is_known
        self.protect_inner()
        freezer.review_promises()
        proxies, left_out, leading = [], [], {}
        for param in chain(*freezer.masked_by_group()):
            mask = freezer.mask_of(param) or freezer.masks[param]
            if not freezer.verdict(param).element_wise:
                continue
            cohorts = freezer.cohorts[param]
            if mask.all_frozen and is_known:
                left_out.append(param)
            elif mask.all_frozen:
                leading[param] = cohorts[-1].copy(backend)  # a copy, so that the step is forgotten
            else:
                partition = Partition.of(backend, param, mask, without_last=not is_known)
                leading[param] = cohorts[partition.last_label]
                if served := [cohorts[label] for label in partition.labels]:
                    keys = freezer.verdict(param).scalar_keys
                    proxies.append(Proxies(backend, self.nest, param, partition, served, keys))
        unseen = {*leading, *left_out} if is_known else set()
        self.protect([param for param in freezer.masks if param not in unseen], leading)
        self.leading, self.proxies = leading, proxies
        if not is_known:
            for param, cohort in leading.items():
                self._show_only(param, cohort)
        self.muting.start(self.nest.members if proxies else self.nest.members[:1])
        self.swap.start(proxies, left_out)

    def _show_only(self, param: Tensor, cohort: Cohort) -> None:
        state = self.set_aside[param] = self.nest.read(param)
        self.nest.replace(param, cohort.scalars | {key: state[key] for key in cohort.pieces})
        self.stepped.append(param)

    def leave(self) -> None:
        freezer = self.freezer
        self._collect()
        super().leave()
        self.swap.undo()
        self.muting.stop()
        freezer.backend.increment_version(
            [each.param for each in self.proxies if each.param.grad is not None]
        )
        for param, cohort in self.leading.items():
            if freezer.masks[param].all_frozen:
                freezer.show_longest_trained(param)
            else:
                freezer.show(self.nest, param, cohort)
        self.leading, self.proxies = {}, []
        if not freezer.is_known:
            freezer.review_promises()

    def _collect(self) -> None:
        """Note what the step did for the leading cohorts. Then give back the others' state."""
        for param in self.stepped:
            cohort, now = self.leading[param], self.freezer.as_cohort(param, self.nest.read(param))
            cohort.scalars, cohort.pieces = now.scalars, now.pieces
        self.stepped = []
        for param, old in self.set_aside.items():
            state = self.nest.read(param)
            for key in {key for cohort in self.freezer.cohorts[param] for key in cohort.pieces}:
                if not is_piece(self.freezer.backend, state.get(key), param):
                    state[key] = old[key]
            self.nest.write(param, state)
        self.set_aside = {}
