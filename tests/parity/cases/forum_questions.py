"""Behaviours, errors and proposed fixes from five forum questions on freezing part of a tensor."""

from tests.parity.probe import raises, warns


def _ramp(torch, *shape):
    """A tensor of distinct positive values: 0.25, 0.5, 0.75, ..."""
    count = 1
    for size in shape:
        count *= size
    return ((torch.arange(count, dtype=torch.float32) + 1) / 4).reshape(*shape)


def _zeroing(index):
    """A gradient hook that returns a copy with `index` set to zero."""

    def hook(grad):
        masked = grad.clone()
        masked[index] = 0
        return masked

    return hook


def _train(optimizer, loss_fn, steps=1):
    for _ in range(steps):
        optimizer.zero_grad()
        loss_fn().backward()
        optimizer.step()


def _rows_moved(after, before):
    return (after.detach() != before).reshape(before.shape[0], -1).any(dim=1).tolist()


def _optimizers(torch):
    return {
        "sgd": lambda params: torch.optim.SGD(params, lr=0.1),
        "momentum": lambda params: torch.optim.SGD(params, lr=0.1, momentum=0.9),
        "adam": lambda params: torch.optim.Adam(params, lr=0.1),
    }


# Freezing some output embeddings with a module hook


def weight_grad_is_none_inside_module_backward_hook(torch):
    """A module backward hook runs before weight.grad is written; a parameter hook gets the value."""
    layer = torch.nn.Linear(2, 3)
    seen = {}
    layer.register_backward_hook(
        lambda module, _in, _out: seen.update(module_hook=module.weight.grad)
    )
    layer.weight.register_hook(lambda grad: seen.update(parameter_hook=grad.clone()))
    layer(_ramp(torch, 2, 2, 2)).sum().backward()
    return {**seen, "after_backward": layer.weight.grad}


def legacy_hook_grad_input_repeats_grad_output(torch):
    """On a sequence batch, a Linear's legacy hook sees grad_output again; the full hook does not."""
    result = {}
    for method in ("register_backward_hook", "register_full_backward_hook"):
        torch.manual_seed(0)
        layer = torch.nn.Linear(2, 3)
        seen = []
        getattr(layer, method)(lambda _m, grad_in, grad_out: seen.extend([grad_in[0], grad_out[0]]))
        x = _ramp(torch, 2, 2, 2).requires_grad_()
        layer(x).backward(_ramp(torch, 2, 2, 3))
        result[method] = {"grad_input": seen[0].reshape(-1), "grad_output": seen[1].reshape(-1)}
    return result


def legacy_hook_on_composite_module_warns(torch):
    """register_backward_hook on a module made of several operations warns in the forward pass."""
    nn = torch.nn
    result = {}
    for method in ("register_backward_hook", "register_full_backward_hook"):
        block = nn.Sequential(nn.Linear(2, 2), nn.Tanh())
        getattr(block, method)(lambda _m, _in, _out: None)
        x = _ramp(torch, 1, 2).requires_grad_()
        result[method] = warns(lambda: block(x), "non-full backward hook")
    return result


def legacy_hook_mask_freezes_rows_but_not_bias(torch):
    """Masking grad_input[0] of a matmul-plus-bias module holds weight rows; the bias still moves."""

    class Head(torch.nn.Module):
        def __init__(self):
            super().__init__()
            self.weight = torch.nn.Parameter(_ramp(torch, 3, 2))
            self.bias = torch.nn.Parameter(torch.zeros(3))

        def forward(self, x):
            return x @ self.weight.t() + self.bias

    head = Head()
    mask = _zeroing((..., [0, 2]))
    head.register_backward_hook(lambda _m, grad_in, _out: (mask(grad_in[0]), grad_in[1]))
    _train(torch.optim.SGD(head.parameters(), lr=0.1), lambda: head(_ramp(torch, 2, 2, 2)).sum())
    return {"rows_moved": _rows_moved(head.weight, _ramp(torch, 3, 2)), "bias": head.bias}


def parameter_hook_mask_leaks_when_added_mid_training(torch):
    """A gradient mask set at step 0 holds a row; set later, momentum and Adam keep moving it."""
    result = {}
    for name, make in _optimizers(torch).items():
        for warmup in (0, 2):
            weight = torch.nn.Parameter(_ramp(torch, 2, 2) + 1)
            optimizer = make([weight])
            _train(optimizer, lambda: weight.pow(2).sum(), warmup)
            before = weight.detach().clone()
            weight.register_hook(_zeroing(0))
            _train(optimizer, lambda: weight.pow(2).sum(), 2)
            result[f"{name}_after_{warmup}"] = {
                "moved": _rows_moved(weight, before),
                "weight": weight,
            }
    return result


# Updating only some neurons of a layer


def parameter_groups_select_whole_layers_only(torch):
    """Parameter groups update every row of a listed layer; an omitted layer just piles up .grad."""
    nn = torch.nn
    model = nn.Sequential(nn.Linear(2, 2), nn.Linear(2, 3), nn.Linear(3, 1))
    before = [layer.weight.detach().clone() for layer in model]
    groups = [{"params": model[1].parameters()}, {"params": model[2].parameters()}]
    optimizer = torch.optim.Adam(groups, lr=0.01)
    omitted_grads = []
    for _ in range(2):
        _train(optimizer, lambda: model(_ramp(torch, 2, 2)).sum())
        omitted_grads.append(model[0].weight.grad.clone())
    moved = [_rows_moved(layer.weight, old) for layer, old in zip(model, before)]
    return {"moved": moved, "omitted_grads": omitted_grads}


def splitting_a_layer_freezes_one_part_exactly(torch):
    """Two smaller layers reproduce the original, and one can be frozen even with weight decay."""
    nn = torch.nn
    whole, trained, frozen = nn.Linear(2, 3), nn.Linear(2, 2), nn.Linear(2, 1)
    with torch.no_grad():
        for part, rows in ((trained, slice(0, 2)), (frozen, slice(2, 3))):
            part.weight.copy_(whole.weight[rows])
            part.bias.copy_(whole.bias[rows])
    frozen.requires_grad_(False)
    x = _ramp(torch, 2, 2)

    def split():
        return torch.cat([trained(x), frozen(x)], dim=1)

    same_output = torch.allclose(split(), whole(x), atol=1e-6)
    params = [*trained.parameters(), *frozen.parameters()]
    _train(torch.optim.Adam(params, lr=0.1, weight_decay=0.1), lambda: split().sum(), 3)
    joined = torch.cat([trained.weight, frozen.weight])
    return {
        "same_output": same_output,
        "moved": _rows_moved(joined, whole.weight),
        "weight": joined,
    }


def output_hook_masks_neurons_and_upstream_gradient(torch):
    """A hook on the output masks weight, bias and input gradients; one on the weight, only that."""
    result = {}
    for where in ("output", "weight"):
        torch.manual_seed(0)
        layer = torch.nn.Linear(2, 3)
        x = _ramp(torch, 2, 2).requires_grad_()
        y = layer(x)
        if where == "output":
            y.register_hook(_zeroing((slice(None), 2)))
        else:
            layer.weight.register_hook(_zeroing(2))
        y.backward(_ramp(torch, 2, 3))
        result[where] = {"weight": layer.weight.grad, "bias": layer.bias.grad, "input": x.grad}
    return result


def hook_editing_in_place_overwrites_the_callers_gradient(torch):
    """A hook that edits its argument also edits the tensor given to backward; a copy does not."""

    def in_place(grad):
        grad[1:] = 0

    result = {}
    for name, hook in (("in_place", in_place), ("copy", _zeroing(slice(1, None)))):
        x = torch.ones(3, requires_grad=True)
        y = x * 2
        y.register_hook(hook)
        upstream = _ramp(torch, 3)
        y.backward(upstream)
        result[name] = {"grad": x.grad, "upstream": upstream}
    return result


def hook_that_forgets_to_return_does_nothing(torch):
    """A hook that masks a copy and returns None leaves the gradient unmasked, with no error."""

    def forgetful(grad):
        _zeroing(0)(grad)

    result = {}
    for name, hook in (("no_return", forgetful), ("returned", _zeroing(0))):
        x = torch.ones(3, requires_grad=True)
        x.register_hook(hook)
        (x * _ramp(torch, 3)).sum().backward()
        result[name] = x.grad
    return result


def registering_the_result_of_a_hook_fails_in_backward(torch):
    """Passing hook(tensor) in place of hook is accepted at first and only fails during backward."""
    y = torch.ones(2, requires_grad=True) * 2
    registered = raises(lambda: y.register_hook(_zeroing(0)(torch.ones(2))))
    return {
        "register": registered,
        "backward": raises(lambda: y.sum().backward(), "is not callable"),
    }


def backward_on_non_scalar_needs_a_gradient(torch):
    """backward() needs a same-shaped gradient unless the output has exactly one element."""
    x = _ramp(torch, 3).requires_grad_()
    missing = raises(lambda: (x * x).backward(), "only for scalar outputs")
    wrong_shape = raises(lambda: (x * x).backward(torch.ones(2)), "Mismatch in shape")
    (x * x).backward(torch.ones_like(x))
    with_ones, x.grad = x.grad, None
    (x * x)[:1].backward()
    return {
        "missing": missing,
        "wrong_shape": wrong_shape,
        "ones": with_ones,
        "one_element": x.grad,
    }


def hook_reads_tensor_values_through_a_closure(torch):
    """A hook can use its tensor's values; clone().numpy() works there because grad mode is off."""
    action = torch.tensor([-0.5, 0.0, 0.75], requires_grad=True)
    seen = {}

    def damp_near_bounds(grad):
        seen["grad_mode"] = torch.is_grad_enabled()
        values = torch.from_numpy(action.clone().numpy())
        return grad * torch.where(grad < 0, 1 - values, 1 + values) / 2

    action.register_hook(damp_near_bounds)
    (action * torch.tensor([2.0, -2.0, -2.0])).sum().backward()
    outside = raises(lambda: action.clone().numpy(), "Tensor that requires grad")
    return {**seen, "grad": action.grad, "outside_hook": outside}


# Parameters that change although their gradient is zero


def unused_branch_moves_unless_its_grad_is_none(torch):
    """Adam moves an unused ModuleDict branch whose .grad is zeros, and skips it when it is None."""

    def by_hand(optimizer):
        for param in optimizer.param_groups[0]["params"]:
            param.grad = None

    result = {}
    for name, clear in {
        "zeros": lambda optimizer: optimizer.zero_grad(set_to_none=False),
        "none_by_hand": by_hand,
        "default": lambda optimizer: optimizer.zero_grad(),
    }.items():
        torch.manual_seed(0)
        heads = torch.nn.ModuleDict({key: torch.nn.Linear(2, 1) for key in ("left", "right")})
        optimizer = torch.optim.Adam(heads.parameters(), lr=0.1)
        idle = heads["left"].weight
        for key in ("left", "right"):
            before = idle.detach().clone()
            clear(optimizer)
            heads[key](_ramp(torch, 2, 2)).sum().backward()
            optimizer.step()
        steps = int(optimizer.state[idle]["step"])
        result[name] = {"grad": idle.grad, "change": idle - before, "adam_steps": steps}
    return result


def part_of_a_gradient_cannot_be_none(torch):
    """Elements of .grad can be set to zero but not to None, and Adam then still moves them."""
    weight = torch.nn.Parameter(torch.tensor([1.0, 2.0, 3.0]))
    optimizer = torch.optim.Adam([weight], lr=0.1)
    _train(optimizer, lambda: weight.pow(2).sum())
    held = torch.tensor([True, False, True])

    def assign(value):
        weight.grad[held] = value

    error = raises(lambda: assign(None), "can't assign a NoneType")
    assign(0)
    before = weight.detach().clone()
    optimizer.step()
    return {"none": error, "grad": weight.grad, "change": weight - before}


def zeroing_part_of_a_gradient_changes_its_norm(torch):
    """Anything that takes a norm reacts to a mask: masking before or after clipping differs."""
    result = {}
    for order in (("mask", "clip"), ("clip", "mask")):
        weight = torch.nn.Parameter(torch.zeros(2))
        (weight * torch.tensor([4.0, 3.0])).sum().backward()
        for action in order:
            if action == "mask":
                weight.grad[0] = 0
            else:
                norm = torch.nn.utils.clip_grad_norm_([weight], max_norm=1.0)
        result["_then_".join(order)] = {"norm": norm, "grad": weight.grad}
    return result


def history_of_a_tensor_can_be_walked(torch):
    """grad_fn and next_functions expose how a value was computed, down to its leaves."""
    weight = torch.ones(2, requires_grad=True)
    node = (weight * torch.tensor([2.0, 3.0])).exp().sum().grad_fn
    names = [type(node).__name__]
    while node.next_functions:
        node = node.next_functions[0][0]
        names.append(type(node).__name__)
    return {"names": names, "ends_at_weight": node.variable is weight}


# A removed hook that seems to stay active


def swapped_hook_seems_to_survive_removal(torch):
    """After swapping masks only the new hook runs, yet momentum and Adam move the old filters too."""
    result = {}
    for name, make in _optimizers(torch).items():
        torch.manual_seed(0)
        conv = torch.nn.Conv2d(1, 4, 2, bias=False)
        optimizer = make(conv.parameters())
        calls, moved = [], []
        for label, masked in (("first", slice(2, 4)), ("second", slice(0, 2))):

            def hook(grad, label=label, masked=masked):
                calls.append(label)
                return _zeroing(masked)(grad)

            handle = conv.weight.register_hook(hook)
            before = conv.weight.detach().clone()
            _train(optimizer, lambda: conv(_ramp(torch, 1, 1, 3, 3)).sum())
            moved.append(_rows_moved(conv.weight, before))
            handle.remove()
        grad = conv.weight.grad.sum(dim=(1, 2, 3))
        result[name] = {"calls": calls, "moved": moved, "last_grad": grad, "weight": conv.weight}
    return result


# Giving half of a weight matrix to the optimizer


def optimizer_rejects_a_slice_of_a_parameter(torch):
    """A slice is not a leaf, and retain_grad() returns None, so the optimizer refuses both."""
    weight = torch.nn.Linear(2, 4).weight
    adam = torch.optim.Adam
    return {
        "is_leaf": weight[:2].is_leaf,
        "slice": raises(lambda: adam([weight[:2]]), "can't optimize a non-leaf Tensor"),
        "retain_grad": raises(
            lambda: adam([weight[:2].retain_grad()]), "can only optimize Tensors"
        ),
    }


def retained_slice_is_accepted_but_never_trained(torch):
    """The optimizer takes a slice that retains its grad, but the layer never sends it a gradient."""
    layer = torch.nn.Linear(2, 4)
    before = layer.weight.detach().clone()
    half = layer.weight[:2]
    half.retain_grad()
    _train(torch.optim.Adam([half], lr=0.1), lambda: layer(_ramp(torch, 1, 2)).sum())
    return {"slice_grad": half.grad, "moved": _rows_moved(layer.weight, before)}


def masking_weights_differs_from_masking_gradients(torch):
    """Both masks zero the same gradient rows, but masking the weight also zeroes their outputs."""
    keep = torch.tensor([[1.0], [1.0], [0.0], [0.0]])
    result = {}
    for where in ("weight", "gradient"):
        weight = torch.nn.Parameter(_ramp(torch, 4, 2))
        if where == "gradient":
            weight.register_hook(lambda grad: grad * keep)
        used = weight * keep if where == "weight" else weight
        output = torch.nn.functional.linear(_ramp(torch, 1, 2), used)
        output.sum().backward()
        result[where] = {"output": output, "grad": weight.grad}
    return result


def weight_decay_moves_rows_masked_from_the_start(torch):
    """Weight decay shrinks a row whose gradient was always zero; in Adam by about lr per step."""
    result = {}
    for name in ("SGD", "Adam", "AdamW"):
        for decay in (0.0, 0.01):
            weight = torch.nn.Parameter(_ramp(torch, 2, 2) + 1)
            weight.register_hook(_zeroing(0))
            optimizer = getattr(torch.optim, name)([weight], lr=0.1, weight_decay=decay)
            _train(optimizer, lambda: weight.sum(), 3)
            result[f"{name}_{decay}"] = weight[0]
    return result


def writing_into_a_leaf_is_refused_up_front(torch):
    """Assigning into part of a parameter raises at once; under no_grad it works and stays a leaf."""
    weight = torch.nn.Parameter(torch.ones(2, 2))

    def write():
        weight[0] = 0

    error = raises(write, "view of a leaf Variable")
    with torch.no_grad():
        write()
    return {"error": error, "weight": weight, "is_leaf": weight.is_leaf}
