"""One thing that `watch` or `minigrad why` has to say."""

from dataclasses import dataclass
from typing import Literal

Level = Literal["warning", "note"]


@dataclass(frozen=True)
class Finding:
    """Something that moved, or failed to move, with the reason and the remedy.

    Attributes:
        code: the kind of cause, such as "momentum-drift" or "never-updated".
        level: "warning", or "note" for what also happens in healthy training.
        parameter: the name in the model, such as "head.weight", or a description.
        model: the variable that holds the model, if there is one.
        elements: which of them, such as "[500:, :]".
        count: how many elements that is.
        step: the optimizer step at which it began, counting from 1.
        distance: the furthest that one element moved for this reason; None for a NaN or infinity.
        cause: the reason, in a plain sentence or two.
        advice: where the fix goes.
        fix: the line of code that fixes it.
        learning_rates: for a thaw kick, the largest step as a multiple of the learning rate.
    """

    code: str
    level: Level
    parameter: str
    model: str | None
    elements: str
    count: int
    step: int
    distance: float | None
    cause: str
    advice: str
    fix: str
    learning_rates: float | None = None
