"""Layers under their top-level names, where torch orders the arguments differently than in `F`."""

from minigrad.nn import functional as F
from minigrad.tensors.tensor import Tensor

__all__ = ["batch_norm", "binary_cross_entropy_with_logits", "dropout", "embedding"]


def dropout(input: Tensor, p: float, train: bool) -> Tensor:
    """`F.dropout`."""
    return F.dropout(input, p, train)


def embedding(
    weight: Tensor,
    indices: Tensor,
    padding_idx: int = -1,
    scale_grad_by_freq: bool = False,
    sparse: bool = False,
) -> Tensor:
    """`F.embedding`, with the table first. A negative `padding_idx` means none."""
    padding = None if padding_idx < 0 else padding_idx
    return F.embedding(
        indices, weight, padding, scale_grad_by_freq=scale_grad_by_freq, sparse=sparse
    )


def batch_norm(
    input: Tensor,
    weight: Tensor | None,
    bias: Tensor | None,
    running_mean: Tensor | None,
    running_var: Tensor | None,
    training: bool,
    momentum: float,
    eps: float,
    cudnn_enabled: bool,
) -> Tensor:
    """`F.batch_norm`, with the statistics after the weights. cuDNN matters only on a GPU."""
    return F.batch_norm(input, running_mean, running_var, weight, bias, training, momentum, eps)


def binary_cross_entropy_with_logits(
    input: Tensor,
    target: Tensor,
    weight: Tensor | None = None,
    pos_weight: Tensor | None = None,
    reduction: int = 1,
) -> Tensor:
    """`F.binary_cross_entropy_with_logits`, with `reduction` 0 (none), 1 (mean) or 2 (sum)."""
    name = ("none", "mean", "sum")[reduction]
    return F.binary_cross_entropy_with_logits(
        input, target, weight, reduction=name, pos_weight=pos_weight
    )
