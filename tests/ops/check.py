"""Check any operation against torch and against finite differences.

    check_op(lambda torch, x, y: torch.atan2(x, y), x, y)

The arguments are real torch values. Each engine gets its own copy, with the same strides.
"""

import warnings

import numpy as np
import torch

import minigrad

# (relative, absolute), for results and for gradients alike.
TOLERANCES = {"float64": (1e-7, 1e-9), "float32": (1e-4, 1e-5)}
STEP = 1e-6


def check_op(call, *args, finite_differences=True, **kwargs):
    """Require the same values, dtypes, shapes, gradients and second gradients from both engines.

    `call` takes the engine, then the arguments. Gradients are taken for those that require grad.
    """
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        theirs, ours = (observe(engine, call, args, kwargs) for engine in (torch, minigrad))
        precision = "float32" if _mentions_float32(theirs) else "float64"
        for stage, expected in theirs.items():
            assert_alike(ours.get(stage), expected, stage, precision)
        if finite_differences and precision == "float64" and "gradient" in ours:
            _check_slope(call, args, kwargs, ours["gradient"])


def translate(value, engine, made):
    """A fresh copy of an argument for `engine`. Its tensors are also appended to `made`."""
    if isinstance(value, torch.Tensor):
        source = value.detach().numpy()
        span = 1 + sum((size - 1) * step for size, step in zip(value.shape, value.stride()))
        memory = np.zeros(max(span, 1), source.dtype)
        strides = [step * memory.itemsize for step in value.stride()]
        array = np.ndarray(source.shape, source.dtype, memory, 0, strides if source.size else None)
        array[...] = source
        tensor = engine.from_numpy(array) if array.size else engine.tensor(array)
        made.append(tensor.requires_grad_(value.requires_grad))
        return tensor
    if isinstance(value, torch.dtype | torch.memory_format | torch.layout):
        return getattr(engine, str(value).removeprefix("torch."))
    if isinstance(value, torch.Size):
        return engine.Size(value)
    if isinstance(value, list | tuple):
        return type(value)(translate(item, engine, made) for item in value)
    if isinstance(value, dict):
        return {name: translate(item, engine, made) for name, item in value.items()}
    return str(value) if isinstance(value, torch.device) else value


def run(engine, call, args, kwargs, nudge=0.0):
    """Call on fresh copies, moved by `nudge` if they require grad. Return them and the results."""
    inputs = []
    args, kwargs = translate((args, kwargs), engine, inputs)
    for index, x in enumerate(_tracked(inputs) if nudge else ()):
        array = x.detach().numpy()
        array[...] = array + nudge * _direction(x, index)
    engine.default_generator.manual_seed(0)
    return inputs, call(engine, *args, **kwargs)


def observe(engine, call, args, kwargs):
    """What one engine makes of a call, stage by stage, as NumPy arrays."""
    inputs, result = run(engine, call, args, kwargs)
    outputs = _listed(result)
    seen = {
        "value": _arrays(outputs),
        "requires_grad": [getattr(y, "requires_grad", None) for y in outputs],
        "fields": [name for name in ("values", "indices") if _has_field(result, name)],
        "arguments afterwards": _arrays(inputs),
    }
    leaves, outputs = _tracked(inputs), _tracked(outputs)
    if not (leaves and outputs):
        return seen
    seeds = [engine.tensor(_weights(y, index)) for index, y in enumerate(outputs)]
    seen["gradient"] = _arrays(_gradient(engine, outputs, leaves, seeds))
    seeds = [seed.requires_grad_() for seed in seeds]
    slopes = _gradient(engine, outputs, leaves, seeds, create_graph=True)
    seen["gradient under create_graph"] = _arrays(slopes)
    total = sum((g * engine.tensor(_weights(g, i))).sum() for i, g in enumerate(slopes))
    try:
        seen["second gradient"] = _arrays(_gradient(engine, [total], leaves + seeds, None))
    except RuntimeError as error:
        if engine is not torch or "not implemented" not in str(error):
            raise
    return seen


def _gradient(engine, outputs, inputs, seeds, create_graph=False):
    """Zeros stand for a gradient that is None, or that does not depend on the inputs."""
    found = [None] * len(inputs)
    if outputs[0].requires_grad:
        found = engine.autograd.grad(outputs, inputs, seeds, True, create_graph, allow_unused=True)
    return [engine.zeros_like(x) if g is None else g for g, x in zip(found, inputs)]


def _check_slope(call, args, kwargs, gradient):
    """Compare the gradient with how the result changes along one random direction."""

    def height(nudge):
        outputs = _tracked(_listed(run(minigrad, call, args, kwargs, nudge)[1]))
        return sum((y.detach().numpy() * _weights(y, i)).sum() for i, y in enumerate(outputs))

    below, here, above = height(-STEP), height(0.0), height(STEP)
    left, right = (here - below) / STEP, (above - here) / STEP
    noise = 1e-5 + 1e-8 * abs(here)
    if not abs(left - right) <= noise + 1e-3 * abs(right):
        return  # a kink, a jump or a NaN: there is no slope to measure
    leaves = _tracked(run(minigrad, call, args, kwargs)[0])
    slope = sum((g * _direction(x, i)).sum() for i, (g, x) in enumerate(zip(gradient, leaves)))
    measured = (left + right) / 2
    assert not abs(slope - measured) > noise + 1e-3 * abs(measured), (
        f"finite differences give {measured}, and backward gives {slope}"
    )


def _weights(like, index):
    random = np.random.default_rng(index).uniform(-1, 1, tuple(like.shape))
    return random.astype(like.detach().numpy().dtype)


def _direction(x, index):
    """Where to nudge `x`. Elements that share memory, as after `expand`, move together."""
    direction = _weights(x, 1000 + index)
    first = tuple(slice(None if step else 1) for step in x.stride())
    return np.broadcast_to(direction[first], direction.shape)


def _listed(result):
    return list(result) if isinstance(result, tuple | list) else [result]


def _has_field(result, name):
    return isinstance(result, tuple) and hasattr(result, name)


def _tracked(values):
    return [value for value in values if getattr(value, "requires_grad", False)]


def _arrays(values):
    return [x.numpy(force=True).copy() if hasattr(x, "numpy") else x for x in values]


def _mentions_float32(seen):
    arrays = seen["value"] + seen["arguments afterwards"]
    return any(getattr(array, "dtype", None) == np.float32 for array in arrays)


def assert_alike(ours, theirs, stage, precision):
    assert ours is not None and len(ours) == len(theirs), f"{stage}: {ours} for {theirs}"
    for index, (got, expected) in enumerate(zip(ours, theirs)):
        where = f"{stage} {index}"
        if not isinstance(expected, np.ndarray):
            assert got == expected, f"{where}: {got} for {expected}"
            continue
        assert got.dtype == expected.dtype, f"{where}: dtype {got.dtype} for {expected.dtype}"
        assert got.shape == expected.shape, f"{where}: shape {got.shape} for {expected.shape}"
        if expected.dtype.kind == "f":
            same = np.isclose(got, expected, *TOLERANCES[precision], equal_nan=True)
        else:
            same = np.asarray(got == expected)
        assert same.all(), f"{where}: {got[~same][:5]} for {expected[~same][:5]}"
