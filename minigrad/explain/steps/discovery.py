"""Find a script's models, optimizers and parameters, for `minigrad why`."""

import threading
import weakref
from collections.abc import Iterator
from contextlib import contextmanager
from types import ModuleType
from typing import Any

import numpy as np

from minigrad.explain.steps.engines import Tensor, flat
from minigrad.explain.steps.recorder import Recorder


@contextmanager
def watch_everything(engine: ModuleType) -> Iterator[Recorder]:
    """Record every model and optimizer that is made within the block."""
    recorder = Recorder(engine)
    patches = recorder.patches
    try:
        for method in ("__init__", "__setstate__"):  # the second is for copies and loaded objects
            if hasattr(engine.nn.Module, method):
                patches.after(engine.nn.Module, method, recorder.models.add)
            patches.after(engine.optim.Optimizer, method, recorder.add_optimizer)
        finder = _LeafFinder(recorder)
        patches.around(engine.Tensor, "backward", finder.backward)
        patches.around(engine.autograd, "backward", finder.backward)
        recorder.layers.start()
        yield recorder
    finally:
        recorder.close()


class _LeafFinder:
    """Walks the graph before each backward: whatever gets a gradient is in there."""

    def __init__(self, recorder: Recorder) -> None:
        self._recorder = recorder
        self._seen_once: weakref.WeakValueDictionary[int, Tensor] = weakref.WeakValueDictionary()
        self._thread = threading.local()

    def backward(self, original: Any, *args: Any, **kwargs: Any) -> Any:
        roots = args[0] if args else kwargs.get("tensors")
        if roots is getattr(self._thread, "roots", None):  # Tensor.backward calling autograd's
            return original(*args, **kwargs)
        guard = self._recorder.patches.guard
        passing = guard(self._track_leaves, roots)
        self._thread.roots = roots
        try:
            result = original(*args, **kwargs)
        finally:
            self._thread.roots = None
        if passing and not self._recorder.non_finite.suspects:
            guard(self._check_finite, passing)
        return result

    def _track_leaves(self, roots: Any) -> list[Tensor]:
        """Track what lasts, and return the other leaves, such as this batch's input."""
        recorder = self._recorder
        passing, lasting = [], []
        for leaf in leaves_behind(roots if isinstance(roots, list | tuple) else [roots]):
            record = recorder.records.get(id(leaf))
            if record is not None and record.tensor() is leaf:
                continue
            if isinstance(leaf, recorder.engine.nn.Parameter) or id(leaf) in self._seen_once:
                lasting.append(leaf)
            else:
                self._seen_once[id(leaf)] = leaf
                passing.append(leaf)
        if lasting:
            recorder.survey()
            for leaf in lasting:
                recorder.track(leaf)
        return passing

    def _check_finite(self, leaves: list[Tensor]) -> None:
        for leaf in leaves:
            if leaf.grad is None or not leaf.is_floating_point():
                continue
            if not np.isfinite(flat(leaf.grad)).all() and (record := self._recorder.track(leaf)):
                self._recorder.gradient_arrived(record, leaf)


def leaves_behind(roots: Any) -> list[Tensor]:
    pending = [node for root in roots if (node := getattr(root, "grad_fn", None)) is not None]
    seen = set(pending)
    leaves = []
    while pending:
        node = pending.pop()
        edges = node.next_functions
        if not edges and hasattr(node, "variable"):
            leaves.append(node.variable)
        for child, _ in edges:
            if child is not None and child not in seen:
                seen.add(child)
                pending.append(child)
    return leaves
