"""Less common ways to ask for common things."""


def _leaf(torch):
    return torch.tensor([-1.0, 0.5, 3.0], dtype=torch.float64, requires_grad=True)


def second_derivative_through_a_kink_is_zero(torch):
    F, results = torch.nn.functional, []
    for kinked in (F.relu, F.leaky_relu, F.hardtanh, lambda x: F.leaky_relu_(x * 1)):
        x = _leaf(torch)
        (slope,) = torch.autograd.grad(kinked(x).sum(), x, create_graph=True)
        results.append((slope, torch.autograd.grad(slope.sum(), x)))
    return results


def gradients_by_name(torch):
    layer = torch.nn.Linear(2, 1)
    return torch.autograd.grad(layer(torch.ones(2)).sum(), dict(layer.named_parameters()))


def function_with_vjp_for_backward(torch):
    class Reverse(torch.autograd.Function):
        forward = staticmethod(lambda ctx, x: x * 1)
        vjp = staticmethod(lambda ctx, grad: -grad)

    x = _leaf(torch)
    return torch.autograd.grad(Reverse.apply(x).sum(), x)


def gradcheck_with_extra_checks_switched_off(torch):
    off = {"check_undefined_grad": False, "check_forward_ad": False, "nondet_tol": 0.0}
    return torch.autograd.gradcheck(torch.sin, _leaf(torch), fast_mode=True, **off)


def viewing_a_tensor_as_a_subclass(torch):
    class Marked(torch.Tensor):
        pass

    view = _leaf(torch).as_subclass(Marked)
    return type(view).__name__, view.is_leaf, view.requires_grad, view._is_view()


def layers_at_the_top_level(torch):
    x, mean, variance = torch.randn(4, 3), torch.zeros(3), torch.ones(3)
    return [
        torch.dropout(x, 0.5, True),
        torch.embedding(x, torch.tensor([3, 0])),
        torch.batch_norm(x, x[0], x[1], mean, variance, True, 0.1, 1e-5, False),
        torch.binary_cross_entropy_with_logits(x, x.sigmoid(), None, variance, 2),
        mean,
    ]


def small_questions(torch):
    x = _leaf(torch)
    printed = [type((x * 2).grad_fn), torch.finfo(), torch.iinfo(torch.int32)]
    return [*map(repr, printed), str(torch.get_default_device()), x.volatile, torch.is_inference(x)]
