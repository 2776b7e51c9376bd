"""What `explain.watch` adds to a training step. The peer is the same step, unwatched."""

import weakref
from collections.abc import Callable
from contextlib import ExitStack
from functools import partial

import minigrad
from benchmarks.harness import Case
from minigrad import nn
from minigrad.explain import watch


def training_step(*, watched: bool, masked: bool) -> Callable[[], None]:
    """MLP 64-64-10, batch 32, Adam. A quarter of the inputs are blank, as in images of digits."""
    minigrad.manual_seed(0)
    model = nn.Sequential(nn.Linear(64, 64), nn.ReLU(), nn.Linear(64, 10))
    optimizer = minigrad.optim.Adam(model.parameters())
    x, y = minigrad.randn(32, 64), minigrad.randint(0, 10, (32,))
    x[:, ::4] = 0
    if masked:
        keep = (minigrad.arange(10) < 5).float().unsqueeze(1)
        model[2].weight.register_hook(lambda grad: grad * keep)

    def step() -> None:
        optimizer.zero_grad()
        nn.functional.cross_entropy(model(x), y).backward()
        optimizer.step()

    if watched:  # for as long as the step is in use
        stack = ExitStack()
        stack.enter_context(watch(optimizer, model))
        weakref.finalize(step, stack.close)
    return step


CASES = [
    Case(
        name,
        ours=partial(training_step, watched=True, masked=masked),
        peer=partial(training_step, watched=False, masked=masked),
        must=1 / 3,
        peer_name="unwatched",
    )
    for name, masked in [
        ("Watched step, MLP 64-64-10", False),
        ("Watched step, the same with a mask hook", True),
    ]
]
