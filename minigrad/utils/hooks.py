"""The handle that every `register_..._hook` returns, at the path where torch has it."""

from minigrad.autograd.hooks import RemovableHandle

__all__ = ["RemovableHandle"]
