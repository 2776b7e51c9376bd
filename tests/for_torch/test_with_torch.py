"""for_torch among the rest of PyTorch. The freezing contract itself is tested in tests/optim.

These run on the CPU, or on the device named by MINIGRAD_TEST_DEVICE.
"""

import contextlib
import copy
import subprocess
import sys
import warnings

import pytest
import torch
from torch import nn

from minigrad import for_torch
from tests.optim.reference import CONFIGS, DEVICE

HALVES = [torch.bfloat16, torch.float16]


@pytest.fixture(autouse=True)
def seed():
    torch.manual_seed(0)


def random(*shape, dtype=torch.float32):
    param = nn.Parameter(torch.randn(shape, device=DEVICE).to(dtype))
    param.grad = torch.randn_like(param)
    return param


@contextlib.contextmanager
def no_host_sync():
    """On a GPU, waiting for the device is an error. Anywhere, so is reading a non-step value."""

    class NoReading(torch.overrides.TorchFunctionMode):
        def __torch_function__(self, function, types, args=(), kwargs=None):
            if function.__name__ in ("item", "__bool__", "nonzero", "tolist", "cpu"):
                assert args[0].is_cpu and args[0].dtype == torch.float32 and args[0].dim() == 0
            return function(*args, **(kwargs or {}))

    with contextlib.ExitStack() as stack:
        if DEVICE == "cuda":
            torch.cuda.set_sync_debug_mode("error")
            stack.callback(torch.cuda.set_sync_debug_mode, "default")
        stack.enter_context(NoReading())
        yield


def both_ways(name, params, **options):
    """One of our five, and torch's own made freezable, each with its own copy of `params`."""
    for library in (for_torch, torch.optim):
        own = copy.deepcopy(params)
        for param, original in zip(own, params):
            param.grad = original.grad.clone()
        yield own, for_torch.freezable(getattr(library, name)(own, **options))


@pytest.mark.parametrize("where", [slice(2), [1, 4], (..., 2)], ids=str)
@pytest.mark.parametrize(
    ("config", "how"),
    [(config, "foreach") for config in ("momentum", "amsgrad", "centered", "adagrad")]
    + [(config, "fused") for config in ("adamw", "adagrad")],
)
def test_half_precision_takes_torchs_own_step_and_never_waits_for_the_device(config, how, where):
    name, options = CONFIGS[config]
    params = [random(7, 32, dtype=torch.bfloat16), random(32, dtype=torch.bfloat16)]
    runs = list(both_ways(name, params, **options, **{how: True}))
    stock, before = getattr(torch.optim, name)(params, **options, **{how: True}), params[0].clone()
    for _ in range(3):
        stock.step()
    for (weight, bias), optimizer in runs:
        optimizer.freeze(weight, where)
        with no_host_sync():
            for _ in range(3):
                optimizer.zero_frozen_grads()
                optimizer.step()
        frozen = optimizer.frozen(weight)
        assert torch.equal(weight[frozen], before[frozen]) and torch.equal(bias, params[1])
        torch.testing.assert_close(weight[~frozen], params[0][~frozen], rtol=0.02, atol=0.02)
        assert optimizer.step_counts(weight).unique().tolist() == [0, 1 if name == "SGD" else 3]


def test_fused_sgd_in_half_precision_moves_every_live_element():
    param = nn.Parameter(torch.ones(3, 40, dtype=torch.bfloat16, device=DEVICE))
    param.grad = torch.ones_like(param)
    optimizer = for_torch.SGD([param], lr=0.5, momentum=0.9, fused=True)
    optimizer.freeze(param[0])
    optimizer.step()
    assert param.mean(1).tolist() == [1, 0.5, 0.5] and optimizer.param_groups[0]["fused"]


@pytest.mark.parametrize("name", ["AdamW", "SGD"])
@pytest.mark.parametrize("where", [slice(2), [1, 4], (..., 2)], ids=str)
def test_a_device_that_has_no_values_to_read(name, where):
    """On the meta device any read is an error, as any wait would be a stall on a GPU."""
    param = nn.Parameter(torch.empty(7, 5, device="meta"))
    param.grad = torch.empty_like(param)
    optimizer = getattr(for_torch, name)([param], **({"momentum": 0.9} if name == "SGD" else {}))
    optimizer.freeze(param, where)
    for _ in range(3):
        optimizer.zero_frozen_grads()
        optimizer.step()
    counts = optimizer.state_dict()["freezing"][0]["step_counts"]
    assert counts.unique().tolist() == [0, 1 if name == "SGD" else 3]


@pytest.mark.parametrize("dtype", HALVES)
def test_counts_come_back_exact_in_half_precision(dtype):
    param = random(3, 2, dtype=dtype)
    optimizer, resumed = for_torch.Adam([param]), for_torch.Adam([param])
    optimizer.step()
    optimizer.state[param]["step"].fill_(70_000)
    optimizer.freeze(param[0, 0])
    optimizer.step()
    resumed.load_state_dict(copy.deepcopy(optimizer.state_dict()))
    assert resumed.step_counts(param).flatten().tolist() == [70_000] + [70_001] * 5
    assert resumed.frozen(param).flatten().tolist() == [True] + [False] * 5


def test_a_fused_checkpoint_is_loaded_in_mid_run():
    param = random(4, 3)
    stock = torch.optim.AdamW([param], lr=0.1, fused=True)
    stock.step()
    twin = copy.deepcopy(param)
    twin.grad = param.grad.clone()
    optimizer = for_torch.AdamW([twin])
    optimizer.load_state_dict(copy.deepcopy(stock.state_dict()))
    optimizer.freeze(twin[0])
    before = twin[0].clone()
    stock.step()
    with no_host_sync():
        optimizer.step()
    torch.testing.assert_close(twin[1:], param[1:])
    assert torch.equal(twin[0], before)


def test_masks_follow_a_model_that_is_moved_and_cast():
    layer = nn.Linear(3, 4)
    optimizer = for_torch.SGD(layer.parameters(), lr=1.0, momentum=0.9)
    with torch.inference_mode():
        optimizer.freeze(layer.weight[:2])
    layer.to(DEVICE, torch.bfloat16)
    with torch.inference_mode():
        optimizer.freeze(layer.weight[3, 0])
    before = layer.weight.detach().clone()
    layer.weight.grad = torch.ones_like(before)
    optimizer.step()
    assert torch.equal(layer.weight == before, optimizer.frozen(layer.weight))
    assert optimizer.frozen(layer.weight).sum() == 7


@pytest.mark.parametrize("fused", [None, True])
def test_grad_scaler_clipping_scheduler_and_hooks(fused):
    def train(library):
        torch.manual_seed(0)
        layer, data = nn.Linear(4, 3).to(DEVICE), torch.randn(8, 4, device=DEVICE)
        optimizer = library.AdamW(layer.parameters(), lr=0.1, fused=fused and library is for_torch)
        scheduler = torch.optim.lr_scheduler.OneCycleLR(optimizer, 0.1, total_steps=8)
        scaler, steps = torch.amp.GradScaler(DEVICE, init_scale=1024), []
        optimizer.register_step_post_hook(lambda *_: steps.append(scaler.get_scale()))
        for step in range(6):
            optimizer.zero_grad()
            scaler.scale(layer(data).square().mean() * (torch.inf if step == 2 else 1)).backward()
            if step % 2:
                scaler.unscale_(optimizer)
                nn.utils.clip_grad_norm_(layer.parameters(), 0.1)
            scaler.step(optimizer)
            scaler.update()
            scheduler.step()
        return layer.weight, steps

    with warnings.catch_warnings(action="error"):
        torch.testing.assert_close(train(for_torch), train(torch.optim))


@pytest.mark.parametrize("fused", [None, True])
def test_grad_scaler_with_a_freezable_optimizer(fused):
    """A fused step unscales the gradients itself, and takes back its count if they overflowed."""
    whole = random(3, 4)
    rows = [nn.Parameter(row.clone()) for row in whole.detach()]
    optimizer = for_torch.freezable(torch.optim.AdamW([whole], lr=0.1, fused=fused))
    for params, each in (([whole], optimizer), (rows, torch.optim.AdamW(rows, lr=0.1))):
        scaler = torch.amp.GradScaler(DEVICE, init_scale=1024)
        for step in range(7):
            each.zero_grad()
            loss = sum(param.sin().sum() for param in params) * (torch.inf if step == 2 else 1)
            scaler.scale(loss).backward()
            if each is optimizer:
                (each.freeze if 1 <= step < 5 else each.unfreeze)(whole[1])
            elif 1 <= step < 5:
                rows[1].grad = None
            scaler.step(each)
            scaler.update()
    torch.testing.assert_close(whole, torch.stack(rows))
    assert optimizer.step_counts(whole)[:, 0].tolist() == [6, 3, 6]


@pytest.mark.parametrize("build", [for_torch.AdamW, torch.optim.NAdam, torch.optim.Adafactor])
@pytest.mark.parametrize("whole_loop", [False, True])
def test_a_compiled_step(build, whole_loop):
    ends = []
    for compiled in (False, True):
        torch.manual_seed(0)
        torch.compiler.reset()
        param = random(4, 3)
        optimizer = for_torch.freezable(build([param], lr=0.1))
        scheduler = torch.optim.lr_scheduler.StepLR(optimizer, 2)

        def loop(optimizer=optimizer, param=param):
            optimizer.freeze(param, (3, 0))
            optimizer.zero_frozen_grads()
            optimizer.step()

        step = loop if whole_loop else optimizer.step
        step = torch.compile(step, backend="eager") if compiled else step
        for row in (None, 0, 2, None):
            if row is not None:
                optimizer.freeze(param[row])
            step()
            scheduler.step()
        ends.append(param)
    assert torch.equal(*ends)


def test_a_step_that_was_looked_up_before_freezable_is_refused():
    param = random(3)
    optimizer = torch.optim.NAdam([param])
    old_step, before = optimizer.step, param.detach().clone()
    for_torch.freezable(optimizer).freeze(param[0])
    with pytest.raises(RuntimeError, match="before freezable"):
        old_step()
    assert torch.equal(param, before)


@pytest.mark.parametrize("view", [lambda w: w[:2], lambda w: w[:, 1], lambda w: w[..., 0]])
def test_channels_last(view):
    conv = nn.Conv2d(3, 4, 2).to(DEVICE, memory_format=torch.channels_last)
    twin, before = copy.deepcopy(conv), conv.weight.detach().clone()
    optimizer, stock = for_torch.Adam(conv.parameters()), torch.optim.Adam(twin.parameters())
    optimizer.freeze(view(conv.weight))
    data, address = torch.randn(2, 3, 4, 4, device=DEVICE), conv.weight.data_ptr()
    for model, each in ((conv, optimizer), (twin, stock)):
        model(data).sum().backward()
        each.step()
    expected = twin.weight.detach().clone()
    view(expected).copy_(view(before))
    torch.testing.assert_close(conv.weight, expected)
    assert conv.weight.data_ptr() == address
    assert optimizer.state[conv.weight]["exp_avg"].stride() == conv.weight.stride()


def test_tied_weights_agree():
    model = nn.Sequential(nn.Embedding(6, 3), nn.Linear(3, 6)).to(DEVICE)
    model[1].weight = model[0].weight
    optimizer, before = for_torch.AdamW(model.parameters()), model[0].weight.detach().clone()
    optimizer.freeze(model[0].weight[:2])
    optimizer.freeze(model[1].weight, [3])
    model(torch.arange(6, device=DEVICE)).square().sum().backward()
    optimizer.step()
    assert (model[0].weight == before).all(1).tolist() == [True, True, False, True, False, False]


def test_they_are_torch_optimizers():
    for name in set(for_torch.__all__) - {"freezable"}:
        assert isinstance(getattr(for_torch, name)([random(1)]), getattr(torch.optim, name))


def test_a_step_that_torch_refuses_writes_nothing():
    dense, table = random(2), nn.Embedding(4, 2, sparse=True).to(DEVICE)
    optimizer, before = for_torch.Adam([dense, table.weight]), dense.detach().clone()
    table(torch.tensor([1], device=DEVICE)).sum().backward()
    with pytest.raises(RuntimeError, match="does not support sparse gradients"):
        optimizer.step()
    assert torch.equal(dense, before)


@pytest.mark.parametrize("name", ["SGD", "Adagrad"])
@pytest.mark.parametrize("kind", ["sparse", "complex"])
def test_sparse_gradients_and_complex_parameters(name, kind):
    param = random(4, 2, dtype=torch.complex64 if kind == "complex" else torch.float32)
    param.grad = param.grad.to_sparse(1) if kind == "sparse" else param.grad
    options = {"lr": 0.1} | ({"momentum": 0.9} if name == "SGD" else {})
    runs = list(both_ways(name, [param], **options))
    stock = getattr(torch.optim, name)([param], **options)
    stock.step()
    before = param.detach().clone()
    stock.step()
    for (own,), optimizer in runs:
        optimizer.step()
        optimizer.freeze(own[1])
        optimizer.step()
        torch.testing.assert_close(own, torch.where(optimizer.frozen(own), before, param))


@pytest.mark.parametrize("build", [torch.optim.Adam, torch.optim.Adafactor])
def test_under_freezable_a_parameter_can_still_be_offloaded(build):
    """torch refuses to resize a storage that NumPy has seen."""
    param = random(3, 3)
    optimizer = for_torch.freezable(build([param]))
    optimizer.freeze(param, (0, 1))
    optimizer.zero_frozen_grads()
    optimizer.step()
    optimizer.load_state_dict(optimizer.state_dict())
    assert param.untyped_storage().resizable() and param.grad.untyped_storage().resizable()


def test_without_torch_the_import_says_how_to_get_it():
    code = "import sys; sys.modules['torch'] = None; import minigrad.for_torch"
    result = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert 'pip install "torch>=2.7"' in result.stderr


def test_a_device_whose_pointers_are_not_addresses(monkeypatch):
    """As on an Apple GPU. On the meta device, every tensor's pointer is 0."""
    first, second = (nn.Parameter(torch.empty(8, 4, device="meta")) for _ in range(2))
    optimizer, copies, to = for_torch.AdamW([first, second]), [], torch.Tensor.to

    def noting(tensor, *args, **kwargs):
        copies.append(kwargs.get("non_blocking", False))
        return to(tensor, *args, **kwargs)

    monkeypatch.setattr(torch.Tensor, "to", noting)
    with pytest.raises(ValueError, match="makes a copy"):
        optimizer.freeze(first[[5, 6]])
    optimizer.freeze(second.data[1::2])
    second.grad = torch.empty_like(second)
    optimizer.zero_frozen_grads()
    optimizer.step()
    (number, mask), *others = optimizer.state_dict()["freezing"].items()
    assert (number, mask["frozen"].flatten().tolist(), others) == (1, [False, True] * 4, [])
    assert copies and not any(copies)  # the source of a copy that does not block may be freed
