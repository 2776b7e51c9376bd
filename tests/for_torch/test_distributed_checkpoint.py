"""Masks and counts through `torch.distributed.checkpoint`, into a fresh optimizer."""

import contextlib
import io
import zlib

import pytest
import torch
import torch.distributed.checkpoint as dcp
from torch.distributed.checkpoint.format_utils import dcp_to_torch_save
from torch.distributed.checkpoint.state_dict import (
    StateDictOptions,
    get_state_dict,
    set_optimizer_state_dict,
    set_state_dict,
)

from minigrad import for_torch
from minigrad.for_torch.distributed_checkpoint import FloatWithMasks
from tests.for_torch import resumable

pytestmark = pytest.mark.filterwarnings("ignore:torch.distributed is")


def on_disk(source, target, folder, options=None):
    resumable.save(*source, folder, options)
    resumable.load(*target, folder, options)


def flattened(source, target, folder):
    on_disk(source, target, folder, StateDictOptions(flatten_optimizer_state_dict=True))


def in_the_background(source, target, folder):
    weights, state = get_state_dict(*source)
    dcp.async_save({"model": weights, "optimizer": state}, checkpoint_id=folder).result()
    resumable.load(*target, folder)


def as_stateful_objects(source, target, folder):
    resumable.train(*target)  # or torch would find no state to fill
    dcp.save(dict(zip("ab", source)), checkpoint_id=folder)
    dcp.load(dict(zip("ab", target)), checkpoint_id=folder)


def as_plain_state_dicts(source, target, folder):
    resumable.train(*target)
    target[1].freeze(target[0][2].weight)  # a mask that the file must replace
    dcp.save({"a": source[0], "b": source[1].state_dict()}, checkpoint_id=folder)
    dcp.load(state := {"a": target[0], "b": target[1].state_dict()}, checkpoint_id=folder)
    target[1].load_state_dict(state["b"])


def in_one_file(source, target, folder):
    options = StateDictOptions(full_state_dict=True, cpu_offload=True)
    torch.save(get_state_dict(*source, options=options), folder / "all.pt")
    weights, state = torch.load(folder / "all.pt", weights_only=True)
    set_state_dict(*target, model_state_dict=weights, optim_state_dict=state)


@pytest.mark.parametrize("name", ["ours", "ours, momentum", "NAdam"])
@pytest.mark.parametrize(
    "carry",
    [on_disk, flattened, in_the_background, as_stateful_objects, as_plain_state_dicts, in_one_file],
)
def test_a_resumed_run_ends_the_same(name, carry, tmp_path):
    source, target = resumable.build(name), resumable.build(name)
    resumable.first_half(*source)
    carry(source, target, tmp_path)
    assert type(target[1].param_groups[0]["lr"]) is float
    torch.testing.assert_close(resumable.second_half(*target), resumable.second_half(*source))


@pytest.mark.parametrize("direction", [1, -1], ids=["from torch", "to torch"])
def test_checkpoints_move_to_and_from_torch_optim(direction, tmp_path):
    model, _ = resumable.build("ours")
    runs = (model, torch.optim.AdamW(model.parameters(), lr=0.1)), resumable.build("ours")
    source, target = runs[::direction]
    if direction == -1:
        source[1].freeze(source[0][0].weight[0])
    resumable.train(*source)
    with pytest.warns(match="cannot freeze") if direction == -1 else contextlib.nullcontext():
        on_disk(source, target, tmp_path)
    torch.testing.assert_close(target[1].state_dict()["state"], source[1].state_dict()["state"])
    resumable.train(*target)


def layers(order=(0, 1, 2), build=for_torch.AdamW):
    model = torch.nn.Sequential(*[torch.nn.Linear(4, 4) for _ in range(3)])
    optimizer = for_torch.freezable(build([p for i in order for p in model[i].parameters()]))
    model(torch.ones(4)).sum().backward()
    optimizer.step()
    optimizer.zero_grad()
    return model, optimizer


def frozen_counts(model, optimizer):
    counts = {name: int(optimizer.frozen(p).sum()) for name, p in model.named_parameters()}
    return {name: count for name, count in counts.items() if count}


def packed(content):
    torch.save(content, file := io.BytesIO())
    return zlib.compress(file.getvalue())


def in_format_2(model, optimizer):
    """What `get_state_dict` gave then: the masks, by position, inside the first learning rate."""
    state = get_state_dict(model, optimizer)[1]
    for each in state["state"].values():
        each.pop("freezing", None)
    group = state["param_groups"][0]
    content = {"value": group["lr"], "freezing": optimizer.state_dict()["freezing"]}
    group["lr"] = FloatWithMasks(group["lr"])
    group["lr"].packed = packed(content)
    return state


@pytest.mark.parametrize("build", [for_torch.AdamW, for_torch.SGD, torch.optim.NAdam])
@pytest.mark.parametrize(
    "read", [lambda *run: get_state_dict(*run)[1], in_format_2], ids=["3", "2"]
)
def test_masks_follow_the_name_and_outlive_a_new_rate(build, read, tmp_path):
    (model, optimizer), target = layers(build=build), layers((2, 1, 0), build)
    optimizer.freeze(model[2].weight[:2])
    target[1].freeze(target[0][1].bias)
    dcp.save({"optimizer": read(model, optimizer)}, checkpoint_id=tmp_path)
    weights, state = get_state_dict(*target)
    dcp.load({"optimizer": state}, checkpoint_id=tmp_path)
    state["param_groups"][0]["lr"] = 0.5
    state = {key: state[key] for key in ("state", "param_groups")}
    set_state_dict(*target, model_state_dict=weights, optim_state_dict=state)
    assert frozen_counts(*target) == {"2.weight": 8}
    assert target[1].param_groups[0]["lr"] == 0.5 and "freezing" not in target[1].param_groups[0]


@pytest.mark.parametrize("carry", [on_disk, flattened])
def test_the_mask_of_a_parameter_that_needs_no_gradient(carry, tmp_path):
    source, target = layers(), layers()
    source[1].freeze(source[0][0].weight[0])
    for model, _ in (source, target):
        model[0].requires_grad_(False)
    carry(source, target, tmp_path)
    assert frozen_counts(*target) == {"0.weight": 4}


@pytest.mark.parametrize("build", [for_torch.AdamW, torch.optim.NAdam])
def test_masks_that_arrive_without_state_start_their_counts_again(build, tmp_path):
    """torch loads no state into the plain state dict of an optimizer that has taken no step."""
    model, optimizer = layers(build=build)
    optimizer.freeze(model[2].weight[:2])
    dcp.save({"optimizer": optimizer}, checkpoint_id=tmp_path)
    fresh = for_torch.freezable(build(model.parameters()))
    dcp.load({"optimizer": fresh}, checkpoint_id=tmp_path)
    model(torch.ones(4)).sum().backward()
    fresh.step()
    assert fresh.step_counts(model[2].weight)[:, 0].tolist() == [0, 0, 1, 1]


def test_the_saved_keys(tmp_path):
    model, optimizer = layers()
    optimizer.freeze(model[2].weight[:2])
    resumable.save(model, optimizer, tmp_path)
    keys = dcp.FileSystemReader(tmp_path).read_metadata().state_dict_metadata
    assert sorted(key for key in keys if "freezing" in key) == [
        "optimizer.state.2.weight.freezing.frozen",
        "optimizer.state.2.weight.freezing.step_counts",
    ]
    assert "freezing" not in optimizer.state[model[2].weight]


def test_masks_of_format_2_that_unpack_to_too_much_are_refused():
    model, optimizer = layers()
    optimizer.freeze(model[0].bias)
    saved = optimizer.state_dict()
    saved["param_groups"][0]["lr"] = lr = FloatWithMasks(0.5)
    lr.packed = zlib.compress(bytes(2**26 + 1000), level=1)
    with pytest.raises(ValueError, match="more than the 64 MiB"):
        optimizer.load_state_dict(saved)
    assert frozen_counts(model, optimizer) == {"0.bias": 4}


def converted_to_one_file(source, target, folder):
    resumable.save(*source, folder / "parts")
    dcp_to_torch_save(folder / "parts", folder / "all.pt")
    saved = torch.load(folder / "all.pt", weights_only=True)
    set_state_dict(*target, model_state_dict=saved["model"], optim_state_dict=saved["optimizer"])


@pytest.mark.parametrize("build", [for_torch.AdamW, torch.optim.NAdam, torch.optim.Adafactor])
@pytest.mark.parametrize("carry", [on_disk, flattened, in_one_file, converted_to_one_file])
def test_tied_weights_and_a_parameter_that_was_frozen_from_the_start(build, carry, tmp_path):
    def start():
        torch.manual_seed(0)
        model = torch.nn.Sequential(*[torch.nn.Linear(4, 4) for _ in range(3)]).double()
        model[2].weight = model[0].weight
        return model, for_torch.freezable(build(model.parameters()))

    source, target = start(), start()
    source[1].freeze(source[0][2].weight[:2])
    source[1].freeze(source[0][1].bias)
    resumable.train(*source)
    carry(source, target, tmp_path)
    assert frozen_counts(*target) == {"0.weight": 8, "1.bias": 4}
    for model, optimizer in (source, target):
        optimizer.unfreeze(model[1].bias)
        resumable.train(model, optimizer)
    torch.testing.assert_close(target[0].state_dict(), source[0].state_dict())


@pytest.mark.filterwarnings("ignore:The loaded state dict has nothing frozen")
@pytest.mark.parametrize("build", [for_torch.AdamW, torch.optim.NAdam, torch.optim.Adafactor])
@pytest.mark.parametrize("carry", [on_disk, flattened, in_one_file])
@pytest.mark.parametrize("thawed", [slice(0), slice(2), slice(None)], ids=["none", "half", "all"])
def test_a_script_that_freezes_a_layer_before_it_loads(build, carry, thawed, tmp_path):
    """The new optimizer has no state for that layer. The old one has, if it thawed the layer."""

    def start():
        torch.manual_seed(0)
        model = torch.nn.Sequential(*[torch.nn.Linear(4, 4) for _ in range(2)]).double()
        optimizer = for_torch.freezable(build(model.parameters()))
        optimizer.freeze(model[0].weight)
        return model, optimizer

    source, target = start(), start()
    resumable.train(*source)
    source[1].unfreeze(source[0][0].weight, thawed)
    resumable.train(*source)
    carry(source, target, tmp_path)
    for model, optimizer in (source, target):
        optimizer.unfreeze(model[0].weight)
        resumable.train(model, optimizer)
    torch.testing.assert_close(target[0].state_dict(), source[0].state_dict())


def test_the_mask_of_a_parameter_that_the_model_lacks_is_reported():
    model, optimizer = layers()
    optimizer.freeze(model[2].weight[:2])
    state, shorter = get_state_dict(model, optimizer)[1], model[:2]
    with pytest.warns(UserWarning, match="the model has no 2.weight"):
        set_optimizer_state_dict(shorter, for_torch.AdamW(shorter.parameters()), state)
