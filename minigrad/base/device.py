"""Where and how tensors are stored. minigrad has one answer: densely, on the CPU."""

from enum import Enum
from typing import Any

from minigrad.base.errors import unsupported

_DEVICE_TYPES = ("cpu", "cuda", "mps", "xpu", "xla", "meta", "hpu", "mtia")


class device:
    """A device name. Any can be named, but only "cpu" can hold a tensor."""

    def __init__(self, type: "str | int | device", index: int | None = None) -> None:
        name, _, number = (f"cuda:{type}" if isinstance(type, int) else str(type)).partition(":")
        if name not in _DEVICE_TYPES or not (number == "" or number.isdigit()):
            raise RuntimeError(f"Invalid device string: '{type}'. minigrad runs on 'cpu'.")
        self.type = name
        self.index = int(number) if number else index

    def __str__(self) -> str:
        return self.type if self.index is None else f"{self.type}:{self.index}"

    def __repr__(self) -> str:
        index = "" if self.index is None else f", index={self.index}"
        return f"device(type='{self.type}'{index})"

    def __eq__(self, other: object) -> bool:
        return isinstance(other, device) and str(self) == str(other)

    def __hash__(self) -> int:
        return hash(str(self))

    def __enter__(self) -> "device":
        check_device(self)
        return self

    def __exit__(self, *exception: object) -> None:
        pass


class _TorchConstant(Enum):
    def __repr__(self) -> str:
        return f"torch.{self.name}"

    __str__ = __repr__


class layout(_TorchConstant):
    strided = 0
    sparse_coo = 1


class memory_format(_TorchConstant):
    contiguous_format = 0
    preserve_format = 1
    channels_last = 2


CPU = device("cpu")
strided, sparse_coo = layout.strided, layout.sparse_coo
contiguous_format = memory_format.contiguous_format
preserve_format = memory_format.preserve_format
channels_last = memory_format.channels_last


def check_device(requested: Any) -> None:
    """Refuse any device but the CPU."""
    if requested is not None and device(requested).type != "cpu":
        raise unsupported(f"the device '{device(requested)}': it runs on the CPU only")
