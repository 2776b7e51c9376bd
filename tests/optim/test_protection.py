"""Frozen values hold, and other layers are not harmed, whatever an optimizer's own code does."""

import contextlib
import copy
from abc import ABC

import numpy as np
import pytest
import torch

import minigrad
from minigrad import for_torch
from tests.optim import handwritten
from tests.optim.reference import Backend, values

REGISTRY = {}


@pytest.fixture(params=["torch", "minigrad"])
def either(request):
    if request.param == "torch":
        return Backend(torch, for_torch)
    return Backend(minigrad, minigrad.optim)


def weights(backend, *starts):
    return [backend.parameter(np.full((4, 2), start)) for start in starts]


def set_gradients(backend, params):
    for param in params:
        param.grad = backend.lib.ones_like(param)


def late_rules(lib):
    """Each is plain descent for longer than the trial lasts."""

    class Descent(ABC, lib.optim.Optimizer):  # with ABC first, as in pytorch_optimizer
        def __init__(self, params):
            super().__init__(params, {"lr": 0.01})
            self.time = 0.0  # not an int, so the trial does not skip ahead
            self.prepare(list(params))

        def step(self):
            self.time += 1
            params = [param for group in self.param_groups for param in group["params"]]
            for position, param in enumerate(params):
                if param.grad is not None:
                    state = self.state[param]
                    state["step"] = state.get("step", 0) + 1
                    param.data -= 0.01 * param.grad
                    if self.time % 17 == 0:
                        self.late(params, position)

        def prepare(self, params):
            pass

    class SlowWeightsInAList(Descent):
        def prepare(self, params):
            self.slow = [[param.data.clone() for param in params]]

        def late(self, params, position):
            params[position].data.lerp_(self.slow[0][position], 0.5)

    class ListMadeLate(Descent):
        def late(self, params, position):
            self.slow = getattr(self, "slow", None) or [param.data * 0.5 for param in params]
            params[position].data.lerp_(self.slow[position], 0.5)

    class OwnListOfParameters(Descent):
        def prepare(self, params):
            self.weights = params

        def late(self, params, position):
            self.weights[position].data.mul_(0.8)

    class RegisteredById(Descent):
        def prepare(self, params):
            REGISTRY.update({id(param): 0.5 + 0.1 * i for i, param in enumerate(params)})

        def late(self, params, position):
            params[position].data.mul_(REGISTRY[id(params[position])])

    class ByPositionAlone(Descent):
        def late(self, params, position):
            params[position].data.mul_(0.9 ** (position + 1))

    return {cls.__name__: cls for cls in Descent.__subclasses__()}


@pytest.mark.filterwarnings("ignore:ListMadeLate can no longer")
@pytest.mark.parametrize("name", late_rules(torch))
@pytest.mark.parametrize("frozen_rows", [2, 4])
def test_what_a_rule_does_late_harms_nothing(either, name, frozen_rows):
    ends = []
    for freezes in (False, True):
        params = weights(either, 1.0, 20.0, 300.0)
        optimizer = late_rules(either.lib)[name](params)
        if freezes:
            either.optim.freezable(optimizer).freeze(params[0][:frozen_rows])
        for step in range(40):
            if freezes and step == 5:  # from now on the live rows differ in their step counts
                optimizer.unfreeze(params[0][1:2])
            set_gradients(either, params)
            optimizer.step()
        ends.append([values(param) for param in params])
    np.testing.assert_array_equal(ends[1][1:], ends[0][1:])
    assert (ends[1][0] == 1).all(1).tolist() == [True, False] + [frozen_rows == 4] * 2
    assert optimizer.freeze_promise() == ("exact" if name == "ByPositionAlone" else "values")


@pytest.mark.parametrize("counter", ["state", "group"])
@pytest.mark.parametrize("when", [lambda n: n > 500, lambda n: n % 1000 == 0], ids=["after", "at"])
def test_the_trial_sees_coupling_that_waits_for_a_step_count(either, counter, when):
    class NormalizesLater(handwritten.optimizers(either.lib).ForEach):
        def begin(self, group):
            group["k"] = group.get("k", 0) + 1

        def update(self, p, state, group):
            state["step"] = state.get("step", 0) + 1
            is_due = when(state["step"] if counter == "state" else group["k"])
            p.sub_(group["lr"] * p.grad / (p.grad.norm() if is_due else 1))

    assert (
        either.optim.freezable(NormalizesLater(weights(either, 1.0))).freeze_promise() == "values"
    )


def test_the_trial_sees_coupling_that_waits_for_an_orthogonal_gradient(either):
    class Projecting(handwritten.optimizers(either.lib).ForEach):
        def update(self, p, state, group):
            is_orthogonal = abs((p * p.grad).sum()) < 1e-6 * p.norm() * p.grad.norm()
            p.sub_(group["lr"] * p.grad / (p.norm() if is_orthogonal else 1))

    assert either.optim.freezable(Projecting(weights(either, 1.0))).freeze_promise() == "values"


def test_a_scalar_that_sums_up_the_gradient_is_a_doubt(either):
    class RemembersNorm(handwritten.optimizers(either.lib).ForEach):
        def update(self, p, state, group):
            state["norm"] = p.grad.norm()
            p.sub_(group["lr"] * p.grad)

    assert either.optim.freezable(RemembersNorm(weights(either, 1.0))).freeze_promise() == "values"


def with_more_methods(base):
    class More(base):
        def first_step(self):
            for param in self.param_groups[0]["params"]:
                param.data += param.grad / param.grad.norm()

        def second_step(self):
            super().step()

        def _swap(self):
            for param in self.param_groups[0]["params"]:
                param.data = param.data * 2

        @contextlib.contextmanager
        def averaged(self):
            self.param_groups[0]["params"][0].data.add_(1)
            yield "inside"
            self.param_groups[0]["params"][0].data.add_(1)

        def __enter__(self):
            self._swap()

        def __exit__(self, *error):
            self._swap()

        def zero_grad(self):
            super().zero_grad()
            self._swap()

        def backward_and_step(self, loss):
            loss.backward()
            self.first_step()

    return More


@pytest.mark.parametrize("kind", ["freezable", "subclass"])
def test_every_method_holds_the_values(either, kind):
    (weight,) = weights(either, 1.0)
    base = either.optim.Adam if kind == "subclass" else handwritten.optimizers(either.lib).Lion
    optimizer = either.optim.freezable(with_more_methods(base)([weight]))
    optimizer.freeze(weight[:2])
    poison = either.tensor([[np.nan], [np.nan], [1.0], [1.0]])

    def in_a_block():
        with optimizer.averaged() as value:
            assert value == "inside" and weight[:2].tolist() == [[1, 1]] * 2

    def as_a_block():
        with optimizer:
            assert weight[:2].tolist() == [[1, 1]] * 2

    for call in (
        optimizer.first_step,
        optimizer.second_step,
        optimizer._swap,
        in_a_block,
        as_a_block,
        optimizer.zero_grad,
        lambda: optimizer.backward_and_step((weight * poison).sum()),
    ):
        before, weight.grad = values(weight), (weight * poison).detach()
        call()
        assert (values(weight) == before).all(1).tolist() == [True, True, False, False]
        assert np.isfinite(values(weight)).all()
    optimizer.freeze(weight)
    optimizer.zero_grad()
    assert weight.grad is None


def test_a_write_outside_the_step_ends_the_exact_promise(either):
    class Halving(handwritten.optimizers(either.lib).Lion):
        def describe(self):
            return "Lion"

        def halve(self):
            self.param_groups[0]["params"][0].data.mul_(0.5)

    (weight,) = weights(either, 1.0)
    optimizer = either.optim.freezable(Halving([weight]))
    optimizer.freeze(weight[:2])
    assert (optimizer.describe(), optimizer.freeze_promise()) == ("Lion", "exact")
    with pytest.warns(UserWarning, match="writes outside its step"):
        optimizer.halve()
    assert (weight[:, 0].tolist(), optimizer.freeze_promise()) == ([1, 1, 0.5, 0.5], "values")


def test_a_method_may_freeze(either):
    class Pruning(handwritten.optimizers(either.lib).Lamb):
        def prune(self, row):
            weight = self.param_groups[0]["params"][0]
            weight.data[row] = 0
            self.freeze(weight, row)
            weight.data.add_(1)

    (weight,) = weights(either, 1.0)
    optimizer = either.optim.freezable(Pruning([weight]))
    optimizer.freeze(weight[3])
    optimizer.prune(0)
    assert weight[:, 0].tolist() == [0, 2, 2, 1]


def test_a_base_optimizer_that_is_stepped_by_hand(either):
    (weight,) = weights(either, 1.0)
    optimizer = either.optim.freezable(handwritten.optimizers(either.lib).Sam([weight]))
    optimizer.freeze(weight[:2])
    set_gradients(either, [weight])
    optimizer.base.step()
    assert (values(weight) == 1).all(1).tolist() == [True, True, False, False]
    assert copy.deepcopy(optimizer.base).param_groups[0]["lr"] == 0.05


def test_a_mask_in_the_base_optimizer_holds_against_the_outer_one(either):
    (weight,) = weights(either, 1.0)
    optimizer = either.optim.freezable(handwritten.optimizers(either.lib).Lookahead([weight]))
    for step in range(7):
        if step == 2:
            either.optim.freezable(optimizer.base).freeze(weight[:2])
            before = values(weight)
        either.step(optimizer, weight)
    assert (values(weight) == before).all(1).tolist() == [True, True, False, False]
    assert optimizer.base.freeze_promise() == "values"  # the slow weights know nothing of the mask


def test_a_mask_in_the_base_optimizer_holds_against_a_subclass_of_ours(either):
    class Shrinking(either.optim.SGD):
        def step(self):
            self.base.step()
            weight.data.mul_(0.5)

    (weight,) = weights(either, 1.0)
    outer = Shrinking([weight])
    outer.base = either.optim.SGD([weight], lr=0.5)
    outer.base.freeze(weight[:2])
    either.step(outer, weight)
    assert (weight[:, 0].tolist(), outer.base.freeze_promise()) == ([1, 1, 0.25, 0.25], "values")


class Outer:
    """Like many wrappers, it is no `Optimizer`, and it is pickled with all its attributes."""

    def __init__(self, base):
        self.base, self.param_groups = base, base.param_groups

    def step(self):
        self.base.step()
        self.shrink()

    def shrink(self):
        self.param_groups[0]["params"][0].data.mul_(0.5)


@pytest.mark.filterwarnings("ignore:Lion can no longer")
@pytest.mark.parametrize("kind", ["built in", "freezable"])
def test_a_mask_holds_against_an_outer_optimizer_that_cannot_freeze(either, kind):
    (weight,) = weights(either, 1.0)
    base = either.optim.Adam if kind == "built in" else handwritten.optimizers(either.lib).Lion
    outer = Outer(either.optim.freezable(base([weight])))
    either.step(outer, weight)
    outer.base.freeze(weight[:2])
    for call in (outer.step, outer.shrink, outer.step):
        before = values(weight)
        call()
        assert (values(weight) == before).all(1).tolist() == [True, True, False, False]
    assert outer.base.freeze_promise() == "values"
    before, twin = values(weight), copy.deepcopy(outer)
    twin.shrink()
    np.testing.assert_array_equal(values(weight), before)


def test_any_method_of_a_base_optimizer_holds_the_values(either):
    (weight,) = weights(either, 1.0)
    optimizer = handwritten.optimizers(either.lib).Lookahead([weight])
    optimizer.base = with_more_methods(handwritten.optimizers(either.lib).Lion)([weight])
    either.optim.freezable(optimizer).freeze(weight[:2])
    optimizer.base._swap()
    assert weight[:, 0].tolist() == [1, 1, 2, 2]


def test_a_subclass_with_its_own_step_promises_values_and_sees_no_frozen_gradient(backend):
    class Normalizing(backend.optim.SGD):
        def step(self, closure=None):
            closure()
            weight.grad /= weight.grad.norm()
            super().step()

    weight = backend.parameter([1.0, 1.0])
    optimizer = Normalizing([weight], lr=1.0)
    optimizer.freeze(weight[0])
    optimizer.step(lambda: setattr(weight, "grad", backend.tensor([np.nan, 5.0])))
    assert (optimizer.freeze_promise(), weight.tolist()) == ("values", [1, 0])


def test_an_optimizer_that_updates_during_backward_is_refused(either):
    class InBackward(either.lib.optim.Optimizer):
        def __init__(self, params):
            super().__init__(params, {})
            params[0].register_post_accumulate_grad_hook(self.update)

        def update(self, param):
            param.data -= param.grad

    (weight,) = weights(either, 1.0)
    optimizer = either.optim.freezable(InBackward([weight]))
    with pytest.raises(NotImplementedError, match="during backward"):
        optimizer.freeze(weight[0])
    assert not optimizer.frozen(weight).any()


def test_a_square_preconditioner_is_not_taken_for_state_of_the_elements(either):
    class Preconditioned(handwritten.optimizers(either.lib).ForEach):
        def update(self, p, state, group):
            state["right"] = state.get("right", 0) + p.grad.T @ p.grad
            p.sub_(group["lr"] * p.grad @ state["right"])

    weight = either.random(3, 3)
    optimizer = either.optim.freezable(Preconditioned([weight]))
    optimizer.freeze(weight[0])
    for _ in range(2):
        either.step(optimizer, weight)
    assert optimizer.state[weight]["right"].tolist() == [[4] * 3] * 3


def test_quantized_state_is_left_alone_and_cannot_be_reset():
    class Quantizing(handwritten.optimizers(torch).ForEach):
        def update(self, p, state, group):
            state.setdefault("codes", torch.zeros_like(p, dtype=torch.uint8)).add_(1)
            p.sub_(group["lr"] * p.grad)

    weight = torch.ones(2, requires_grad=True)
    optimizer = for_torch.freezable(Quantizing([weight]))
    optimizer.freeze(weight[0])
    Backend(torch, for_torch).step(optimizer, weight)
    with pytest.raises(NotImplementedError, match="quantized"):
        optimizer.unfreeze(weight[0], reset=True)
    assert (optimizer.freeze_promise(), optimizer.frozen(weight)[0]) == ("values", True)


def check_tied(backend, build, tie, when, where):
    first, second = (backend.parameter(np.ones((4, 4))) for _ in range(2))
    optimizer = build([first, second])
    if when == "after":
        optimizer.freeze(first, where)
        backend.step(optimizer, first, 0.0)
    second.data = tie(first.data)
    optimizer.freeze(first, where) if when == "before" else None
    set_gradients(backend, [first, second])
    optimizer.step()
    expected = np.where(values(optimizer.frozen(first)), 1, 0.5)  # both steps reach the rest
    np.testing.assert_array_equal(values(first), expected)
    assert optimizer.freeze_promise(first) == "values"


TIES = pytest.mark.parametrize("tie", [lambda x: x, lambda x: x.t()], ids=["same", "transposed"])


@TIES
@pytest.mark.parametrize("when", ["before", "after"])
@pytest.mark.parametrize("where", [slice(2), [0, 2], (..., 1)], ids=str)
def test_parameters_that_share_memory(backend, tie, when, where):
    check_tied(backend, lambda params: backend.optim.SGD(params, lr=0.25), tie, when, where)


@TIES
@pytest.mark.parametrize("when", ["before", "after"])
@pytest.mark.filterwarnings("ignore:SGD can no longer")
def test_parameters_that_share_memory_under_freezable(tie, when):
    def build(params):
        return for_torch.freezable(torch.optim.SGD(params, lr=0.25))

    check_tied(Backend(torch, for_torch), build, tie, when, [0, 2])


def test_a_masked_parameter_that_was_replaced_is_reported(backend):
    old, new = backend.random(3), backend.random(3)
    optimizer = backend.optimizer("sgd", [old])
    optimizer.freeze(old[0])
    optimizer.param_groups[0]["params"] = [new]
    with pytest.warns(UserWarning, match="no longer in this optimizer"):
        backend.step(optimizer, new)
