"""A saved run goes on exactly as if it had never stopped, in this release and in later ones."""

from pathlib import Path

import pytest
import torch

import minigrad

# Written by release 0.1.0 from `checkpoint(*interrupted_run("Adam"))`. Never write it again: it
# stands for the files that users already have.
RELEASED = Path(__file__).parent / "checkpoints" / "0.1.0.pt"

OPTIMIZERS = {
    "SGD": {"momentum": 0.9, "dampening": 0.1},
    "Adam": {"amsgrad": True},
    "AdamW": {},
    "RMSprop": {"momentum": 0.5, "centered": True},
    "Adagrad": {"lr_decay": 0.1},
}


def build(name):
    model = minigrad.nn.Sequential(minigrad.nn.Linear(3, 4), minigrad.nn.Linear(4, 2))
    options = {"lr": 0.05, "weight_decay": 0.01, **OPTIMIZERS[name]}
    return model, getattr(minigrad.optim, name)(model.parameters(), **options)


def train(model, optimizer, steps):
    for _ in range(steps):
        optimizer.zero_grad()
        (model(minigrad.rand(5, 3)) - 1).square().mean().backward()
        optimizer.step()


def interrupted_run(name):
    minigrad.manual_seed(0)
    model, optimizer = build(name)
    optimizer.freeze(model[0].bias, [3])  # before its first step
    train(model, optimizer, 2)
    optimizer.freeze(model[0].weight[2:])
    optimizer.freeze(model[1].weight, minigrad.eye(2, 4).bool())
    train(model, optimizer, 3)
    return model, optimizer


def checkpoint(model, optimizer):
    return {
        "model": model.state_dict(),
        "optimizer": optimizer.state_dict(),
        "rng": minigrad.get_rng_state(),
    }


def resume(name, path):
    saved = minigrad.load(path)
    model, optimizer = build(name)
    model.load_state_dict(saved["model"])
    optimizer.load_state_dict(saved["optimizer"])
    minigrad.set_rng_state(saved["rng"])
    return model, optimizer


def finish(model, optimizer):
    """Train on, then thaw everything, so that the masks and the step counts both matter."""
    train(model, optimizer, 2)
    for parameter in model.parameters():
        optimizer.unfreeze(parameter)
    train(model, optimizer, 2)
    return minigrad.cat([parameter.detach().flatten() for parameter in model.parameters()])


@pytest.mark.parametrize("name", OPTIMIZERS)
@pytest.mark.parametrize("through_torch", [False, True])
def test_a_resumed_run_is_bit_identical(name, through_torch, tmp_path):
    path = tmp_path / "run.pt"
    run = interrupted_run(name)
    minigrad.save(checkpoint(*run), path)
    expected = finish(*run)
    if through_torch:
        torch.save(torch.load(path), path)
    assert finish(*resume(name, path)).tolist() == expected.tolist()


def test_a_checkpoint_from_the_first_release_resumes():
    expected = finish(*interrupted_run("Adam"))
    model, optimizer = resume("Adam", RELEASED)
    assert optimizer.frozen(model[0].weight).all(1).tolist() == [False, False, True, True]
    assert optimizer.frozen(model[1].weight).nonzero().tolist() == [[0, 0], [1, 1]]
    # Not bit for bit: the file's first five steps were rounded by another CPU.
    assert finish(model, optimizer).tolist() == pytest.approx(expected.tolist(), abs=1e-5)
