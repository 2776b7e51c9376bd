"""Frozen normalization layers whose running statistics go on changing."""

from dataclasses import dataclass

import numpy as np

from minigrad.explain.steps.engines import Module, Tensor, flat
from minigrad.explain.steps.names import Place


@dataclass
class Spell:
    """A run of forward passes in training mode, during which the layer's weights stood still."""

    first_step: int
    last_step: int
    is_declared: bool  # frozen outright, and not just missing from every optimizer
    weights: np.ndarray
    statistics: np.ndarray
    passes: int = 1
    distance: float = 0.0


class Norm:
    """One normalization layer's spells of being frozen."""

    def __init__(self, layer: Module, place: Place | None) -> None:
        self.place = place
        self.size = len(layer.running_mean)
        self._buffers = layer._buffers  # outlives the layer, and follows `to()`
        self._spell: Spell | None = None
        self._spells = 0
        self._worst: Spell | None = None

    def frozen_pass(self, step: int, witness: Tensor, is_declared: bool) -> None:
        """A forward pass is about to update the statistics, although `witness` is frozen."""
        weights = flat(witness)
        if self._spell and np.array_equal(self._spell.weights, weights):
            self._spell.passes += 1
            self._spell.last_step = step
        else:
            self.end_spell()
            self._spell = Spell(step, step, is_declared, weights.copy(), self._statistics())

    def end_spell(self) -> None:
        if self._spell and self._counts(self._spell):
            self._spells += 1
            self._worst = self.verdict(counted=True) or self._worst
        self._spell = None

    def verdict(self, counted: bool = False) -> Spell | None:
        """The spell worth reporting, if any."""
        spells, candidates = self._spells, [self._worst]
        if self._spell and self._counts(self._spell):
            spells += not counted
            with np.errstate(all="ignore"):
                self._spell.distance = float(
                    np.abs(self._statistics() - self._spell.statistics).max()
                )
            candidates.append(self._spell)
        # A layer that is frozen again and again is taking turns, as in a GAN, or is an average of
        # another model. Either way it is still learning.
        if spells > 2:
            return None
        moved = [s for s in candidates if s and s.distance > 0 and (s.passes > 1 or spells == 1)]
        return max(moved, key=lambda spell: spell.passes, default=None)

    @staticmethod
    def _counts(spell: Spell) -> bool:
        return spell.is_declared or spell.last_step > spell.first_step + 1

    def _statistics(self) -> np.ndarray:
        return np.concatenate(
            [flat(self._buffers[name]) for name in ("running_mean", "running_var")]
        )


def updates_statistics(layer: Module) -> bool:
    """Whether calling this module now would change its running statistics."""
    buffers = layer._buffers
    return (
        buffers.get("running_mean") is not None
        and buffers.get("running_var") is not None
        and layer.training
        and getattr(layer, "track_running_stats", True)
    )


def witnesses(layer: Module, parent: Module | None) -> list[Tensor]:
    """The parameters that say if the layer is frozen: its own, or else the previous layer's."""
    found = list(layer.parameters())
    if not found and parent is not None:
        for sibling in parent.children():
            if sibling is layer:
                break
            found = list(sibling.parameters()) or found
    return found
