"""torch's side of `minigrad.freezable`."""

import contextlib
import functools
import importlib
from collections.abc import Iterator

import numpy as np
import torch

from minigrad.for_torch import distributed_checkpoint
from minigrad.freezable import sharding
from minigrad.freezable.backend import Backend, F, Step

KERNEL_DTYPES = {torch.float32, torch.float64}
PLAIN_TYPES = {torch.nn.Parameter, torch.Tensor}
_ELEMENT_WISE = [
    "ASGD", "Adadelta", "Adagrad", "Adam", "AdamW", "Adamax", "NAdam", "RAdam", "RMSprop", "Rprop",
    "SGD", "SparseAdam",
]  # fmt: skip

_hooks = importlib.import_module("torch.optim.optimizer")  # torch.optim hides this module


def _array_of(tensor: torch.Tensor) -> np.ndarray | torch.Tensor:
    """A NumPy array if the kernels can take it, and otherwise this process's part of it."""
    if type(tensor) is not torch.Tensor or tensor.requires_grad:
        if not isinstance(tensor, torch.Tensor):
            return tensor
        if sharding.is_sharded(tensor):
            return tensor._local_tensor.detach()
        tensor = tensor.detach()
    is_plain = type(tensor) is torch.Tensor and not tensor.is_sparse
    return (
        tensor.numpy() if tensor.dtype in KERNEL_DTYPES and tensor.is_cpu and is_plain else tensor
    )


def start_for(param: torch.Tensor, start: float) -> complex:
    """torch treats a complex number as two real ones, so both parts start at `start`."""
    return complex(start, start) if param.is_complex() else start


@contextlib.contextmanager
def _no_grad() -> Iterator[None]:
    # A mask made under inference_mode, by a validation callback say, could never be changed again.
    with torch.inference_mode(False), torch.no_grad():
        yield


@contextlib.contextmanager
def _in_trial() -> Iterator[None]:
    # An optimizer that compiles its step would do so again for each tiny shape.
    with torch.random.fork_rng(devices=[]), torch.compiler.set_stance("force_eager"):
        yield


@torch._disable_dynamo
def _call_eagerly(function: Step, *args: object, **kwargs: object) -> object:
    return function(*args, **kwargs)


class TorchBackend(Backend):
    on_save = staticmethod(distributed_checkpoint.on_save)
    on_load = staticmethod(distributed_checkpoint.on_load)

    def new_state(self, param: torch.Tensor, start: float, dtype: object = None) -> torch.Tensor:
        return torch.full_like(param, start_for(param, start), dtype=dtype)

    def to_device(self, array: np.ndarray, param: torch.Tensor) -> torch.Tensor:
        # CUDA has read the array by the time this returns. An Apple GPU may read it later, when it
        # has been freed, so there the copy must block.
        return torch.from_numpy(array).to(param.device, non_blocking=param.is_cuda)

    def address(self, tensor: torch.Tensor) -> tuple[int, int]:
        storage = tensor.untyped_storage()
        offset = int(tensor.storage_offset()) * tensor.element_size()
        if type(tensor) in PLAIN_TYPES and (tensor.is_cpu or tensor.is_cuda):
            return 0, storage.data_ptr() + offset
        # On an Apple GPU, `data_ptr()` is no address: it only names a buffer.
        return storage._cdata, offset

    def pointers(self, params: list[torch.Tensor]) -> list[int]:
        return [param.data_ptr() if type(param) in PLAIN_TYPES else id(param) for param in params]

    def is_plain(self, tensor: torch.Tensor) -> bool:
        local = tensor._local_tensor if sharding.is_sharded(tensor) else tensor
        return type(local) in PLAIN_TYPES and not local.is_sparse and super().is_plain(local)

    def eagerly(self, step: F) -> F:
        # Which tensors a step works on depends on the masks, so there is no one graph to compile.
        @functools.wraps(step)
        def eager_step(*args: object, **kwargs: object) -> object:
            return _call_eagerly(step, *args, **kwargs)

        return eager_step  # type: ignore[return-value]


BACKEND = TorchBackend(
    tensor_type=torch.Tensor,
    optimizer_type=torch.optim.Optimizer,
    from_numpy=torch.from_numpy,
    new_step=lambda count: torch.tensor(
        count, dtype=torch.promote_types(torch.get_default_dtype(), torch.float32), device="cpu"
    ),
    array_of=_array_of,
    enable_grad=torch.enable_grad,
    no_grad=_no_grad,
    increment_version=torch.autograd.graph.increment_version,
    in_trial=_in_trial,
    with_hooks=torch.optim.Optimizer.profile_hook_step,
    global_step_hooks=(_hooks._global_optimizer_pre_hooks, _hooks._global_optimizer_post_hooks),
    element_wise_classes=frozenset(getattr(torch.optim, name) for name in _ELEMENT_WISE),
)
