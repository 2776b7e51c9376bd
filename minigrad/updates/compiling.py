"""Turn the loops of kernels.py into machine code. The only module that imports Numba."""

import inspect
import math
import pickle
import zlib
from collections.abc import Callable
from pathlib import Path
from types import FunctionType
from typing import Any

import numba
import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.compiler_lock import global_compiler_lock
from numba.core.runtime import rtsys
from numba.extending import intrinsic, overload, overload_method, register_jitable

from minigrad.updates import arithmetic, blocks, kernels, prefetch, rules

# Dividing by zero gives inf, as in torch; Python's error would cost a test in every iteration.
# No fastmath: it breaks NaN handling, and would let results depend on how a loop is split.
# Without `_nrt`, Numba counts no references to arrays. The loops allocate nothing, so need none.
OPTIONS = {"error_model": "numpy", "_nrt": False}
_INLINED = {**OPTIONS, "forceinline": True, "no_cpython_wrapper": True}

# Numba notices an edit to the file of a cached function, but not to the files of those it calls.
_CALLED = (rules.__file__, blocks.__file__, prefetch.__file__, __file__)
_SOURCES = zlib.crc32(b"".join(Path(str(file)).read_bytes() for file in _CALLED))


def compile_loop(loop: Any, rule: rules.Rule, dtype: np.dtype) -> Callable[..., None]:
    """Compile `loop` for a dtype and a rule with its flags, or load that from the disk cache.

    The result does not look at the types of its arguments: the caller answers for them.
    """
    if numba.config.DISABLE_JIT:
        return np.errstate(all="ignore")(loop)
    bits = "".join(str(int(flag)) for flag in rules.flags(rule))
    name = f"{loop.__name__}_{type(rule).__name__}_{dtype}_{bits}_{_SOURCES:x}"
    return _compile(loop, name, signature(loop, rule, dtype))


def compile_spin() -> Callable[..., None]:
    """For workers.py: `spin(cell, value)` spins briefly, off the GIL, until `cell` changes."""
    if numba.config.DISABLE_JIT:
        return lambda cell, value: None
    return _compile(_spin, "spin", (types.int64[::1], types.int64))


def _spin(cell: Any, value: int) -> None:
    for _ in range(400_000):
        if _read_afresh(cell) != value:
            break
    # Give the thread that changed it time to release the GIL. Waiting for the GIL means sleeping.
    for _ in range(20_000):
        _read_afresh(cell)


@intrinsic
def _read_afresh(typing_context: Any, cell: Any) -> Any:
    """`cell[0]`, as an atomic load, which the compiler cannot move out of a loop."""

    def generate(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
        data = context.make_array(cell)(context, builder, arguments[0]).data
        return builder.load_atomic(data, "acquire", 8)

    return types.int64(cell), generate


def _compile(function: Any, name: str, argument_types: tuple[Any, ...]) -> Callable[..., None]:
    # Numba names cache files after the function. With one name for each variant, processes that
    # compile different variants at the same time cannot mix up each other's files.
    variant = FunctionType(function.__code__, function.__globals__)
    variant.__qualname__ = name
    try:
        dispatcher = numba.njit(variant, cache=True, nogil=True, **OPTIONS)
        return _load_cached(dispatcher, argument_types) or dispatcher.compile(argument_types)
    except (RuntimeError, OSError, EOFError, pickle.UnpicklingError):
        # There is no folder to write to, or the cache is damaged.
        return numba.njit(variant, nogil=True, **OPTIONS).compile(argument_types)


def _load_cached(dispatcher: Any, argument_types: tuple[Any, ...]) -> Callable[..., None] | None:
    """A short cut into Numba's cache, if this version has it.

    Before `compile` looks there, it imports all that it would need to compile anything, SciPy
    included, which would be most of the time that a first step takes.
    """
    try:
        load = dispatcher._cache._load_overload
    except AttributeError:
        return None
    with global_compiler_lock:
        rtsys.initialize(dispatcher.targetctx)
        cached = load(argument_types, dispatcher.targetctx)
    return None if cached is None else cached.entry_point


def signature(loop: Any, rule: rules.Rule, dtype: np.dtype) -> tuple[Any, ...]:
    """The Numba type of each of the loop's arguments, going by its name."""

    def options(real: Any) -> Any:
        # As constants, flags such as `amsgrad` leave no test behind in the loop.
        fields = [types.literal(option) if isinstance(option, bool) else real for option in rule]
        return types.NamedTuple(fields, type(rule))

    real = numba.from_dtype(dtype)
    block, scratch = blocks.make_scratch(dtype)
    by_name = {
        "start": types.int64,
        "stop": types.int64,
        "weight": real[::1],
        "grad": real[::1],
        **{name: real[::1] if key else types.none for name, key in zip("abc", rule.slots())},
        "rule": options(real),
        "exact": options(types.float64),
        "factors": types.UniTuple(real, 2),
        "live_rows": types.int64[::1],
        "frozen": types.uint8[::1],
        "counts": types.int32[::1],
        "limit": types.int32,
        "block": numba.typeof(block),
        "scratch": numba.typeof(scratch),
    }
    return tuple(by_name[name] for name in inspect.signature(loop).parameters)


# What follows teaches Numba the functions and methods that the loops call.

for _helper in (
    *(kernels.step_all, kernels.step_row, kernels.step_one, kernels.load, kernels.store),
    *(blocks.begin, blocks.count_step, blocks.recall, prefetch.ahead_of),
):
    register_jitable(**_INLINED)(_helper)


@overload_method(types.NamedTuple, "update", jit_options=_INLINED, strict=False)
def _update(self: Any, weight: Any, grad: Any, state: Any, factors: Any) -> Any:
    return self.instance_class.update if issubclass(self.instance_class, rules.Rule) else None


@overload_method(types.NamedTuple, "factors", jit_options=_INLINED, strict=False)
def _factors(self: Any, taken: Any) -> Any:
    return self.instance_class.factors if issubclass(self.instance_class, rules.Rule) else None


@overload(arithmetic.sqrt, jit_options=_INLINED, strict=False)
def _sqrt(x: Any) -> Any:
    return lambda x: math.sqrt(x)


@overload(arithmetic.maximum, jit_options=_INLINED, strict=False)
def _maximum(a: Any, b: Any) -> Any:
    return lambda a, b: a if (a > b) | (a != a) else b


@overload(arithmetic.where, jit_options=_INLINED, strict=False)
def _where(condition: Any, a: Any, b: Any) -> Any:
    return lambda condition, a, b: a if condition else b


@overload(kernels.flush, jit_options=_INLINED, strict=False)
def _flush(value: Any) -> Any:
    """With the limit as a constant. Numba's own `finfo` would import SciPy into every process."""
    limits = np.finfo(str(value))
    zero, tiny = limits.dtype.type(0), limits.tiny
    return lambda value: zero if abs(value) < tiny else value


@overload(kernels.select, jit_options=_INLINED, strict=False)
def _select(is_frozen: Any, old: Any, new: Any) -> Any:
    """Choose by bit operations. A plain `if` becomes a masked store, which is slow on AMD."""
    real: Any = np.float32 if old == types.float32 else np.float64
    bits: Any = np.int32 if old == types.float32 else np.int64

    def select(is_frozen: Any, old: Any, new: Any) -> Any:
        keep = -bits(is_frozen)
        return bits(real(old).view(bits) & keep | real(new).view(bits) & ~keep).view(real)

    return select


@overload(prefetch.request, jit_options=_INLINED, strict=False)
def _request(array: Any, i: Any) -> Any:
    return (lambda array, i: None) if array == types.none else lambda array, i: _fetch(array, i)


@intrinsic
def _fetch(typing_context: Any, array: Any, i: Any) -> Any:
    def generate(context: Any, builder: Any, _: Any, arguments: Any) -> None:
        data = context.make_array(array)(context, builder, arguments[0]).data
        address = builder.bitcast(builder.gep(data, [arguments[1]]), cgutils.voidptr_t)
        options = [cgutils.int32_t(value) for value in (0, 3, 1)]  # read, keep, data
        kind = ir.FunctionType(ir.VoidType(), [value.type for value in (address, *options)])
        fetch = builder.module.declare_intrinsic("llvm.prefetch", [address.type], kind)
        builder.call(fetch, [address, *options])

    return types.void(array, i), generate
