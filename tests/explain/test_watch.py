"""`watch`: the split, the forecast, and leaving everything as it was found."""

import copy
import gc
import pickle
import sys
import tracemalloc
import weakref
from collections import OrderedDict

import numpy as np
import pytest
from numpy.testing import assert_allclose

import minigrad
from minigrad.explain import draw, list_hooks, watch
from tests.explain.training import (
    diagnose,
    freezing_optimizers,
    loss_of,
    mlp,
    train,
    watch_everything,
    zeroing,
)

OPTIMIZERS = [
    ("SGD", {}),
    ("SGD", {"momentum": 0.9, "dampening": 0.3, "weight_decay": 0.1}),
    ("SGD", {"momentum": 0.8, "nesterov": True, "weight_decay": 0.1, "maximize": True}),
    ("Adam", {}),
    ("Adam", {"weight_decay": 0.1, "amsgrad": True, "betas": (0.8, 0.9)}),
    ("AdamW", {"weight_decay": 0.1, "maximize": True}),
    ("RMSprop", {"weight_decay": 0.1}),
    ("RMSprop", {"momentum": 0.7, "centered": True, "weight_decay": 0.1}),
    ("Adagrad", {"weight_decay": 0.1, "lr_decay": 0.1}),
]
each_optimizer = pytest.mark.parametrize(("kind", "options"), OPTIMIZERS, ids=str)


def one_weight(torch, optimizers, kind, **options):
    weight = torch.nn.Parameter(torch.randn(3, 4, dtype=torch.float64))
    return weight, getattr(optimizers, kind)([weight], lr=0.01, **options)


def step_with(optimizer, weight, grad):
    weight.grad = grad.clone()
    optimizer.step()


def expected_parts(kind, options, grads, weights, state):
    """The last step's parts, from the whole history and the textbook formulas."""
    lr, decay, t = 0.01, options.get("weight_decay", 0), len(grads)
    grads = -grads if options.get("maximize") else grads
    decays = decay * weights * (kind != "AdamW")
    ages = np.arange(t)[::-1].reshape(-1, 1, 1)
    mu = options.get("momentum", 0)
    if kind == "SGD":
        counts = mu**ages * np.where(ages == t - 1, 1, 1 - options.get("dampening", 0))
        counts = mu * counts + (ages == 0) if options.get("nesterov") else counts
    elif kind == "Adagrad":
        counts = (ages == 0) / (np.sqrt(state["sum"]) + 1e-10) / (1 + (t - 1) * options["lr_decay"])
    elif kind == "RMSprop":
        square = mean = 0
        scales = []
        for total in grads + decays:
            square, mean = 0.99 * square + 0.01 * total**2, 0.99 * mean + 0.01 * total
            scales.append(np.sqrt(square - mean**2 * options.get("centered", 0)) + 1e-8)
        counts = mu**ages / np.array(scales)
    else:
        beta1, beta2 = options.get("betas", (0.9, 0.999))
        square = state.get("max_exp_avg_sq", state["exp_avg_sq"]) / (1 - beta2**t)
        counts = (1 - beta1) * beta1**ages / (1 - beta1**t) / (np.sqrt(square) + 1e-8)
    shrink = -lr * decay * weights[-1] * (kind == "AdamW")
    pushes = -lr * counts * grads
    return pushes[-1], pushes[:-1].sum(0), (-lr * counts * decays).sum(0) + shrink


@each_optimizer
def test_the_split_matches_the_formulas_and_sums_to_the_update(either, kind, options):
    weight, optimizer = one_weight(either, either.optim, kind, **options)
    grads = either.randn(8, 3, 4, dtype=either.float64)
    grads[4:, 0] = 0
    weights = []
    with watch(optimizer) as watched:
        for t, grad in enumerate(grads, start=1):
            weights.append(weight.detach().numpy().copy())
            step_with(optimizer, weight, grad)
            split = watched.split(weight)
            parts = [part.numpy() for part in (split.gradient, split.momentum, split.decay)]
            state = {key: np.asarray(value) for key, value in optimizer.state[weight].items()}
            expected = expected_parts(kind, options, grads[:t].numpy(), np.array(weights), state)
            assert_allclose(parts, expected, rtol=1e-7, atol=1e-13)
            assert_allclose(sum(parts), weight.detach().numpy() - weights[-1], atol=1e-15)
            assert_allclose(split.update.numpy(), sum(parts), atol=1e-15)


def test_in_float32_the_parts_sum_and_a_masked_row_has_no_gradient_part(either):
    model = mlp(either)
    optimizer = either.optim.AdamW(model.parameters(), lr=0.01)
    with watch(optimizer, model) as watched:
        train(either, model, optimizer)
        model.head.weight.register_hook(zeroing(slice(3, None)))
        train(either, model, optimizer, 3)
    split = watched.split("head.weight")
    total = split.gradient + split.momentum + split.decay
    assert_allclose(total.numpy(), split.update.numpy(), atol=1e-8)
    assert split[:3].gradient.any() and not split[3:].gradient.any() and split[3:].momentum.any()
    assert repr(split[5, 0]).split()[::2] == ["gradient", "momentum", "decay", "update"]


@each_optimizer
@pytest.mark.parametrize("taken", [0, 1, 30])
def test_the_forecast_matches_running_on(either, kind, options, taken):
    weight, optimizer = one_weight(either, either.optim, kind, **options)
    with watch(optimizer) as watched:
        for grad in either.randn(taken, 3, 4, dtype=either.float64):
            step_with(optimizer, weight, grad)
    forecast, start = watched.forecast(weight, 25), weight.detach().clone()
    for _ in range(25):
        step_with(optimizer, weight, either.zeros_like(weight))
    assert_allclose(forecast.numpy(), (weight.detach() - start).numpy(), atol=1e-12)


def test_adam_coasts_nine_learning_rates_after_a_steady_gradient(either):
    weight, optimizer = one_weight(either, either.optim, "AdamW")
    step_with(optimizer, weight, either.ones_like(weight))
    state = optimizer.state[weight]
    state["step"].fill_(100_000), state["exp_avg"].fill_(1), state["exp_avg_sq"].fill_(1)
    with watch(optimizer) as watched:
        assert_allclose(watched.forecast(weight).numpy(), -9.05 * 0.01, rtol=1e-3)


def test_split_and_forecast_follow_frozen_elements_and_their_own_counts(either):
    weight, optimizer = one_weight(either, freezing_optimizers(either), "AdamW")
    with watch(optimizer) as watched:
        for t, grad in enumerate(either.randn(9, 3, 4, dtype=either.float64)):
            if t == 2:
                optimizer.freeze(weight[:2])
            if t == 7:
                optimizer.unfreeze(weight[1, ::2])
            step_with(optimizer, weight, grad)
    frozen, split = optimizer.frozen(weight), watched.split(weight)
    assert not any(part[frozen].any() for part in (split.gradient, split.momentum, split.decay))
    assert split.momentum[~frozen].all()

    forecast, start = watched.forecast(weight, 10), weight.detach().clone()
    for _ in range(10):
        step_with(optimizer, weight, either.zeros_like(weight))
    assert_allclose(forecast.numpy(), (weight.detach() - start).numpy(), atol=1e-12)


def test_the_distances_add_up_to_how_far_the_weight_really_moved(either):
    weight, optimizer = one_weight(either, either.optim, "Adam", weight_decay=0.1)
    weight.data.fill_(-5.0)  # so that momentum and decay both push upward

    def loss(*_):
        return -weight.sum()

    train(either, None, optimizer, loss=loss)
    weight.register_hook(zeroing(0))
    with watch(optimizer) as watched:
        start = weight[0, 0].item()
        train(either, None, optimizer, 40, loss=loss)
    (found,) = watched.findings
    (consequence,) = found.consequences
    assert {found.code, consequence.partition(":")[0]} == {"momentum-drift", "decay-drift"}
    assert found.distance == pytest.approx(weight[0, 0].item() - start)
    assert found.fix.splitlines()[-1] == "optimizer.freeze(weight[:1, :])"


def test_a_hook_that_is_the_engines_own_method_is_given_no_line(either):
    weight, optimizer = one_weight(either, either.optim, "AdamW")
    weight.register_hook(either.arange(4.0, dtype=either.float64).mul)
    with watch(optimizer) as watched:
        train(either, None, optimizer, 2, loss=lambda *_: weight.sum())
    assert watched.findings[0].cause.startswith("A hook on the parameter sets the gradient to zero")


def test_the_fix_is_a_line_that_works(either):
    def run(fixes):
        either.manual_seed(0)
        net = either.nn.Sequential(mlp(either))
        adam = freezing_optimizers(either).AdamW(net.parameters(), lr=0.01)
        with watch(adam, net) as watched:
            train(either, net, adam)
            net[0].head.weight.register_hook(zeroing([0, 1, 4]))
            net[0].body.weight.register_hook(zeroing((..., slice(4, None))))
            for fix in fixes:
                exec(fix, {"net": net, "adam": adam})
            train(either, net, adam)
        warnings = [found for found in watched.findings if found.level == "warning"]
        return {edit.text.strip() for found in warnings for edit in found.edits}

    fixes = run([])
    assert fixes == {
        "adam.freeze(net[0].head.weight, [0, 1, 4])",
        "adam.freeze(net[0].body.weight[:, 4:])",
    }
    assert run(fixes) == set()


def test_a_layer_replaced_inside_the_block_is_noticed(either):
    model = mlp(either, norm=either.nn.BatchNorm1d(12).requires_grad_(False))
    optimizer = either.optim.SGD(model.parameters(), lr=0.1)
    with watch(optimizer, model) as watched:
        train(either, model, optimizer, 3)
        model.head = either.nn.Linear(12, 6, bias=False)
        train(either, model, optimizer, 3)
    assert [(found.code, found.parameter) for found in watched.findings] == [
        ("running-stats", "norm.running_mean"),
        ("not-in-optimizer", "head.weight"),
    ]


def test_a_watch_says_the_same_after_training_has_gone_on(either):
    model = mlp(either)
    optimizer = either.optim.SGD(model.head.parameters(), lr=0.1)
    with watch(optimizer, model) as watched:
        train(either, model, optimizer)
    report = repr(watched)
    train(either, model, either.optim.SGD(model.parameters(), lr=0.1))
    assert "not-in-optimizer" in report and repr(watched) == report


def everything_patchable(torch):
    owners = torch.Tensor, torch.nn.Module, torch.optim.Optimizer, torch.autograd
    hooks = torch.nn.modules.module._global_forward_pre_hooks
    return [{k: v for k, v in vars(owner).items() if callable(v)} for owner in owners], dict(hooks)


def module_hook(module, grad_input, grad_output):
    return None


def test_nothing_is_left_behind_even_by_overlapping_watches_or_an_error(either):
    model = mlp(either, norm=either.nn.BatchNorm1d(12))
    optimizer = either.optim.Adam(model.parameters())
    early, late = zeroing(0), zeroing(1)
    model.head.weight.register_hook(early)
    before = everything_patchable(either)

    first = watch(optimizer, model).__enter__()
    with pytest.raises(KeyError), watch_everything(either), watch(optimizer, model) as second:
        model.head.weight.register_hook(late)
        model.head.register_full_backward_hook(module_hook)
        train(either, model, optimizer, 2)
        copies = copy.deepcopy(model), pickle.loads(pickle.dumps(model))
        first.__exit__()
        train(either, model, optimizer, 2)
        raise KeyError

    assert "4 steps" in repr(second) and "2 steps" in repr(first)
    assert everything_patchable(either) == before
    assert list(model.head.weight._backward_hooks.values()) == [early, late]
    for each in (model, *copies):
        assert list(each.head._backward_hooks.values()) == [module_hook]
        assert not any(weight._post_accumulate_grad_hooks for weight in each.parameters())
    assert not optimizer._optimizer_step_pre_hooks and not optimizer._optimizer_step_post_hooks


@pytest.mark.slow
def test_memory_does_not_grow_with_the_run(either):
    model = mlp(either)
    model.head.register_forward_hook(lambda _, __, y: y.register_hook(zeroing((..., 0))) and None)
    optimizer = either.optim.AdamW(model.parameters())
    with watch(optimizer, model):
        train(either, model, optimizer, 5)
        tracemalloc.start()
        used = []
        for steps in (500, 200):  # in the first, the history of recent values fills up
            train(either, model, optimizer, steps)
            gc.collect()
            sys._clear_type_cache()  # Python's own, which is bounded but slow to fill
            used.append(tracemalloc.get_traced_memory()[0])
        tracemalloc.stop()
    assert used[1] - used[0] < 5_000


def test_why_lets_go_of_finished_experiments_but_keeps_their_findings(either):
    def experiment():
        model = mlp(either)
        model.head.weight.register_hook(zeroing(0))
        train(either, model, either.optim.AdamW(model.parameters()), 2)
        return weakref.ref(model.head.weight)

    with watch_everything(either) as recorder:
        weights = [experiment() for _ in range(8)]
        while gc.collect():  # what compiling a kernel leaves behind takes several rounds
            pass
        either.optim.SGD(mlp(either).parameters())
        assert not any(weight() is not None for weight in weights)
        assert len(recorder.run.parameters) <= 8
    assert [f.code for f in recorder.findings() if f.level == "warning"] == ["decay-drift"]


def test_an_unknown_rule_is_still_caught_moving_but_is_not_split(either):
    class Heavy(either.optim.Optimizer):
        def __init__(self, params):
            super().__init__(params, {"lr": 0.1})

        def step(self):
            for weight in self.param_groups[0]["params"]:
                speed = self.state[weight]["speed"] = (
                    self.state[weight].get("speed", 0) + weight.grad
                )
                weight.data -= 0.01 * speed

    model = mlp(either)
    optimizer = Heavy(model.parameters())
    with watch(optimizer, model) as watched:
        train(either, model, optimizer)
        model.head.bias.register_hook(zeroing(slice(3, None)))
        train(either, model, optimizer)
    found = watched.findings[0]
    assert (found.code, found.level, found.elements) == ("momentum-drift", "warning", "[3:]")
    assert "the state that it keeps" in found.cause and "A ? stands" in repr(watched.report())
    with pytest.raises(NotImplementedError, match="Heavy"):
        watched.split("head.bias")
    with pytest.raises(ValueError, match="Heavy never comes to rest"):
        watched.forecast("head.bias")
    speed = optimizer.state[model.head.bias]["speed"].numpy()
    assert_allclose(watched.forecast("head.bias", 3).numpy(), -0.03 * speed, rtol=1e-3)


def test_a_subclass_that_masks_within_its_step_counts_each_step_once(either):
    class Masking(either.optim.Adam):
        def step(self):
            if self.is_masking:
                model.head.bias.grad[3:] = 0
            super().step()

    model = mlp(either)
    either.optim.Adam(model.parameters())  # torch gives a class step hooks with its first instance
    optimizer = Masking(model.parameters())
    with watch(optimizer, model) as watched:
        for optimizer.is_masking in (False, True):
            train(either, model, optimizer)
    assert "20 steps" in repr(watched)
    assert [(f.elements, f.step) for f in watched.findings if f.level == "warning"] == [
        ("[3:]", 11)
    ]


def test_mistakes_get_clear_errors(either):
    model = mlp(either)
    optimizer = either.optim.SGD(model.head.parameters(), lr=0.1)
    with pytest.raises(TypeError, match="first argument must be of class Optimizer"):
        watch(model)
    with pytest.raises(TypeError, match="second argument must be of class Module"):
        watch(optimizer, model.parameters())
    with pytest.raises(RuntimeError, match="Nothing was watched"):
        watch(optimizer, model).report()
    with watch(optimizer, model) as watched:
        loss_of(either, model).backward()
    for call, message in [
        (lambda: watched.split("head.weight"), "has not been stepped"),
        (lambda: watched.split("tail.weight"), "There are: .*head.weight"),
        (lambda: watched.split(model.head.weight[3:]), "index the result"),
        (lambda: watched.forecast("body.weight"), "No watched optimizer holds"),
        (lambda: watched.forecast("head.weight", -1), "whole number"),
        (watched.plot_moved, "No parameter has been stepped"),
    ]:
        with pytest.raises(ValueError, match=message):
            call()
    with pytest.raises(RuntimeError, match="only once"):
        watched.__enter__()


def test_with_no_arguments_it_finds_what_exists_and_what_is_made(either):
    torch, old = either, mlp(either)
    first = torch.optim.SGD(old.parameters(), lr=0.0)
    with watch() as watched:
        new = mlp(torch)
        second = torch.optim.Adam(new.head.parameters())
        train(torch, old, first)
        train(torch, new, second)
    codes = {found.code for found in watched.findings if found.level == "warning"}
    assert codes == {"zero-rate", "not-in-optimizer"}
    assert "10 steps of SGD and 10 steps of Adam" in repr(watched)


@pytest.mark.parametrize("keys", [None, ["fc-1", "in"], ["0", "1"]])
@pytest.mark.parametrize("container", ["Sequential", "ModuleDict"])
def test_the_fix_names_the_right_layer_whatever_its_key(either, container, keys):
    nn = either.nn
    model = nn.Sequential(*(nn.Linear(2, 2) for _ in range(3)))[1:]
    if keys:
        model = getattr(nn, container)(OrderedDict(zip(keys, model)))
    optimizer, weight = either.optim.AdamW(model.parameters()), next(model.parameters())
    weight.register_hook(lambda grad: grad * 0)
    with watch(optimizer, model) as watched:
        train(either, model, optimizer, 1, loss=lambda _, m: sum(p.sum() for p in m.parameters()))
    exec(watched.findings[0].fix, {"model": model, "optimizer": optimizer})
    assert [bool(optimizer.frozen(p).all()) for p in model.parameters()] == [1, 0, 0, 0]


def test_an_argument_of_step_that_is_no_closure_is_left_alone(either):
    class Mine(either.optim.Optimizer):
        def __init__(self, params):
            super().__init__(params, {})

        def step(self, model):
            return model

    model = mlp(either)
    optimizer = Mine(model.parameters())
    with watch(optimizer, model):
        assert optimizer.step(model) is model


def test_its_own_hooks_are_not_drawn_or_listed(either):
    model = mlp(either)
    optimizer = either.optim.SGD(model.parameters())
    plain = str(draw(loss_of(either, model))), str(list_hooks(model))
    with watch(optimizer, model):
        assert (str(draw(loss_of(either, model))), str(list_hooks(model))) == plain


def test_it_never_says_no_warnings_of_a_crash_or_of_standing_still(either):
    model = mlp(either)
    optimizer = either.optim.SGD(model.parameters(), lr=0.0)
    with watch(optimizer, model) as still:
        train(either, model, optimizer, 1)
    with pytest.raises(KeyError), watch(optimizer, model) as crashed:
        raise KeyError
    assert "no weight moved" in repr(still) and "until KeyError was raised" in repr(crashed)
    assert "no warnings" not in repr(still) + repr(crashed)


def test_with_no_arguments_it_reports_the_engine_and_the_models_in_use(either):
    import torch

    stale = [mlp(torch), mlp(minigrad)]
    teacher, student = mlp(either).requires_grad_(False), mlp(either)
    optimizer = either.optim.SGD(student.parameters(), lr=0.1)
    with watch() as watched:
        watched.follow(student.head.bias, 0)
        teacher(either.ones(8))
        train(either, student, optimizer, 3)
    assert stale and "Watched 3 steps of SGD: no warnings" in repr(watched)
    assert "stale" not in repr(watched) and "teacher (4 tensors)" in repr(watched)
    assert isinstance(watched.split("head.bias").update, either.Tensor)


def test_a_watch_inside_why_is_followed_by_both(either):
    def script(torch):
        model = mlp(torch)
        with watch(optimizer := torch.optim.SGD(model.parameters(), lr=0.1), model) as watched:
            train(torch, model, optimizer, 3)
        return repr(watched)

    assert "3 steps of SGD: no warnings" in diagnose(either, script)[1]


def test_a_weight_is_followed_when_its_memory_is_replaced(either):
    weight = either.nn.Parameter(either.ones(2, 2))
    optimizer = either.optim.SGD([weight], lr=0.5)
    with watch(optimizer) as watched:
        for data in (None, either.full((2, 2), 5.0), either.arange(4.0).view(2, 2).t()):
            weight.data = weight.data if data is None else data
            weight.grad = either.tensor([[1.0, 2.0], [3.0, 4.0]])
            optimizer.step()
            assert watched.split(weight).update.tolist() == [[-0.5, -1.0], [-1.5, -2.0]]
