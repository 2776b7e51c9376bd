"""Modules: registration, state, layers, losses and initializers."""

import copy

from tests.parity.probe import raises, warns


def _names(pairs):
    return [name for name, _ in pairs]


def _wave(torch, *shape):
    """Fixed, irregular float64 values, so that a case does not depend on the random stream."""
    count = torch.zeros(shape).numel()
    return (torch.arange(count, dtype=torch.float64) ** 2 + 1).sin().view(shape)


def _forward_and_backward(torch, module, *shape):
    module.double()
    with torch.no_grad():
        for parameter in module.parameters():
            parameter.copy_(_wave(torch, *parameter.shape).cos())
    x = _wave(torch, *shape).requires_grad_()
    output = module(x)
    output.backward((_wave(torch, *output.shape) * 7).cos())
    grads = {name: parameter.grad for name, parameter in module.named_parameters()}
    return {"output": output, "input_grad": x.grad, **grads}


def _with_gradient(torch, function, values):
    x = torch.tensor(values, dtype=torch.float64, requires_grad=True)
    output = function(x)
    output.sum().backward()
    return [output, x.grad]


def what_a_module_registers(torch):
    """Parameters and modules register on assignment, own parameters first; tensors and lists do not."""
    nn = torch.nn
    module = nn.Module()
    module.child = nn.Linear(1, 1, bias=False)
    module.scale = nn.Parameter(torch.ones(1))
    module.tensor = torch.ones(1, requires_grad=True)
    module.plain_list = [nn.Linear(1, 1)]
    module.block = nn.Sequential(nn.ReLU(), nn.Linear(1, 1))
    module.removed = nn.Parameter(torch.ones(1))
    del module.removed
    return {
        "parameters": _names(module.named_parameters()),
        "own": _names(module.named_parameters(recurse=False)),
        "modules": _names(module.named_modules()),
        "absent_bias": module.child.bias,
    }


def module_registration_errors(torch):
    """Misusing a module's attributes fails with the familiar messages."""
    nn = torch.nn

    class NoInit(nn.Module):
        def __init__(self):
            self.layer = nn.ReLU()

    layer = nn.Linear(1, 1)
    return {
        "no_init": raises(NoInit, "before Module.__init__() call"),
        "tensor_as_parameter": raises(
            lambda: setattr(layer, "bias", layer.bias * 2), "cannot assign"
        ),
        "missing": raises(lambda: layer.nothing, "has no attribute 'nothing'"),
        "dotted": raises(lambda: layer.register_buffer("a.b", torch.ones(1)), "buffer name"),
        "no_forward": raises(nn.Module(), "missing the required"),
    }


def parameter_wraps_without_copying(torch):
    """A Parameter is a new leaf on the same memory, and operations on it give plain tensors."""
    source = torch.ones(2, requires_grad=True) * 2
    parameter = torch.nn.Parameter(source)
    source.data.add_(1)
    derived = [parameter * 2, parameter.data, parameter.detach(), parameter[0]]
    return {
        "parameter": [parameter, parameter.is_leaf, isinstance(parameter, torch.Tensor)],
        "derived": [isinstance(t, torch.nn.Parameter) for t in derived],
    }


def tied_weights(torch):
    """A shared parameter is listed once, saved under both names, and gets the sum of its gradients."""
    nn = torch.nn
    net = nn.Sequential(nn.Linear(1, 1, bias=False), nn.Linear(1, 1, bias=False))
    nn.init.constant_(net[0].weight, 3.0)
    net[1].weight = net[0].weight
    net(torch.ones(1, 1)).backward()
    return [_names(net.named_parameters()), list(net.state_dict()), net[0].weight.grad]


def buffers_and_dtype_conversion(torch):
    """double() converts parameters in place, their grads and float buffers; only some buffers are saved."""
    layer = torch.nn.Linear(1, 1)
    layer.register_buffer("count", torch.tensor(0))
    layer.register_buffer("cache", torch.zeros(1), persistent=False)
    layer.count = layer.count + 1
    weight = layer.weight
    weight.sum().backward()
    return {
        "same_objects": [layer.double() is layer, layer.weight is weight],
        "grad": weight.grad,
        "buffers": dict(layer.named_buffers()),
        "saved": list(layer.state_dict()),
    }


def state_dict_aliases_and_loading_copies(torch):
    """state_dict holds detached aliases, and load_state_dict copies into the existing parameters."""
    layer = torch.nn.Linear(1, 1)
    weight, saved = layer.weight, layer.state_dict()
    new = {"weight": torch.tensor([[2.0]], dtype=torch.float64), "bias": torch.tensor([3.0])}
    result = layer.load_state_dict(new)
    new["bias"].zero_()
    return [str(result), layer.weight is weight, saved, saved["weight"].requires_grad]


def load_state_dict_mismatches(torch):
    """Missing and unexpected keys fail unless strict=False, and a wrong shape always fails."""
    layer = torch.nn.Linear(2, 1)
    partial = {"weight": torch.ones(1, 2), "extra": torch.ones(1)}
    wrong = {"weight": torch.ones(2, 1)}
    result = layer.load_state_dict(partial, strict=False)
    return {
        "lenient": [result.missing_keys, result.unexpected_keys, layer.weight],
        "missing": raises(lambda: layer.load_state_dict(partial), "Missing key(s) in state_dict"),
        "unexpected": raises(lambda: layer.load_state_dict(partial), "Unexpected key(s)"),
        "shape": raises(lambda: layer.load_state_dict(wrong, strict=False), "size mismatch for"),
    }


def train_and_eval_switch_dropout(torch):
    """eval() reaches every child and leaves autograd on; training dropout rescales what it keeps."""
    net = torch.nn.Sequential(torch.nn.Dropout(0.75))
    x = torch.ones(200, requires_grad=True)
    dropped = net(x)
    dropped.sum().backward()
    return {
        "train": [sorted(set(dropped.tolist())), torch.equal(x.grad, dropped.detach())],
        "eval": [net.eval() is net, net[0].training, torch.equal(net(x), x), net(x).requires_grad],
    }


def module_repr(torch):
    """repr nests children, shows non-default options, and folds repeats in a ModuleList."""
    nn = torch.nn
    net = nn.Sequential(
        nn.Conv2d(1, 2, 3, padding=1, bias=False),
        nn.BatchNorm2d(2),
        nn.Sequential(nn.ReLU(inplace=True), nn.MaxPool2d(2), nn.Flatten()),
        nn.ModuleList([nn.Linear(2, 2) for _ in range(3)]),
        nn.Dropout(0.1),
        nn.Embedding(3, 2, padding_idx=0),
    )
    return repr(net).splitlines()


def deepcopy_of_modules_and_tensors(torch):
    """deepcopy keeps ties, drops a Parameter's grad, keeps a tensor's, and refuses non-leaves."""
    nn = torch.nn
    net = nn.Sequential(nn.Linear(1, 1), nn.Linear(1, 1))
    net[1].weight = net[0].weight
    nn.init.ones_(net[0].weight)
    x = torch.ones(1, requires_grad=True)
    net(x).backward()
    twin = copy.deepcopy(net)
    nn.init.zeros_(net[0].weight)
    return {
        "twin": [twin[0].weight, twin[0].weight.grad, twin[1].weight is twin[0].weight],
        "tensor_grad": copy.deepcopy(x).grad,
        "non_leaf": raises(lambda: copy.deepcopy(x * 2), "support the deepcopy protocol"),
    }


def containers(torch):
    """Containers register their items by index or key; a Sequential slice keeps the old names."""
    nn = torch.nn
    module = nn.Module()
    module.layers = nn.ModuleList([nn.ReLU()])
    module.layers.append(nn.Linear(1, 1, bias=False))
    module.heads = nn.ModuleDict({"z": nn.Linear(1, 1, bias=False), "a": nn.LayerNorm(1)})
    module.scales = nn.ParameterList([nn.Parameter(torch.ones(1)), torch.ones(1)])
    chain = nn.Sequential(nn.ReLU(), nn.Tanh(), nn.Sigmoid())
    visited = []
    chain.apply(lambda m: visited.append(type(m).__name__))
    return {
        "parameters": _names(module.named_parameters()),
        "last": type(module.layers[-1]).__name__,
        "slice": _names(chain[1:].named_children()),
        "apply_visits_children_first": visited,
    }


def linear_on_any_rank(torch):
    """Linear acts on the last dimension and sums parameter gradients over all the others."""
    shapes = [(3,), (2, 3), (2, 2, 3)]
    return [_forward_and_backward(torch, torch.nn.Linear(3, 2), *shape) for shape in shapes]


def conv1d_options(torch):
    """Conv1d is a cross-correlation; 'same' pads more on the right, and the batch dim is optional."""
    conv = torch.nn.Conv1d
    return {
        "strided": _forward_and_backward(torch, conv(2, 1, 3, stride=2, padding=1), 2, 2, 6),
        "same_unbatched": _forward_and_backward(torch, conv(1, 2, 4, padding="same"), 1, 5),
    }


def conv2d_options(torch):
    """Conv2d supports per-axis stride, padding and dilation together with groups."""
    nn = torch.nn
    conv = nn.Conv2d(4, 2, (2, 3), stride=(1, 2), padding=(1, 0), dilation=(2, 1), groups=2)
    return {
        "result": _forward_and_backward(torch, conv, 1, 4, 3, 6),
        "channels": raises(
            lambda: nn.Conv2d(3, 1, 1)(torch.ones(1, 2, 2, 2)), "to have 3 channels"
        ),
        "too_small": raises(
            lambda: nn.Conv2d(1, 1, 3)(torch.ones(1, 1, 2, 2)), "Kernel size can't be"
        ),
    }


def pooling(torch):
    """Max pooling pads with -inf and favours the first tie; average pooling counts its padding."""
    functional = torch.nn.functional
    image = [[[[-1.0, -1.0, -3.0], [-1.0, -5.0, -2.0], [-7.0, -8.0, -9.0]]]]
    pools = {
        "max": lambda x: functional.max_pool2d(x, 2),
        "max_overlapping": lambda x: functional.max_pool2d(x, 2, stride=1),
        "max_padded": lambda x: functional.max_pool2d(x, 2, padding=1),
        "max_ceil": lambda x: functional.max_pool2d(x, 2, ceil_mode=True),
        "avg_padded": lambda x: functional.avg_pool2d(x, 2, padding=1),
        "adaptive": lambda x: functional.adaptive_avg_pool2d(x, 2),
    }
    return {name: _with_gradient(torch, pool, image) for name, pool in pools.items()}


def embedding_with_padding_idx(torch):
    """The padding row starts at zero and gets no gradient; repeats add up; negative ids are refused."""
    table = torch.nn.Embedding(4, 2, padding_idx=1)
    output = table(torch.tensor([[3, 1], [3, 0]]))
    output.backward(torch.arange(8.0).view(2, 2, 2))
    return {
        "padding_row": table.weight[1],
        "grad": table.weight.grad,
        "too_large": raises(lambda: table(torch.tensor([4])), "index out of range"),
        "negative": raises(lambda: table(torch.tensor([-1])), "index out of range"),
    }


def batch_norm_in_training(torch):
    """Training normalizes with the biased variance but tracks the unbiased one, and needs two values."""
    one, two = torch.nn.BatchNorm1d(2), torch.nn.BatchNorm2d(2, momentum=0.5)
    single = torch.ones(1, 2)
    return {
        "1d": [_forward_and_backward(torch, one, 4, 2), dict(one.named_buffers())],
        "2d": [_forward_and_backward(torch, two, 2, 2, 1, 2), dict(two.named_buffers())],
        "one_value": raises(
            lambda: torch.nn.BatchNorm1d(2)(single), "more than 1 value per channel"
        ),
    }


def batch_norm_in_eval(torch):
    """Statistics update even under no_grad, and eval mode uses them as constants."""
    norm = torch.nn.BatchNorm1d(2).double()
    with torch.no_grad():
        norm(_wave(torch, 3, 2) * 5 + 2)
    return [_forward_and_backward(torch, norm.eval(), 1, 2), dict(norm.named_buffers())]


def layer_norm(torch):
    """LayerNorm normalizes over its trailing dimensions, with the biased variance plus eps."""
    nn = torch.nn
    return {
        "last": _forward_and_backward(torch, nn.LayerNorm(3), 2, 3),
        "two_dims": _forward_and_backward(torch, nn.LayerNorm((2, 2), eps=0.5), 2, 2, 2),
    }


def activations(torch):
    """Activations and their gradients are accurate near zero and far from it; GELU is the erf form."""
    nn = torch.nn
    modules = {
        "GELU": nn.GELU(),
        "GELU_tanh": nn.GELU(approximate="tanh"),
        "SiLU": nn.SiLU(),
        "ELU": nn.ELU(0.5),
        "LeakyReLU": nn.LeakyReLU(),
        "Softplus": nn.Softplus(),
        "LogSigmoid": nn.LogSigmoid(),
    }
    values = [-800.0, -1.5, 0.0, 0.5, 800.0]
    return {name: _with_gradient(torch, module, values) for name, module in modules.items()}


def cross_entropy_options(torch):
    """The mean divides by the weights of targets that are not ignored, also with label smoothing."""
    logits = [[2.0, 0.0, -1.0], [0.5, 0.5, 3.0], [1.0, -2.0, 0.0]]
    target = torch.tensor([0, 2, 1])
    weight = torch.tensor([1.0, 2.0, 4.0], dtype=torch.float64)
    options = {
        "none": {"reduction": "none", "ignore_index": 2},
        "sum": {"reduction": "sum"},
        "weight": {"weight": weight},
        "ignore_index": {"ignore_index": 2},
        "label_smoothing": {"label_smoothing": 0.2},
        "all": {"weight": weight, "ignore_index": 2, "label_smoothing": 0.2},
    }
    return {
        name: _with_gradient(torch, lambda x: torch.nn.CrossEntropyLoss(**o)(x, target), logits)
        for name, o in options.items()
    }


def binary_and_regression_losses(torch):
    """BCE clamps its log at -100, the logits form is stable, and L1 has zero slope at a match."""
    f = torch.nn.functional
    target = torch.tensor([1.0, 0.0, 1.0], dtype=torch.float64)
    pos_weight = torch.tensor([3.0], dtype=torch.float64)
    return {
        "bce": f.binary_cross_entropy(target * 0, target, reduction="none"),
        "logits": _with_gradient(
            torch,
            lambda x: f.binary_cross_entropy_with_logits(x, target, pos_weight=pos_weight),
            [-800.0, 0.0, 2.0],
        ),
        **{
            name: _with_gradient(torch, lambda x: getattr(f, name)(x, target), [1.0, 0.5, -2.0])
            for name in ("mse_loss", "l1_loss", "smooth_l1_loss")
        },
    }


def loss_argument_mistakes(torch):
    """Bad targets are refused, and mse_loss warns before it broadcasts a column against a row."""
    f = torch.nn.functional
    logits = torch.zeros(2, 3)
    return {
        "class": raises(lambda: f.cross_entropy(logits, torch.tensor([0, 3])), "is out of bounds"),
        "negative": raises(lambda: f.nll_loss(logits, torch.tensor([0, -1])), "is out of bounds"),
        "batch": raises(
            lambda: f.cross_entropy(logits, torch.tensor([0])), "match target batch_size"
        ),
        "range": raises(lambda: f.binary_cross_entropy(logits + 2, logits), "between 0 and 1"),
        "broadcast": warns(
            lambda: f.mse_loss(torch.ones(2, 1), torch.ones(2)), "due to broadcasting"
        ),
    }


def initializers(torch):
    """nn.init fills a parameter in place without tracking, scaled by its fans and the gain."""
    init = torch.nn.init
    weight = torch.nn.Parameter(torch.empty(2, 1, 3))
    return {
        "in_place": [init.zeros_(weight) is weight, weight.is_leaf],
        "xavier_uniform": init.xavier_uniform_(weight, gain=2.0).clone(),
        "xavier_normal": init.xavier_normal_(weight).clone(),
        "kaiming_uniform": init.kaiming_uniform_(weight, nonlinearity="relu").clone(),
        "kaiming_normal": init.kaiming_normal_(weight, a=0.5, mode="fan_out").clone(),
        "gains": [init.calculate_gain(name) for name in ("tanh", "relu", "leaky_relu")],
    }
