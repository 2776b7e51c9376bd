"""Module hooks: what they see, what they may change, and when they run."""

import copy
from collections import namedtuple
from contextlib import ExitStack

import pytest
import torch

import minigrad
from tests.nn.both import agree, on_both, outcome, warned

pytestmark = pytest.mark.filterwarnings("ignore:.*backward hook")

Pair = namedtuple("Pair", "first second")


@pytest.fixture(autouse=True)
def forget_the_kind_of_global_hook(monkeypatch):
    for registry in (torch.nn.modules.module, minigrad.nn.modules.hooks):
        monkeypatch.setattr(registry, "_global_is_full_backward_hook", None)


def module_of(engine, function):
    module = engine.nn.Module()
    module.forward = function
    return module


def leaf(engine, *shape):
    return engine.rand(shape or (1, 2), requires_grad=True)


def note(log, label):
    return lambda module, *seen: log.append([label, type(module).__name__, seen])


@on_both
def test_order_of_every_hook(engine):
    nn, registry, log = engine.nn, engine.nn.modules.module, []
    net = nn.Sequential(nn.Linear(2, 3), nn.Tanh(), nn.Linear(3, 1))
    x = leaf(engine)
    with ExitStack() as handles:
        for kind in ("forward_pre", "forward", "full_backward_pre", "full_backward"):
            for module in net.modules():
                register = getattr(module, f"register_{kind}_hook")
                handles.enter_context(register(note(log, kind)))
                handles.enter_context(register(note(log, f"first {kind}"), prepend=True))
            register = getattr(registry, f"register_module_{kind}_hook")
            handles.enter_context(register(note(log, f"global {kind}")))
        for name, tensor in [*net.named_parameters(), ("x", x)]:
            tensor.register_hook(lambda _, name=name: log.append(name))
        net(x).sum().backward()
    net(x).sum().backward()
    return log


@on_both
def test_forward_hooks_replace_arguments_and_output(engine):
    module, log = module_of(engine, lambda x, factor=1: x * factor), []
    handles = [
        module.register_forward_pre_hook(lambda m, args: args[0] + 1),
        module.register_forward_pre_hook(lambda m, a, k: (a, {"factor": 5}), with_kwargs=True),
        module.register_forward_hook(lambda m, args, output: -output),
        module.register_forward_hook(note(log, "own"), with_kwargs=True, always_call=True),
    ]
    register_globally = engine.nn.modules.module.register_module_forward_hook
    with register_globally(note(log, "global"), with_kwargs=True):
        outputs = [module(1, factor=2), module.forward(1)]
    for handle in handles:
        handle.remove()
    left = [len(hooks) for name, hooks in vars(module).items() if name.startswith("_forward")]
    module.register_forward_pre_hook(lambda *_: 1, with_kwargs=True)
    return [outputs, log, left, outcome(lambda: module(1), "(new_args, new_kwargs)")]


@pytest.mark.parametrize("failing", ["pre-hook", "forward", "hook"])
def test_always_call_hooks_run_once_whatever_fails(failing):
    def scenario(engine):
        def stage(name, result=None):
            return lambda *_: 1 / 0 if name == failing else result

        module, log = module_of(engine, stage("forward", 7)), []
        module.register_forward_pre_hook(stage("pre-hook"))
        module.register_forward_hook(note(log, "early"), always_call=True)
        module.register_forward_hook(stage("hook"))
        module.register_forward_hook(note(log, "ordinary"))
        module.register_forward_hook(lambda *_: [][0], always_call=True)
        module.register_forward_hook(note(log, "late"), always_call=True)
        return [warned(lambda: log.append(outcome(lambda: module(1))), "silenced"), log]

    agree(scenario)


@on_both
def test_a_hook_may_remove_itself_and_copies_keep_theirs(engine):
    module, log = engine.nn.Identity(), []
    handle = module.register_forward_hook(lambda *_: log.append("once") or handle.remove())
    twin = copy.deepcopy(module)
    return [[layer(1) for layer in (module, module, twin, twin)], log]


@pytest.mark.parametrize(
    "forward",
    [
        lambda x, constant, count, flag: x,
        lambda x, constant, count, flag: (x * constant, x * 2, count, constant, flag),
        lambda x, constant, count, flag: Pair(x.exp(), None),
        lambda x, constant, count, flag: [x * 2],
        lambda x, constant, count, flag: (x.exp(),) * 2,
    ],
)
def test_what_full_hooks_see(forward):
    def scenario(engine):
        module, log, x = module_of(engine, forward), [], leaf(engine)
        module.register_full_backward_pre_hook(note(log, "pre"))
        module.register_full_backward_hook(note(log, "post"))
        output = module(x, engine.rand(2), 3, engine.tensor(1))
        first = output if isinstance(output, engine.Tensor) else output[0]
        first.sum().backward()
        with engine.no_grad():
            unrecorded = module(x, engine.rand(2), 3, None)
        return [output, first.grad_fn.name(), log, x.grad, unrecorded]

    agree(scenario)


@on_both
def test_only_the_pre_hook_changes_parameter_gradients(engine):
    layer, x = engine.nn.Linear(2, 3), leaf(engine)
    layer.register_full_backward_pre_hook(lambda m, outputs: (outputs[0] * 10,))
    layer.register_full_backward_hook(lambda m, inputs, outputs: [inputs[0] + outputs[0].sum()])
    layer(x).sum().backward()
    return [x.grad, layer.weight.grad, layer.bias.grad]


@on_both
def test_full_hook_can_stop_the_gradient(engine):
    layer, x = engine.nn.Linear(2, 3), leaf(engine)
    layer.register_full_backward_hook(lambda *_: (None,))
    layer(x).sum().backward()
    return [x.grad, layer.bias.grad]


@on_both
def test_full_hook_on_a_first_layer(engine):
    layer, log = engine.nn.Linear(2, 3), []
    layer.register_full_backward_hook(lambda m, *seen: log.append([seen, m.weight.grad]))
    warnings = warned(layer(engine.ones(2)).sum().backward, "no inputs require gradients")
    layer.register_full_backward_hook(lambda m, inputs, outputs: outputs)
    layer.zero_grad()
    return [warnings, outcome(layer(engine.ones(2)).sum().backward, "should always return"), log]


@pytest.mark.parametrize("kind", ["full_backward", "full_backward_pre"])
@pytest.mark.parametrize(
    ("reply", "phrase"),
    [
        (lambda grads: grads * 2, "returned an invalid number of grad_"),
        (lambda grads: grads[0], "has changed the size of value"),
        (lambda grads: (grads[0].double(),), "has changed the type of value"),
        (lambda grads: (1.0,), ""),
    ],
)
def test_bad_replies_from_full_hooks(kind, reply, phrase):
    def scenario(engine):
        layer = engine.nn.Tanh()
        getattr(layer, f"register_{kind}_hook")(lambda module, grads, *_: reply(grads))
        return outcome(layer(leaf(engine)).sum().backward, phrase)

    agree(scenario)


@pytest.mark.parametrize("hooked", [0, 1])
def test_full_hooks_forbid_in_place_changes(hooked):
    def scenario(engine):
        net = engine.nn.Sequential(engine.nn.Linear(2, 2), engine.nn.ReLU(inplace=True))
        net[hooked].register_full_backward_hook(lambda *_: None)
        return outcome(lambda: net(leaf(engine)), "is being modified inplace")

    agree(scenario)


@on_both
def test_full_hooks_under_reuse_and_double_backward(engine):
    layer, log, x = engine.nn.Tanh(), [], leaf(engine)
    with layer.register_full_backward_hook(note(log, "hook")):
        loss = layer(layer(x) * 2).sum()
    layer.register_full_backward_hook(note(log, "too late"))
    (slope,) = engine.autograd.grad(loss, x, create_graph=True)
    slope.sum().backward(retain_graph=True)
    loss.backward()
    return [log, x.grad]


@pytest.mark.parametrize("shape", [(4, 2), (5, 4, 2)])
def test_legacy_hook_sees_the_last_operation(shape):
    def scenario(engine):
        layer, log, x = engine.nn.Linear(2, 3), [], leaf(engine, *shape)
        layer.register_backward_hook(lambda m, inputs, _: (inputs[0] * 2, *inputs[1:]))
        layer.register_backward_hook(note(log, "own"))
        with engine.nn.modules.module.register_module_backward_hook(note(log, "global")):
            layer(x).sum().backward()
        return [log, x.grad, layer.bias.grad]

    agree(scenario)


@pytest.mark.parametrize(
    ("forward", "extra", "phrase"),
    [
        (lambda x: x.exp(), (), "non-full"),
        (lambda x: x.exp().sin(), (), "multiple autograd Nodes"),
        (lambda x: (x.exp(), x.sin()), (), "different autograd Nodes"),
        (lambda x: {"count": 1, "y": x.exp()}, (), "does not return a single Tensor"),
        (lambda x: [[x.exp()]], (), "does not return a single Tensor"),
        (lambda x, _: x.exp(), (2,), "does not take as input a single Tensor"),
    ],
)
def test_legacy_hook_warns_when_it_may_mislead(forward, extra, phrase):
    def scenario(engine):
        module = module_of(engine, forward)
        module.register_backward_hook(lambda *_: None)
        return warned(lambda: module(leaf(engine) * 1, *extra), phrase)

    agree(scenario)


@on_both
def test_legacy_and_full_hooks_do_not_mix(engine):
    layer, registry = engine.nn.Tanh(), engine.nn.modules.module
    layer.register_backward_hook(print).remove()
    registry.register_module_full_backward_hook(print).remove()
    return [
        outcome(lambda: layer.register_full_backward_hook(print), "both regular backward"),
        outcome(lambda: registry.register_module_backward_hook(print), "both regular backward"),
    ]


@on_both
def test_registration_hooks(engine):
    nn, registry, log = engine.nn, engine.nn.modules.module, []

    def watch(module, name, value):
        log.append([type(module).__name__, name, type(value).__name__])

    with (
        registry.register_module_parameter_registration_hook(watch),
        registry.register_module_buffer_registration_hook(watch),
        registry.register_module_module_registration_hook(watch),
    ):
        net = nn.Sequential(nn.Linear(1, 1, bias=False), nn.BatchNorm1d(1))
        net[1].running_mean = engine.ones(1)
        net[0] = None
    with registry.register_module_module_registration_hook(lambda *_: nn.Tanh()):
        net.extra = nn.ReLU()
    return [log, repr(net)]
