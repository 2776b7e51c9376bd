"""What torch says about GPUs on a machine that has none."""

from typing import Any

from minigrad.compat import mixed_precision
from minigrad.compat.stand_in import StandIn

__all__ = ["accelerator", "backends", "compiler", "cuda", "distributed", "jit", "mps", "xpu"]


def _no(*args: Any, **kwargs: Any) -> bool:
    """False: minigrad runs on the CPU only."""
    return False


def _zero(*args: Any, **kwargs: Any) -> int:
    """0: minigrad runs on the CPU only."""
    return 0


def _nothing(*args: Any, **kwargs: Any) -> None:
    """Do nothing: there is no GPU to do it on."""


def _absent(name: str, **more: Any) -> StandIn:
    return StandIn(
        name,
        is_available=_no,
        is_initialized=_no,
        device_count=_zero,
        manual_seed=_nothing,
        manual_seed_all=_nothing,
        empty_cache=_nothing,
        memory_allocated=_zero,
        max_memory_allocated=_zero,
        memory_reserved=_zero,
        is_bf16_supported=_no,
        **more,
    )


def _backend(name: str, **flags: Any) -> StandIn:
    """Scripts set these flags by habit. As on torch without the backend, nothing reads them."""
    return StandIn(f"torch.backends.{name}", is_available=_no, is_built=_no, **flags)


cuda = _absent(
    "torch.cuda",
    amp=StandIn(
        "torch.cuda.amp",
        autocast=mixed_precision.cuda_autocast,
        GradScaler=mixed_precision.cuda_grad_scaler,
    ),
    get_rng_state_all=list,
    set_rng_state_all=_nothing,
)
mps = _absent("torch.mps")
xpu = _absent("torch.xpu")
accelerator = _absent("torch.accelerator", current_accelerator=_nothing)
distributed = StandIn("torch.distributed", is_available=_no, is_initialized=_no)

backends = StandIn(
    "torch.backends",
    cudnn=_backend(
        "cudnn", enabled=True, benchmark=False, deterministic=False, allow_tf32=True,
        version=_nothing,
    ),
    cuda=_backend("cuda", matmul=StandIn("torch.backends.cuda.matmul", allow_tf32=False)),
    mps=_backend("mps"),
    mkl=_backend("mkl"),
    mkldnn=_backend("mkldnn", enabled=True),
)  # fmt: skip

jit = StandIn("torch.jit", is_scripting=_no, is_tracing=_no)
compiler = StandIn("torch.compiler", is_compiling=_no)
