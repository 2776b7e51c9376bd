"""Parameters that FSDP2 (`fully_shard`) has split by rows among processes.

Every process keeps the mask of the whole parameter, and applies its own rows of it. So a step
needs no communication, and any one process can save the masks for any number of others.
A tensor that is not sharded, such as any of minigrad's, is its own local part.
"""

from __future__ import annotations

from types import EllipsisType
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from minigrad.freezable.backend import Tensor

# Of ShardedTensor, FSDP1's two forms, and DeepSpeed's ZeRO-3.
_OTHER_MARKS = "local_shards", "_is_flat_param", "_fsdp_flattened", "ds_tensor"


def is_sharded(tensor: Any) -> bool:
    """Whether it is a DTensor. A build of torch without `distributed` lacks that class."""
    return hasattr(tensor, "placements")


def local(tensor: Any) -> Tensor:
    """The part of `tensor` that this process holds. Autograd does not see writes to it."""
    return (tensor._local_tensor if is_sharded(tensor) else tensor).data


def whole(tensor: Any) -> Tensor:
    """`tensor`, with every process's part."""
    return tensor.full_tensor() if is_sharded(tensor) else tensor


def local_rows(tensor: Any) -> slice | EllipsisType:
    """The rows that this process holds, or `...` for all. The last processes may have none."""
    if not is_sharded(tensor):
        return ...
    mesh = tensor.device_mesh
    size = -(-tensor.size(0) // mesh.size(-1)) if tensor.dim() else 0
    start = size * mesh.get_coordinate()[-1]
    return slice(start, start + size)


def refuse_unsupported(param: Any) -> None:
    """Raise if `param` is sharded in a way that a mask cannot follow."""
    if any(hasattr(param, mark) for mark in _OTHER_MARKS) or (
        is_sharded(param) and not _is_split_by_rows(param)
    ):
        raise NotImplementedError(
            "minigrad.for_torch does not support sharded parameters of this kind (FSDP1, ZeRO-3, "
            "or a DTensor that is not split by rows alone). FSDP2's fully_shard works, and so "
            "does DistributedDataParallel."
        )


def _is_split_by_rows(param: Any) -> bool:
    *outer, last = param.placements  # hybrid sharding replicates over the outer dimension
    is_rows = type(last).__name__ == "Shard" and last.dim == 0
    return is_rows and all(placement.is_replicate() for placement in outer)
