"""Train a small classifier, freeze half of its rows for a while, and measure what they do."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from typing import Any, NamedTuple

import minigrad as torch
from minigrad import Tensor

FEATURES, CLASSES, POINTS = 8, 4, 128
FROZEN_ROWS = slice(CLASSES // 2, None)
STEPS_BEFORE, STEPS_FROZEN, STEPS_AFTER = 50, 500, 50
LEARNING_RATE, MOMENTUM, WEIGHT_DECAY = 0.01, 0.9, 0.01

OPTIMIZERS: dict[str, Callable[[list[Tensor]], Any]] = {
    "SGD": lambda params: torch.optim.SGD(params, LEARNING_RATE),
    "SGD-momentum": lambda params: torch.optim.SGD(params, LEARNING_RATE, momentum=MOMENTUM),
    "Adam": lambda params: torch.optim.Adam(params, LEARNING_RATE),
    "AdamW": lambda params: torch.optim.AdamW(params, LEARNING_RATE, weight_decay=WEIGHT_DECAY),
}


# The ways to freeze. Each holds the rows, or tries to, until its `with` block ends.


@contextmanager
def gradient_hook(optimizer: Any, weight: Tensor) -> Iterator[None]:
    """The usual advice: zero the rows' gradient."""
    keep = torch.ones_like(weight)
    keep[FROZEN_ROWS] = 0
    with weight.register_hook(lambda grad: grad * keep):
        yield


@contextmanager
def zero_state(optimizer: Any, weight: Tensor) -> Iterator[None]:
    """Zero the rows' gradient, and the optimizer's running averages of it."""
    for average in _averages(optimizer, weight):
        average[FROZEN_ROWS] = 0
    with gradient_hook(optimizer, weight):
        yield


@contextmanager
def restore_weights(optimizer: Any, weight: Tensor) -> Iterator[None]:
    """Zero the rows' gradient, and copy their old values back after each step."""
    with gradient_hook(optimizer, weight), _restoring(optimizer, [weight.detach()]):
        yield


@contextmanager
def restore_state_too(optimizer: Any, weight: Tensor) -> Iterator[None]:
    """Copy the running averages back as well."""
    with restore_weights(optimizer, weight), _restoring(optimizer, _averages(optimizer, weight)):
        yield


@contextmanager
def freeze(optimizer: Any, weight: Tensor) -> Iterator[None]:
    """Have the optimizer skip the rows."""
    optimizer.freeze(weight[FROZEN_ROWS])
    yield
    optimizer.unfreeze(weight[FROZEN_ROWS])


METHODS = {
    "gradient hook": gradient_hook,
    "hook, zero the averages": zero_state,
    "hook, copy weights back": restore_weights,
    "hook, copy weights and averages": restore_state_too,
    "freeze": freeze,
}


def _averages(optimizer: Any, weight: Tensor) -> list[Tensor]:
    state = optimizer.state[weight]
    return [state[key] for key in ("momentum_buffer", "exp_avg", "exp_avg_sq") if key in state]


def _restoring(optimizer: Any, tensors: list[Tensor]) -> AbstractContextManager[Any]:
    saved = [tensor[FROZEN_ROWS].clone() for tensor in tensors]

    def restore(*_: object) -> None:
        for tensor, rows in zip(tensors, saved):
            tensor[FROZEN_ROWS] = rows

    return optimizer.register_step_post_hook(restore)


# The measurement


class Result(NamedTuple):
    """What the frozen rows did in one training run."""

    drift: float  # the furthest that one of their weights had moved by the end of the freeze
    kick: float  # the largest step that one took after the thaw, in learning rates


Results = dict[tuple[str, str], Result]  # by optimizer and method


def measure(optimizer_name: str, method_name: str) -> Result:
    """Train once. Every run has the same data and starts from the same weights."""
    torch.manual_seed(0)
    labels = torch.arange(POINTS) % CLASSES
    centers = torch.randn(CLASSES, FEATURES)
    points = centers[labels] + torch.randn(POINTS, FEATURES)
    model = torch.nn.Linear(FEATURES, CLASSES, bias=False)
    optimizer = OPTIMIZERS[optimizer_name]([model.weight])
    rows = model.weight.detach()[FROZEN_ROWS]

    def train(steps: int) -> float:
        """Take some steps, and return how far they moved the rows."""
        before = rows.clone()
        for _ in range(steps):
            optimizer.zero_grad()
            torch.nn.functional.cross_entropy(model(points), labels).backward()
            optimizer.step()
        return (rows - before).abs().max().item()

    train(STEPS_BEFORE)
    with METHODS[method_name](optimizer, model.weight):
        drift = train(STEPS_FROZEN)
    largest_step = max(train(1) for _ in range(STEPS_AFTER))
    return Result(drift, largest_step / LEARNING_RATE)
