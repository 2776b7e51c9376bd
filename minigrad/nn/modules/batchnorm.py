"""Batch normalization."""

from typing import Any

from minigrad.base.dtypes import int64
from minigrad.nn import functional as F
from minigrad.nn.modules.normalization import _ScaleAndShift
from minigrad.nn.modules.utils import show
from minigrad.tensors.creation import ones, zeros
from minigrad.tensors.tensor import Tensor

__all__ = ["BatchNorm1d", "BatchNorm2d", "BatchNorm3d"]


class _NormBase(_ScaleAndShift):
    """The parameters and running statistics of a layer that normalizes each channel."""

    _version = 2  # version 1 had no num_batches_tracked

    def __init__(
        self,
        num_features: int,
        eps: float = 1e-5,
        momentum: float | None = 0.1,
        affine: bool = True,
        track_running_stats: bool = True,
        device: Any = None,
        dtype: Any = None,
        *,
        bias: bool = True,
    ) -> None:
        super().__init__((num_features,), affine, bias, device, dtype)
        self.num_features = num_features
        self.eps = eps
        self.momentum = momentum
        self.affine = affine
        self.track_running_stats = track_running_stats
        statistics = {
            "running_mean": zeros(num_features, device=device, dtype=dtype),
            "running_var": ones(num_features, device=device, dtype=dtype),
            "num_batches_tracked": zeros((), dtype=int64),
        }
        for name, value in statistics.items():
            self.register_buffer(name, value if track_running_stats else None)
        self.reset_parameters()

    def reset_running_stats(self) -> None:
        """Forget every batch seen so far."""
        if self.track_running_stats:
            self.running_mean.zero_()
            self.running_var.fill_(1)
            self.num_batches_tracked.zero_()

    def reset_parameters(self) -> None:
        """Reset the weight, the bias and the running statistics."""
        self.reset_running_stats()
        super().reset_parameters()

    def _load_from_state_dict(
        self, state_dict: dict[str, Any], prefix: str, local_metadata: dict[str, Any], *rest: Any
    ) -> None:
        if self.track_running_stats and (local_metadata.get("version") or 1) < 2:
            state_dict.setdefault(prefix + "num_batches_tracked", self.num_batches_tracked)
        super()._load_from_state_dict(state_dict, prefix, local_metadata, *rest)

    def extra_repr(self) -> str:
        return (
            f"{self.num_features}, {show(self, 'eps', 'momentum', 'affine')}, "
            f"bias={self.bias is not None}, {show(self, 'track_running_stats')}"
        )


class _BatchNorm(_NormBase):
    """Normalize by the batch's statistics in training, and by their running averages in eval."""

    _input_dims: tuple[int, ...]

    def _check_input_dim(self, input: Tensor) -> None:
        if input.ndim not in self._input_dims:
            expected = " or ".join(f"{dims}D" for dims in self._input_dims)
            raise ValueError(
                f"expected {expected} input (got {input.ndim}D input): {type(self).__name__} "
                "wants the batch first and the channels second"
            )

    def forward(self, input: Tensor) -> Tensor:
        self._check_input_dim(input)
        mean, var = self.running_mean, self.running_var
        momentum = self.momentum or 0.0
        if self.training and not self.track_running_stats:
            mean = var = None
        elif self.training and (count := self.num_batches_tracked) is not None:
            count.add_(1)
            if self.momentum is None:  # weigh every batch so far equally
                momentum = 1 / count.item()
        from_batch = self.training or (mean is None and var is None)
        return F.batch_norm(
            input, mean, var, self.weight, self.bias, from_batch, momentum, self.eps
        )


class BatchNorm1d(_BatchNorm):
    """Normalize each channel of an (N, C) or (N, C, L) input over the batch.

    Every forward in training mode updates the running statistics, even under `no_grad` or with
    `requires_grad=False`. Only `eval()` stops that.
    """

    _input_dims = (2, 3)


class BatchNorm2d(_BatchNorm):
    """`BatchNorm1d` for images of shape (N, C, H, W)."""

    _input_dims = (4,)


class BatchNorm3d(_BatchNorm):
    """`BatchNorm1d` for volumes of shape (N, C, D, H, W)."""

    _input_dims = (5,)
