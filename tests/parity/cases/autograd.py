"""The graph: leaves, accumulation, grad modes, autograd.grad and custom Functions."""

from tests.parity.probe import raises, warns


def _leaf(torch, values=(1.0, 2.0, 3.0), dtype=None):
    return torch.tensor(values, dtype=dtype, requires_grad=True)


def leaf_rules(torch):
    """A tensor is a leaf when it has no grad_fn, which includes every result that needs no grad."""
    x = _leaf(torch)
    constant = torch.ones(3)
    tensors = [x, constant, constant * 2, x * constant, x > 1, x.long(), x.argmax()]
    return [[t.is_leaf, t.requires_grad, t.grad_fn is None] for t in tensors]


def requires_grad_flag_rules(torch):
    """Only floating tensors can require grad, and only a leaf can have the flag turned off."""
    y = _leaf(torch) * 2
    return {
        "integer_factory": raises(lambda: torch.tensor([1], requires_grad=True), "floating point"),
        "integer_method": raises(lambda: torch.tensor([1]).requires_grad_(), "floating point"),
        "off_on_non_leaf": raises(lambda: y.requires_grad_(False), "flags of leaf variables"),
        "assign_on_non_leaf": raises(lambda: setattr(y, "requires_grad", True), "leaf variables"),
        "on_on_non_leaf": y.requires_grad_(True) is y,
    }


def freezing_a_leaf_after_forward(torch):
    """A leaf frozen after the forward pass gets no grad, and neither does one unfrozen after it."""
    frozen_late, unfrozen_late, other = _leaf(torch), torch.ones(3), _leaf(torch)
    loss = (frozen_late + unfrozen_late + other).sum()
    frozen_late.requires_grad_(False)
    unfrozen_late.requires_grad_(True)
    loss.backward()
    return [frozen_late.grad, unfrozen_late.grad, other.grad]


def non_leaf_grad_needs_retain_grad(torch):
    """A non-leaf's .grad is None and warns when read, unless retain_grad() makes it accumulate."""
    x = _leaf(torch)
    dropped = x * 2
    kept = dropped + 1
    kept.retain_grad()
    loss = (kept * kept).sum()
    loss.backward(retain_graph=True)
    loss.backward()
    return {
        "dropped": dropped.grad,
        "dropped_warns": warns(lambda: dropped.grad, "not a leaf Tensor"),
        "kept": kept.grad,
        "kept_warns": warns(lambda: kept.grad, "not a leaf Tensor"),
        "retains_grad": [dropped.retains_grad, kept.retains_grad],
        "constant": raises(lambda: torch.ones(1).retain_grad(), "can't retain_grad"),
    }


def grad_accumulates_in_place(torch):
    """A second backward adds into the same .grad object, so an earlier reference sees the sum."""
    x = _leaf(torch)
    (x * 2).sum().backward()
    first = x.grad
    version = first._version
    (x * x).sum().backward()
    return [x.grad is first, first, first._version - version, first.requires_grad]


def grads_of_two_leaves_do_not_alias(torch):
    """Addition sends one gradient to both leaves, yet each .grad owns its memory."""
    a, b = _leaf(torch), _leaf(torch)
    ((a + b) * 3).sum().backward()
    a.grad.zero_()
    return [a.grad, b.grad]


def grad_does_not_alias_the_passed_gradient(torch):
    """The tensor given to backward() is neither kept as .grad nor changed by accumulation."""
    x = _leaf(torch)
    seed = torch.tensor([1.0, 10.0, 100.0])
    (x + 1).backward(seed)
    (x + x + x).backward(seed)
    return [x.grad, seed]


def grad_of_a_sum_is_writable(torch):
    """The broadcast gradient of sum() lands in .grad as dense memory with separate elements."""
    x = torch.zeros(2, 2, requires_grad=True)
    x.sum().backward()
    x.grad[0, 0] = 5.0
    return [x.grad, x.grad.is_contiguous()]


def assigning_to_grad(torch):
    """An assigned .grad must match in shape and dtype, and backward then adds into that object."""
    x = _leaf(torch)
    wrong_shape = raises(lambda: setattr(x, "grad", torch.ones(2)), "assign a gradient of size")
    wrong_dtype = raises(lambda: setattr(x, "grad", torch.ones(3).double()), "assign a gradient")
    mine = torch.full((3,), 10.0)
    x.grad = mine
    x.sum().backward()
    return [wrong_shape, wrong_dtype, x.grad is mine, mine]


def backward_argument_errors(torch):
    """backward() needs a root that requires grad, and a matching gradient unless it has one value."""
    x = _leaf(torch)
    (x * 2).sum().reshape(1, 1).backward()
    return {
        "one_element_root": x.grad,
        "vector_root": raises(lambda: (x * 2).backward(), "only for scalar outputs"),
        "wrong_shape": raises(lambda: (x * 2).backward(torch.ones(2)), "Mismatch in shape"),
        "no_graph": raises(lambda: torch.ones(()).backward(), "does not require grad"),
    }


def node_graph_is_inspectable(torch):
    """next_functions has one (node, index) pair per tensor input and ends in AccumulateGrad."""
    x = _leaf(torch)
    product = x * torch.ones(3)
    total = product + x
    loss = total.sum()
    accumulator = product.grad_fn.next_functions[0][0]
    return {
        "names": [type(t.grad_fn).__name__ for t in (product, total, loss)] + [loss.grad_fn.name()],
        "inputs": [[type(node).__name__, index] for node, index in product.grad_fn.next_functions],
        "variable": accumulator.variable is x,
        "one_accumulator_per_leaf": total.grad_fn.next_functions[1][0] is accumulator,
        "same_node_object": loss.grad_fn.next_functions[0][0] is total.grad_fn,
        "end": list(accumulator.next_functions),
    }


def detach_is_checked_but_data_is_not(torch):
    """A write through detach() is caught at backward; one through .data silently changes the grad."""
    x = _leaf(torch)
    caught = x.exp()
    caught.detach().zero_()
    silent = x.exp()
    silent.data.fill_(7.0)
    silent.sum().backward()
    return [raises(lambda: caught.sum().backward(), "modified by an inplace operation"), x.grad]


def assigning_to_data(torch):
    """Assigning .data swaps memory, shape and dtype but keeps the object, its flag and its version."""
    x = _leaf(torch)
    x.data -= 1
    source = torch.tensor([4.0, 5.0], dtype=torch.float64)
    x.data = source
    source.add_(1)
    (x * x).sum().backward()
    return [x, x.grad, x.is_leaf, x._version]


def grad_modes_nest_and_restore(torch):
    """no_grad, enable_grad and set_grad_enabled nest, and an exception restores the outer mode."""
    x = _leaf(torch)
    seen = []
    with torch.no_grad():
        seen.append((x * 2).requires_grad)
        with torch.enable_grad():
            seen.append((x * 2).requires_grad)
            with torch.set_grad_enabled(False):
                seen.append((x * 2).requires_grad)
        seen.append(torch.is_grad_enabled())
        factory = torch.ones(1, requires_grad=True)
    try:
        with torch.no_grad():
            raise KeyError
    except KeyError:
        seen.append(torch.is_grad_enabled())
    torch.set_grad_enabled(False)
    seen.append((x * 2).requires_grad)
    torch.set_grad_enabled(True)
    return {"seen": seen, "factory_ignores_mode": factory.requires_grad}


def grad_modes_as_decorators(torch):
    """A grad-mode decorator applies only while the function or generator body is running."""

    @torch.no_grad()
    def called():
        return torch.is_grad_enabled()

    @torch.no_grad
    def bare():
        return torch.is_grad_enabled()

    @torch.set_grad_enabled(False)
    def switched():
        return torch.is_grad_enabled()

    @torch.no_grad()
    def generator():
        yield torch.is_grad_enabled()
        yield torch.is_grad_enabled()

    return {
        "after_decorating": torch.is_grad_enabled(),
        "inside": [called(), bare(), switched()],
        "generator_inside_outside": [[inside, torch.is_grad_enabled()] for inside in generator()],
        "name": called.__name__,
    }


def inference_tensors_are_restricted(torch):
    """A tensor made in inference_mode cannot later be saved for backward or updated in place."""
    x = _leaf(torch)
    with torch.inference_mode():
        made = x * 2
        modes = [torch.is_grad_enabled(), torch.is_inference_mode_enabled()]
    return {
        "modes": modes,
        "flags": [made.requires_grad, made.is_inference(), made.clone().is_inference()],
        "not_saved": (made + x).requires_grad,
        "saved": raises(lambda: made * x, "cannot be saved for backward"),
        "in_place": raises(lambda: made.add_(1), "Inplace update to inference tensor"),
    }


def second_backward_needs_retain_graph(torch):
    """backward() frees saved tensors, so a second pass fails unless the first retained the graph."""
    x = _leaf(torch)
    loss = (x * x).sum()
    loss.backward(retain_graph=True)
    loss.backward()
    return [raises(loss.backward, "through the graph a second time"), x.grad]


def graph_without_saved_tensors_runs_twice(torch):
    """Only saved tensors are freed: a graph of add, neg, view and sum runs again without error."""
    x = _leaf(torch)
    loss = (-(x + 1)).view(3, 1).sum()
    loss.backward()
    loss.backward()
    scaled = (x * 5).sum()
    scaled.backward()
    return {
        "grad": x.grad.clone(),
        "python_factor_counts_as_saved": raises(scaled.backward, "a second time"),
    }


def backward_inputs_limits_accumulation(torch):
    """backward(inputs=) fills .grad only for the named tensors, which may be non-leaves."""
    a, b = _leaf(torch), _leaf(torch, (4.0, 5.0, 6.0))
    middle = a * b
    (middle * middle).sum().backward(inputs=[a, middle])
    return [a.grad, b.grad, middle.grad, raises(lambda: a.sum().backward(inputs=[]), "be empty")]


def backward_from_several_roots(torch):
    """autograd.backward takes several roots, even when one is an ancestor of another."""
    x = _leaf(torch)
    y = x * x
    z = (y * 3).sum()
    torch.autograd.backward([y, z], [torch.tensor([1.0, 0.0, -1.0]), None])
    return x.grad


def autograd_grad_returns_without_accumulating(torch):
    """autograd.grad returns a tuple, accepts non-leaf and repeated inputs, and leaves .grad alone."""
    x = _leaf(torch)
    y = x * 2
    grads = torch.autograd.grad(y * y, [x, y, x], grad_outputs=torch.tensor([1.0, 0.5, 0.0]))
    return [isinstance(grads, tuple), grads, x.grad, grads[0].requires_grad]


def autograd_grad_of_unused_inputs(torch):
    """An unused input is an error, None with allow_unused, and zeros with materialize_grads."""
    grad = torch.autograd.grad
    x, unused = _leaf(torch), _leaf(torch)
    return {
        "default": raises(lambda: grad(x.sum(), [x, unused]), "Set allow_unused=True"),
        "allow_unused": grad(x.sum(), [x, unused], allow_unused=True),
        "materialize_grads": grad(x.sum(), [x, unused], materialize_grads=True),
        "constant": raises(lambda: grad(x.sum(), torch.ones(1)), "does not require grad"),
    }


def autograd_grad_runs_only_the_needed_nodes(torch):
    """Branches that do not lead to a requested input are neither run nor freed."""
    a, b = _leaf(torch), _leaf(torch)
    left, right = a.exp(), b.exp()
    grad_a = torch.autograd.grad((left + right).sum(), a)
    right.sum().backward()
    return [grad_a, b.grad, raises(lambda: left.sum().backward(), "a second time")]


def derivatives_up_to_third_order(torch):
    """With create_graph the gradient is itself differentiable, also through saved outputs."""
    x = _leaf(torch, (0.5, -1.0), torch.float64)
    value = x**4 + x.tanh() * x.exp() + x.sin() / (2 + x.sigmoid())
    orders = []
    for _ in range(3):
        (value,) = torch.autograd.grad(value.sum(), x, create_graph=True)
        orders.append(value)
    return orders


def gradient_of_a_linear_function_has_no_graph(torch):
    """create_graph records only what depends on a tensor that requires grad."""
    x = _leaf(torch)
    (slope,) = torch.autograd.grad((x * 3).sum(), x, create_graph=True)
    seed = torch.ones(3, requires_grad=True)
    (scaled,) = torch.autograd.grad(x * 3, x, seed, create_graph=True)
    return [slope.requires_grad, scaled.requires_grad, torch.autograd.grad(scaled.sum(), seed)]


def backward_with_create_graph(torch):
    """backward(create_graph=True) leaves a differentiable .grad and accumulates out of place."""
    x = _leaf(torch)
    loss = (x**3).sum()
    loss.backward(create_graph=True)
    first = x.grad
    loss.backward(create_graph=True)
    return [x.grad is first, first, x.grad, torch.autograd.grad(x.grad.sum(), x)]


def gradient_penalty_through_a_network(torch):
    """The norm of an input gradient backpropagates into the weights of Linear layers."""
    nn = torch.nn
    net = nn.Sequential(nn.Linear(2, 3), nn.Tanh(), nn.Linear(3, 1))
    x = _leaf(torch, [[0.5, -1.0], [2.0, 0.25]])
    (slope,) = torch.autograd.grad(net(x).sum(), x, create_graph=True)
    ((slope.norm(dim=1) - 1) ** 2).mean().backward()
    return {name: p.grad for name, p in net.named_parameters()}


def gradients_are_cast_to_the_input_dtype(torch):
    """In a mixed float32/float64 graph each tensor receives a gradient of its own dtype."""
    single, double = _leaf(torch), _leaf(torch, (0.5, 0.25, 2.0), torch.float64)
    middle = single * 2
    middle.retain_grad()
    result = middle * double
    result.backward(torch.ones(3, dtype=torch.float32))
    return [result, middle.grad, single.grad, double.grad]


def deep_chain_of_20000_operations(torch):
    """Building, differentiating and dropping a very deep graph does not hit the recursion limit."""
    x = _leaf(torch, (1.0,), torch.float64)
    y = x
    for _ in range(10_000):
        y = y * 1.0001 + 0.5
    y.backward()
    del y
    return x.grad


def shared_nodes_run_once(torch):
    """Forty stacked diamonds have 2**40 paths, and backward still visits each node once."""
    x = _leaf(torch, (1.0,), torch.float64)
    y = x
    for _ in range(40):
        y = y * 0.5 + y * 0.75
    y.backward()
    return x.grad


def function_basics(torch):
    """A Function runs with grad off, reports needs_input_grad per argument and names its node."""
    seen = {}

    class Scale(torch.autograd.Function):
        @staticmethod
        def forward(ctx, x, weight, factor):
            seen["forward"] = [torch.is_grad_enabled(), x.requires_grad, ctx.needs_input_grad]
            ctx.save_for_backward(weight, None)
            ctx.factor = factor
            return x * weight * factor

        @staticmethod
        def backward(ctx, grad):
            weight, nothing = ctx.saved_tensors
            seen["backward"] = [torch.is_grad_enabled(), nothing]
            return grad * weight * ctx.factor, None, None

    x = _leaf(torch)
    untracked = Scale.apply(torch.ones(3), torch.ones(3), 2)
    y = Scale.apply(x, torch.tensor([1.0, 0.0, -1.0]), 2)
    y.sum().backward()
    return [seen, type(y.grad_fn).__name__, x.grad, untracked.requires_grad]


def function_saved_tensors_are_checked(torch):
    """ctx.saved_tensors fails after an in-place change of a saved tensor and after being freed."""

    class Square(torch.autograd.Function):
        @staticmethod
        def forward(x):
            return x * x

        @staticmethod
        def setup_context(ctx, inputs, output):
            ctx.save_for_backward(*inputs)

        @staticmethod
        def backward(ctx, grad):
            return 2 * ctx.saved_tensors[0] * grad

    x = _leaf(torch)
    freed = Square.apply(x).sum()
    freed.backward()
    source = x.clone()
    stale = Square.apply(source).sum()
    source.add_(1)
    return [
        x.grad,
        raises(freed.backward, "a second time"),
        raises(stale.backward, "modified by an inplace operation"),
    ]


def function_with_several_outputs(torch):
    """Unused and non-differentiable outputs get zero gradients, or None without materializing."""
    received = []

    class Three(torch.autograd.Function):
        @staticmethod
        def forward(ctx, x, materialize):
            ctx.set_materialize_grads(materialize)
            sign = x.sign()
            ctx.mark_non_differentiable(sign)
            return x * 2, x * 3, sign

        @staticmethod
        def backward(ctx, *grads):
            received.append(grads)
            return grads[1] * 3, None

    x = _leaf(torch, (1.0, -2.0))
    for materialize in (True, False):
        outputs = Three.apply(x, materialize)
        outputs[1].sum().backward()
    flags = [t.requires_grad for t in outputs]
    return [received, flags, outputs[0].grad_fn is outputs[1].grad_fn, x.grad]


def function_mark_dirty(torch):
    """mark_dirty makes a Function an in-place op: same object, new grad_fn, refused on a leaf."""

    class Double(torch.autograd.Function):
        @staticmethod
        def forward(ctx, x):
            ctx.mark_dirty(x)
            return x.mul_(2)

        @staticmethod
        def backward(ctx, grad):
            return grad * 2

    x = _leaf(torch)
    y = x + 1
    result = Double.apply(y)
    y.sum().backward()
    return {
        "same_object": result is y,
        "grad_fn": type(y.grad_fn).__name__,
        "grad": x.grad,
        "leaf": raises(lambda: Double.apply(x), "leaf Variable that requires grad"),
    }


def function_backward_results_are_validated(torch):
    """The engine checks count and shape of a Function's gradients, summing and casting if it can."""

    def grad_after(*returned):
        class Fixed(torch.autograd.Function):
            @staticmethod
            def forward(ctx, x, number):
                return x * number

            @staticmethod
            def backward(ctx, grad):
                return returned

        x = _leaf(torch)
        Fixed.apply(x, 2).sum().backward()
        return x.grad

    ones = torch.ones(3)
    return {
        "too_few": raises(lambda: grad_after(ones), "incorrect number of gradients"),
        "too_many": raises(lambda: grad_after(ones, None, ones), "incorrect number of gradients"),
        "wrong_shape": raises(lambda: grad_after(torch.ones(2), None), "invalid gradient at index"),
        "for_a_number": raises(lambda: grad_after(ones, ones), "different than None"),
        "extra_none": grad_after(ones, None, None),
        "summed_and_cast": grad_after(torch.ones(2, 3, dtype=torch.float64), None),
        "none": grad_after(None, None),
    }


def gradcheck_accepts_right_and_rejects_wrong(torch):
    """gradcheck returns True for a correct backward and raises, or returns False, for a wrong one."""

    class WrongSquare(torch.autograd.Function):
        @staticmethod
        def forward(ctx, x):
            return x * x

        @staticmethod
        def backward(ctx, grad):
            return grad * 2

    gradcheck = torch.autograd.gradcheck
    x = _leaf(torch, dtype=torch.float64)
    return {
        "right": gradcheck(lambda t: (t * t).sin(), (x,)),
        "second_order": torch.autograd.gradgradcheck(lambda t: (t * t).sin(), (x,)),
        "wrong": raises(lambda: gradcheck(WrongSquare.apply, (x,)), "Jacobian mismatch"),
        "quiet": gradcheck(WrongSquare.apply, (x,), raise_exception=False),
        "grad_untouched": x.grad,
    }


def detect_anomaly_names_the_node_that_made_nan(torch):
    """Inside detect_anomaly a NaN gradient raises and names its node; infinity does not."""
    x = _leaf(torch, (0.0,))
    with torch.autograd.detect_anomaly():
        inside = torch.is_anomaly_enabled()
        x.sqrt().backward()
        nan = raises(lambda: (x * 0).sqrt().backward(), "'MulBackward0' returned nan values")
    return [inside, torch.is_anomaly_enabled(), x.grad, nan]
