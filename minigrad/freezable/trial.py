"""Does an optimizer treat elements independently? Its name does not tell, but a trial does.

Two tiny copies of the optimizer take a few steps on the same problem. One has a single parameter,
parts of which we freeze and thaw. The other carries out the definition: it has a parameter for each
element. If their weights agree after every step, the optimizer has passed.
"""

from __future__ import annotations

import contextlib
import copy
import inspect
import random
import warnings
from collections import OrderedDict, defaultdict
from collections.abc import Callable
from itertools import product
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from minigrad.freezable import doubts, sharding
from minigrad.freezable.guard import ending_with
from minigrad.freezable.guarded_methods import GuardedAttribute
from minigrad.freezable.nesting import Key, Muting, Nest, State
from minigrad.freezable.proxies import is_piece, like

if TYPE_CHECKING:
    from minigrad.freezable.backend import Optimizer, Tensor
    from minigrad.freezable.cohorts import CohortFreezer

# For each step: the size of the gradients, and what is frozen. Some rules only couple elements when
# gradients are large, as clipping does, or small.
_NOTHING, _ALL, _LAST_ROW, _COLUMN = np.s_[:0], np.s_[:], np.s_[-1], np.s_[..., 1]
_STEPS: list[tuple[float, Any]] = [
    (1.0, _LAST_ROW), (1.0, _LAST_ROW), (100.0, _LAST_ROW), (0.01, _COLUMN), (1.0, _NOTHING),
    (0.1, _COLUMN), (30.0, _NOTHING), (1.0, _ALL), (1e-4, _LAST_ROW), (1.0, _NOTHING),
    (1.0, _COLUMN), (1.0, _COLUMN), (100.0, _LAST_ROW), (0.1, _NOTHING), (1.0, _NOTHING),
]  # fmt: skip
# At this step the gradient is orthogonal to the weights, as it is before a normalization layer.
# Only then does SGDP couple elements.
_ORTHOGONAL_AT = 1
# Before the last four steps, the counters jump to just below a round number. That ends a warm-up,
# and sets off what a rule does at every 20th or 1,000th step.
_JUMP_AT, _JUMP_TO = len(_STEPS) - 4, 100_000 - 3


class Verdict(NamedTuple):
    element_wise: bool
    makes_state: bool = True  # in `step`, for a parameter that has none
    scalar_keys: frozenset[Key] = frozenset()  # not per element, even if its shape suggests that
    example: tuple[tuple[Key, object], ...] = ()  # the state of a tiny parameter
    sparse: bool = False  # it only accepts sparse gradients


def verdict(freezer: CohortFreezer, param: Tensor) -> Verdict:
    backend, nest = freezer.backend, freezer.nest()
    if not freezer.is_known and (
        freezer.has_foreign_step
        or doubts.keeps_state_elsewhere(backend, nest)
        or doubts.code_reaches_outside(backend, nest)
    ):
        return Verdict(False)  # and no trial: the copy might write to the real weights
    group, state = freezer.index.group_of(param), nest.read(param)
    settings = (*state.items(), *vars(param).items(), *group.items())
    flags = [(key, value) for key, value in settings if isinstance(value, bool | str)]
    kind = freezer.index.group_number(param), param.dim(), param.device, *flags
    found = _once(freezer, kind, lambda: _judge(freezer, param))
    if found.element_wise and not freezer.is_known and not state:
        sized_kind = kind, param.shape, param.dtype
        found = _once(freezer, sized_kind, lambda: _judge_at_full_size(freezer, param, found))
    return found._replace(element_wise=found.element_wise and not freezer.doubts_about([param]))


def _once(freezer: CohortFreezer, kind: object, judge: Callable[[], Verdict]) -> Verdict:
    """Run a trial once for each kind of parameter. It leaves the random generators as they were."""
    if kind not in freezer.trials:
        backend = freezer.backend
        with contextlib.ExitStack() as stack:
            stack.callback(random.setstate, random.getstate())
            stack.callback(np.random.set_state, np.random.get_state())
            with backend.no_grad(), backend.in_trial(), warnings.catch_warnings(action="ignore"):
                freezer.trials[kind] = judge()
    return freezer.trials[kind]


def _judge(freezer: CohortFreezer, param: Tensor) -> Verdict:
    backend = freezer.backend
    shape = (8,) if param.dim() < 2 else (4, 2, 2, *[1] * param.dim())[: param.dim()]
    dtype = np.float64 if param.device.type == "cpu" else np.float32
    values = np.random.default_rng(0).normal(size=(1 + len(_STEPS), *shape)).astype(dtype)
    start, *targets = backend.from_numpy(values).to(param.device)
    for makes_state, sparse in product((True, False), (False, True)):
        hoped = Verdict(True, makes_state, sparse=sparse)
        try:
            plain = _Copy(freezer, param, [start], hoped)
            for target in targets[:2]:
                plain.step(1.0, [target])
        except Exception:  # it wants the state from its constructor, or sparse gradients
            continue
        state = plain.state()
        keys = frozenset(key for key in state if not is_piece(backend, state[key], start))
        hoped = hoped._replace(scalar_keys=keys, example=tuple(state.items()))
        passes = freezer.is_known or (
            not plain.is_doubtful() and _follows_definition(freezer, param, hoped, start, targets)
        )
        return hoped._replace(element_wise=passes)
    return Verdict(False)


def _follows_definition(
    freezer: CohortFreezer, param: Tensor, hoped: Verdict, start: Tensor, targets: list[Tensor]
) -> bool:
    def elements(tensor: Tensor) -> list[Tensor]:
        return list(tensor.reshape(-1, *[1] * tensor.dim()))

    tolerance = 1e-7 if start.element_size() == 8 else 1e-4
    for takes_none in (True, False):  # a simple rule may not expect a gradient of None
        try:
            masked = _Copy(freezer, param, [start], hoped)
            split = _Copy(freezer, param, elements(start), hoped)
            first = masked.counters()
            for number, ((size, where), target) in enumerate(zip(_STEPS, targets)):
                if number == _ORTHOGONAL_AT:
                    target = _orthogonal_target(masked.params[0].detach())
                if number == _JUMP_AT:
                    if masked.counters() != split.counters():  # a proxy would advance them
                        return False
                    masked.jump(first)
                    split.jump(first)
                frozen = np.zeros(tuple(start.shape), bool)
                frozen[where] = True
                masked.freezer.change_view(masked.params[0], ~frozen, freeze=False, reset=False)
                masked.freezer.change_view(masked.params[0], frozen, freeze=True, reset=False)
                masked.step(size, [target])
                wanted = [None if f else t for f, t in zip(frozen.flat, elements(target))]
                if not takes_none:
                    split.listed[:] = [p for p, f in zip(split.params, frozen.flat) if not f]
                split.step(size, wanted)
                if not np.allclose(masked.weights(), split.weights(), tolerance, tolerance):
                    return False
        except Exception:
            continue
        return (
            bool((masked.weights() != start.numpy(force=True).ravel()).any())
            and split.scalars_of(0) == split.scalars_of(2)  # these two were always frozen together
            and not masked.is_doubtful()
        )
    return False


def _orthogonal_target(weight: Tensor) -> Tensor:
    """The way to it is (y, -x) for each pair (x, y) of neighboring weights."""
    pairs = weight.reshape(-1, 2)
    return weight + (pairs.flip(1) * weight.new_tensor([1, -1])).reshape(weight.shape)


def _judge_at_full_size(freezer: CohortFreezer, param: Tensor, found: Verdict) -> Verdict:
    """Some rules only factor or quantize the state of a parameter that is large enough."""
    try:
        start = sharding.local(param)
        large = _Copy(freezer, param, [start], found)
        large.step(1.0, [start - 1])
    except Exception:
        return found._replace(element_wise=False)
    return found._replace(element_wise=not large.is_doubtful())


class _Copy:
    """The optimizer, with the options of `param`, and with new parameters in place of its own."""

    def __init__(
        self, real: CohortFreezer, param: Tensor, values: list[Tensor], hoped: Verdict
    ) -> None:
        self.backend, self.hoped = real.backend, hoped
        self.params = [like(param, value.clone()).requires_grad_() for value in values]
        self.listed = list(self.params)  # the "params" of its group
        nest = real.nest()
        self.members = _copy_members(real, nest, param, self.listed)
        self.freezer = type(real)(self.members[0], real.backend, real.own_class)
        self.freezer.assumed = hoped
        vars(self.members[0])["_freezer"] = self.freezer
        if hoped.makes_state:
            return
        for new in self.params:
            state = {
                key: new.detach() * 0 + 0.5
                if is_piece(self.backend, x, param)
                else copy.deepcopy(x)
                for key, x in nest.read(param).items()
            }
            self.freezer.nest().write(new, state)

    def step(self, size: float, targets: list[Tensor] | list[Tensor | None]) -> None:
        """Take a step towards the targets. A parameter without a target gets no gradient."""

        def closure() -> Tensor:
            loss = self.params[0].new_zeros(())
            for param, target in zip(self.params, targets):
                param.grad = None
                if target is not None:
                    error = param.detach() - target
                    grad: Any = size * error
                    param.grad = grad.to_sparse() if self.hoped.sparse else grad
                    loss = loss + size / 2 * error.square().sum()
            return loss

        def work() -> None:
            muting.start(self.members)
            self.freezer.step(step, **{"closure": closure} if takes_closure else {})

        step, muting = self.freezer.own_class.step.__get__(self.members[0]), Muting(self.backend)
        takes_closure = "closure" in inspect.signature(step).parameters
        closure()
        ending_with(muting.stop, work)

    def state(self) -> State:
        return self.freezer.nest().read(self.params[0])

    def is_doubtful(self) -> bool:
        nest = self.freezer.nest()
        in_doubt = bool(self.freezer.doubts_about(self.params))
        return in_doubt or doubts.code_reaches_outside(self.backend, nest)

    def weights(self) -> np.ndarray:
        return np.concatenate([param.numpy(force=True).ravel() for param in self.params])

    def scalars_of(self, position: int) -> object:
        """If they depend on the gradients, they sum up a tensor, and will couple its elements."""
        state = self.freezer.nest().read(self.params[position])
        return doubts.comparable({key: state[key] for key in state.keys() & self.hoped.scalar_keys})

    def counters(self) -> dict[tuple[int, str], int]:
        """The whole numbers that it keeps for all parameters together."""
        return {
            (number, key): value
            for number, table in enumerate(self._shared_tables())
            for key, value in table.items()
            if type(value) is int
        }

    def jump(self, first: dict[tuple[int, str], int]) -> None:
        """Set the step counts, and those of the `counters` that have changed since `first`."""
        for (number, key), value in self.counters().items():
            if first.get((number, key)) != value:
                self._shared_tables()[number][key] = _JUMP_TO
        nest = self.freezer.nest()
        for param in self.params:
            state: dict[Key, Any] = nest.read(param)
            keys = [key for key in state if key[1] == "step" or type(state[key]) is int]
            nest.write(param, {key: state[key] * 0 + _JUMP_TO for key in keys})

    def _shared_tables(self) -> list[dict[str, Any]]:
        return [table for each in self.members for table in (vars(each), *each.param_groups)]


def _copy_members(
    real: CohortFreezer, nest: Nest, param: Tensor, listed: list[Tensor]
) -> list[Optimizer]:
    """A deep copy of the nest, with no state for any parameter, and no hooks."""
    copies = [object.__new__(type(member)) for member in nest.members]
    # What `deepcopy` finds here, it takes as copied already.
    memo: dict[int, object] = {id(each): listed[0] for each in real.parameters()}
    memo.update(zip(map(id, nest.members), copies))
    for table in nest.tables:
        shared = {k: v for k, v in table.items() if not isinstance(k, real.backend.tensor_type)}
        memo[id(table)] = defaultdict(dict, copy.deepcopy(shared, memo))
    for member in nest.members:
        groups = [g for g in member.param_groups if any(each is param for each in g["params"])]
        for group in groups:
            memo[id(group["params"])] = listed
            if "param_names" in group:
                position = [each is param for each in group["params"]].index(True)
                memo[id(group["param_names"])] = [group["param_names"][position]] * len(listed)
        memo[id(member.param_groups)] = copied = copy.deepcopy(groups, memo)
        for group in copied:
            if group.get("lr") is not None:
                group["lr"] = group["lr"] * 0 + 0.01  # a warm-up starts at zero
    for member, new in zip(nest.members, copies):
        for name, value in vars(member).items():
            if doubts.is_hook_table(name):
                vars(new)[name] = OrderedDict()
            elif name not in doubts.NOT_ITS_OWN and not isinstance(value, GuardedAttribute):
                vars(new)[name] = copy.deepcopy(value, memo)
    return copies


def constructed_state(freezer: CohortFreezer, param: Tensor) -> State:
    """The state that a new optimizer of this class would give `param`."""
    group = freezer.index.group_of(param)
    accepted = inspect.signature(freezer.own_class.__init__).parameters
    options = {key: group[key] for key in group if key in accepted and key != "params"}
    twin = like(param, param.detach().clone())
    try:
        new = freezer.own_class([twin], **options)
    except Exception as error:
        raise NotImplementedError(
            f"reset=True needs fresh state, which {freezer.own_class.__name__} only makes when it "
            "is built, and it cannot be built from a parameter group's options alone."
        ) from error
    return Nest(new, freezer.backend).read(twin)
