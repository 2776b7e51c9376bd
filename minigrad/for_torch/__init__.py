"""Optimizers for real PyTorch that can freeze part of a parameter.

They are subclasses of those in `torch.optim`, take the same arguments, and load their checkpoints.

    from minigrad import for_torch

    optimizer = for_torch.AdamW(model.parameters(), lr=1e-3)
    optimizer.freeze(model.embedding.weight[:50_000])
"""

try:
    import torch as _torch  # noqa: F401
except ModuleNotFoundError as error:
    raise ModuleNotFoundError(
        "minigrad.for_torch needs PyTorch, which is not installed: pip install torch==2.13.0. "
        "For minigrad's own tensors, use minigrad.optim.",
        name="torch",
    ) from error

from minigrad.for_torch.optimizers import SGD, Adagrad, Adam, AdamW, RMSprop

__all__ = ["SGD", "Adagrad", "Adam", "AdamW", "RMSprop"]
