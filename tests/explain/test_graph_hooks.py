"""`list_hooks` and `trace`, checked against the order in which hooks really run."""

import functools
import gc
import weakref

import pytest
import torch

import minigrad as mg
from minigrad.explain.graph import list_hooks, trace

pytestmark = pytest.mark.filterwarnings("ignore:.*(non-full backward hook|is firing)")


class Log(list):
    def hook(self, name):
        def hook(*args):
            self.append(name)

        hook.__name__ = name
        return hook


def hooked_model(engine, log):
    nn = engine.nn
    model = nn.Sequential(nn.Linear(3, 4), nn.Sequential(nn.Tanh(), nn.Linear(4, 2)))
    for name, module in [("all", model), ("first", model[0]), ("last", model[1][1])]:
        module.register_full_backward_hook(log.hook(f"{name}_full"))
        module.register_full_backward_pre_hook(log.hook(f"{name}_full_pre"))
        module.register_forward_hook(log.hook(f"{name}_forward"))
        module.register_forward_hook(log.hook(f"{name}_prepended"), prepend=True)
        module.register_forward_pre_hook(log.hook(f"{name}_forward_pre"))
    model[1][0].register_backward_hook(log.hook("legacy"))
    for name, parameter in model.named_parameters():
        parameter.register_post_accumulate_grad_hook(log.hook(f"{name}_accumulated"))
        parameter.register_hook(log.hook(f"{name}_tensor"))
    return model


def double(grad):
    return grad * 2


def changes_by(hook, size=3):
    x = mg.ones(size, requires_grad=True)
    x.register_hook(hook)
    with trace() as traced:
        (x * 3).sum().backward()
    return [change for step in traced.changes for change in step.changes]


@pytest.mark.parametrize("engine", [mg, torch])
def test_a_model_and_optimizer_are_listed_in_running_order(engine):
    log = Log()
    model = hooked_model(engine, log)
    optimizer = engine.optim.SGD(model.parameters(), lr=0.1)
    optimizer.register_step_post_hook(log.hook("after_step"))
    optimizer.register_step_pre_hook(log.hook("before_step"))
    model.register_state_dict_post_hook(log.hook("saved"))
    model[0].register_load_state_dict_pre_hook(log.hook("loading"))
    listed = list_hooks(model, optimizer)
    assert not log
    model(engine.ones(1, 3, requires_grad=True)).sum().backward()
    optimizer.step()
    model.load_state_dict(model.state_dict())
    assert [hook.function for hook in listed] == log
    assert all(hook.location.startswith("test_graph_hooks.py:") for hook in listed)
    found = {hook.function: (hook.kind, hook.owner) for hook in listed}
    assert found["legacy"] == ("legacy backward hook", "module 1.0 (Tanh)")
    assert found["0.bias_accumulated"] == ("post-accumulate hook", "0.bias")
    assert found["before_step"] == ("step pre-hook", "SGD")


@pytest.mark.parametrize("input_needs_grad", [False, True])
def test_the_list_and_the_trace_follow_torch(input_needs_grad):
    def build(engine, log):
        model = hooked_model(engine, log)
        out = model(engine.ones(1, 3, requires_grad=input_needs_grad))
        out.grad_fn.register_hook(log.hook("node"))
        out.grad_fn.register_prehook(log.hook("prenode"))
        out.register_hook(log.hook("tensor"))
        log.clear()
        return model, out.sum()

    expected = Log()
    _torch_model, torch_loss = build(torch, expected)
    torch_loss.backward()
    model, loss = build(mg, Log())
    listed = list_hooks(loss, names=model)
    with trace(model) as traced:
        loss.backward()
    ran = [(s.kind, s.owner, s.name, s.location) for s in traced.steps if s.is_hook]
    assert [name for _, _, name, _ in ran] == expected
    assert ran == [(h.kind, h.owner, h.function, h.location) for h in listed]
    assert not traced.changes


def test_global_and_removed_hooks():
    model = mg.nn.Linear(2, 2)
    with mg.nn.modules.module.register_module_forward_hook(double):
        assert [(h.kind, h.owner) for h in list_hooks(model)] == [("forward hook", "every module")]
    assert str(list_hooks(model)) == "No hooks."


def test_shared_and_frozen_parameters():
    layer = mg.nn.Linear(2, 2)
    layer.weight.register_hook(double)
    layer.requires_grad_(False)
    (hook,) = list_hooks(mg.nn.Sequential(layer, mg.nn.Sequential(layer)))
    assert hook.owner == "0.weight (idle: requires_grad=False)"
    assert len(list_hooks(layer.weight)) == 1


def test_every_kind_of_callable_is_named():
    class Clip:
        def __call__(self, grad): ...

        def method(self, grad): ...

    x = mg.ones(1, requires_grad=True)
    for hook in (functools.partial(double), Clip(), Clip().method, print, mg.no_grad()(double)):
        x.register_hook(hook)
    found = [(hook.function, hook.location.partition(":")[0]) for hook in list_hooks(x)]
    here = "test_graph_hooks.py"
    names = ["double", "Clip", "Clip.method", "print", "double"]
    assert found == list(zip(names, [here, here, here, "", here]))


def test_list_hooks_refuses_other_things():
    with pytest.raises(TypeError, match="not str"):
        list_hooks("model")


def test_the_report_of_a_trace():
    x = mg.ones(2, requires_grad=True)
    y = x * 3
    y.register_hook(double)
    loss = y.sum()
    with trace() as traced:
        loss.backward()
    assert str(traced).splitlines() == [
        "backward from loss",
        "  SumBackward0 (loss) gets 1",
        f"  * tensor hook double on y, test_graph_hooks.py:{double.__code__.co_firstlineno}",
        "      returned a new grad: [1, 1] → [2, 2]",
        "  MulBackward0 (y) gets [2, 2]",
        "  AccumulateGrad (x) gets [6, 6]",
        "3 nodes and 1 hook ran. Changed a gradient: double on y.",
    ]


def zero_rows(grad):
    grad.data[2:] = 0


@pytest.mark.parametrize(
    ("hook", "size", "expected"),
    [
        (zero_rows, 3, ["edited grad in place: [3, 3, 3] → [3, 3, 0]"]),
        (zero_rows, (4, 4), ["edited grad in place: [2:, :] set to 0, norm 12 → 8.485"]),
        (lambda g: g.mul_(2), 1, ["edited grad in place: [3] → [6]"]),
        (double, 9, ["returned a new grad: all 9 elements multiplied by 2, norm 9 → 18"]),
        (lambda g: g.clone(), 3, []),
        (lambda g: None, 3, []),
    ],
)
def test_what_a_hook_changed(hook, size, expected):
    assert changes_by(hook, size) == expected


def test_a_mask_is_reported_whole_where_the_gradient_was_zero_anyway():
    x = mg.ones(4, 4, requires_grad=True)
    x.register_hook(zero_rows)
    with trace() as traced:
        (x * mg.eye(4)).sum().backward()
    assert "[2:, :] set to 0" in traced.changes[0].changes[0]


def test_nan_that_passes_through_is_no_change():
    x = mg.ones(9, requires_grad=True)
    x.register_hook(lambda grad: grad.clone())
    with trace() as traced:
        (x * float("nan")).sum().backward()
    assert not traced.changes and "9 NaN or inf" in str(traced)


def test_module_hooks_appear_as_the_user_wrote_them():
    def halve(module, grad_input, grad_output):
        return (grad_input[0] / 2,)

    def wipe(module, grad_input, grad_output):
        module.bias.grad.data.zero_()

    model = mg.nn.Sequential(mg.nn.Linear(2, 2))
    model[0].register_full_backward_hook(halve)
    model[0].register_full_backward_hook(wipe)
    with trace(model) as traced:
        model(mg.ones(1, 2, requires_grad=True)).sum().backward()
    first, second = traced.changes
    assert (first.kind, first.name, first.owner) == (
        "full backward hook",
        "halve",
        "module 0 (Linear)",
    )
    assert first.changes[0].startswith("returned a new grad_input[0]")
    assert second.changes == ["edited 0.bias.grad in place: [1, 1] → [0, 0]"]
    assert "BackwardHookFunction" not in str(traced)


def test_a_post_accumulate_hook_that_drops_the_gradient():
    x = mg.ones(2, requires_grad=True)
    x.register_post_accumulate_grad_hook(lambda tensor: setattr(tensor, "grad", None))
    with trace() as traced:
        x.sum().backward()
    assert traced.changes[0].changes == ["replaced x.grad: [1, 1] → None"]


def test_one_function_hooked_on_two_outputs_of_a_node():
    a, b = mg.ones(4, requires_grad=True).chunk(2)
    b.register_hook(double)
    a.register_hook(double)
    with trace() as traced:
        (a * b).sum().backward()
    assert [step.owner for step in traced.changes] == ["b", "a"]


@pytest.mark.parametrize("create_graph", [False, True])
def test_tracing_changes_no_result(create_graph):
    def gradients():
        mg.manual_seed(0)
        model = hooked_model(mg, Log())
        model[0].weight.register_hook(double)
        loss = model(mg.randn(5, 3)).square().mean()
        if create_graph:
            grads = mg.autograd.grad(loss, list(model.parameters()), create_graph=True)
            loss = sum(grad.square().sum() for grad in grads)
        loss.backward()
        return [parameter.grad.tolist() for parameter in model.parameters()]

    with trace() as outer, trace() as inner:
        traced = gradients()
    assert traced == gradients()
    assert outer.steps == inner.steps and inner.changes


def test_a_pass_inside_a_hook_is_indented():
    x, other = mg.ones(1, requires_grad=True), mg.ones(1, requires_grad=True)
    side = other.sum()
    y = x * 2
    y.register_hook(lambda grad: side.backward())
    with trace() as traced:
        y.sum().backward()
    assert [step.depth for step in traced.steps] == [0, 0, 0, 1, 1, 1, 0, 0]
    assert traced.steps[-1].owner == "x"


def test_an_error_is_pinned_on_its_step_and_tracing_stops():
    x = mg.ones(2, requires_grad=True)
    y = x.exp()
    y.add_(1)
    with pytest.raises(RuntimeError, match="inplace"), trace() as traced:
        y.sum().backward()
    assert traced.steps[-1].name == "ExpBackward0"
    assert traced.steps[-1].error.endswith("modified by an inplace operation")
    count = len(traced.steps)
    x.sum().backward()
    assert len(traced.steps) == count


def test_a_long_trace_is_folded_around_the_change():
    y = mg.ones(1, requires_grad=True)
    for step in range(1000):
        y = y + 1
        if step == 500:
            y.register_hook(double)
    with trace() as traced:
        y.backward()
    assert len(traced.steps) == 1003
    assert len(str(traced).splitlines()) < 30 and "returned a new grad" in str(traced)


def test_nothing_is_kept_alive():
    x = mg.ones(1, requires_grad=True)
    y = x.exp()
    y.register_hook(double)
    references = [weakref.ref(y.grad_fn), weakref.ref(x)]
    gc.disable()
    try:
        listed = list_hooks(y)
        with trace({"y": y}) as traced:
            y.backward()
        del x, y
        assert [reference() for reference in references] == [None, None]
    finally:
        gc.enable()
    assert len(listed) == len(traced.changes) == 1


def test_an_empty_trace_says_why():
    with trace() as traced:
        torch.ones(1, requires_grad=True).backward()
    assert "No backward pass" in str(traced) and "real torch" in str(traced)
    with pytest.raises(RuntimeError, match="for a new one"), traced:
        pass
