"""What the checkers have in common. A checker returns a word of praise, or raises Wrong."""

import math
import numbers
from dataclasses import dataclass
from html import escape

import minigrad as torch

COLOURS = {"Correct": "#2f9e44", "Not quite": "#e8590c", "Not tried yet": "#868e96"}


class Wrong(Exception):
    """The answer is wrong, and this is the hint."""


@dataclass(frozen=True)
class Verdict:
    result: str
    remark: str

    def __repr__(self):
        return f"{self.result}. {self.remark}"

    def _repr_html_(self):
        colour = COLOURS[self.result]
        style = f"border-left: 4px solid {colour}; padding: 4px 10px; white-space: pre-wrap"
        return (
            f'<div style="{style}">'
            f'<b style="color: {colour}">{self.result}.</b> {escape(self.remark)}</div>'
        )


def require(condition, hint):
    if not condition:
        raise Wrong(hint)


def expect_number(answer, right, hints, otherwise):
    """`hints` maps each likely wrong number to what went wrong."""
    if isinstance(answer, torch.Tensor) and answer.numel() == 1:
        answer = answer.item()
    require(isinstance(answer, numbers.Real), "Give one number.")
    for wrong, hint in hints.items():
        require(not math.isclose(answer, wrong, rel_tol=1e-3), hint)
    require(math.isclose(answer, right, rel_tol=1e-3), otherwise)


def expect_each(answer, right):
    """`right` holds, for each position of the answer, the number and the hint if it is wrong."""
    answer = as_list(answer)
    require(len(answer) == len(right), f"Give a list of {len(right)} numbers.")
    for given, (number, hint) in zip(answer, right):
        require(given == number, hint)


def expect_choice(answer, right, hints):
    """`answer` should hold the letters in `right`. `hints` has a hint for every letter."""
    chosen = set(as_list(answer))
    require(chosen <= set(hints), f"Choose from {list(hints)}, each in quotes.")
    for letter, hint in hints.items():
        require((letter in chosen) == (letter in right), f"Look at {letter!r} again. {hint}")


def as_list(answer):
    if isinstance(answer, torch.Tensor):
        answer = answer.tolist()
    require(isinstance(answer, list | tuple | set | str), "Give a list, in square brackets.")
    return list(answer)


def as_tensor(result):
    require(isinstance(result, torch.Tensor), "Your function should return a tensor.")
    return result


def train(optimizer, loss, steps):
    for _ in range(steps):
        optimizer.zero_grad()
        loss().backward()
        optimizer.step()


def rows_moved(now, before):
    """The numbers of the rows in which any element has changed."""
    changed = (now.detach() != before).reshape(len(before), -1).any(dim=1)
    return [row for row, moved in enumerate(changed.tolist()) if moved]
