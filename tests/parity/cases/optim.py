"""Optimizers, learning-rate schedulers and gradient clipping."""

import copy

from tests.parity.probe import raises, warns


def _parameter(torch, values=(1.0, -2.0, 0.5), dtype=None):
    return torch.nn.Parameter(torch.tensor(values, dtype=dtype))


def _step(optimizer, parameter):
    optimizer.zero_grad()
    (parameter**4 / 4 + 2 * parameter).sum().backward()
    optimizer.step()


def _trajectories(torch, optimizer_class, **options):
    """The parameter after each of five steps, in float32 and in float64."""
    result = {}
    for name in ("float32", "float64"):
        parameter = _parameter(torch, dtype=getattr(torch, name))
        optimizer = optimizer_class([parameter], **options)
        path = []
        for _ in range(5):
            _step(optimizer, parameter)
            path.append(parameter.detach().clone())
        result[name] = torch.stack(path)
    return result


def _rates(torch, make_scheduler, steps):
    optimizer = torch.optim.SGD([_parameter(torch)], lr=1.0)
    scheduler = make_scheduler(optimizer)
    rates = []
    for _ in range(steps):
        rates.append(optimizer.param_groups[0]["lr"])
        optimizer.step()
        scheduler.step()
    return rates


def sgd_with_momentum_and_dampening(torch):
    """The momentum buffer starts as the raw gradient; dampening applies from the second step."""
    sgd = torch.optim.SGD
    return {
        "plain": _trajectories(torch, sgd, lr=0.05),
        "momentum": _trajectories(torch, sgd, lr=0.05, momentum=0.9),
        "dampening": _trajectories(torch, sgd, lr=0.05, momentum=0.9, dampening=0.5),
    }


def sgd_with_nesterov_weight_decay_and_maximize(torch):
    """Weight decay enters before momentum, and maximize flips the gradient but not the decay."""
    sgd = torch.optim.SGD
    return {
        "nesterov": _trajectories(
            torch, sgd, lr=0.05, momentum=0.8, nesterov=True, weight_decay=0.3
        ),
        "maximize": _trajectories(
            torch, sgd, lr=0.01, momentum=0.5, weight_decay=0.3, maximize=True
        ),
    }


def adam_bias_correction_and_eps(torch):
    """Adam corrects both moments for bias and adds eps after correcting the square root."""
    adam = torch.optim.Adam
    return {
        "defaults": _trajectories(torch, adam),
        "large_eps": _trajectories(torch, adam, lr=0.3, betas=(0.8, 0.95), eps=0.5),
    }


def adam_amsgrad_weight_decay_and_maximize(torch):
    """amsgrad keeps the largest raw second moment; Adam's weight decay is added to the gradient."""
    adam = torch.optim.Adam
    return {
        "amsgrad": _trajectories(torch, adam, lr=0.3, betas=(0.9, 0.5), amsgrad=True),
        "weight_decay": _trajectories(torch, adam, lr=0.3, weight_decay=2.0),
        "maximize": _trajectories(torch, adam, lr=0.1, eps=4.0, weight_decay=0.5, maximize=True),
    }


def adamw_decouples_weight_decay(torch):
    """AdamW shrinks the parameter by lr * weight_decay before the update, by default with 0.01."""
    adamw = torch.optim.AdamW
    return {
        "default_decay": _trajectories(torch, adamw, lr=0.3),
        "strong_decay": _trajectories(torch, adamw, lr=0.3, weight_decay=2.0),
    }


def rmsprop_trajectories(torch):
    """RMSprop has no bias correction, adds eps outside the root, and supports centering and momentum."""
    rmsprop = torch.optim.RMSprop
    return {
        "defaults": _trajectories(torch, rmsprop),
        "options": _trajectories(
            torch, rmsprop, alpha=0.9, eps=0.1, momentum=0.5, centered=True, weight_decay=0.2
        ),
    }


def adagrad_trajectories(torch):
    """Adagrad divides by the root of all squared gradients, with lr_decay from the second step."""
    adagrad = torch.optim.Adagrad
    return {
        "defaults": _trajectories(torch, adagrad),
        "options": _trajectories(
            torch, adagrad, lr=0.3, lr_decay=0.5, weight_decay=0.2, initial_accumulator_value=4.0
        ),
    }


def none_grad_is_skipped_but_zero_grad_is_not(torch):
    """Momentum and weight decay move a parameter whose grad is zero, but not one whose grad is None."""
    skipped, zeroed = _parameter(torch), _parameter(torch)
    optimizer = torch.optim.SGD([skipped, zeroed], lr=0.1, momentum=0.9, weight_decay=0.1)
    (skipped + zeroed).sum().backward()
    optimizer.step()
    skipped.grad = None
    zeroed.grad.zero_()
    optimizer.step()
    return [skipped, zeroed]


def adam_counts_steps_per_parameter(torch):
    """State appears at a parameter's first gradient, and its step is a float32 tensor of its own."""
    early, late = _parameter(torch), _parameter(torch)
    optimizer = torch.optim.Adam([early, late], lr=0.1)
    sizes = [len(optimizer.state)]
    for parameter in (early, early, late):
        _step(optimizer, parameter)
        sizes.append(len(optimizer.state))
    return [sizes, optimizer.state[early], optimizer.state[late], late]


def step_leaves_the_gradient_alone(torch):
    """Weight decay, maximize and the momentum buffer never write into or alias .grad."""
    parameter = _parameter(torch)
    parameter.grad = torch.ones(3)
    torch.optim.Adam([parameter], weight_decay=1.0, maximize=True).step()
    sgd = torch.optim.SGD([parameter], lr=0.1, momentum=0.5, nesterov=True)
    sgd.step()
    sgd.step()
    after_steps = parameter.grad.clone()
    parameter.grad.zero_()
    return [after_steps, sgd.state[parameter]]


def zero_grad_modes(torch):
    """zero_grad drops .grad by default; set_to_none=False zeroes the same tensor and creates none."""
    used, unused = _parameter(torch), _parameter(torch)
    optimizer = torch.optim.SGD([used, unused], lr=0.1)
    used.sum().backward()
    grad = used.grad
    optimizer.zero_grad(set_to_none=False)
    zeroed = [used.grad is grad, grad, unused.grad]
    optimizer.zero_grad()
    return [zeroed, used.grad]


def parameter_groups(torch):
    """Groups inherit missing options from the defaults, and edits to a group apply at the next step."""
    a, b, c = (_parameter(torch, (1.0,)) for _ in range(3))
    groups = [{"params": a, "label": "head"}, {"params": [b], "lr": 0.01}]
    optimizer = torch.optim.SGD(groups, lr=0.1, momentum=0.5)
    optimizer.add_param_group({"params": [c], "momentum": 0.0})
    (a + b + c).backward()
    optimizer.step()
    optimizer.param_groups[0]["lr"] = 0.2
    optimizer.step()
    return {
        "groups": [[g["lr"], g["momentum"], g.get("label")] for g in optimizer.param_groups],
        "values": [a, b, c],
        "twice": raises(
            lambda: optimizer.add_param_group({"params": a}), "more than one parameter"
        ),
    }


def optimizer_constructor_errors(torch):
    """Bad parameters and out-of-range options are refused when the optimizer is built."""
    optim, p = torch.optim, _parameter(torch)
    return {
        "empty": raises(lambda: optim.SGD([]), "empty parameter list"),
        "bare_tensor": raises(lambda: optim.SGD(p), "iterable of Tensors"),
        "not_a_tensor": raises(lambda: optim.SGD([1.0]), "can only optimize Tensors"),
        "non_leaf": raises(lambda: optim.SGD([p * 2]), "optimize a non-leaf Tensor"),
        "negative_lr": raises(lambda: optim.SGD([p], lr=-1), "Invalid learning rate"),
        "beta": raises(lambda: optim.Adam([p], betas=(0.9, 1.0)), "Invalid beta parameter"),
        "nesterov": raises(lambda: optim.SGD([p], nesterov=True), "Nesterov momentum requires"),
        "duplicate": warns(lambda: optim.SGD([p, p]), "duplicate parameters"),
    }


def optimizer_state_dict_layout(torch):
    """state_dict numbers parameters across groups and lists state only for those that have it."""
    a, b, c = (_parameter(torch) for _ in range(3))
    optimizer = torch.optim.Adam([{"params": [a, b]}, {"params": [c], "amsgrad": True}], lr=0.1)
    _step(optimizer, c)
    saved = optimizer.state_dict()
    options = ("params", "lr", "betas", "eps", "amsgrad")
    return {
        "keys": list(saved),
        "state": saved["state"],
        "groups": [{key: group[key] for key in options} for group in saved["param_groups"]],
    }


def resuming_from_a_state_dict(torch):
    """load_state_dict restores moments, step and options, so a resumed run matches an unbroken one."""
    original = _parameter(torch)
    first = torch.optim.Adam([original], lr=0.2, betas=(0.5, 0.9))
    _step(first, original)
    _step(first, original)
    resumed = torch.nn.Parameter(original.detach().clone())
    second = torch.optim.Adam([resumed])
    second.load_state_dict(copy.deepcopy(first.state_dict()))
    _step(first, original)
    _step(second, resumed)
    other = torch.optim.Adam([original, resumed])
    mismatch = raises(lambda: other.load_state_dict(first.state_dict()), "doesn't match the size")
    return [original, resumed, second.param_groups[0]["lr"], mismatch]


def step_with_a_closure(torch):
    """step calls the closure once with grad enabled and returns its loss; without one it returns None."""
    parameter = _parameter(torch)
    optimizer = torch.optim.SGD([parameter], lr=0.1)
    modes = []

    def closure():
        modes.append(torch.is_grad_enabled())
        loss = (parameter**2).sum()
        loss.backward()
        return loss

    with torch.no_grad():
        loss = optimizer.step(closure)
    return [modes, loss, parameter.clone(), optimizer.step()]


def step_invalidates_a_retained_graph(torch):
    """A step bumps the parameter's version, so backward through an older graph is refused."""
    outcomes = {}
    for name in ("SGD", "Adam"):
        parameter = _parameter(torch)
        optimizer = getattr(torch.optim, name)([parameter], lr=0.1)
        loss = (parameter**2).sum()
        loss.backward(retain_graph=True)
        optimizer.step()
        stale = raises(loss.backward, "modified by an inplace operation")
        outcomes[name] = [parameter._version > 0, parameter.is_leaf, stale]
    return outcomes


def step_updates_a_non_contiguous_parameter_in_place(torch):
    """A strided parameter is updated in its own memory, where the tensor it came from sees it."""
    memory = torch.arange(1.0, 9.0).view(2, 4)
    parameter = torch.nn.Parameter(memory.t()[::2])
    optimizer = torch.optim.Adam([parameter], lr=0.5, eps=10.0)
    _step(optimizer, parameter)
    _step(optimizer, parameter)
    return [parameter.is_contiguous(), parameter, memory]


def scheduler_sequences(torch):
    """Each scheduler starts at its epoch-0 rate and gives these rates on the following steps."""
    s = torch.optim.lr_scheduler
    return {
        "StepLR": _rates(torch, lambda o: s.StepLR(o, step_size=2, gamma=0.5), 6),
        "MultiStepLR": _rates(torch, lambda o: s.MultiStepLR(o, [1, 3, 3], gamma=0.5), 5),
        "ExponentialLR": _rates(torch, lambda o: s.ExponentialLR(o, 0.9), 4),
        "CosineAnnealingLR": _rates(torch, lambda o: s.CosineAnnealingLR(o, 4, eta_min=0.1), 8),
        "LambdaLR": _rates(torch, lambda o: s.LambdaLR(o, lambda epoch: (epoch + 1) / 4), 4),
    }


def schedulers_build_on_the_current_rate(torch):
    """ExponentialLR scales a hand-set rate, LambdaLR overwrites it, and stepping too early warns."""
    s = torch.optim.lr_scheduler
    result = {}
    for name, argument in (("ExponentialLR", 0.5), ("LambdaLR", lambda epoch: 0.5**epoch)):
        optimizer = torch.optim.SGD([_parameter(torch)], lr=1.0)
        scheduler = getattr(s, name)(optimizer, argument)
        optimizer.param_groups[0]["lr"] = 10.0
        warned = warns(scheduler.step, "before `optimizer.step()`")
        initial = optimizer.param_groups[0]["initial_lr"]
        result[name] = [warned, scheduler.get_last_lr(), scheduler.last_epoch, initial]
    return result


def reduce_lr_on_plateau(torch):
    """The rate drops once more than `patience` epochs fail to improve, then cools down, to min_lr."""
    optimizer = torch.optim.SGD([_parameter(torch)], lr=1.0)
    scheduler = torch.optim.lr_scheduler.ReduceLROnPlateau(
        optimizer, factor=0.5, patience=1, cooldown=1, min_lr=0.2
    )
    rates = []
    for loss in (5.0, 4.0, 3.99999, 4.0, 4.0, 4.0, 4.0, 1.0, 2.0, 2.0, 2.0):
        scheduler.step(loss)
        rates.append(optimizer.param_groups[0]["lr"])
    return rates


def gradient_clipping(torch):
    """clip_grad_norm_ returns the joint norm and only scales down; clip_grad_value_ clamps elements."""
    utils = torch.nn.utils
    a, b, no_grad = _parameter(torch, (0.0, 0.0)), _parameter(torch, (0.0,)), _parameter(torch)
    a.grad, b.grad = torch.tensor([3.0, -4.0]), torch.tensor([12.0])
    result = {"below": [utils.clip_grad_norm_([a, b, no_grad], 100.0), a.grad.clone()]}
    result["above"] = [utils.clip_grad_norm_(iter([a, b]), 6.5), a.grad.clone(), b.grad.clone()]
    result["infinity_norm"] = [utils.clip_grad_norm_(b, 3.0, float("inf")), b.grad.clone()]
    result["value"] = [utils.clip_grad_value_([a, b, no_grad], 1.75), a.grad, b.grad]
    return result
