"""Attention, written with ordinary operations. It uses dropout, so it cannot live in ops/."""

import math

import numpy as np

from minigrad.autograd.tensor_base import wrap
from minigrad.nn.dropout import dropout
from minigrad.ops.checks import optional_tensors, require_tensors
from minigrad.tensors.tensor import Tensor


def scaled_dot_product_attention(
    query: Tensor,
    key: Tensor,
    value: Tensor,
    attn_mask: Tensor | None = None,
    dropout_p: float = 0.0,
    is_causal: bool = False,
    *,
    scale: float | None = None,
    enable_gqa: bool = False,
) -> Tensor:
    """`softmax(query @ key.mT * scale + attn_mask) @ value`; `scale` is 1 / sqrt(features).

    A bool `attn_mask` is True where a query may look. `is_causal` hides the keys that come later.
    With `enable_gqa`, several heads of `query` share each head of `key` and `value`.
    """
    require_tensors("scaled_dot_product_attention", query=query, key=key, value=value)
    optional_tensors("scaled_dot_product_attention", attn_mask=attn_mask)
    if not query.dtype == key.dtype == value.dtype:
        raise RuntimeError(
            "Expected query, key, and value to have the same dtype, but they are "
            f"{query.dtype}, {key.dtype} and {value.dtype}"
        )
    if enable_gqa:
        key, value = (_repeat_heads(x, query.size(-3)) for x in (key, value))
    if scale is None:
        scale = 1 / math.sqrt(query.size(-1) or 1)
    scores = query @ key.transpose(-2, -1) * scale
    if attn_mask is not None:
        masked = attn_mask._array.dtype == bool
        scores = scores.masked_fill(~attn_mask, -math.inf) if masked else scores + attn_mask
    if is_causal:
        scores = scores.masked_fill(wrap(~np.tri(*scores.shape[-2:], dtype=np.bool_)), -math.inf)
    return dropout(_softmax_or_zeros(scores), dropout_p) @ value


def _repeat_heads(x: Tensor, heads: int) -> Tensor:
    if heads % x.size(-3):
        raise RuntimeError("Number of heads in key and value must divide the number in query")
    return x.repeat_interleave(heads // x.size(-3), -3)


def _softmax_or_zeros(scores: Tensor) -> Tensor:
    """A query that may look nowhere gets weights of 0, where softmax would give NaN."""
    blind = (scores._array == -math.inf).all(-1, keepdims=True)
    if not blind.any():
        return scores.softmax(-1)
    return scores.masked_fill(wrap(blind), 0).softmax(-1).masked_fill(wrap(blind), 0)
