"""Seeing each tensor operation: through a TorchFunctionMode on torch, by patches on minigrad."""

import threading
import warnings
import weakref
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from functools import cache, partial
from operator import attrgetter
from pathlib import Path
from types import SimpleNamespace
from typing import Any

from minigrad.autograd import writes
from minigrad.autograd.op import Op
from minigrad.explain import events
from minigrad.explain.engines import Module, Tensor, is_finite
from minigrad.explain.probes.patches import Function, Patches, thread
from minigrad.explain.sites import NOWHERE, Site
from minigrad.ops import arguments
from minigrad.tensors.methods import TensorMethods

_VIEW_PROPERTIES = ("T", "mT", "data")
_NOT_OPS = {
    "backward", "grad", "size", "dim", "numel", "is_floating_point", "__len__", "__hash__",
    "_set_grad_enabled", "register_hook", "register_post_accumulate_grad_hook",
}  # fmt: skip
_OPERATORS = (
    "lt", "le", "gt", "ge", "eq", "ne", "add", "radd", "iadd", "sub", "rsub", "isub", "mul", "rmul",
    "imul", "truediv", "rtruediv", "itruediv", "floordiv", "mod", "pow", "rpow", "neg", "setitem",
    "getitem", "and", "or", "xor", "invert", "repr", "format", "bool", "deepcopy",
)  # fmt: skip
# The bulk of any network. Once a run has settled down, they get a cheaper event.
_ROUTINE = {
    "t", "addmm", "linear", "matmul", "mm", "bmm", "view", "reshape", "transpose", "relu", "tanh",
    "gelu", "conv2d", "convolution", "logsoftmax", "nllloss", "cross_entropy", "mse_loss",
    "mseloss",
}  # fmt: skip
_FACTORIES = "zeros", "ones", "empty", "full", "rand", "randn", "linspace", "eye"
_FROM_DATA = "tensor", "as_tensor"
_LONGEST_LITERAL = 16
_OTHER_METHODS = "detach", "long", "int", "bool", "requires_grad_", "retain_grad", *events.ESCAPES
# Reported though they give no tensor.
_WITHOUT_RESULT = events.ESCAPES | events.READS | {"retain_grad"}
# Reported even from a `no_grad` block that is being skipped, as is any name that ends in one "_".
_NEVER_SKIPPED = {"__setitem__", "__iadd__", "__isub__", "__imul__", "__itruediv__", "detach"}
_FIRST_RUNS = 3  # of a `no_grad` block are reported, and after that ever fewer
_MOST_IN_BLOCK = 5000  # operations
_MOST_CALLS = 4  # of one module in one block


class _Block(threading.local):
    """The block, if any, in which this thread is running without recording."""

    switch: Site | None = None
    ops_left = _MOST_IN_BLOCK  # that will be reported

    def __init__(self) -> None:
        self.calls: Counter[int] = Counter()  # by the module's id


class Tracer:
    """What both engines share. Between `pause` and `resume`, a thread's operations are not seen."""

    def __init__(self, patches: Patches) -> None:
        self.patches, self._tensor = patches, patches.engine.Tensor
        self._paused: set[int] = set()
        self._version_of: Callable[[Tensor], int] = attrgetter("_version")
        self._report_constructor(patches.engine.nn.Parameter)
        patches.around(warnings, "_showwarnmsg", self._show_warning)
        self._is_recording = patches.engine.is_grad_enabled
        self.block = _Block()
        self._runs: Counter[object] = Counter()  # of each `no_grad` block
        for switch in ("no_grad", "inference_mode"):
            patches.around(getattr(patches.engine, switch), "__enter__", self._switch)
        patches.around(patches.engine.set_grad_enabled, "__init__", self._switch)

    def _report_constructor(self, cls: Any) -> None:
        new = self.patches.wrap(cls.__new__, partial(self.run, cls.__name__))
        self.patches.replace(cls, "__new__", staticmethod(new))

    def _switch(self, original: Function, /, *args: Any, **kwargs: Any) -> Any:
        """Note where recording is switched off. Evaluation repeats itself, so most is skipped."""
        was_recording = self._is_recording()
        result = original(*args, **kwargs)
        if was_recording and not self._is_recording():
            caller = self.patches.sites.caller()
            if "grad_mode" in caller.module:
                return result  # one switch is made of another
            runs = self._runs[caller] = self._runs[caller] + 1
            if runs <= _FIRST_RUNS or runs.bit_count() == 1 or not caller.is_users:
                self.open_block(self.patches.guard(self.patches.sites.here))
            else:
                self._skip_the_rest()
        return result

    def _skip_the_rest(self) -> None:
        self.block.ops_left = 0
        self.patches.dispatch(events.OpsSkipped())

    def count_call(self, module: Module) -> None:
        """A block that calls one layer again and again, as in a rollout, shows nothing new."""
        if not self._is_recording() and module._parameters:
            self.block.calls[id(module)] += 1
            if self.block.calls[id(module)] > _MOST_CALLS:
                self._skip_the_rest()

    def open_block(self, switch: Site | None) -> tuple[Site | None, int]:
        """Report what runs without recording from now on. Returns how things were."""
        before = self.block.switch, self.block.ops_left
        self.restore_block((switch, _MOST_IN_BLOCK))
        self.block.calls.clear()
        return before

    def restore_block(self, before: tuple[Site | None, int]) -> None:
        self.block.switch, self.block.ops_left = before

    def is_skipping(self, name: str = "") -> bool:
        if self.block.ops_left > 0 or self._is_recording():
            return False
        is_write = name.endswith("=") or (name.endswith("_") and not name.endswith("__"))
        return not (is_write or name in _NEVER_SKIPPED or name == "data")

    def pause(self) -> bool:
        """Returns whether they were being seen."""
        was_on = threading.get_ident() not in self._paused
        self._paused.add(threading.get_ident())
        return was_on

    def resume(self) -> bool:
        """Returns whether they were not being seen."""
        was_off = threading.get_ident() in self._paused
        self._paused.discard(threading.get_ident())
        return was_off

    def unseen(self, function: Function, /, *args: Any, **kwargs: Any) -> Any:
        """Call a function whose operations are not the user's own."""
        was_on = self.pause()
        try:
            return function(*args, **kwargs)
        finally:
            if was_on:
                self.resume()

    def run(self, name: str, function: Function, /, *args: Any, **kwargs: Any) -> Any:
        """Call `function`, and report it as one operation whatever it is made of."""
        if thread.is_observing or self.is_skipping(name) or not self.pause():
            return function(*args, **kwargs)
        try:
            return self.call(name, function, args, kwargs)
        finally:
            self.resume()

    def call(self, name: str, function: Function, args: Any, kwargs: dict[str, Any]) -> Any:
        inputs = self.tensors_in([*args, *kwargs.values()] if kwargs else args)
        if name in _FROM_DATA and not inputs:
            inputs = self._nested_in(args)
        version_of = self._version_of
        versions = list(map(version_of, inputs))
        try:
            result = function(*args, **kwargs)
        except Exception as error:
            self.patches.emit_here(events.OpFailed, error, name, args)
            raise
        written = [x for x, version in zip(inputs, versions) if version_of(x) != version]
        if not written and self._reported_as_routine(name, inputs, result):
            return result
        outputs = self.tensors_in([result])
        if outputs or written or name in _WITHOUT_RESULT or name[-1] == "=":
            is_recording = (
                self._is_recording() and not self.patches.engine.is_inference_mode_enabled()
            )
            switch = None if is_recording else self._count_unrecorded()
            details = name, function, args, kwargs, inputs, outputs, written, result, switch
            is_edit = bool(written) or name[-1] == "=" or name == "requires_grad_"
            self.patches.emit_here(events.Op, *details, named=is_edit)
        return result

    def _reported_as_routine(self, name: str, inputs: list[Tensor], result: Tensor) -> bool:
        if self.patches.attention.passes_left or name not in _ROUTINE:
            return False
        with self.patches.unseen():
            if not (result.requires_grad and is_finite(result)):
                return False
            self.patches.dispatch(events.RoutineOp(name, inputs, result))
        return True

    def _count_unrecorded(self) -> Site:
        self.block.ops_left -= 1
        if not self.block.ops_left:
            self._skip_the_rest()
        return NOWHERE if self.block.switch is None else self.block.switch

    def read_grad(self, getter: Function, tensor: Tensor) -> Tensor | None:
        grad = getter(tensor)
        if grad is None and threading.get_ident() not in self._paused:
            self.patches.emit_here(events.GradWasNone, tensor)
        return grad

    def tensors_in(self, values: Iterable[object]) -> list[Tensor]:
        found: list[Any] = []
        for value in values:
            if isinstance(value, self._tensor):
                found.append(value)
            elif isinstance(value, list | tuple) and value and isinstance(value[0], self._tensor):
                found += [item for item in value if isinstance(item, self._tensor)]
        return found

    def _nested_in(self, values: Sequence[Any]) -> list[Tensor]:
        """Such as the `c` in `[[1, 0], [0, c]]`. A long list is data, and is not searched."""
        found = [value for value in values if isinstance(value, self._tensor)]
        for value in values:
            if isinstance(value, list | tuple) and len(value) <= _LONGEST_LITERAL:
                found += self._nested_in(value)
        return found

    def _show_warning(self, show: Function, message: warnings.WarningMessage) -> None:
        """The engine gives its warnings the line that called it, and that is now one of ours."""
        is_ours = Path(message.filename).parent == Path(__file__).parent
        if is_ours and (site := self.patches.sites.here()):
            message.filename, message.lineno = site.file, site.line
        show(message)


@cache
def _name_of(op: Op) -> str:
    return op.name.partition("Backward")[0].lower()


class MinigradTracer(Tracer):
    def __init__(self, patches: Patches) -> None:
        super().__init__(patches)
        methods = [name for name in vars(TensorMethods) if not name.startswith("_")]
        operators = [f"__{name}__" for name in _OPERATORS]
        for name in dict.fromkeys([*methods, *operators, *_OTHER_METHODS]):
            patches.around(Tensor, name, partial(self.run, name))
        for name in _FACTORIES:
            patches.around(patches.engine, name, partial(self.run, name))
        for name in ("linear", "cross_entropy"):  # one event for each, as on torch
            patches.around(patches.engine.nn.functional, name, partial(self.run, name))
        data, grad, flag = (getattr(Tensor, name) for name in ("data", "grad", "requires_grad"))
        self._report_property("data", data, patches.wrap(data.fget, partial(self.run, "data")))
        self._report_property("grad", grad, partial(self.read_grad, grad.fget))
        self._report_property("requires_grad", flag, flag.fget)
        self._report_constructor(patches.engine.autograd.Variable)
        patches.around(Op, "forward", self._op_forward)
        patches.around(writes, "end_write", self._end_write)
        arguments.observers.append(self._observed)
        patches.callback(arguments.observers.remove, self._observed)

    def _report_property(self, name: str, old: Any, getter: Function) -> None:
        setter = self.patches.wrap(old.fset, partial(self.run, f"{name}="))
        self.patches.replace(Tensor, name, property(getter, setter, old.fdel))

    def _observed(self, function: Function) -> Function:
        return partial(self.run, getattr(function, "__name__", None) or function.args[0], function)  # type: ignore[attr-defined]

    def _op_forward(self, forward: Function, op: Op, inputs: Sequence[object], options: Any) -> Any:
        name = _name_of(op)
        if threading.get_ident() in self._paused:  # it is part of something that is reported
            return forward(op, inputs, options)
        return self.run(name, lambda *inputs: forward(op, inputs, options), *inputs)

    def _end_write(self, end_write: Function, target: Tensor, node: object) -> None:
        self.run("write", end_write, target, node)


class TorchTracer(Tracer):
    def __init__(self, patches: Patches) -> None:
        super().__init__(patches)
        torch, handle = patches.engine, self._handle

        class Mode(torch.overrides.TorchFunctionMode):  # type: ignore[name-defined]
            def __torch_function__(
                self, function: Any, types: Any, args: Any = (), kwargs: Any = None
            ) -> Any:
                if torch.compiler.is_compiling():
                    return function(*args, **(kwargs or {}))
                return handle(function, args, kwargs or {})

        self._mode, self._torch = Mode(), torch
        self._plain = torch.Tensor, torch.nn.Parameter
        self._version_of = self._read_version
        self.resume()
        patches.callback(self.pause)
        # `swap_tensors`, which moves sharded modules, refuses a tensor with weak references. Ours
        # come to no harm.
        lenient: dict[str, Any] = vars(weakref) | {"getweakrefs": lambda tensor: []}
        patches.replace(torch.utils, "weakref", SimpleNamespace(**lenient))
        patches.around(threading.Thread, "_bootstrap_inner", self._in_new_thread)
        patches.around(type(torch.autograd.Variable), "__call__", partial(self.run, "Variable"))

    # Taking the mode off torch's stack of modes makes a pause cost nothing, and lets torch take
    # the fast paths that it keeps for when there is none.

    def pause(self) -> bool:
        return self._restack(on=False)

    def resume(self) -> bool:
        return self.patches.is_active and not self._restack(on=True)

    def _restack(self, on: bool) -> bool:
        C = self._torch._C
        modes = [C._pop_torch_function_stack() for _ in range(C._len_torch_function_stack())]
        others = [mode for mode in reversed(modes) if mode is not self._mode]
        # Those entered by `with` are left from the top, and a default device must be at the bottom.
        default = others and vars(self._torch._GLOBAL_DEVICE_CONTEXT).get("device_context")
        at = sum(mode is default for mode in others[:1])
        ours = [self._mode] if on else []
        for mode in others[:at] + ours + others[at:]:
            C._push_on_torch_function_stack(mode)
        return len(others) < len(modes)

    def _read_version(self, tensor: Tensor) -> int:
        try:
            if type(tensor) in self._plain:
                return tensor._version
            with self.patches.unseen():
                return tensor._version
        except RuntimeError:  # an inference tensor has none
            return 0

    def _in_new_thread(self, bootstrap: Function, new: threading.Thread) -> None:
        self.resume()
        try:
            bootstrap(new)
        finally:
            self.pause()

    def _handle(self, function: Any, args: Any, kwargs: dict[str, Any]) -> Any:
        name = getattr(function, "__name__", "")
        if name in _NOT_OPS or thread.is_observing or not self.patches.is_active:
            return function(*args, **kwargs)
        if name == "__get__":
            name = getattr(function.__self__, "__name__", "")
            if name == "grad":
                return self.read_grad(function, *args)
            if name not in _VIEW_PROPERTIES:
                return function(*args)
        elif name == "__set__":
            name = f"{getattr(function.__self__, '__name__', '')}="
        if self.is_skipping(name):
            return function(*args, **kwargs)
        C = self._torch._C
        if not name or C._get_tracing_state() or C._are_functorch_transforms_active():
            return function(*args, **kwargs)
        return self.call(name, function, args, kwargs)
