"""Losses that compare a prediction with a target of the same shape, element by element.

`reduction` is "mean", "sum" or "none". `size_average` and `reduce` are its older spelling.
"""

import math
from typing import Any

import numpy as np

from minigrad.autograd.op import Op
from minigrad.base.errors import warn
from minigrad.base.size import broadcast_shapes
from minigrad.base.summation import add_up
from minigrad.ops.annotations import Tensor
from minigrad.ops.checks import optional_tensors, require_float, require_tensors
from minigrad.ops.pointwise import SIGN
from minigrad.ops.promotion import promote
from minigrad.ops.selection import choose
from minigrad.ops.special import XLOGY

Legacy = bool | None


def legacy_reduction(size_average: Legacy, reduce: Legacy, reduction: str) -> str:
    """`reduction`, unless one of the two older flags is given."""
    if size_average is None and reduce is None:
        return reduction
    if reduce is None or reduce:
        reduction = "mean" if size_average is None or size_average else "sum"
    else:
        reduction = "none"
    warn(f"size_average and reduce args will be deprecated: write reduction='{reduction}'.")
    return reduction


def read_reduction(size_average: Legacy, reduce: Legacy, reduction: str) -> str:
    reduction = legacy_reduction(size_average, reduce, reduction)
    if reduction == "elementwise_mean":
        warn("reduction='elementwise_mean' is deprecated: write reduction='mean'.")
        return "mean"
    if reduction not in ("mean", "sum", "none"):
        raise ValueError(f"{reduction} is not a valid value for reduction: use mean, sum or none")
    return reduction


def reduce_losses(losses: Any, reduction: str, weight: Any = None) -> Any:
    """The last step of a loss, on an array or a tensor."""
    losses = losses if weight is None else losses * weight
    if reduction == "none":
        return losses
    if reduction == "sum":
        return add_up(losses)
    # NumPy's own mean warns about an empty array.
    is_array = isinstance(losses, np.ndarray)
    return add_up(losses) / losses.size if is_array else losses.mean()


def share_gradient(g: Any, x: Any, reduction: str, weight: Any = None) -> Any:
    """`reduce_losses` backward: the gradient of each element's own loss."""
    g = g / math.prod(x.shape) if reduction == "mean" else g
    return g if weight is None else g * weight


def _distance_loss(name: str, loss: Any, slope: Any) -> Op:
    """A loss of the error `x - target`, from its value and slope. Some have a `bend`."""

    def gradient(g: Any, x: Any, target: Any, bend: float, reduction: str) -> Any:
        return share_gradient(g, x, reduction) * slope(x - target, bend)

    return Op(
        name,
        lambda x, target, bend, reduction: reduce_losses(loss(x - target, bend), reduction),
        x=gradient,
        target=lambda g, x, target, bend, reduction: -gradient(g, x, target, bend, reduction),
    )


def _huber(error: np.ndarray, bend: float) -> np.ndarray:
    size = np.abs(error)
    return choose(size < bend, 0.5 * size * size, bend * (size - 0.5 * bend))


def _huber_slope(error: Any, bend: float) -> Any:
    return choose(abs(error) >= bend, SIGN(error) * bend, error)


MSE = _distance_loss("MseLossBackward0", lambda error, _: error * error, lambda error, _: 2 * error)
HUBER = _distance_loss("HuberLossBackward0", _huber, _huber_slope)
SMOOTH_L1 = _distance_loss(
    "SmoothL1LossBackward0",
    lambda error, bend: _huber(error, bend) / bend,
    lambda error, bend: _huber_slope(error, bend) / bend,
)


def _aligned(function: str, input: Tensor, target: Tensor, weight: Any = None) -> list[Tensor]:
    """`input` and `target` in one shape and dtype."""
    require_tensors(function, input=input, target=target)
    optional_tensors(function, weight=weight)
    if weight is not None and weight.shape != input.shape:
        raise ValueError(f"Weights and input must have the same size, {input.shape}.")
    pair = [input, target]
    if input._array.shape != target._array.shape:
        warn(
            f"Using a target size ({target.shape}) that is different to the input size "
            f"({input.shape}). The loss is probably wrong due to broadcasting, which compares "
            "elements that do not belong together. Reshape one to match the other."
        )
        shape = broadcast_shapes(input.shape, target.shape)
        pair = [x if x.shape == shape else x.expand(shape) for x in pair]
    return list(promote(pair))


def _weighted(losses: Tensor, weight: Tensor, reduction: str) -> Tensor:
    losses = losses * weight
    return losses.sum() / weight.sum() if reduction == "mean" else reduce_losses(losses, reduction)


def mse_loss(
    input: Tensor,
    target: Tensor,
    size_average: Legacy = None,
    reduce: Legacy = None,
    reduction: str = "mean",
    weight: Tensor | None = None,
) -> Tensor:
    """The squared error. With `weight`, the mean is a weighted one."""
    x, target = _aligned("mse_loss", input, target, weight)
    reduction = read_reduction(size_average, reduce, reduction)
    if weight is not None:
        return _weighted((x - target) ** 2, weight, reduction)
    return MSE(require_float("mse_loss", x), target, bend=None, reduction=reduction)


def l1_loss(
    input: Tensor,
    target: Tensor,
    size_average: Legacy = None,
    reduce: Legacy = None,
    reduction: str = "mean",
    weight: Tensor | None = None,
) -> Tensor:
    """The absolute error. With `weight`, the mean is a weighted one."""
    x, target = _aligned("l1_loss", input, target, weight)
    reduction = read_reduction(size_average, reduce, reduction)
    losses = (x - target).abs()
    if weight is not None:
        return _weighted(losses, weight, reduction)
    return reduce_losses(losses, reduction)


def smooth_l1_loss(
    input: Tensor,
    target: Tensor,
    size_average: Legacy = None,
    reduce: Legacy = None,
    reduction: str = "mean",
    beta: float = 1.0,
) -> Tensor:
    """The absolute error, rounded off to a parabola where it is below `beta`."""
    if beta < 0:
        raise RuntimeError(f"smooth_l1_loss does not support negative values for beta: {beta}")
    if beta == 0:
        return l1_loss(input, target, size_average, reduce, reduction)
    x, target = _aligned("smooth_l1_loss", input, target)
    reduction = read_reduction(size_average, reduce, reduction)
    return SMOOTH_L1(require_float("smooth_l1", x), target, bend=float(beta), reduction=reduction)


def huber_loss(
    input: Tensor,
    target: Tensor,
    reduction: str = "mean",
    delta: float = 1.0,
    weight: Tensor | None = None,
) -> Tensor:
    """Half the squared error up to `delta`, and a straight line from there on."""
    x, target = _aligned("huber_loss", input, target, weight)
    reduction = read_reduction(None, None, reduction)
    if delta <= 0:
        raise RuntimeError(
            f"huber_loss does not support non-positive values for delta. Got {delta}"
        )
    require_float("huber_loss", x)
    if weight is None:
        return HUBER(x, target, bend=float(delta), reduction=reduction)
    return reduce_losses(HUBER(x, target, bend=float(delta), reduction="none") * weight, reduction)


def kl_div(
    input: Tensor,
    target: Tensor,
    size_average: Legacy = None,
    reduce: Legacy = None,
    reduction: str = "mean",
    log_target: bool = False,
) -> Tensor:
    """`target * (log(target) - input)`, where `input` holds log-probabilities.

    Use reduction="batchmean" for the divergence itself: "mean" also divides by the classes.
    """
    require_tensors("kl_div", input=input, target=target)
    if reduction == "mean" and size_average is None and reduce is None:
        warn(
            "reduction: 'mean' divides the total loss by both the batch size and the support "
            "size. For the KL divergence of a sample, use 'batchmean'."
        )
    reduction = legacy_reduction(size_average, reduce, reduction)
    if not (input.is_floating_point() and target.is_floating_point()):
        raise RuntimeError("kl_div: Integral inputs not supported. Call float() first.")
    if log_target:
        losses = target.exp() * (target - input)
    else:
        losses = XLOGY(target, target) - target * input
    if reduction != "batchmean":
        return reduce_losses(losses, read_reduction(None, None, reduction))
    return losses.sum() / len(input) if input.ndim else losses.sum()
