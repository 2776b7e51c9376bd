"""Mixed precision, switched off: how GPU scripts run on torch when there is no GPU."""

from contextlib import AbstractContextManager, ContextDecorator
from typing import Any

from minigrad.base.errors import unsupported, warn


def _stay_off(name: str, device: Any, enabled: bool) -> None:
    if not enabled:
        return
    if str(device) == "cpu":
        raise unsupported(f"{name} (half precision)")
    warn(f"{name} was asked for on {device}, which is not available. Disabling.")


class autocast(ContextDecorator, AbstractContextManager["autocast"]):
    """Changes nothing when disabled or meant for a GPU. Half precision on the CPU is refused."""

    def __init__(
        self, device_type: str, dtype: Any = None, enabled: bool = True, cache_enabled: Any = None
    ) -> None:
        _stay_off("torch.autocast", device_type, enabled)

    def __exit__(self, *exception: object) -> None:
        return None


class GradScaler:
    """A disabled gradient scaler: the loss and the step pass through it unchanged."""

    def __init__(
        self,
        device: str = "cuda",
        init_scale: float = 65536.0,
        growth_factor: float = 2.0,
        backoff_factor: float = 0.5,
        growth_interval: int = 2000,
        enabled: bool = True,
    ) -> None:
        _stay_off("torch.amp.GradScaler", device, enabled)

    def scale(self, outputs: Any) -> Any:
        """Return the loss as it is."""
        return outputs

    def unscale_(self, optimizer: Any) -> None:
        """Leave the gradients as they are."""

    def step(self, optimizer: Any, *args: Any, **kwargs: Any) -> Any:
        """Call `optimizer.step`."""
        return optimizer.step(*args, **kwargs)

    def update(self, new_scale: Any = None) -> None:
        """Keep the scale at 1."""

    def get_scale(self) -> float:
        """Always 1."""
        return 1.0

    def is_enabled(self) -> bool:
        """Always False."""
        return False

    def state_dict(self) -> dict[str, Any]:
        """A disabled scaler has no state."""
        return {}

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        """A disabled scaler has no state."""


def cuda_autocast(enabled: bool = True, dtype: Any = None, cache_enabled: Any = True) -> autocast:
    """The older spelling of `autocast("cuda")`."""
    return autocast("cuda", dtype, enabled, cache_enabled)


def cuda_grad_scaler(*args: Any, **kwargs: Any) -> GradScaler:
    """The older spelling of `GradScaler("cuda")`."""
    return GradScaler("cuda", *args, **kwargs)
