"""Shared memory: version counters, saved tensors, in-place operations, views and indexing."""

from tests.parity.probe import raises

_STALE = "modified by an inplace operation"


def _leaf(torch, values=(1.0, 2.0, 3.0, 4.0)):
    return torch.tensor(values, requires_grad=True)


def _shares_memory(source, result):
    before = result.clone()
    source.add_(1)
    return bool((result != before).any())


def each_in_place_operation_bumps_the_version(torch):
    """Every in-place call adds one to _version, with or without grad; out-of-place calls add none."""
    x = torch.ones(3)
    versions = [x._version]
    for change in (
        lambda: x.add_(1),
        lambda: x + 1,
        lambda: x.__imul__(2),
        lambda: x.__setitem__(0, 5.0),
        lambda: x.copy_(torch.ones(3)),
        lambda: x.zero_(),
        lambda: x.requires_grad_(),
    ):
        change()
        versions.append(x._version)
    with torch.no_grad():
        x.fill_(1.0)
    return [*versions, x._version]


def who_shares_a_version_counter(torch):
    """Views and detach() share the base's version counter; .data and clone() have their own."""
    base = torch.zeros(2, 2)
    related = {
        "base": base,
        "row": base[0],
        "transpose": base.t(),
        "detach": base.detach(),
        "data": base.data,
        "clone": base.clone(),
    }
    related["row"].add_(1)
    related["detach"].add_(1)
    related["data"].add_(1)
    return {name: [t._version, t.sum()] for name, t in related.items()}


def which_operations_save_input_or_output(torch):
    """Backward fails after an in-place change only if the operation saved that input or output."""
    operations = {
        "exp": torch.exp,
        "sigmoid": torch.sigmoid,
        "tanh": torch.tanh,
        "relu": torch.relu,
        "sqrt": torch.sqrt,
        "softmax": lambda t: t.softmax(0),
        "log_softmax": lambda t: t.log_softmax(0),
        "log": torch.log,
        "sin": torch.sin,
        "abs": torch.abs,
        "square": lambda t: t**2,
        "clamp": lambda t: t.clamp(min=0),
        "add": lambda t: t + 1,
        "scale": lambda t: t * 2,
        "sum": torch.sum,
        "mean": torch.mean,
    }

    def outcome(operation, changed):
        source = _leaf(torch).clone()
        result = operation(source)
        (source if changed == "input" else result).add_(1)
        return raises(lambda: result.sum().backward(), _STALE)

    return {
        name: {changed: outcome(operation, changed) for changed in ("input", "output")}
        for name, operation in operations.items()
    }


def products_save_only_what_backward_needs(torch):
    """mul and matmul save an operand only when the other operand requires grad."""

    def outcome(product, changed):
        tracked, constant = torch.ones(2, 2, requires_grad=True).clone(), torch.ones(2, 2)
        result = product(tracked, constant)
        (tracked if changed == "tracked" else constant).add_(1)
        return raises(lambda: result.sum().backward(), _STALE)

    return {
        name: {changed: outcome(product, changed) for changed in ("tracked", "constant")}
        for name, product in {"mul": torch.mul, "matmul": torch.matmul}.items()
    }


def stale_tensor_error_reports_versions(torch):
    """The check counts writes, not values: a no-op write to an unused part of the base trips it."""
    base = _leaf(torch).clone()
    loss = base[:2].sin().sum()
    base[3:].add_(0)
    base[3:].add_(0)
    return [raises(loss.backward, "is at version 2"), raises(loss.backward, "expected version 0")]


def in_place_on_a_leaf(torch):
    """A leaf that requires grad, or a view of one, can be changed in place only under no_grad."""
    x = _leaf(torch)
    refused = [
        raises(lambda: x.add_(1), "leaf Variable that requires grad"),
        raises(lambda: x[:2].mul_(2), "a view of a leaf Variable"),
        raises(lambda: x.__setitem__(0, 9.0), "leaf Variable that requires grad"),
    ]
    untouched = [x.clone(), x._version]
    with torch.no_grad():
        x -= 1
        x[0] = 9.0
    return [refused, untouched, x, x.is_leaf, x.requires_grad]


def in_place_chain_keeps_gradients_right(torch):
    """In-place operations return the same object, replace its grad_fn and differentiate correctly."""
    x = _leaf(torch)
    y = x.clone()
    same = y.mul_(3) is y
    name = type(y.grad_fn).__name__
    y.sub_(5).div_(2).relu_()
    y.sum().backward()
    return [same, name, y, x.grad]


def in_place_multiply_remembers_the_old_value(torch):
    """The gradients of mul_ and pow_ use the value their target had before it was overwritten."""
    x, w = _leaf(torch), _leaf(torch, (5.0, 6.0, 7.0, 8.0))
    y = x.clone()
    y.mul_(w)
    y.sum().backward()
    z = x.clone()
    z.pow_(2)
    return [x.grad, w.grad, torch.autograd.grad(z.sum(), x)]


def in_place_pulls_a_constant_into_the_graph(torch):
    """Adding a tracked tensor into a plain one makes it, and its earlier views, require grad."""
    x = _leaf(torch)
    total = torch.zeros(4)
    head = total[:2]
    total += x * x
    head.sum().backward()
    return [total.requires_grad, total.is_leaf, head.requires_grad, x.grad]


def in_place_through_a_view_rebases_the_base(torch):
    """Changing a view in place gives its base a CopySlices grad_fn that includes the change."""
    x = _leaf(torch)
    base = x.clone()
    view = base[1:3]
    before = type(view.grad_fn).__name__
    view.mul_(10)
    (base * base).sum().backward()
    return [before, type(base.grad_fn).__name__, base, x.grad]


def sibling_views_see_an_in_place_change(torch):
    """A view made earlier picks up both the values and the history written through another view."""
    x, w = _leaf(torch), _leaf(torch, 10.0)
    base = x.clone()
    left, right = base[:3], base[2:]
    left.mul_(w)
    right.sum().backward()
    return [right, x.grad, w.grad]


def uses_before_an_in_place_change_keep_the_old_history(torch):
    """A result computed from a view before its base changed differentiates through the old value."""
    x = _leaf(torch)
    base = x.clone()
    view = base[::2]
    early = view.sum()
    base.mul_(5)
    late = view.sum()
    return [torch.autograd.grad(t, x, retain_graph=True) for t in (early, late)]


def in_place_through_a_chain_of_views(torch):
    """An in-place change through reshape, transpose and a strided slice reaches the right elements."""
    x = torch.arange(12.0, requires_grad=True)
    base = x.clone()
    view = base.view(3, 4).t()[1::2, 1:]
    view.mul_(torch.tensor([[2.0, 3.0], [4.0, 5.0]]))
    base.sum().backward()
    return [view._base is base, base, x.grad]


def setitem_splits_the_gradient(torch):
    """Overwritten elements get no gradient, and a broadcast value gets the sum of its copies."""
    x, value = torch.ones(2, 3, requires_grad=True), _leaf(torch, (7.0,))
    y = x.clone()
    y[:, 1] = value
    y[0, 2] = 0.0
    y[1, 0] += 3
    y.backward(torch.arange(1.0, 7.0).view(2, 3))
    return [y, x.grad, value.grad]


def filling_a_buffer_row_by_row(torch):
    """Rows assigned into a plain buffer carry their gradients, the last write to a row winning."""
    x = _leaf(torch, (1.0, 2.0))
    buffer = torch.zeros(3, 2)
    for row in range(3):
        buffer[row] = x ** (row + 1)
    buffer[0] = x * 100
    buffer.sum().backward()
    return [buffer, type(buffer.grad_fn).__name__, x.grad]


def setitem_with_masks_and_index_tensors(torch):
    """Assignment through a boolean mask or an index tensor is differentiable in both sides."""
    x, values = _leaf(torch, (-1.0, 2.0, -3.0, 4.0)), _leaf(torch, (10.0, 20.0))
    y = x.clone()
    y[y < -2] = 0.0
    y[torch.tensor([3, 0])] = values
    y.backward(torch.tensor([1.0, 2.0, 3.0, 4.0]))
    return [y, x.grad, values.grad]


def repeated_indices_accumulate_only_in_backward(torch):
    """Reading an element twice doubles its gradient, but x[index] += 1 adds to it only once."""
    x = torch.ones(3, 2, requires_grad=True)
    (x[[0, 0, 2]].sum() + x[[1, 1], [0, 0]].sum() * 10).backward()
    counts = torch.zeros(3)
    counts[torch.tensor([0, 0, 2])] += 1
    return [x.grad, counts]


def index_shapes_that_differ_from_numpy(torch):
    """An integer index is applied before index lists, and a negative step is refused."""
    x = torch.arange(24).view(2, 3, 4)
    return {
        "integer_then_list": x[0, :, [1, 2]],
        "lists_apart": x[[0, 1], :, [1, 2]],
        "none_and_ellipsis": x[None, ..., -1].shape,
        "negative_step": raises(lambda: x[::-1], "must be greater than zero"),
        "out_of_range": raises(lambda: x[2], "out of bounds for dimension"),
        "too_many": raises(lambda: x[0, 0, 0, 0], "too many indices"),
    }


def which_operations_share_memory(torch):
    """Basic indexing and shape operations alias their input, down to one element; the rest copy."""
    operations = {
        "element": lambda t: t[1, 2],
        "zero_dim_tensor_index": lambda t: t[torch.tensor(1)],
        "iterated_row": lambda t: next(iter(t)),
        "reshape": lambda t: t.reshape(3, 2),
        "flatten": lambda t: t.flatten(),
        "permute": lambda t: t.permute(1, 0),
        "unsqueeze": lambda t: t.unsqueeze(0),
        "expand": lambda t: t.expand(2, 2, 3),
        "chunk": lambda t: t.chunk(2)[1],
        "diagonal": lambda t: t.diagonal(),
        "reshape_of_transpose": lambda t: t.t().reshape(6),
        "list_index": lambda t: t[[0]],
        "mask": lambda t: t[t == 0],
        "flip": lambda t: t.flip(0),
        "repeat": lambda t: t.repeat(1, 1),
    }
    shared = {}
    for name, operation in operations.items():
        source = torch.zeros(2, 3)
        shared[name] = _shares_memory(source, operation(source))
    return shared


def view_needs_compatible_strides(torch):
    """view() fails where reshape() would copy, yet works on a non-contiguous tensor if strides allow."""
    x = torch.arange(12.0).view(3, 4)
    return {
        "transposed": raises(lambda: x.t().view(12), "view size is not compatible"),
        "after_contiguous": x.t().contiguous().view(12),
        "split_a_strided_dim": x.t().view(2, 2, 3).stride(),
        "every_other_column": x[:, ::2].view(6),
        "wrong_count": raises(lambda: x.view(5, -1), "invalid for input of size"),
    }


def no_op_conversions_return_the_same_object(torch):
    """contiguous(), to() and float() return self if nothing changes; view and slicing never do."""
    x = torch.ones(2, 3, requires_grad=True)
    results = [
        x.contiguous(),
        x.to(torch.float32),
        x.float(),
        x.cpu(),
        x.view(2, 3),
        x[:],
        x.double(),
    ]
    return [[t is x, t.is_leaf] for t in results]


def strides_offsets_and_base(torch):
    """Strides and offsets count elements, _base is the root, and clone keeps a transposed layout."""
    x = torch.zeros(3, 4)
    tensors = [x, x.t(), x[1:, 1::2][1], x[0].expand(2, 4), x.t().clone(), x.t() + 1, x.detach()]
    return [[t.stride(), t.storage_offset(), t.is_contiguous(), t._base is x] for t in tensors]


def expand_sums_gradients_and_refuses_writes(torch):
    """An expanded tensor sums its gradient over the copies and cannot be updated in place."""
    x = _leaf(torch, [[1.0], [2.0]])
    x.expand(2, -1, 3).backward(torch.arange(12.0).view(2, 2, 3))
    return [
        x.grad,
        raises(lambda: torch.zeros(1).expand(3).add_(1), "single memory location"),
        raises(lambda: torch.zeros(2).expand(3), "must match the existing size"),
    ]


def views_made_in_no_grad(torch):
    """A view made in no_grad has no grad_fn, passes no gradient and refuses tracked in-place use."""
    x = _leaf(torch)
    base = x.clone()
    with torch.no_grad():
        view = base[:2]
    flags = [view.requires_grad, view.grad_fn is None]
    (view.sum() + base[3]).backward()
    return [flags, x.grad, raises(lambda: view.mul_(2), "created in no_grad mode")]


def outputs_of_split_refuse_in_place_changes(torch):
    """Views from split, chunk and unbind cannot be changed in place when they require grad."""
    base = _leaf(torch).clone()
    plain = torch.zeros(4)
    plain.chunk(2)[1].add_(1)
    return {
        "split": raises(lambda: base.split(2)[0].mul_(2), "returns multiple views"),
        "chunk": raises(lambda: base.chunk(2)[0].mul_(2), "returns multiple views"),
        "unbind": raises(lambda: base.unbind()[0].mul_(2), "returns multiple views"),
        "without_grad": plain,
    }


def in_place_result_must_fit_the_target(torch):
    """An in-place operation can neither grow its target nor turn an integer tensor into a float."""
    return {
        "shape": raises(lambda: torch.ones(3).add_(torch.ones(2, 3)), "match the broadcast shape"),
        "dtype": raises(lambda: torch.tensor([1]).mul_(0.5), "can't be cast to"),
        "float64_into_float32": torch.ones(2).add_(torch.ones(2, dtype=torch.float64)),
        "copy_casts": torch.tensor([0, 0]).copy_(torch.tensor([1.9, -1.9])),
    }


def numpy_shares_memory_without_versioning(torch):
    """numpy() and from_numpy() alias without bumping the version; tensor() copies."""
    x = torch.zeros(3)
    array = x.numpy()
    aliased, copied = torch.from_numpy(array), torch.tensor(array)
    array[0] = 1.0
    aliased[1] = 2.0
    return {
        "values": [x, array, copied],
        "version": x._version,
        "requires_grad": raises(
            lambda: _leaf(torch).numpy(), "Use tensor.detach().numpy() instead"
        ),
    }
