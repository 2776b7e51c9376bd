"""Schedules given by your own function of the epoch, or by one function per parameter group."""

from collections.abc import Callable, Sequence
from typing import Any

from minigrad.optim.lr_scheduler.base import LRScheduler, per_group, state_of_callable
from minigrad.optim.optimizer import Optimizer

Factor = Callable[[int], float]


class _ByFunction(LRScheduler):
    def __init__(
        self, optimizer: Optimizer, lr_lambda: Factor | Sequence[Factor], last_epoch: int = -1
    ) -> None:
        self.lr_lambdas = per_group("lr_lambda", lr_lambda, optimizer)
        for function in self.lr_lambdas:
            if not callable(function):
                raise TypeError(f"lr_lambda should be a function, not {type(function).__name__}")
        super().__init__(optimizer, last_epoch)

    def _scaled(self, rates: list[float]) -> list[float]:
        return [rate * factor(self.last_epoch) for rate, factor in zip(rates, self.lr_lambdas)]

    def state_dict(self) -> dict[str, Any]:
        return super().state_dict() | {"lr_lambdas": list(map(state_of_callable, self.lr_lambdas))}

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        for function, saved in zip(self.lr_lambdas, state_dict["lr_lambdas"]):
            if saved is not None:
                vars(function).update(saved)
        super().load_state_dict(state_dict | {"lr_lambdas": self.lr_lambdas})


class LambdaLR(_ByFunction):
    """Set the rate to the starting rate times `lr_lambda(epoch)`, overwriting any other change."""

    def _next_rates(self) -> list[float]:
        return self._scaled(self.base_lrs)


class MultiplicativeLR(_ByFunction):
    """Multiply the current rate by `lr_lambda(epoch)`."""

    def _next_rates(self) -> list[float]:
        return self._rates() if self._is_initial else self._scaled(self._rates())
