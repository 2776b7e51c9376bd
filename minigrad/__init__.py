"""minigrad: a small autograd engine that behaves like PyTorch.

    import minigrad as torch

On top of torch's names, every optimizer can `freeze` part of a tensor, and `minigrad.explain`
says why a weight moved.
"""

import importlib as _importlib
import sys as _sys
from math import e, inf, nan, pi
from types import ModuleType as _ModuleType
from typing import TYPE_CHECKING as _TYPE_CHECKING

from minigrad import autograd, linalg
from minigrad.autograd.grad_mode import (
    enable_grad,
    inference_mode,
    is_anomaly_enabled,
    is_grad_enabled,
    is_inference_mode_enabled,
    no_grad,
    set_grad_enabled,
)
from minigrad.base.device import (
    channels_last,
    contiguous_format,
    device,
    layout,
    memory_format,
    preserve_format,
    sparse_coo,
    strided,
)
from minigrad.base.dtypes import (
    bfloat16,
    complex64,
    complex128,
    dtype,
    finfo,
    float16,
    float32,
    float64,
    get_default_dtype,
    iinfo,
    int8,
    int16,
    int32,
    int64,
    set_default_dtype,
    uint8,
)
from minigrad.base.dtypes import bool_ as bool
from minigrad.base.errors import missing as _missing
from minigrad.base.size import Size, broadcast_shapes
from minigrad.base.threads import get_num_threads, set_num_threads
from minigrad.compat import *
from minigrad.ops.arithmetic import *
from minigrad.ops.comparison import *
from minigrad.ops.conversion import *
from minigrad.ops.einsum import *
from minigrad.ops.gathering import *
from minigrad.ops.indexing import *
from minigrad.ops.joining import *
from minigrad.ops.ordering import *
from minigrad.ops.pointwise import *
from minigrad.ops.products import *
from minigrad.ops.promotion import *
from minigrad.ops.rearranging import *
from minigrad.ops.reductions import *
from minigrad.ops.scans import *
from minigrad.ops.selection import *
from minigrad.ops.shape import *
from minigrad.tensors import random
from minigrad.tensors.creation import *
from minigrad.tensors.legacy import (
    BoolTensor,
    ByteTensor,
    CharTensor,
    DoubleTensor,
    FloatTensor,
    IntTensor,
    LongTensor,
    ShortTensor,
    set_default_tensor_type,
)
from minigrad.tensors.printing import set_printoptions
from minigrad.tensors.random import *
from minigrad.tensors.serialization import load, save
from minigrad.tensors.tensor import Tensor, is_tensor

if _TYPE_CHECKING:
    from minigrad import explain, for_torch, nn, optim, utils

__version__ = "0.1.0"

float, double, half = float32, float64, float16
long, int, short = int64, int32, int16
cfloat, cdouble = complex64, complex128
newaxis = None

# The methods that torch also offers as functions.
numel, detach = Tensor.numel, Tensor.detach
is_floating_point, is_complex = Tensor.is_floating_point, Tensor.is_complex
fill_, zero_, nan_to_num_ = Tensor.fill_, Tensor.zero_, Tensor.nan_to_num_
abs_, neg_, square_, sqrt_, rsqrt_ = (
    Tensor.abs_,
    Tensor.neg_,
    Tensor.square_,
    Tensor.sqrt_,
    Tensor.rsqrt_,
)
exp_, expm1_, reciprocal_, erf_ = Tensor.exp_, Tensor.expm1_, Tensor.reciprocal_, Tensor.erf_
log_, log1p_, log2_, log10_ = Tensor.log_, Tensor.log1p_, Tensor.log2_, Tensor.log10_
sin_, cos_, tan_, tanh_ = Tensor.sin_, Tensor.cos_, Tensor.tan_, Tensor.tanh_
floor_, ceil_, round_, clamp_ = Tensor.floor_, Tensor.ceil_, Tensor.round_, Tensor.clamp_
sigmoid_, relu_ = Tensor.sigmoid_, Tensor.relu_

_sys.modules["minigrad.random"] = random

_LAYERS = ("base", "compat", "ops", "tensors", "updates")  # the source's folders, not for import
__all__ = [name for name in dir() if not name.startswith("_") and name not in _LAYERS]


def __getattr__(name: str) -> _ModuleType:
    # These two load rich and torch, so they wait until they are asked for.
    if name in ("explain", "for_torch", "nn", "optim", "utils"):
        return _importlib.import_module(f"minigrad.{name}")
    raise _missing("torch", name)
