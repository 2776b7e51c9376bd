"""The masked kernel: one step of an optimizer, which skips what is frozen.

Zeroing a gradient still runs the rule, so momentum and weight decay go on moving the weight.
Freezing does not run the rule at all.

`@has_fast_path` says that a compiled loop, made from the same rule, normally runs in place of this
one. With MINIGRAD_PLAIN=1, this one runs.
"""

from collections.abc import Sequence

import numpy as np

from minigrad.base.fast_paths import has_fast_path
from minigrad.freezing.rules import Rule


@has_fast_path
@np.errstate(all="ignore")  # torch gives inf and NaN without a warning
def masked_update(
    rule: Rule,
    weight: np.ndarray,
    grad: np.ndarray,
    state: Sequence[np.ndarray | None],
    frozen: np.ndarray,
    counts: np.ndarray,
    new_steps: float,
) -> None:
    """Update `weight` and its `state` in place, wherever `frozen` is False.

    An element that is not frozen took `counts[i]` steps before the mask last changed, and
    `new_steps` after that.

    `frozen` and `counts` have an entry for each element, for each row, or one for the whole weight.
    So `weight[i]` is a number, a row or everything; the rule's arithmetic is the same for each.
    A piece of state is None if the rule's options have no use for it.
    """
    for i in np.ndindex(frozen.shape):
        if frozen[i]:
            continue  # neither the weight nor its momentum changes
        old_state = tuple(0.0 if piece is None else piece[i] for piece in state)
        factors = rule.factors(float(counts[i]) + new_steps)
        weight[i], new_state = rule.update(weight[i], grad[i], old_state, factors)
        for piece, new in zip(state, new_state):
            if piece is not None:
                piece[i] = new
