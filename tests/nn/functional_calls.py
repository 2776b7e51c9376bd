"""Run a call to nn.functional, written as text, on either engine.

In the text, `R(2, 3)` is a random leaf that requires grad, `C(2, 3)` a random constant, `P` and `Q`
the same between 0 and 1, and `T([...])` a tensor with those values. All floats are float64.
"""

import numpy as np


def evaluate(engine, call, dtype=np.float64):
    """The result of `call`, and the leaves that it made."""
    rng, leaves = np.random.default_rng(0), []

    def leaf(tensor):
        leaves.append(tensor.requires_grad_())
        return tensor

    def tensor(values):
        array = np.array(values)
        return engine.from_numpy(array.astype(dtype) if array.dtype.kind == "f" else array)

    functional = engine.nn.functional
    names = {
        "F": functional,
        "T": tensor,
        "C": lambda *shape: tensor(rng.normal(size=shape)),
        "Q": lambda *shape: tensor(rng.uniform(size=shape)),
        "R": lambda *shape: leaf(tensor(rng.normal(size=shape))),
        "P": lambda *shape: leaf(tensor(rng.uniform(size=shape))),
        "leaf": lambda values: leaf(tensor(values)),
        "ids": lambda count, *shape: tensor(rng.integers(count, size=shape)),
        "inf": np.inf,
        "nan": np.nan,
    }
    return eval(f"F.{call}", names), leaves


def derivatives(engine, call, dtype=np.float64, order=2):
    """The result, and its derivatives up to `order` in fixed random directions."""
    result, leaves = evaluate(engine, call, dtype)
    rng = np.random.default_rng(1)

    def along(outputs, **options):
        pairs = [(y, rng.normal(size=tuple(y.shape))) for y in outputs]
        # Squaring makes the gradient that arrives depend on the inputs too.
        total = sum(((y + engine.from_numpy(np.array(v, dtype))) ** 2).sum() for y, v in pairs)
        return engine.autograd.grad(total, leaves, materialize_grads=True, **options)

    found = [result, along([result], retain_graph=True)]
    outputs = [result]
    for _ in range(order if order > 1 else 0):
        outputs = along(outputs, create_graph=True)
        found.append([grad.detach() for grad in outputs])
    return found
