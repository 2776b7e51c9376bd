"""AdamW: Adam with decoupled weight decay."""

from typing import Any

from minigrad.optim.adam import Adam
from minigrad.optim.optimizer import ParamsT
from minigrad.tensors.tensor import Tensor

__all__ = ["AdamW"]


class AdamW(Adam):
    """Adam, except that each step first multiplies the weight by `1 - lr * weight_decay`.

    That decay is on by default, and shrinks a weight whatever its gradient: use `freeze`.
    """

    def __init__(
        self,
        params: ParamsT,
        lr: float | Tensor = 1e-3,
        betas: tuple[float | Tensor, float | Tensor] = (0.9, 0.999),
        eps: float = 1e-8,
        weight_decay: float = 1e-2,
        amsgrad: bool = False,
        *,
        maximize: bool = False,
        foreach: bool | None = None,
        capturable: bool = False,
        differentiable: bool = False,
        fused: bool | None = None,
    ) -> None:
        super().__init__(
            params, lr, betas, eps, weight_decay, amsgrad, foreach=foreach, maximize=maximize,
            capturable=capturable, differentiable=differentiable, fused=fused,
            decoupled_weight_decay=True,
        )  # fmt: skip

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)
        for group in self.param_groups:  # even if it was Adam that saved them
            group["decoupled_weight_decay"] = True
