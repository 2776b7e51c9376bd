"""Hooks on several tensors, on missing gradients and on saved tensors."""

from tests.parity.probe import raises


def _leaves(torch):
    return [torch.tensor([1.0, 2.0], requires_grad=True) for _ in range(2)]


def multi_grad_hook_waits_for_what_the_pass_reaches(torch):
    (a, b), seen = _leaves(torch), []
    c = a * b
    handle = torch.autograd.graph.register_multi_grad_hook((a, b, c), seen.append)
    c.sum().backward(retain_graph=True)
    c.sum().backward(retain_graph=True, inputs=[a])
    b.sum().backward()
    handle.remove()
    c.sum().backward()
    return seen


def multi_grad_hook_on_any_fires_once_per_pass(torch):
    (a, b), seen = _leaves(torch), []
    register = torch.autograd.graph.register_multi_grad_hook
    with register((a, b, torch.ones(1)), seen.append, mode="any"):
        for _ in range(2):
            (a.sum() + 3 * b.sum()).backward()
    a.sum().backward()
    return seen, raises(lambda: register((a,), print, mode="some"), "Expects mode")


def hooks_of_a_leaf_run_although_its_gradient_is_none(torch):
    class Block(torch.autograd.Function):
        forward = staticmethod(lambda ctx, x: x * 2)
        backward = staticmethod(lambda ctx, grad: None)

    (x, _), seen = _leaves(torch), []
    x.register_hook(seen.append)
    x.register_post_accumulate_grad_hook(lambda leaf: seen.append("accumulated"))
    Block.apply(x).sum().backward()
    return seen, x.grad


def handle_knows_its_hooks(torch):
    x, _ = _leaves(torch)
    handle = x.register_hook(print)
    before = handle.id in handle.hooks_dict_ref()
    handle.remove()
    return before, handle.id in handle.hooks_dict_ref()


def saving_on_the_cpu(torch):
    x, _ = _leaves(torch)
    with torch.autograd.graph.save_on_cpu():
        y = (x * x).exp()
    y.sum().backward()
    return x.grad


def pack_hook_may_not_write_to_its_input(torch):
    x, _ = _leaves(torch)
    with torch.autograd.graph.saved_tensors_hooks(lambda t: t.mul_(2), lambda t: t):
        return raises(x.exp, "pack hook is modifying its input in place")
