"""Masks and counts survive state_dict, pickle, deepcopy and files, and move between engines."""

import copy
import pickle

import numpy as np
import pytest
import torch

import minigrad
from minigrad import for_torch
from tests.optim.reference import Backend, snapshot, values

STOCK = Backend(torch, torch.optim)


def first_half(backend, config, where):
    param = backend.random(4, 3)
    optimizer = backend.optimizer(config, [backend.random(1), param])
    optimizer.freeze(param[0])
    for step in range(4):
        if step == 2:
            optimizer.freeze(param, where)
        backend.step(optimizer, param, step + 1.0)
    return param, optimizer


def second_half(backend, param, optimizer):
    for step in range(4):
        if step == 2:
            optimizer.unfreeze(param)
        backend.step(optimizer, param, -step - 1.0)
    return snapshot(optimizer, param)


def by_file(backend, config, param, optimizer, tmp_path, target=None):
    target = target or backend
    backend.lib.save(optimizer.state_dict(), tmp_path / "optimizer.pt")
    twin = target.parameter(values(param))
    resumed = target.optimizer(config, [target.random(1), twin])
    resumed.load_state_dict(target.lib.load(tmp_path / "optimizer.pt", "cpu", weights_only=True))
    return twin, resumed


@pytest.mark.parametrize("config", ["momentum", "adam", "adagrad"])
@pytest.mark.parametrize("where", [2, (..., 1)], ids=["rows", "elements"])
def test_a_resumed_run_is_bit_identical(backend, config, where, tmp_path):
    run = first_half(backend, config, where)
    copies = [
        copy.deepcopy(run),
        pickle.loads(pickle.dumps(run)),
        by_file(backend, config, *run, tmp_path),
    ]
    expected = second_half(backend, *run)
    for resumed in copies:
        np.testing.assert_equal(second_half(backend, *resumed), expected)


def test_a_file_moves_between_the_engines(backend, tmp_path):
    other = (
        Backend(torch, for_torch) if backend.lib is minigrad else Backend(minigrad, minigrad.optim)
    )
    run = first_half(backend, "adam", (..., 1))
    resumed = by_file(backend, "adam", *run, tmp_path, other)
    np.testing.assert_allclose(
        second_half(other, *resumed)["weight"], second_half(backend, *run)["weight"], rtol=1e-12
    )


@pytest.mark.parametrize("config", ["momentum", "amsgrad", "centered", "adagrad"])
@pytest.mark.parametrize("direction", [1, -1], ids=["from torch", "to torch"])
def test_checkpoints_move_to_and_from_torch_optim(backend, config, direction, tmp_path):
    source, target = (STOCK, backend)[::direction]
    param = source.random(4, 3)
    optimizer = source.optimizer(config, [source.random(1), param])
    source.step(optimizer, param, 2.0)
    twin, resumed = by_file(source, config, param, optimizer, tmp_path, target)
    source.step(optimizer, param)
    target.step(resumed, twin)
    np.testing.assert_allclose(values(twin), values(param), rtol=1e-12)


def test_the_saved_layout(backend):
    _, optimizer = first_half(backend, "adam", 2)
    saved = optimizer.state_dict()
    assert list(saved) == ["state", "param_groups", "freezing"]
    assert list(saved["state"][1]) == ["step", "exp_avg", "exp_avg_sq"]
    assert saved["state"][1]["step"].item() == 4
    assert {key: (str(t.dtype), t.tolist()) for key, t in saved["freezing"][1].items()} == {
        "frozen": ("torch.bool", [[True], [False], [True], [False]]),
        "step_counts": ("torch.int32", [[0], [4], [2], [4]]),
    }


def test_a_masked_optimizer_can_be_forked_without_a_deepcopy(backend):
    param, optimizer = first_half(backend, "adam", 2)
    twin = backend.parameter(values(param))
    fork = backend.optimizer("adam", [backend.random(1), twin])
    fork.load_state_dict(optimizer.state_dict())
    np.testing.assert_equal(
        second_half(backend, param, optimizer), second_half(backend, twin, fork)
    )


def test_a_mask_is_saved_before_the_first_step(backend):
    param = backend.random(3)
    optimizer, resumed = (backend.optimizer("adam", [param]) for _ in range(2))
    optimizer.freeze(param[1])
    saved = optimizer.state_dict()
    optimizer.unfreeze(param)
    resumed.load_state_dict(saved)
    assert resumed.frozen(param).tolist() == [False, True, False]


def test_loading_replaces_the_masks_and_says_so(backend):
    param = backend.random(3)
    optimizer = backend.optimizer("adam", [param])
    plain = optimizer.state_dict()
    optimizer.freeze(param[1])
    with pytest.warns(UserWarning, match="Freeze again"):
        optimizer.load_state_dict(plain)
    assert not optimizer.frozen(param).any()


def test_hooks_see_the_masks(backend):
    param, optimizer = first_half(backend, "adam", 2)
    seen = []
    optimizer.register_state_dict_post_hook(lambda _, saved: seen.append("freezing" in saved))
    optimizer.register_load_state_dict_post_hook(lambda loaded: loaded.freeze(param[3]))
    optimizer.load_state_dict(optimizer.state_dict())
    assert seen == [True]
    assert optimizer.frozen(param)[:, 0].tolist() == [True, False, True, True]


def test_a_checkpoint_from_an_old_torch(backend):
    param = backend.random(2)
    optimizer = backend.optimizer("adam", [param])
    moments = {key: backend.tensor([1.0, 1.0]) for key in ("exp_avg", "exp_avg_sq")}
    group = {"lr": 0.1, "betas": (0.9, 0.99), "eps": 1e-8, "weight_decay": 0, "amsgrad": False}
    optimizer.load_state_dict(
        {"state": {77: {"step": 5, **moments}}, "param_groups": [group | {"params": [77]}]}
    )
    backend.step(optimizer, param)
    assert optimizer.state[param]["step"].item() == 6


@pytest.mark.parametrize(
    ("damage", "words"),
    [
        (lambda saved, mask: mask.update(frozen=mask["frozen"][:2]), "shape"),
        (lambda saved, mask: mask.update({key: mask[key][:2] for key in mask}), "shape"),
        (lambda saved, mask: mask.update(step_counts=mask["step_counts"].float()), "int32"),
        (lambda saved, mask: mask.pop("frozen"), "bool tensor"),
        (lambda saved, mask: mask["step_counts"].fill_(-1), "negative"),
        (lambda saved, mask: saved["freezing"].update({9: mask}), "unknown parameters"),
        (lambda saved, mask: saved["param_groups"][0].pop("betas"), "another kind"),
        (lambda saved, mask: saved["param_groups"][0]["params"].pop(), "doesn't match the size"),
    ],
)
def test_a_damaged_checkpoint_changes_nothing(backend, damage, words):
    run = first_half(backend, "adam", 2)
    expected = second_half(backend, *copy.deepcopy(run))
    saved = copy.deepcopy(run[1].state_dict())
    saved["state"].clear()
    damage(saved, saved["freezing"][1])
    with pytest.raises(ValueError, match=words):
        run[1].load_state_dict(saved)
    np.testing.assert_equal(second_half(backend, *run), expected)
