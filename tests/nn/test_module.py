"""Registration, walking the tree, conversion, copying and printing."""

import copy
import gc
import pickle
import weakref

import pytest

import minigrad
from tests.nn.both import agree, on_both, outcome


def names(pairs):
    return [name for name, _ in pairs]


def network(engine):
    """Tied weights, a module used twice, an absent child and both kinds of buffer."""
    nn = engine.nn
    net = nn.Module()
    net.first = nn.Linear(2, 2)
    net.scale = nn.Parameter(engine.ones(1))
    net.block = nn.Sequential(nn.Linear(2, 2, bias=False), nn.BatchNorm1d(2), net.first)
    net.block[0].weight = net.first.weight
    net.add_module("absent", None)
    net.register_buffer("cache", engine.zeros(1), persistent=False)
    net.count = nn.Buffer(engine.tensor(0))
    net.plain = engine.ones(1)
    return net


@on_both
def test_listing(engine):
    net = network(engine)
    listings = [
        names(method(prefix=prefix, remove_duplicate=once))
        for method in (net.named_parameters, net.named_buffers, net.named_modules)
        for prefix in ("", "net")
        for once in (True, False)
    ]
    own = [list(net.parameters(recurse=False)), list(net.buffers(recurse=False))]
    visited = []
    net.apply(lambda module: visited.append(type(module).__name__))
    listed = [name in dir(net) for name in ("first", "scale", "cache", "plain")]
    return [listings, own, names(net.named_children()), visited, listed, "0" in dir(net.block)]


@on_both
def test_a_name_moves_between_kinds(engine):
    nn = engine.nn
    net = network(engine)
    net.cache = engine.ones(2)
    net.plain = nn.Parameter(engine.ones(1))
    net.count = nn.ReLU()
    net.first = nn.Tanh()
    net.scale = None
    net.block[1].weight = None
    del net.absent, net.block[0].weight
    registries = [list(net._parameters), list(net._buffers), list(net._modules)]
    return [registries, net.state_dict(), net.scale, hasattr(net.block[0], "weight")]


@on_both
def test_layers_follow_direct_edits_of_their_registries(engine):
    """Pruning and meta-learning code replaces `weight` in each of these ways."""
    layer, x = engine.nn.Linear(2, 1), engine.ones(2)
    layer._parameters["weight"] = layer.weight * 2
    outputs = [layer(x)]
    original = layer._parameters.pop("weight")
    layer.weight = original * 3
    outputs.append(layer(x))
    del layer.weight
    layer.register_buffer("weight", engine.ones(1, 2))
    return [*outputs, layer(x)]


@pytest.mark.parametrize(
    ("mistake", "phrase"),
    [
        ("setattr(net, 'scale', net.scale * 2)", "'torch.FloatTensor' as parameter 'scale'"),
        ("setattr(net, 'first', 3)", "cannot assign 'int' as child module"),
        ("setattr(net, 'cache', 3)", "cannot assign 'int' as buffer"),
        ("net.register_parameter('a', engine.ones(1))", "cannot assign"),
        ("net.register_parameter('plain', None)", "already exists"),
        ("net.register_parameter('', None)", "empty string"),
        ("net.register_parameter(1, None)", "should be a string"),
        ("net.register_buffer('a.b', None)", "buffer name"),
        ("net.add_module('a', nn.ReLU)", "is not a Module subclass"),
        ("net.nothing", "'Module' object has no attribute 'nothing'"),
        ("delattr(net, 'nothing')", "nothing"),
        ("net(1)", 'missing the required "forward" function'),
        ("net.train('yes')", "expected to be boolean"),
        ("net.to(engine.int64)", "only accepts floating point"),
        ("net.get_submodule('block.7')", "Sequential has no attribute `7`"),
        ("net.get_submodule('scale')", "is not an nn.Module"),
        ("net.get_parameter('cache')", "is not an nn.Parameter"),
        ("net.get_buffer('plain')", "is not a buffer"),
        ("net.set_submodule('new', nn.ReLU(), strict=True)", "has no attribute `new`"),
        ("net.set_submodule('scale', nn.ReLU())", "is not an nn.Module"),
        ("net.set_submodule('', nn.ReLU())", "without a target name"),
        ("setattr(nn.Module.__new__(nn.Module), 'a', nn.ReLU())", "before Module.__init__() call"),
        ("setattr(nn.Module.__new__(nn.Module), 'a', net.scale)", "before Module.__init__() call"),
        ("nn.Parameter(engine.tensor([1]))", "Tensors of floating point"),
    ],
)
def test_mistakes_change_nothing(mistake, phrase):
    def scenario(engine):
        scope = {"engine": engine, "nn": engine.nn, "net": network(engine)}
        return [outcome(lambda: eval(mistake, scope), phrase), scope["net"].state_dict()]

    agree(scenario)


@on_both
def test_dotted_paths(engine):
    net = network(engine)
    net.set_submodule("block.0", engine.nn.ReLU(), strict=True)
    net.set_submodule("block.extra", engine.nn.Tanh())
    found = [net.get_parameter("block.2.bias"), net.get_buffer("block.1.running_var")]
    return [repr(net), found, net.get_submodule("") is net]


@pytest.mark.parametrize(
    "conversion",
    [
        "double()",
        "double().float()",
        "cpu()",
        "to('cpu')",
        "double().to(engine.device('cpu'))",
        "to('cpu', engine.float64, non_blocking=True)",
        "to(dtype=engine.float64)",
        "to(engine.zeros(1).double())",
        "type(engine.DoubleTensor)",
    ],
)
def test_conversion_keeps_the_parameter_objects(conversion):
    def scenario(engine):
        net = network(engine)
        weight = net.first.weight
        weight.sum().backward()
        grad = weight.grad
        same = [eval(f"net.{conversion}") is net, net.first.weight is weight, weight.grad is grad]
        (weight * weight).sum().backward()
        return [same, net.state_dict(), net.cache, net.plain, weight.grad]

    agree(scenario)


@on_both
def test_modes_and_gradients(engine):
    net = network(engine).eval()
    net.block[1].train()
    net.block(engine.rand(3, 2)).square().sum().backward()
    net.zero_grad(set_to_none=False)
    zeroed = [parameter.grad for parameter in net.parameters()]
    net.zero_grad()
    net.first.requires_grad_(False)
    after = [[parameter.grad, parameter.requires_grad] for parameter in net.parameters()]
    return [[module.training for module in net.modules()], zeroed, after]


@on_both
def test_repr(engine):
    class Wordy(engine.nn.Module):
        def extra_repr(self):
            return self.text

    short, long, parent = Wordy(), Wordy(), Wordy()
    short.text, long.text, parent.text = "a=1", "a=1,\nb=2", "c=3"
    parent.short, parent.long, parent.net = short, long, network(engine)
    return [
        repr(parent),
        repr(short.parameters),
        repr(parent.net.scale),
        str(engine.nn.Parameter()),
    ]


@pytest.mark.parametrize("duplicate", [copy.deepcopy, lambda x: pickle.loads(pickle.dumps(x))])
def test_copies_keep_ties_and_drop_gradients(duplicate):
    def scenario(engine):
        net = network(engine)
        net.scale.sum().backward()
        net.first.bias.requires_grad_(False)
        net.first.bias.note = "kept by pickle only"
        twin = duplicate(net)
        engine.nn.init.zeros_(net.first.weight)
        ties = [twin.block[0].weight is twin.first.weight, twin.block[2] is twin.first]
        note = getattr(twin.first.bias, "note", None)
        return [dict(twin.named_parameters()), twin.state_dict(), twin.scale.grad, ties, note]

    agree(scenario)


@on_both
def test_parameter_is_a_new_leaf_on_the_same_memory(engine):
    source = engine.ones(2, requires_grad=True) * 2
    parameter = engine.nn.Parameter(source)
    source.add_(1)
    frozen = engine.nn.Parameter(data=engine.arange(2), requires_grad=False)
    return [parameter, parameter.is_leaf, parameter._version, parameter[0], parameter.data, frozen]


def test_parameter_says_how_to_convert_other_data():
    with pytest.raises(TypeError, match=r"not list.*torch\.tensor"):
        minigrad.nn.Parameter([1.0])


@on_both
def test_call_super_init_reaches_a_mixin(engine):
    class Mixin:
        def __init__(self, size):
            self.size = size

    class Layer(engine.nn.Module, Mixin):
        call_super_init = True

    return Layer(3).size


@pytest.mark.filterwarnings("ignore:Using a non-full backward hook")
def test_a_dropped_model_is_freed_without_the_garbage_collector():
    gc.disable()
    try:
        net = network(minigrad)
        net.first.register_full_backward_hook(lambda *_: None)
        net.first.register_load_state_dict_pre_hook(lambda *_: None)
        net.block.register_backward_hook(lambda *_: None)
        net.block.last = net.block(minigrad.rand(3, 2, requires_grad=True))
        net.block.last.sum().backward()
        net.load_state_dict(net.state_dict())
        references = [weakref.ref(part) for part in (net.block, net.first, net.first.weight)]
        del net
        assert [reference() for reference in references] == [None] * 3
    finally:
        gc.enable()
