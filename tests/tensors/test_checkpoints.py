"""Checkpoints move between minigrad and torch, in both directions, with nothing lost."""

import io
import subprocess
import sys
from collections import Counter, OrderedDict

import numpy as np
import pytest
import torch

import minigrad
from tests.tensors.both_engines import assert_same

DIRECTIONS = pytest.mark.parametrize(
    ("saver", "loader"),
    [(minigrad, torch), (torch, minigrad), (minigrad, minigrad)],
    ids=["to torch", "from torch", "round trip"],
)


def carry(value, saver, loader, **options):
    file = io.BytesIO()
    saver.save(value, file)
    file.seek(0)
    return loader.load(file, **options)


def assorted(engine):
    grid = engine.arange(24.0).reshape(2, 3, 4)
    dtypes = ["float32", "float64", "int64", "int32", "int16", "int8", "uint8", "bool"]
    return {
        "dtypes": [grid.to(getattr(engine, name)) for name in dtypes],
        "views": (grid.permute(2, 0, 1), grid[1, ::2, 1:], grid[0, 0, 1].expand(2, 5), grid[:0]),
        "odd": [engine.tensor(2.5), engine.empty(0, 3), engine.tensor([np.nan, -np.inf])],
        "numpy": engine.from_numpy(np.asfortranarray(np.arange(12.0).reshape(3, 4))[1:]),
        "grad": [engine.ones(2, requires_grad=True), engine.nn.Parameter(engine.ones(2))],
        "names": [grid.shape, engine.float64, engine.device("cuda", 1), engine.strided],
        "numbers": [None, True, -1, 2**31, -(2**70), 0.1, 1j, "naïve \U0001f600", ""],
        "bytes": [b"\x00\xff", bytearray(b"a")],
        "containers": [{1}, set(), (), [], {}, OrderedDict(a=1), Counter("aab"), list(range(2500))],
        (1, "key"): engine.Generator().get_state(),
    }


@DIRECTIONS
def test_every_kind_of_value(saver, loader):
    loaded = carry(assorted(saver), saver, loader)
    if loader is torch:
        assert_same(assorted(minigrad), loaded)
    else:
        assert_same(loaded, assorted(torch))
    assert [type(each) for each in loaded["grad"]] == [loader.Tensor, loader.nn.Parameter]


@DIRECTIONS
def test_what_was_shared_stays_shared(saver, loader):
    base, loop = saver.zeros(3, 4), []
    loop.append(loop)
    values = [base[1:, 1], base.t(), base, base, base.clone(), loop]
    column, flipped, whole, again, copy, loop = carry(values, saver, loader)
    column += 1
    assert (whole.sum().item(), flipped[1, 2].item(), copy.sum().item()) == (2, 1, 0)
    assert column.storage_offset() == 5
    assert whole is again
    assert loop[0] is loop


@DIRECTIONS
def test_the_graph_stays_behind_and_notes_come_along(saver, loader):
    weight = saver.nn.Parameter(saver.ones(2))
    doubled = weight * 2
    doubled.sum().backward()
    weight.note, doubled.note = "head", [1]
    weight, doubled = carry((weight, doubled), saver, loader)
    assert (weight.grad, weight.note, doubled.note) == (None, "head", [1])
    assert (doubled.requires_grad, doubled.is_leaf) == (True, True)


def training(engine):
    engine.manual_seed(0)
    model = engine.nn.Sequential(engine.nn.Linear(3, 4), engine.nn.BatchNorm1d(4))
    optimizer = engine.optim.AdamW(model.parameters(), lr=0.01)
    return model, optimizer, engine.optim.lr_scheduler.MultiStepLR(optimizer, [1, 3])


def train(engine, model, optimizer, scheduler):
    for _ in range(2):
        optimizer.zero_grad()
        (model[0](engine.rand(5, 3)).sum() + model[1](engine.rand(5, 4)).exp().sum()).backward()
        optimizer.step()
        scheduler.step()


@DIRECTIONS
def test_training_goes_on_in_the_other_library(saver, loader):
    first = training(saver)
    train(saver, *first)
    states = [part.state_dict() for part in first]
    loaded, stream = carry((states, saver.get_rng_state()), saver, loader)
    assert loaded[0]._metadata == states[0]._metadata
    train(saver, *first)

    second = training(loader)
    for part, state in zip(second, loaded):
        part.load_state_dict(state)
    loader.set_rng_state(stream)
    train(loader, *second)
    for name, value in first[0].state_dict().items():
        np.testing.assert_allclose(second[0].state_dict()[name].numpy(), value.numpy(), atol=1e-6)


@DIRECTIONS
def test_paths_with_spaces_and_accents(saver, loader, tmp_path):
    path = tmp_path / "mon modèle.pt"
    saver.save(saver.arange(3), path)
    assert loader.load(str(path)).tolist() == [0, 1, 2]


@DIRECTIONS
def test_a_checkpoint_may_follow_other_bytes_in_a_file(saver, loader):
    file = io.BytesIO()
    file.write(b"header")
    saver.save(saver.arange(3), file)
    file.seek(6)
    assert loader.load(file).tolist() == [0, 1, 2]


def test_torch_can_map_our_file_into_memory(tmp_path):
    minigrad.save([minigrad.ones(3).bool(), minigrad.ones(5).double()], tmp_path / "a.pt")
    loaded = torch.load(tmp_path / "a.pt", mmap=True)
    assert [tensor.data_ptr() % 64 for tensor in loaded] == [0, 0]
    assert loaded[1].tolist() == [1] * 5


def test_numpy_scalars_and_empty_bytes_are_saved_so_that_torch_opens_them():
    values = [np.float32(0.5), np.int64(3), np.bool_(True), np.float64(0.1), b""]
    assert carry(values, minigrad, torch) == [0.5, 3, True, 0.1, b""]


@pytest.mark.parametrize("protocol", [2, 3, 4, 5])
def test_numpy_values_from_torch_need_weights_only_false(protocol, tmp_path):
    arrays = [np.float32(0.5), np.arange(6).reshape(2, 3).T, np.ones(2, ">f8"), np.zeros((0, 2))]
    torch.save([arrays, {1}, frozenset([2]), b""], tmp_path / "a.pt", pickle_protocol=protocol)
    with pytest.raises(RuntimeError, match="weights_only=False"):
        minigrad.load(tmp_path / "a.pt")
    loaded, *rest = minigrad.load(tmp_path / "a.pt", weights_only=False)
    assert rest == [{1}, frozenset([2]), b""]
    for actual, expected in zip(loaded, arrays, strict=True):
        assert (type(actual), actual.dtype.kind) == (type(expected), expected.dtype.kind)
        np.testing.assert_array_equal(actual, expected)


@pytest.mark.parametrize(
    "where", [None, "cpu", minigrad.device("cpu"), {"cuda:0": "cpu"}, lambda storage, _: storage]
)
def test_a_file_from_a_gpu_opens_on_the_cpu(where, monkeypatch):
    monkeypatch.setattr(torch.serialization, "location_tag", lambda storage: "cuda:0")
    assert carry(torch.arange(2), torch, minigrad, map_location=where).tolist() == [0, 1]


@pytest.mark.parametrize("where", ["cuda", {"cpu": "cuda:0"}, lambda storage, _: storage.cuda()])
def test_loading_onto_a_gpu_is_refused_by_name(where):
    with pytest.raises(NotImplementedError, match="cuda"):
        carry(minigrad.ones(1), minigrad, minigrad, map_location=where)


def test_a_file_saved_without_checksums():
    torch.serialization.set_crc32_options(False)
    try:
        assert carry(torch.arange(2), torch, minigrad).tolist() == [0, 1]
    finally:
        torch.serialization.set_crc32_options(True)


def test_loading_a_parameter_needs_neither_torch_nor_an_import_of_nn(tmp_path):
    torch.save(torch.nn.Parameter(torch.ones(1)), tmp_path / "a.pt")
    script = (
        "import sys, minigrad as m; print(type(m.load('a.pt')).__name__, 'torch' in sys.modules)"
    )
    output = subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path, text=True)
    assert output.split() == ["Parameter", "False"]
