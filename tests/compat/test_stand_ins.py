"""Checks answer as torch does with no GPU; what is out of scope is refused by name."""

import importlib
import inspect
import operator

import pytest
import torch

import minigrad
from minigrad.base.errors import UnsupportedError
from minigrad.compat.release import TORCH_VERSION


@pytest.mark.parametrize(
    "expression",
    [
        "torch.jit.is_scripting()",
        "torch.distributed.is_initialized()",
        "torch.backends.cudnn.benchmark",
        "torch.backends.cudnn.deterministic",
        "torch.cuda.manual_seed_all(0)",
        "torch.cuda.empty_cache()",
        "torch.are_deterministic_algorithms_enabled()",
        "torch.get_float32_matmul_precision()",
        "isinstance(torch.ones(1), torch.jit.ScriptModule)",
    ],
)
def test_same_answer_as_torch(expression):
    assert eval(expression, {"torch": minigrad}) == eval(expression, {"torch": torch})


def test_there_is_no_accelerator():
    for module in (minigrad.cuda, minigrad.xpu, minigrad.accelerator, minigrad.mps):
        assert (module.is_available(), module.device_count()) == (False, 0)
    assert minigrad.backends.mps.is_available() is False
    assert minigrad.version.cuda is None


def test_modules_can_be_imported_and_flags_set(monkeypatch):
    cudnn = importlib.import_module("minigrad.backends.cudnn")
    monkeypatch.setattr(cudnn, "benchmark", True)
    assert minigrad.backends.cudnn.benchmark is True
    assert importlib.import_module("minigrad.cuda") is minigrad.cuda
    assert importlib.import_module("minigrad.distributed.fsdp.wrap").__name__.endswith("fsdp.wrap")


@pytest.mark.parametrize(
    "path", ["amp", "nn.parallel", "nn.utils.prune", "utils.tensorboard", "utils.data.distributed"]
)
def test_a_stand_in_is_imported_as_the_attribute_that_it_is(path):
    attribute = operator.attrgetter(path)(minigrad)
    assert importlib.import_module(f"minigrad.{path}") is attribute
    assert operator.attrgetter(path)(minigrad) is attribute


@pytest.mark.parametrize("path", ["cudda", "zeros", "nn.Conv3d", "nn.utils.clip_grad_norm_"])
def test_other_names_are_not_modules(path):
    with pytest.raises(ModuleNotFoundError):
        importlib.import_module(f"minigrad.{path}")


@pytest.mark.parametrize(
    ("statement", "name"),
    [
        ("torch.compile(print)", "torch.compile"),
        ("torch.func.grad(print)", "torch.func.grad"),
        ("@torch.jit.script\ndef f(): pass", "torch.jit.script"),
        ("class A(torch.jit.ScriptModule): pass", "torch.jit.ScriptModule"),
        ("torch.cuda.get_device_name(0)", "torch.cuda.get_device_name"),
        ("torch.sparse_coo_tensor()", "torch.sparse_coo_tensor"),
        ("torch.autocast('cpu')", "torch.autocast"),
        ("torch.set_default_device('cuda')", "cuda"),
    ],
)
def test_use_is_refused_in_one_line(statement, name):
    with pytest.raises(UnsupportedError, match=name) as caught:
        exec(statement, {"torch": minigrad})
    assert "\n" not in str(caught.value)


def test_a_stand_in_survives_introspection():
    assert inspect.unwrap(minigrad.compile) is minigrad.compile
    assert not hasattr(minigrad.jit, "__file__")


def test_a_mixed_precision_loop_runs_in_full_precision():
    weight = minigrad.ones(1, requires_grad=True)
    optimizer = minigrad.optim.SGD([weight], lr=0.25)
    with pytest.warns(UserWarning, match="Disabling"):
        scaler = minigrad.cuda.amp.GradScaler()
    with minigrad.autocast("cpu", enabled=False):
        loss = (2 * weight).sum()
    scaler.scale(loss).backward()
    scaler.step(optimizer)
    scaler.update()
    assert weight.item() == 0.5


@pytest.mark.parametrize("other", ["1.9", "2.9.1", "2.13", "2.13.0", "2.14", "10.0", (2, 4), (3,)])
def test_versions_are_ordered_as_torchs(other):
    plain = type(torch.__version__)("2.13.0")
    assert (other <= TORCH_VERSION, other > TORCH_VERSION) == (plain >= other, plain < other)


@pytest.mark.parametrize(
    "arguments",
    [
        "t([1.0]), t([1.000001])",
        "t([1.0]), t([1.001])",
        "t([1.0]), t([1.001]), rtol=0.01, atol=0",
        "t([1.0]), t([1.0]), rtol=0.01",
        "t([1.0]), t(1.0)",
        "t([1.0]), t([1])",
        "t([1.0]), t([1]), check_dtype=False",
        "t(float('nan')), t(float('nan'))",
        "{'a': [t(1), 2.0]}, {'a': [t(1), 2.0]}",
        "{'a': [t(1), 2.0]}, {'a': [t(1), 2.00001]}",
    ],
)
def test_assert_close_decides_as_torch_does(arguments):
    def verdict(engine):
        try:
            eval(f"check({arguments})", {"check": engine.testing.assert_close, "t": engine.tensor})
        except (AssertionError, ValueError) as error:
            return type(error)

    assert verdict(minigrad) is verdict(torch)
