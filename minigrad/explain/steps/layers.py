"""What only the forward pass shows: normalization layers at work, and embedding look-ups."""

import weakref
from typing import TYPE_CHECKING, Any

import numpy as np

from minigrad.explain.steps.engines import Module, Tensor, compiling_check
from minigrad.explain.steps.norms import Norm, updates_statistics, witnesses

if TYPE_CHECKING:
    from minigrad.explain.steps.recorder import Recorder


class Layers:
    """Looks at each module as it is called."""

    def __init__(self, recorder: "Recorder") -> None:
        self._recorder = recorder
        self._is_compiling = compiling_check(recorder.engine)
        self.norms: dict[int, tuple[weakref.ref[Module], Norm]] = {}  # by the layer's id
        self._ids: dict[int, Tensor] = {}  # each embedding's last input

    def start(self) -> None:
        # One global hook: a hook on the layer itself would be copied and saved along with it.
        engine = self._recorder.engine
        handle = engine.nn.modules.module.register_module_forward_pre_hook(self._module_called)
        self._recorder.patches.callback(handle.remove)

    def is_of_interest(self, module: Module) -> bool:
        return "running_mean" in module._buffers or isinstance(
            module, self._recorder.engine.nn.Embedding
        )

    def ids_of(self, layer: Module | None) -> np.ndarray | None:
        ids = self._ids.get(id(layer))
        return None if ids is None else ids.numpy(force=True)

    def sweep(self) -> None:
        """Turn the layers that the script has dropped into findings."""
        for key, (reference, norm) in list(self.norms.items()):
            if reference() is None:
                self._recorder.retired.add_norm(norm)
                del self.norms[key]

    def _module_called(self, module: Module, args: Any) -> None:
        if not self._is_compiling() and self.is_of_interest(module):
            self._recorder.patches.guard(self._look_at, module, args)

    def _look_at(self, module: Module, args: Any) -> None:
        recorder = self._recorder
        if module not in recorder.models:
            return
        if isinstance(module, recorder.engine.nn.Embedding):
            if id(module) not in self._ids:
                weakref.finalize(module, self._ids.pop, id(module), None)
            self._ids[id(module)] = args[0] if args else None
        elif updates_statistics(module):
            self._norm_called(module)

    def _norm_called(self, layer: Module) -> None:
        recorder = self._recorder
        reference, norm = self.norms.get(id(layer), (None, None))
        if reference is None or norm is None or reference() is not layer:
            self.sweep()
            if recorder.models.place_of(layer) is None:
                recorder.models.survey()
            norm = Norm(layer, recorder.models.place_of(layer))
            self.norms[id(layer)] = weakref.ref(layer), norm

        tensors = witnesses(layer, norm.place and norm.place.layer())
        states = [self._state(tensor) for tensor in tensors]
        if states and "learning" not in states:
            norm.frozen_pass(
                recorder.latest_step + 1, tensors[0], is_declared="unheld" not in states
            )
        else:
            norm.end_spell()

    def _state(self, tensor: Tensor) -> str:
        if not tensor.requires_grad:
            return "frozen"
        record = self._recorder.records.get(id(tensor))
        if record is None or record.holder is None:
            return "unheld"
        is_masked = record.ledger is not None and record.ledger.meant.all()
        frozen = record.frozen()
        return "frozen" if is_masked or (frozen is not None and frozen.all()) else "learning"
