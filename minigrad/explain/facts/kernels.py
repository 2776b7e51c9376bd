"""The per-element loops of the ledger: plain Python, compiled by Numba.

Each makes one pass where NumPy would make dozens, and allocates nothing. Every array is flat, of
the parameter's size and, if it holds floats, of one dtype. ledger.py says what each one holds.
"""

import math
from functools import partial

import numpy as np

from minigrad.accelerated.loader import jit
from minigrad.explain.facts.mix import Mix

Array = np.ndarray

MOMENTUM, DECAY, KICK = 0, 1, 2  # the causes that the ledger dates

LONG_RUN = 50  # so many zero gradients in a row make a thaw
THAW_STEPS = 30  # Adam's kick peaks some 12 steps after it
KICK_SIZE = 2.0  # in learning rates; Adam's ordinary steps stay near 1

_compiled = partial(jit, like="grad")


def split(
    mix: Mix, eps: float, weight: float, update: float, grad: float, buffer: float, share: float
) -> tuple[float, float, float]:
    """One element's update, as the parts due to its gradient, to momentum and to decay.

    `share` is the part of the momentum buffer that came from gradients. The rest came from the
    weight decay of earlier steps, and still counts as decay.
    """
    if update == 0:
        return 0.0, 0.0, 0.0
    grad, decay = mix.scale * grad, mix.decay * weight
    momentum, old_decay = mix.carried * share, mix.carried * (buffer - share)
    if mix.adam_like:  # the buffer is divided along with the gradient, and only `shrink` is not
        grad, decay = mix.intake * grad, mix.intake * decay + old_decay
        plain_momentum = 0.0
        plain_decay = -mix.shrink * weight if mix.shrink > eps / 4 else 0.0  # or it rounds away
    else:  # the buffer goes into the step as it is
        plain_momentum, plain_decay, momentum = -mix.lr * momentum, -mix.lr * old_decay, 0.0

    rest = update - plain_momentum - plain_decay
    terms = grad + momentum + decay
    is_rounding = (plain_momentum != 0 or plain_decay != 0) and abs(rest) <= eps * abs(weight)
    if terms != 0 and not is_rounding:
        factor = rest / terms
        return factor * grad, plain_momentum + factor * momentum, plain_decay + factor * decay
    if abs(plain_decay) > abs(plain_momentum):
        return 0.0, plain_momentum, plain_decay + rest
    return 0.0, plain_momentum + rest, plain_decay


@_compiled
def split_all(
    mix: Mix, eps: float, before: Array, after: Array, grad: Array, buffer: Array, share: Array,
    parts: Array,
) -> None:  # fmt: skip
    """`split` for every element, into the three rows of `parts`."""
    for i in range(len(before)):
        parts[0, i], parts[1, i], parts[2, i] = split(
            mix, eps, before[i], after[i] - before[i], grad[i], buffer[i], share[i]
        )


@_compiled
def record_step(
    mix: Mix, eps: float, step: int,
    before: Array, after: Array, now: Array, grad: Array,
    buffer: Array, buffer_now: Array, share: Array, is_all_decay: bool,
    zero_streak: Array, user_masked: Array, lifted: Array, thawing: Array,
    drift: Array, kick: Array, first: Array,
) -> bool:  # fmt: skip
    """Add one step to the totals, knowing what the script made of the weights afterwards.

    Returns whether the script copied both a weight and its state back.
    """
    copied_back = False
    for i in range(len(before)):
        update = after[i] - before[i]
        edited = now[i] != after[i]
        undone = edited and (now[i] == before[i] or now[i] == 0)  # copied back, or pruned again
        level = int(user_masked[i])

        if grad[i] == 0:
            zero_streak[i] += 1
            if update != 0 and math.isfinite(update) and not undone:
                _, momentum, decay = split(mix, eps, before[i], update, 0.0, buffer[i], share[i])
                if not mix.known:
                    momentum = 0.0 if is_all_decay else update
                    decay = update - momentum
                for cause, part in ((MOMENTUM, momentum), (DECAY, decay)):
                    if part != 0:
                        drift[level, cause, i] += part
                        first[level, cause] = min(first[level, cause], step)
            if edited:  # the script may be putting back what drifted over many steps
                total = drift[level, MOMENTUM, i] + drift[level, DECAY, i]
                if total != 0 and abs(now[i] - after[i] + total) <= 1e-3 * abs(total):
                    drift[level, MOMENTUM, i] = drift[level, DECAY, i] = 0
        elif undone and mix.adam_like and mix.known and buffer_now[i] == buffer[i]:
            zero_streak[i] += 1  # weight and state were both copied back: to Adam, a zero gradient
            user_masked[i] = copied_back = True
        else:
            if zero_streak[i]:
                if zero_streak[i] >= LONG_RUN and mix.adam_like:
                    was_masked = lifted[i] - (step - zero_streak[i]) >= LONG_RUN
                    thawing[i] = THAW_STEPS if was_masked else -THAW_STEPS
                zero_streak[i] = 0
            if thawing[i]:
                level = int(thawing[i] > 0)
                thawing[i] += -1 if level else 1
                size = abs(update + mix.shrink * before[i]) - eps * abs(before[i])
                if mix.lr > 0 and KICK_SIZE * mix.lr < size < math.inf and not undone:
                    if size / mix.lr > kick[level, 0, i]:
                        kick[level, 0, i], kick[level, 1, i] = size / mix.lr, abs(update)
                    first[level, KICK] = min(first[level, KICK], step)
    return copied_back


@_compiled
def carry_share(
    mix: Mix, before: Array, grad: Array, buffer: Array, buffer_now: Array, share: Array
) -> None:
    """Bring the gradients' share of the momentum buffer up to date with the buffer."""
    for i in range(len(before)):
        if buffer_now[i] == 0:  # cleared by the script, or by `unfreeze(reset=True)`
            share[i] = 0
        elif buffer_now[i] != buffer[i]:
            pushed = mix.scale * grad[i]
            added = pushed + mix.decay * before[i]
            taken_in = buffer_now[i] - mix.keep * buffer[i]
            share[i] = mix.keep * share[i] + (taken_in * pushed / added if added != 0 else 0.0)


@_compiled
def mark_live(grad: Array, negligible: float, live: Array) -> tuple[bool, bool]:
    """Mark the elements that have a real gradient. Are all finite? Is any not zero?"""
    finite, nonzero = True, False
    for i in range(len(grad)):
        size = abs(grad[i])
        live[i] = (size > negligible) & (size < np.inf)
        finite &= size < np.inf
        nonzero |= size != 0
    return finite, nonzero


@partial(jit, like="values")
def copy_checked(values: Array, target: Array) -> bool:
    """Copy, and return whether all values are finite."""
    finite = True
    for i in range(len(values)):
        target[i] = values[i]
        finite &= abs(values[i]) < np.inf
    return finite


@_compiled
def note_elements(
    positions: Array, weight: Array, grad: Array, values: Array, zero: Array, row: int
) -> None:
    """Write the weights at `positions`, and whether their gradients are zero, into one row."""
    for column, i in enumerate(positions):
        values[row, column], zero[row, column] = weight[i], grad[i] == 0


@_compiled
def any_erased(was_live: Array, grad: Array, user_masked: Array) -> bool:
    """Whether a gradient that was live is now zero, in an element not yet known to be masked."""
    erased = False
    for i in range(len(grad)):
        erased |= was_live[i] & (grad[i] == 0) & (not user_masked[i])
    return erased


@_compiled
def any_released(grad: Array, user_masked: Array) -> bool:
    """Whether an element that was masked has a gradient again."""
    released = False
    for i in range(len(grad)):
        released |= user_masked[i] & (grad[i] != 0)
    return released
