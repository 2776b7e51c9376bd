"""Pitfalls that PyTorch users have reported in public, each reduced to a few numbers."""

from tests.parity.probe import raises, warns


def _param(torch, values):
    return torch.nn.Parameter(torch.tensor(values))


def _train(optimizer, loss_fn, steps=1):
    for _ in range(steps):
        optimizer.zero_grad()
        loss_fn().backward()
        optimizer.step()


def _snapshot(module):
    return {name: param.detach().clone() for name, param in module.named_parameters()}


def _moved(torch, module, before):
    return [
        name for name, param in module.named_parameters() if not torch.equal(param, before[name])
    ]


# Freezing and optimizers


def adamw_decays_old_tokens_despite_zeroed_grads(torch):
    """AdamW's default decay shrinks rows with zeroed gradients; no decay or copying back holds them."""
    result = {}
    for fix in ("none", "no_decay", "copy_back"):
        original = torch.tensor([[1.0, -2.0], [3.0, 4.0], [0.5, 0.5]])
        table = torch.nn.Embedding.from_pretrained(original.clone(), freeze=False)
        options = {"weight_decay": 0.0} if fix == "no_decay" else {}
        optimizer = torch.optim.AdamW(table.parameters(), lr=0.2, **options)
        for _ in range(5):
            optimizer.zero_grad()
            table(torch.tensor([0, 1, 2])).sum().backward()
            table.weight.grad[:2] = 0
            optimizer.step()
            if fix == "copy_back":
                with torch.no_grad():
                    table.weight[:2] = original[:2]
        result[fix] = table.weight
    return result


def frozen_layer_drifts_on_a_leftover_grad(torch):
    """A layer frozen mid-training keeps moving while its .grad is a tensor; None stops it."""
    result = {}
    for drop_grad in (False, True):
        early, late = _param(torch, [1.0, 2.0]), _param(torch, [3.0, 4.0])
        optimizer = torch.optim.SGD([early, late], lr=0.05, momentum=0.9)
        _train(optimizer, lambda: (early * late).sum())
        early.requires_grad = False
        if drop_grad:
            early.grad = None
        before = early.clone()
        for _ in range(2):
            optimizer.zero_grad(set_to_none=False)
            (early * late).sum().backward()
            optimizer.step()
        result["grad_dropped" if drop_grad else "grad_kept"] = early - before
    return result


def requires_grad_attribute_on_a_module_freezes_nothing(torch):
    """module.requires_grad = False only sets an attribute; requires_grad_(False) really freezes."""
    nn = torch.nn
    model = nn.Sequential(nn.Linear(2, 2), nn.Linear(2, 2), nn.Linear(2, 1))
    model[0].requires_grad = False
    model[1].requires_grad_(False)
    before = _snapshot(model)
    _train(torch.optim.SGD(model.parameters(), lr=0.1), lambda: model(torch.ones(1, 2)).sum())
    return {
        "flags": [p.requires_grad for p in model.parameters()],
        "moved": _moved(torch, model, before),
    }


def optimizer_accepts_and_skips_frozen_parameters(torch):
    """A frozen parameter may be given to an optimizer: it gets no decay and no state until thawed."""
    frozen, live = _param(torch, [1.0, 2.0]).requires_grad_(False), _param(torch, [3.0, 4.0])
    optimizer = torch.optim.Adam([frozen, live], lr=0.1, weight_decay=0.5)
    _train(optimizer, lambda: (frozen * live).sum(), 2)
    result = {"frozen": frozen.clone(), "live": live.clone(), "states": len(optimizer.state)}
    frozen.requires_grad_(True)
    _train(optimizer, lambda: (frozen * live).sum())
    steps = [int(optimizer.state[p]["step"]) for p in (frozen, live)]
    return {**result, "thawed": frozen, "steps": steps}


def requires_grad_cannot_be_set_per_row(torch):
    """Thawing some rows silently changes a temporary, and freezing some rows raises."""
    table = torch.nn.Embedding(3, 2)
    new_words = torch.tensor([False, False, True])

    def set_flag(value):
        table.weight[new_words].requires_grad = value

    freeze = raises(lambda: set_flag(False), "requires_grad flags of leaf variables")
    table.weight.requires_grad = False
    thaw = raises(lambda: set_flag(True))
    tracked = table(torch.tensor([2])).requires_grad
    table.weight.requires_grad = True
    table.weight.register_hook(lambda grad: grad * new_words.unsqueeze(1))
    table(torch.tensor([0, 2, 2])).sum().backward()
    return {
        "freeze": freeze,
        "thaw": thaw,
        "tracked_after_thaw": tracked,
        "masked": table.weight.grad,
    }


def frozen_batchnorm_still_updates_running_stats(torch):
    """BatchNorm with frozen parameters still changes in train mode, even under no_grad; eval holds it."""
    batch = torch.tensor([[1.0, 10.0], [3.0, 30.0], [8.0, 20.0]])
    result = {}
    for training in (True, False):
        norm = torch.nn.BatchNorm1d(2).requires_grad_(False).train(training)
        with torch.no_grad():
            norm(batch)
        result["train" if training else "eval"] = {
            "mean": norm.running_mean,
            "var": norm.running_var,
            "batches": norm.num_batches_tracked,
            "later_output": norm.eval()(batch[:1]),
        }
    return result


def momentum_revives_pruned_weights(torch):
    """Pruned weights regrow despite masked gradients, unless the momentum buffer is masked too."""
    keep = torch.tensor([1.0, 0.0, 1.0, 0.0])
    result = {}
    for mask_buffer in (False, True):
        weight = _param(torch, [2.0, 0.1, -3.0, -0.2])
        optimizer = torch.optim.SGD([weight], lr=0.1, momentum=0.9)
        _train(optimizer, lambda: (weight - 1).pow(2).sum())
        with torch.no_grad():
            weight.mul_(keep)
        weight.register_hook(lambda grad: grad * keep)
        if mask_buffer:
            optimizer.state[weight]["momentum_buffer"].mul_(keep)
        _train(optimizer, lambda: (weight - 1).pow(2).sum(), 2)
        result["buffer_masked" if mask_buffer else "grad_masked"] = weight
    return result


def padding_row_is_not_zero_after_custom_init(torch):
    """padding_idx zeroes its row only at construction; later it just blocks that row's gradient."""
    table = torch.nn.Embedding(3, 2, padding_idx=0)
    ids = torch.tensor([0, 1, 1, 0])
    fresh = table(ids[:1])
    torch.nn.init.constant_(table.weight, 0.5)
    overwritten = table(ids[:1])
    table(ids).sum().backward()
    with torch.no_grad():
        table.weight[0].zero_()
    return {
        "fresh": fresh,
        "overwritten": overwritten,
        "grad": table.weight.grad,
        "fixed": table(ids[:1]),
    }


def thawing_a_tied_head_thaws_the_embedding(torch):
    """Tied layers share one parameter and one flag; the head trains alone only after untying."""
    nn = torch.nn
    result = {}
    for untie in (False, True):
        torch.manual_seed(0)
        model = nn.Sequential(nn.Embedding(3, 2), nn.Linear(2, 3, bias=False))
        model[1].weight = model[0].weight
        if untie:
            model[1].weight = nn.Parameter(model[0].weight.detach().clone())
        model.requires_grad_(False)
        model[1].requires_grad_(True)
        before = _snapshot(model)
        _train(torch.optim.SGD(model.parameters(), lr=0.1), lambda: model(torch.tensor([1])).sum())
        result["untied" if untie else "tied"] = {
            "flags": {name: p.requires_grad for name, p in model.named_parameters()},
            "moved": _moved(torch, model, before),
        }
    return result


def parameter_listed_twice_is_stepped_twice(torch):
    """A duplicate within one group warns and is updated twice; across groups it is an error."""
    weight = _param(torch, [1.0, 2.0])
    sgd = torch.optim.SGD
    warned = warns(lambda: sgd([weight, weight], lr=0.1), "duplicate parameters")
    groups = [{"params": [weight]}, {"params": [weight]}]
    error = raises(lambda: sgd(groups, lr=0.1), "more than one parameter group")
    _train(sgd([weight, weight], lr=0.1), lambda: weight.sum())
    return {"warned": warned, "two_groups": error, "weight": weight}


def adding_into_grad_fails_after_zero_grad(torch):
    """zero_grad() leaves None, so adding into .grad by hand fails unless set_to_none=False."""
    result = {}
    for name, options in (("default", {}), ("zeros", {"set_to_none": False})):
        weight = _param(torch, [1.0, 2.0])
        weight.sum().backward()
        torch.optim.SGD([weight], lr=0.1).zero_grad(**options)

        def add():
            weight.grad += torch.tensor([0.5, 0.25])

        result[name] = {"add": raises(add, "unsupported operand type"), "grad": weight.grad}
    return result


def gradient_norm_with_frozen_parameters(torch):
    """A frozen .grad is None, which breaks a hand-written norm; clip_grad_norm_ skips it."""
    frozen, live = _param(torch, [3.0, 4.0]).requires_grad_(False), _param(torch, [1.0, 1.0])
    (frozen * live).sum().backward()
    by_hand = raises(lambda: [p.grad.norm() for p in (frozen, live)], "object has no attribute")
    norm = torch.nn.utils.clip_grad_norm_([frozen, live], max_norm=1.0)
    return {"by_hand": by_hand, "norm": norm, "grads": [frozen.grad, live.grad]}


def adam_cancels_a_gradient_scaling_hook(torch):
    """Scaling a gradient in a hook changes SGD's step but not Adam's."""
    result = {}
    for name in ("SGD", "Adam"):
        for scale in (1.0, 20.0):
            weight = _param(torch, [1.0, -2.0])
            weight.register_hook(lambda grad, scale=scale: grad * scale)
            _train(getattr(torch.optim, name)([weight], lr=0.01), lambda: weight.pow(2).sum(), 2)
            result[f"{name}_x{scale:g}"] = weight
    return result


# Hooks


def full_backward_hook_rejects_inplace_relu(torch):
    """A full backward hook forbids in-place edits of the output; a tensor hook on it works."""
    nn = torch.nn
    model = nn.Sequential(nn.Linear(2, 3), nn.ReLU(inplace=True))
    x = torch.tensor([[1.0, 2.0]], requires_grad=True)
    with model[0].register_full_backward_hook(lambda _m, _in, _out: None):
        error = raises(lambda: model(x), "is being modified inplace")
    seen = []

    def watch(_module, _inputs, output):
        output.register_hook(seen.append)

    model[0].register_forward_hook(watch)
    y = model(x)
    (y * torch.tensor([2.0, 3.0, 4.0])).sum().backward()
    return {"error": error, "output": y, "grad_before_relu": seen}


def calling_forward_directly_skips_hooks(torch):
    """module.forward(x) skips that module's own hooks, though its children still run theirs."""
    model = torch.nn.Sequential(torch.nn.Linear(2, 1))
    log = []
    for name, module in (("outer", model), ("inner", model[0])):
        module.register_forward_pre_hook(lambda *_, name=name: log.append(f"{name} pre"))
        module.register_forward_hook(lambda *_, name=name: log.append(f"{name} forward"))
        module.register_full_backward_hook(lambda *_, name=name: log.append(f"{name} backward"))
    result = {}
    for name, run in (("forward", model.forward), ("call", model)):
        log.clear()
        run(torch.ones(1, 2, requires_grad=True)).sum().backward()
        result[name] = list(log)
    return result


def legacy_backward_hook_sees_only_the_last_operation(torch):
    """The legacy hook gets the last operation's gradients; the full hook gets one per module input."""

    class Blend(torch.nn.Module):
        def forward(self, a, b, c):
            return a * b + c * 5

    result = {}
    for method in ("register_backward_hook", "register_full_backward_hook"):
        blend = Blend()
        getattr(blend, method)(lambda _m, grad_in, _out, key=method: result.update({key: grad_in}))
        blend(*(torch.tensor([value], requires_grad=True) for value in (2.0, 3.0, 4.0))).backward()
    return result


def full_backward_hook_on_first_layer_runs_before_weight_grad(torch):
    """If no input needs a gradient the hook warns and sees no .grad; a post-accumulate hook does."""
    layer = torch.nn.Linear(3, 1, bias=False)
    seen = {}

    def module_hook(module, grad_input, grad_output):
        seen.update(weight_grad=module.weight.grad, grad_input=grad_input, grad_output=grad_output)

    layer.register_full_backward_hook(module_hook)
    layer.weight.register_post_accumulate_grad_hook(
        lambda p: seen.update(accumulated=p.grad.clone())
    )
    loss = layer(torch.tensor([[1.0, 2.0, 3.0]])).sum()
    warned = warns(loss.backward, "no inputs require gradients")
    return {**seen, "warned": warned}


def module_hook_removed_after_forward_still_fires(torch):
    """Module backward hooks are fixed by the forward pass; tensor hooks can be removed after it."""
    result = {}
    for kind in ("legacy", "full", "tensor"):
        layer = torch.nn.Linear(2, 1)
        calls = []
        register = {
            "legacy": layer.register_backward_hook,
            "full": layer.register_full_backward_hook,
            "tensor": layer.weight.register_hook,
        }[kind]
        handle = register(lambda *_: calls.append(kind))
        x = torch.ones(1, 2, requires_grad=True)
        loss = layer(x).sum()
        handle.remove()
        loss.backward()
        same_graph = len(calls)
        layer(x).sum().backward()
        result[kind] = {"same_graph": same_graph, "next_graph": len(calls) - same_graph}
    return result


def inplace_op_separates_hook_from_retained_grad(torch):
    """A hook stays with the value before an in-place op; retain_grad follows the value after it."""
    x = torch.tensor([1.0, 2.0], requires_grad=True)
    y = x + 1
    log = []
    y.retain_grad()
    y.register_hook(lambda grad: log.append(["registered before", grad.clone()]))
    y *= 3
    y.register_hook(lambda grad: log.append(["registered after", grad.clone()]))
    (y * torch.tensor([1.0, 10.0])).sum().backward()
    return {"hooks": log, "retained": y.grad, "leaf": x.grad}


def inplace_hook_corrupts_the_other_addend(torch):
    """Both sides of a sum share one gradient tensor, so an in-place hook on one changes the other."""
    result = {}
    for name, hook in (("in_place", lambda grad: grad.mul_(10)), ("copy", lambda grad: grad * 10)):
        left, right = torch.ones(2, requires_grad=True), torch.ones(2, requires_grad=True)
        plain, hooked = left * 1, right * 1
        hooked.register_hook(hook)
        ((plain + hooked) * torch.tensor([1.0, 2.0])).sum().backward()
        result[name] = {"unhooked": left.grad, "hooked": right.grad}
    return result


# Leaves and registration


def converted_tensor_is_no_longer_a_leaf(torch):
    """A conversion that copies gives a non-leaf with no .grad; convert first, then require grad."""
    source = torch.tensor([1.0, 2.0], requires_grad=True)
    converted = source.to(torch.float64)
    converted.pow(2).sum().backward()
    fixed = torch.tensor([1.0, 2.0]).double().requires_grad_()
    fixed.pow(2).sum().backward()
    return {
        "no_op_returns_self": source.to(torch.float32) is source,
        "is_leaf": converted.is_leaf,
        "warned": warns(lambda: converted.grad, "not a leaf Tensor"),
        "grads": {"converted": converted.grad, "source": source.grad, "fixed": fixed.grad},
    }


def manual_update_in_place_or_rebound(torch):
    """`w -= step` raises and `w = w - step` loses the leaf; `w -= step` under no_grad is right."""
    weight = torch.tensor([1.0, 2.0], requires_grad=True)
    weight.pow(2).sum().backward()
    step = 0.1 * weight.grad
    in_place = raises(lambda: weight.sub_(step), "leaf Variable that requires grad")
    rebound = weight - step
    rebound.pow(2).sum().backward()
    with torch.no_grad():
        untracked = weight - step
    no_graph = raises(lambda: untracked.sum().backward(), "does not require grad")
    with torch.no_grad():
        weight -= step
    return {
        "in_place": in_place,
        "rebound": {"is_leaf": rebound.is_leaf, "grad": rebound.grad},
        "rebound_under_no_grad": no_graph,
        "fixed": {
            "is_leaf": weight.is_leaf,
            "requires_grad": weight.requires_grad,
            "value": weight,
        },
    }


def retained_grad_of_the_loss_is_always_one(torch):
    """Non-leaves keep .grad only after retain_grad(), and the loss's own gradient is just 1."""
    result = {}
    for retain in (False, True):
        hidden = torch.tensor([1.0, 2.0], requires_grad=True) * 3
        loss = hidden.pow(2).sum()
        if retain:
            hidden.retain_grad()
            loss.retain_grad()
        before = loss.grad
        loss.backward()
        result["retained" if retain else "default"] = [before, loss.grad, hidden.grad]
    return result


def tensor_built_from_a_list_drops_the_graph(torch):
    """torch.tensor([a, b]) copies the numbers and loses the graph; torch.stack keeps it."""
    a, b = _param(torch, 2.0), _param(torch, 3.0)
    copied = torch.tensor([a, b])
    torch.tensor([a, b], requires_grad=True).pow(2).sum().backward()
    after_copy = [a.grad, b.grad]
    torch.stack([a, b]).pow(2).sum().backward()
    return {
        "requires_grad": copied.requires_grad,
        "copied": after_copy,
        "stacked": [a.grad, b.grad],
    }


def overwriting_a_parameter_with_a_computed_value(torch):
    """Assigning a tensor raises, re-wrapping in Parameter cuts the graph, a local variable works."""
    mixer = torch.nn.Module()
    mixer.scores = original = _param(torch, [0.0, 1.0])
    values = torch.tensor([2.0, 5.0])

    def assign(value):
        mixer.scores = value

    error = raises(lambda: assign(original.softmax(dim=0)), "Parameter or None expected")
    assign(torch.nn.Parameter(original.softmax(dim=0)))
    (mixer.scores * values).sum().backward()
    rewrapped = original.grad
    (original.softmax(dim=0) * values).sum().backward()
    return {"error": error, "rewrapped": rewrapped, "local": original.grad}


def layer_replaced_after_building_the_optimizer(torch):
    """A layer swapped in later is neither stepped nor cleared until the optimizer is rebuilt."""
    nn = torch.nn
    model = nn.Sequential(nn.Linear(2, 2), nn.Linear(2, 3))
    optimizer = torch.optim.SGD(model.parameters(), lr=0.1)
    model[1] = nn.Linear(2, 1)
    result = {}
    for name in ("stale", "rebuilt"):
        before = _snapshot(model)
        _train(optimizer, lambda: model(torch.ones(1, 2)).sum(), 3)
        result[name] = {
            "moved": _moved(torch, model, before),
            "bias_grad": model[1].bias.grad.clone(),
        }
        optimizer = torch.optim.SGD(model.parameters(), lr=0.1)
    return result


def layers_in_a_python_list_are_invisible(torch):
    """Layers in a plain list are missed by parameters(), eval() and double(); ModuleList finds them."""
    nn = torch.nn
    result = {}
    for container in (list, nn.ModuleList):
        model = nn.Module()
        model.layers = container([nn.Linear(2, 2), nn.Linear(2, 1)])
        model.eval().double()
        result[container.__name__] = {
            "saved": list(model.state_dict()),
            "optimizer": raises(
                lambda: torch.optim.Adam(model.parameters()), "empty parameter list"
            ),
            "training": model.layers[0].training,
            "is_double": model.layers[0].weight.dtype == torch.float64,
        }
    return result


# In-place changes and repeated backward


def optimizer_step_between_two_backwards(torch):
    """Stepping the critic invalidates the generator's pending graph; a fresh forward pass fixes it."""
    generator, critic = torch.nn.Linear(2, 2), torch.nn.Linear(2, 1)
    optimizer = torch.optim.SGD(critic.parameters(), lr=0.1)
    noise = torch.tensor([[1.0, -2.0]])
    score = critic(generator(noise)).sum()
    score.backward(retain_graph=True)
    optimizer.step()
    error = raises(lambda: (-score).backward(), "modified by an inplace operation")
    generator.zero_grad()
    (-critic(generator(noise)).sum()).backward()
    return {"error": error, "fresh_grad": generator.weight.grad}


def editing_data_bypasses_the_version_check(torch):
    """An edit through detach() is caught in backward; through .data it silently alters the gradient."""
    result = {}
    for name, alias in {
        "clone": lambda t: t.detach().clone(),
        "detach": lambda t: t.detach(),
        "data": lambda t: t.data,
    }.items():
        weight = _param(torch, [1.0, 2.0])
        loss = (weight * weight).sum()
        alias(weight)[0] = 50.0
        outcome = raises(loss.backward, "modified by an inplace operation")
        result[name] = {"backward": outcome, "grad": weight.grad}
    return result


def carried_hidden_state_backpropagates_twice(torch):
    """A state carried into the next batch reuses a freed graph; detach cuts it, retain_graph does not."""
    result = {}
    for fix in ("none", "detach", "retain_graph"):
        weight = _param(torch, [0.5, -0.25])
        state = torch.tanh(weight * torch.ones(2))
        state.sum().backward(retain_graph=fix == "retain_graph")
        weight.grad = None
        carried = state.detach() if fix == "detach" else state
        outcome = raises(torch.tanh(weight * carried + 1).sum().backward, "graph a second time")
        result[fix] = weight.grad if outcome == "no error" else outcome
    return result


# Masks and NaN


def where_leaks_nan_from_the_unselected_branch(torch):
    """An overflow in the unselected branch of where gives a NaN gradient; guard its input instead."""
    result = {}
    for guarded in (False, True):
        x = torch.tensor([0.5, 200.0], requires_grad=True)
        small = x < 20
        safe = torch.where(small, x, torch.zeros_like(x)) if guarded else x
        y = torch.where(small, safe.exp(), x)
        y.sum().backward()
        result["guarded" if guarded else "naive"] = {"value": y, "grad": x.grad}
    return result


def multiplying_by_a_zero_mask_keeps_nan(torch):
    """NaN times zero is NaN, so a multiplied mask spoils the loss; selecting with where does not."""
    valid = torch.tensor([True, False, True])
    target = torch.tensor([0.0, float("nan"), 5.0])
    result = {}
    for name, mask in {
        "multiply": lambda errors: errors * valid,
        "where": lambda errors: torch.where(valid, errors, 0.0),
    }.items():
        prediction = _param(torch, [1.0, 2.0, 3.0])
        loss = mask((prediction - target).abs()).sum()
        loss.backward()
        result[name] = {"loss": loss, "grad": prediction.grad}
    return result
