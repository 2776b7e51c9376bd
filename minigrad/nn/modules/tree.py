"""Module methods that walk the tree of submodules: listing, switching modes and printing."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Any, TypeVar

from minigrad.nn.parameter import Parameter

if TYPE_CHECKING:
    from minigrad.nn.modules.module import Module
    from minigrad.tensors.tensor import Tensor

M = TypeVar("M", bound="Module")


def named_children(self: Module) -> Iterator[tuple[str, Module]]:
    """Yield (name, module) for each direct child, once even if it has two names."""
    seen = set()
    for name, child in self._modules.items():
        if child is not None and child not in seen:
            seen.add(child)
            yield name, child


def children(self: Module) -> Iterator[Module]:
    """Yield each direct child."""
    for _, child in self.named_children():
        yield child


def named_modules(
    self: Module, memo: set[Module] | None = None, prefix: str = "", remove_duplicate: bool = True
) -> Iterator[tuple[str, Module]]:
    """Yield (dotted name, module) for this module and all below it, parents first."""
    memo = set() if memo is None else memo
    if self in memo:
        return
    if remove_duplicate:
        memo.add(self)
    yield prefix, self
    for name, child in self._modules.items():
        if child is not None:
            yield from child.named_modules(memo, _join(prefix, name), remove_duplicate)


def modules(self: Module, remove_duplicate: bool = True) -> Iterator[Module]:
    """Yield this module and all below it, parents first."""
    for _, module in self.named_modules(remove_duplicate=remove_duplicate):
        yield module


def named_parameters(
    self: Module, prefix: str = "", recurse: bool = True, remove_duplicate: bool = True
) -> Iterator[tuple[str, Parameter]]:
    """Yield (dotted name, parameter). A tied parameter comes once, under its first name."""
    return _named_tensors(self, "_parameters", prefix, recurse, remove_duplicate)


def parameters(self: Module, recurse: bool = True) -> Iterator[Parameter]:
    """Yield each parameter once: what an optimizer takes."""
    for _, parameter in self.named_parameters(recurse=recurse):
        yield parameter


def named_buffers(
    self: Module, prefix: str = "", recurse: bool = True, remove_duplicate: bool = True
) -> Iterator[tuple[str, Tensor]]:
    """Yield (dotted name, buffer)."""
    return _named_tensors(self, "_buffers", prefix, recurse, remove_duplicate)


def buffers(self: Module, recurse: bool = True) -> Iterator[Tensor]:
    """Yield each buffer once."""
    for _, buffer in self.named_buffers(recurse=recurse):
        yield buffer


def _named_tensors(
    root: Module, registry: str, prefix: str, recurse: bool, remove_duplicate: bool
) -> Iterator[tuple[str, Any]]:
    seen = set()
    owners = (
        root.named_modules(prefix=prefix, remove_duplicate=remove_duplicate)
        if recurse
        else [(prefix, root)]
    )
    for path, module in owners:
        for name, tensor in getattr(module, registry).items():
            if tensor is not None and id(tensor) not in seen:
                if remove_duplicate:
                    seen.add(id(tensor))
                yield _join(path, name), tensor


def _join(path: str, name: str) -> str:
    return f"{path}.{name}" if path else name


def attribute(module: Module, name: str) -> Any:
    """One step along a dotted path."""
    if not hasattr(module, name):
        raise AttributeError(f"{module._get_name()} has no attribute `{name}`")
    return getattr(module, name)


def get_parameter(self: Module, target: str) -> Parameter:
    """The parameter at a dotted path such as "encoder.0.weight"."""
    path, _, name = target.rpartition(".")
    parameter = attribute(self.get_submodule(path), name)
    if not isinstance(parameter, Parameter):
        raise AttributeError(f"`{name}` is not an nn.Parameter")
    return parameter


def get_buffer(self: Module, target: str) -> Tensor:
    """The buffer at a dotted path such as "norm.running_mean"."""
    path, _, name = target.rpartition(".")
    owner = self.get_submodule(path)
    buffer = attribute(owner, name)
    if name not in owner._buffers:
        raise AttributeError(f"`{name}` is not a buffer")
    return buffer


def apply(self: M, fn: Callable[[Module], object]) -> M:
    """Call `fn` on every module below this one, children first, and then on this one."""
    for child in self.children():
        child.apply(fn)
    fn(self)
    return self


def train(self: M, mode: bool = True) -> M:
    """Set `training` here and below. Dropout and BatchNorm read it; autograd does not."""
    if not isinstance(mode, bool):
        raise ValueError(
            f"training mode is expected to be boolean, not {type(mode).__name__}: "
            "train() only switches the mode, it does not run training"
        )
    self.training = mode
    for child in self.children():
        child.train(mode)
    return self


def eval(self: M) -> M:
    """The same as `train(False)`. Gradients are still recorded: `no_grad()` stops that."""
    return self.train(False)


def requires_grad_(self: M, requires_grad: bool = True) -> M:
    """Set `requires_grad` on every parameter."""
    for parameter in self.parameters():
        parameter.requires_grad_(requires_grad)
    return self


def zero_grad(self: Module, set_to_none: bool = True) -> None:
    """Drop every parameter's gradient, or with `set_to_none=False` fill it with zeros.

    An optimizer skips a parameter whose gradient is None, but steps one whose gradient is zero.
    """
    for parameter in self.parameters():
        grad = parameter.grad
        if grad is None:
            continue
        if set_to_none:
            parameter.grad = None
            continue
        if grad.requires_grad:
            grad.detach_()
        grad.zero_()


def get_name(self: Module) -> str:
    """The name that printing shows."""
    return type(self).__name__


def extra_repr(self: Module) -> str:
    """The settings that printing shows between the brackets. Override it in your own layers."""
    return ""


def describe(self: Module) -> str:
    """The module's name and settings, with its children indented below."""
    settings = self.extra_repr()
    lines = settings.split("\n") if settings else []
    if len(lines) <= 1 and not self._modules:
        return f"{self._get_name()}({settings})"
    lines += [f"({name}): {child!r}" for name, child in self._modules.items()]
    return block(self._get_name(), lines)


def block(name: str, lines: list[str]) -> str:
    """`name(...)`, with the lines indented between the brackets."""
    return "\n".join([f"{name}(", *lines]).replace("\n", "\n  ") + "\n)"
