"""Switches that scripts set for repeatable or faster runs.

minigrad is always deterministic and multiplies in full precision, which every setting allows.
"""

from typing import Any

from minigrad.base.device import CPU
from minigrad.base.errors import unsupported
from minigrad.ops.arguments import export_own

_settings: dict[str, Any] = {"deterministic": False, "matmul precision": "highest"}


def use_deterministic_algorithms(mode: bool, *, warn_only: bool = False) -> None:
    """Record the request. Every operation in minigrad is deterministic either way."""
    _settings["deterministic"] = bool(mode)


def are_deterministic_algorithms_enabled() -> bool:
    """What `use_deterministic_algorithms` was last given."""
    return _settings["deterministic"]


def set_float32_matmul_precision(precision: str) -> None:
    """Record the least precision that the script accepts. minigrad always uses the highest."""
    if precision not in ("highest", "high", "medium"):
        raise ValueError(f"precision must be 'highest', 'high' or 'medium', not {precision!r}")
    _settings["matmul precision"] = precision


def get_float32_matmul_precision() -> str:
    """What `set_float32_matmul_precision` was last given."""
    return _settings["matmul precision"]


def get_default_device() -> Any:
    """The CPU, which is the only device."""
    return CPU


def set_default_device(device: Any) -> None:
    """Accept the CPU, which is the only device."""
    if device is not None and str(device).partition(":")[0] != "cpu":
        raise unsupported(f"the device '{device}'")


export_own(globals())
