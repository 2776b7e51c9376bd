"""What torch offers and minigrad does not is refused by name."""

import pytest

import minigrad


def test_gradcheck_refuses_a_check_that_it_cannot_make():
    x = minigrad.ones(1, dtype=minigrad.float64, requires_grad=True)
    with pytest.raises(NotImplementedError, match="check_forward_ad"):
        minigrad.autograd.gradcheck(minigrad.sin, x, check_forward_ad=True)
    with pytest.raises(TypeError, match="epsilon"):
        minigrad.autograd.gradcheck(minigrad.sin, x, epsilon=0)


def test_a_subclass_cannot_override_operations():
    with pytest.raises(NotImplementedError, match="__torch_function__"):
        type("Logged", (minigrad.Tensor,), {"__torch_function__": print})


def test_complex_tensors_are_named():
    with pytest.raises(NotImplementedError, match=r"torch\.complex"):
        minigrad.complex(minigrad.ones(1), minigrad.ones(1))
