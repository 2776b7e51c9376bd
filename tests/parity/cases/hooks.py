"""Hooks on tensors, graph nodes, saved tensors, modules and optimizers."""

from tests.parity.probe import raises, warns


def _leaf(torch, values=(1.0, 2.0)):
    return torch.tensor(values, requires_grad=True)


def _note(log, label):
    return lambda *_: log.append(label)


def _shapes(grads):
    return [None if grad is None else grad.shape for grad in grads]


def _linear(torch):
    layer = torch.nn.Linear(2, 3)
    with torch.no_grad():
        layer.weight.copy_(torch.tensor([[1.0, 2.0], [3.0, 4.0], [5.0, 6.0]]))
        layer.bias.copy_(torch.tensor([0.5, 0.0, -0.5]))
    return layer


def tensor_hooks_chain_in_registration_order(torch):
    """Each hook receives the previous hook's result, and returning None keeps the gradient."""
    x = _leaf(torch)
    seen = []
    x.register_hook(lambda grad: grad + 1)
    x.register_hook(lambda grad: seen.append(grad.clone()))
    x.register_hook(lambda grad: grad * 10)
    (x * x).sum().backward()
    return [seen, x.grad]


def leaf_hook_sees_only_the_new_gradient(torch):
    """A leaf's hook outlives each graph and runs before the gradient is added to .grad."""
    x = _leaf(torch)
    seen = []
    x.register_hook(lambda grad: seen.append([grad.clone(), x.grad is None]))
    (x * 2).sum().backward()
    (x * 5).sum().backward()
    return [seen, x.grad]


def hook_on_a_tensor_used_twice(torch):
    """A hook fires once with the total over all uses, and its result flows upstream."""
    x = _leaf(torch)
    y = x * 2
    seen = []
    y.register_hook(lambda grad: seen.append(grad.clone()) or -grad)
    (y * 3 + y * y).sum().backward()
    return [seen, x.grad]


def hook_outlives_its_non_leaf_tensor(torch):
    """A non-leaf's hook belongs to the graph and fires after the tensor itself is dropped."""
    x = _leaf(torch)
    y = x + 1
    y.register_hook(lambda grad: grad * 7)
    loss = y.sum()
    del y
    loss.backward()
    return x.grad


def hook_handles(torch):
    """A handle removes only its own registration, may be removed twice, and is a context manager."""
    x = _leaf(torch)

    def double(grad):
        return grad * 2

    first = x.register_hook(double)
    x.register_hook(double)
    first.remove()
    first.remove()
    with x.register_hook(lambda grad: grad + 100):
        inside = torch.autograd.grad(x.sum(), x)
    return [inside, torch.autograd.grad(x.sum(), x)]


def hooks_removed_during_backward(torch):
    """A hook may remove itself, or the hook of a tensor that backward has not reached yet."""
    x = _leaf(torch)
    y = x + 1
    log = []
    upstream = x.register_hook(_note(log, "upstream"))

    def once(grad):
        log.append("once")
        own.remove()
        upstream.remove()

    own = y.register_hook(once)
    y.register_hook(_note(log, "always"))
    y.sum().backward()
    y.sum().backward()
    return log


def hook_results_are_validated(torch):
    """A hook may not change a gradient's shape or dtype, nor be put on a tensor without grad."""

    def backward_with(hook):
        x = _leaf(torch)
        x.register_hook(hook)
        x.sum().backward()

    return {
        "shape": raises(lambda: backward_with(lambda g: g[:1]), "changed the size of value"),
        "dtype": raises(lambda: backward_with(lambda g: g.double()), "changed the type of value"),
        "not_a_tensor": raises(lambda: backward_with(lambda g: 1.0), "hook returned"),
        "no_grad": raises(lambda: torch.ones(1).register_hook(print), "cannot register a hook"),
    }


def exception_in_a_hook_propagates(torch):
    """An exception from a hook keeps its type, and grad mode and later backward calls are intact."""
    x = _leaf(torch)

    def fail(grad):
        raise ValueError("gradient rejected")

    with x.register_hook(fail):
        error = raises(lambda: x.sum().backward(), "gradient rejected")
    before = x.grad
    x.sum().backward()
    return [error, before, torch.is_grad_enabled(), x.grad]


def hooks_run_with_grad_mode_set_by_create_graph(torch):
    """Grad mode inside a hook equals create_graph, so a hook's arithmetic can be differentiated."""
    x = _leaf(torch)
    y = x * x
    modes = []
    handle = y.register_hook(lambda grad: modes.append(torch.is_grad_enabled()) or grad * x)
    torch.autograd.grad(y.sum(), x, retain_graph=True)
    (slope,) = torch.autograd.grad(y.sum(), x, create_graph=True)
    handle.remove()
    return [modes, slope, torch.autograd.grad(slope.sum(), x)]


def hooks_under_autograd_grad(torch):
    """autograd.grad applies tensor hooks up to and including its inputs, and no others."""
    x, other = _leaf(torch), _leaf(torch)
    y = x * 2
    log = []
    x.register_hook(_note(log, "below the input"))
    other.register_hook(_note(log, "other branch"))
    y.register_hook(lambda grad: log.append("input") or grad * 10)
    z = y + other
    z.register_hook(_note(log, "above the input"))
    return [torch.autograd.grad(z.sum(), y), log]


def hooks_before_and_after_an_in_place_operation(torch):
    """A hook stays with the value it was registered on; retain_grad follows the latest value."""
    y = _leaf(torch).clone()
    seen = []
    y.retain_grad()
    y.register_hook(lambda grad: seen.append(["before", grad.clone()]))
    y.mul_(3)
    y.register_hook(lambda grad: seen.append(["after", grad.clone()]))
    y.sum().backward()
    return [seen, y.grad]


def retain_grad_stores_the_hooked_gradient(torch):
    """retain_grad records the gradient after all tensor hooks, even those registered later."""
    y = _leaf(torch) + 1
    y.register_hook(lambda grad: grad * 2)
    y.retain_grad()
    y.register_hook(lambda grad: grad + 5)
    y.sum().backward()
    return y.grad


def later_operations_run_first_in_backward(torch):
    """Among ready nodes the one created last runs first, and a leaf accumulates as soon as it can."""
    leaves = {name: _leaf(torch) for name in "abc"}
    branches = {name: leaves[name] * 2 for name in "bca"}
    log = []
    for name in "abc":
        leaves[name].register_hook(_note(log, f"leaf {name}"))
        branches[name].register_hook(_note(log, f"branch {name}"))
    torch.stack([branches[name] for name in "abc"]).sum().backward()
    return log


def post_accumulate_grad_hook(torch):
    """The hook gets the leaf once .grad holds the running total, and autograd.grad skips it."""
    x = _leaf(torch)
    seen = []
    x.register_post_accumulate_grad_hook(lambda t: seen.append([t is x, t.grad.clone()]))
    (x * 2).sum().backward()
    (x + x * 2).sum().backward()
    torch.autograd.grad(x.sum(), x)
    return seen


def post_accumulate_grad_hook_errors(torch):
    """The hook is for leaves only and has to return None."""
    x = _leaf(torch)
    x.register_post_accumulate_grad_hook(lambda t: t.grad)
    return [
        raises(lambda: (x * 2).register_post_accumulate_grad_hook(print), "non-leaf tensors"),
        raises(lambda: x.sum().backward(), "should return None"),
    ]


def node_prehook_and_hook_replace_gradients(torch):
    """A node's prehook maps its grad_outputs, its hook maps its grad_inputs; both use tuples."""
    a, b = _leaf(torch), _leaf(torch, (3.0, 4.0))
    y = a * b
    seen = {}

    def after(grad_inputs, grad_outputs):
        seen["hook"] = [[g.clone() for g in grads] for grads in (grad_inputs, grad_outputs)]
        return grad_inputs[0] + 0.5, None

    y.grad_fn.register_prehook(lambda grad_outputs: (grad_outputs[0] * 10,))
    y.grad_fn.register_hook(after)
    y.sum().backward()
    return [seen, a.grad, b.grad]


def node_hook_sees_reduced_and_missing_gradients(torch):
    """A node hook gets gradients already summed to the input shapes, and None for constants."""
    row = _leaf(torch)
    y = row * torch.ones(3, 2)
    seen = []
    y.grad_fn.register_hook(
        lambda inputs, outputs: seen.append([_shapes(inputs), _shapes(outputs)])
    )
    y.sum().backward(retain_graph=True)
    y.grad_fn.register_hook(lambda inputs, outputs: inputs[:1])
    return [seen[:1], raises(lambda: y.sum().backward(), "incorrect number of values")]


def saved_tensors_hooks_pack_and_unpack(torch):
    """pack runs in forward, unpack at every backward even outside the block, and its value is used."""
    x = _leaf(torch)
    log = []

    def pack(tensor):
        log.append("pack")
        return tensor.tolist()

    def unpack(values):
        log.append("unpack")
        return torch.tensor(values) * 10

    with torch.autograd.graph.saved_tensors_hooks(pack, unpack):
        loss = (x * torch.tensor([3.0, 4.0]) + x).sum()
    log.append("forward done")
    loss.backward(retain_graph=True)
    loss.backward()
    return [log, x.grad]


def saved_tensors_hooks_nest(torch):
    """Only the innermost pair of hooks applies, and nothing is packed when grad is off."""
    x = _leaf(torch)
    log = []

    def hooks(label):
        return torch.autograd.graph.saved_tensors_hooks(
            lambda t: log.append([label, t.tolist()]) or t.detach(), lambda t: t
        )

    with hooks("outer"):
        with hooks("inner"):
            x.sin()
        x.exp()
        with torch.no_grad():
            x.cos()
    x.log()
    return log


def forward_hooks_replace_input_and_output(torch):
    """A pre-hook may return one bare input and a hook a new output; calling forward skips both."""
    layer = _linear(torch)
    seen = []
    layer.register_forward_pre_hook(lambda module, args: args[0] * 2)
    layer.register_forward_hook(lambda module, args, out: seen.append([module is layer, args]))
    layer.register_forward_hook(lambda module, args, out: -out)
    x = torch.ones(1, 2)
    return [layer(x), layer.forward(x), seen]


def forward_hook_order_with_nesting_and_prepend(torch):
    """A parent's hooks wrap its child's, and prepend=True puts a hook ahead of earlier ones."""
    child = torch.nn.ReLU()
    parent = torch.nn.Sequential(child)
    log = []
    for name, module in (("child", child), ("parent", parent)):
        module.register_forward_pre_hook(_note(log, f"{name} pre"))
        module.register_forward_hook(_note(log, f"{name} post"))
    child.register_forward_pre_hook(_note(log, "child pre, prepended"), prepend=True)
    parent.register_forward_hook(_note(log, "parent post, prepended"), prepend=True)
    parent(torch.ones(1))
    return log


def forward_hooks_with_kwargs(torch):
    """Plain hooks see positional arguments only; with_kwargs hooks see and may replace keywords."""

    class Scale(torch.nn.Module):
        def forward(self, x, factor=1):
            return x * factor

    module = Scale()
    seen = []
    module.register_forward_pre_hook(lambda m, args: seen.append(len(args)))
    module.register_forward_pre_hook(
        lambda m, args, kwargs: (args, {**kwargs, "factor": kwargs["factor"] + 1}), with_kwargs=True
    )
    module.register_forward_hook(lambda m, args, kwargs, out: seen.append(kwargs), with_kwargs=True)
    return [module(torch.ones(1), factor=2), seen]


def always_call_hook_runs_when_forward_raises(torch):
    """After forward raises only always_call hooks run, with output None, and the error propagates."""
    layer = _linear(torch)
    log = []
    layer.register_forward_hook(_note(log, "ordinary"))
    layer.register_forward_hook(lambda m, args, out: log.append(["always", out]), always_call=True)
    return [raises(lambda: layer(torch.ones(1, 5)), "shapes cannot be multiplied"), log]


def forward_hook_that_removes_itself(torch):
    """A module hook can remove itself while the module is running its hooks."""
    module = torch.nn.Identity()
    log = []
    handle = module.register_forward_hook(lambda *_: log.append("once") or handle.remove())
    module.register_forward_hook(_note(log, "always"))
    module(torch.ones(1))
    module(torch.ones(1))
    return log


def full_backward_hook_sees_module_inputs_and_outputs(torch):
    """grad_input has one entry per positional input, and replacing it spares the parameter grads."""
    layer = _linear(torch)
    seen = []

    def hook(module, grad_input, grad_output):
        seen.append([module is layer, grad_input, grad_output])
        return (grad_input[0] * 100,)

    layer.register_full_backward_hook(hook)
    x = _leaf(torch, [[1.0, 2.0]])
    layer(x).backward(torch.tensor([[1.0, 0.0, 2.0]]))
    return [seen, x.grad, layer.weight.grad]


def full_backward_hook_with_several_arguments(torch):
    """A constant tensor gets zeros, a number or an unused output None, a keyword input no entry."""

    class Mix(torch.nn.Module):
        def forward(self, a, constant, number, *, extra):
            return a * constant * number + extra, a * 2

    module = Mix()
    seen = []
    module.register_full_backward_hook(lambda m, inputs, outputs: seen.append([inputs, outputs]))
    used, _ = module(_leaf(torch), torch.tensor([3.0, 4.0]), 2, extra=_leaf(torch))
    used.sum().backward()
    return seen


def full_backward_hook_when_no_input_needs_grad(torch):
    """On a first layer the hook still fires, with grad_input (None,), and a warning says so."""
    layer = _linear(torch)
    seen = []
    layer.register_full_backward_hook(
        lambda m, inputs, outputs: seen.append([inputs, outputs, m.weight.grad is None])
    )
    loss = layer(torch.ones(1, 2)).sum()
    return [warns(loss.backward, "no inputs require gradients"), seen]


def full_backward_pre_hook_changes_parameter_gradients(torch):
    """A backward pre-hook replaces grad_output for the parameters, the input and the full hook."""
    layer = _linear(torch)
    seen = []
    layer.register_full_backward_pre_hook(lambda m, grad_output: (grad_output[0] * 10,))
    layer.register_full_backward_hook(lambda m, inputs, outputs: seen.append(outputs))
    x = _leaf(torch, [[1.0, 2.0]])
    layer(x).sum().backward()
    return [seen, x.grad, layer.bias.grad]


def full_backward_hook_forbids_in_place_changes(torch):
    """With a full backward hook neither the module's input nor its output may be changed in place."""
    nn = torch.nn

    def run(hooked):
        net = nn.Sequential(_linear(torch), nn.ReLU(inplace=True))
        net[hooked].register_full_backward_hook(lambda *_: None)
        net(_leaf(torch, [[1.0, 2.0]]))

    return [raises(lambda: run(index), "is being modified inplace") for index in (0, 1)]


def full_backward_hook_fires_once_per_call(torch):
    """A module called twice fires twice, last call first, with hooks present at forward time."""
    module = torch.nn.Tanh()
    seen = []
    handle = module.register_full_backward_hook(lambda m, inputs, outputs: seen.append(outputs[0]))
    loss = module(module(_leaf(torch)) * 2).sum()
    handle.remove()
    module.register_full_backward_hook(_note(seen, "registered after forward"))
    loss.backward()
    return seen


def legacy_backward_hook_on_linear(torch):
    """The legacy hook shows the last node's inputs: (bias, input, weight.T) for a 2-D Linear."""

    def grads_seen(*shape):
        layer = _linear(torch)
        seen = []
        layer.register_backward_hook(lambda m, i, o: seen.append([_shapes(i), _shapes(o)]))
        layer(torch.ones(*shape, requires_grad=True)).sum().backward()
        return seen

    return {"2-D": grads_seen(4, 2), "3-D": grads_seen(5, 4, 2)}


def legacy_backward_hook_on_a_multi_op_module(torch):
    """The legacy hook reports only the last operation, warns, and cannot be mixed with full hooks."""

    class Chain(torch.nn.Module):
        def forward(self, x):
            return (x * 10) * torch.tensor([2.0, 3.0])

    module = Chain()
    seen = []
    module.register_backward_hook(lambda m, inputs, outputs: seen.append(inputs))
    x = _leaf(torch)
    return {
        "warns": warns(lambda: module(x).sum().backward(), "non-full backward hook"),
        "grad_input": seen,
        "true_grad": x.grad,
        "mixed": raises(lambda: module.register_full_backward_hook(print), "both regular backward"),
    }


def global_module_hooks_run_before_local_ones(torch):
    """Global forward hooks fire for every module, ahead of even prepended local hooks."""
    registry = torch.nn.modules.module
    net = torch.nn.Sequential(torch.nn.Tanh())
    log = []
    net[0].register_forward_pre_hook(_note(log, "local pre"), prepend=True)
    net[0].register_forward_hook(_note(log, "local post"), prepend=True)
    with (
        registry.register_module_forward_pre_hook(
            lambda m, _: log.append(f"pre {type(m).__name__}")
        ),
        registry.register_module_forward_hook(lambda m, *_: log.append(f"post {type(m).__name__}")),
    ):
        net(torch.ones(1))
    log.append("removed")
    net(torch.ones(1))
    return log


def order_of_all_hooks_on_one_tensor(torch):
    """Tensor hooks, retain_grad, node prehooks, the node, post-accumulate hooks, then node hooks."""
    x = _leaf(torch)
    y = x * x
    accumulator = y.grad_fn.next_functions[0][0]
    log = []

    def note(label):
        return lambda *_: log.append([label, y.grad is not None, x.grad is not None])

    accumulator.register_hook(note("accumulator hook"))
    x.register_post_accumulate_grad_hook(note("post accumulate"))
    accumulator.register_prehook(note("accumulator prehook"))
    x.register_hook(note("leaf hook"))
    y.grad_fn.register_hook(note("node hook"))
    y.grad_fn.register_prehook(note("node prehook"))
    y.retain_grad()
    y.register_hook(note("tensor hook"))
    y.sum().backward()
    return log


def order_of_all_hooks_in_a_training_step(torch):
    """Module, tensor, parameter and optimizer hooks interleave in one fixed order."""
    net = torch.nn.Sequential(_linear(torch), torch.nn.Linear(3, 1))
    optimizer = torch.optim.SGD(net.parameters(), lr=0.1)
    log = []
    for index, layer in enumerate(net):
        layer.register_forward_pre_hook(_note(log, f"{index} forward pre"))
        layer.register_forward_hook(_note(log, f"{index} forward"))
        layer.register_full_backward_pre_hook(_note(log, f"{index} backward pre"))
        layer.register_full_backward_hook(_note(log, f"{index} backward"))
    for name, parameter in net.named_parameters():
        parameter.register_hook(_note(log, f"{name} hook"))
        parameter.register_post_accumulate_grad_hook(_note(log, f"{name} accumulated"))
    optimizer.register_step_pre_hook(_note(log, "step pre"))
    optimizer.register_step_post_hook(_note(log, "step post"))
    x = _leaf(torch, [[1.0, 2.0]])
    x.register_hook(_note(log, "input hook"))
    output = net(x)
    output.register_hook(_note(log, "output hook"))
    output.sum().backward()
    optimizer.step()
    return log


def optimizer_step_hooks(torch):
    """Step hooks get (optimizer, args, kwargs) around the update, and a pre-hook can edit grads."""
    x = _leaf(torch)
    x.grad = torch.ones(2)
    optimizer = torch.optim.SGD([x], lr=0.1)
    seen = []

    def before(opt, args, kwargs):
        seen.append(["pre", opt is optimizer, kwargs, x.detach().clone()])
        x.grad.mul_(2)

    with (
        optimizer.register_step_pre_hook(before),
        optimizer.register_step_post_hook(lambda *_: seen.append(["post", x.detach().clone()])),
    ):
        optimizer.step()
    optimizer.step()
    return [seen, x]
