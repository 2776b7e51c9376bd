"""Carry masks through `torch.distributed.checkpoint`, under the name of their parameter.

torch has no place for optimizer state that one run has and another lacks. `get_state_dict` keeps
only "state" and "param_groups". `load` fills in the state dict of a fresh optimizer: it skips a
saved key which that one lacks, and raises for a key which the file lacks. `set_state_dict` drops
what the fresh optimizer does not have. It offers no hooks either, so we wrap one function behind
each of the three. The wrappers change nothing but masks.
"""

import functools
import io
import re
import traceback
import zipfile
import zlib
from collections.abc import Callable, Collection, Iterable, Iterator
from contextvars import ContextVar
from itertools import product
from typing import Any

import torch

from minigrad.base.errors import warn
from minigrad.freezable.base import BaseFreezer
from minigrad.freezable.checkpoints import KEY, SavedMask, StateDict, numbered, save_masks
from minigrad.freezable.methods import Freezable
from minigrad.freezable.nesting import unwrapped

Path = tuple[str | int, ...]  # the keys that lead to a value in nested dicts and lists

_MASK_FIELD = re.compile(
    rf"(^|\.){KEY}(\.\d+)?\.(frozen|step_counts|cohort_numbers|cohorts)(\..*|$)"
)
#: While `set_state_dict` runs: the masks that it was given, by parameter.
_incoming: ContextVar[dict[Any, SavedMask] | None] = ContextVar("incoming", default=None)


def on_save(freezer: BaseFreezer, state_dict: StateDict) -> StateDict:
    """A parameter that was frozen from the start has no state, but torch will ask for some."""
    if KEY in state_dict and "state" in state_dict and _is_called_by_torch():
        for number, param in numbered(freezer, state_dict).items():
            needs_state = number in state_dict[KEY] and param.requires_grad
            if needs_state and not state_dict["state"].get(number):
                state_dict["state"][number] = freezer.blank_state(param)
    return state_dict


def on_load(freezer: BaseFreezer, state_dict: StateDict) -> StateDict:
    state_dict, masks = _from_format_2(state_dict, freezer.parameters())
    if incoming := _incoming.get():
        params = numbered(freezer, state_dict)
        masks = {number: incoming[param] for number, param in params.items() if param in incoming}
    return state_dict | {KEY: masks} if masks else state_dict


def _is_called_by_torch() -> bool:
    modules = (frame.f_globals.get("__name__", "") for frame, _ in traceback.walk_stack(None))
    return any(module.startswith("torch.distributed.checkpoint") for module in modules)


def _get_with_masks(get: Callable[..., StateDict], model: Any, optimizers: Any, info: Any) -> Any:
    """Put each mask in the state of its parameter, which torch has now given its name."""
    saved = get(model, optimizers, info)
    if not saved or _incoming.get() is not None:  # torch also gets the state in order to set it
        return saved
    masks: dict[Any, SavedMask] = {}
    for optimizer in map(unwrapped, optimizers):
        if isinstance(optimizer, Freezable):
            masks |= save_masks(optimizer._freezer)
    for key, param in model.named_parameters():
        if param in masks:
            (name,) = torch.distributed.checkpoint.state_dict._get_fqns(model, key)
            if info.flatten_optimizer_state_dict:
                saved[f"state.{name}.{KEY}"] = masks[param]
            else:  # a new dict, because the old one is the optimizer's own
                saved["state"][name] = saved["state"].get(name, {}) | {KEY: masks[param]}
    return saved


def _set_with_masks(
    set_state: Callable[..., None], model: Any, optimizers: Any, saved: StateDict, info: Any
) -> None:
    """Take the masks out before torch sees them. `on_load` hands them to their optimizer."""
    saved, masks = _from_format_2(saved or {}, list(model.parameters()))
    masks |= {int(number): mask for number, mask in saved.pop(KEY, {}).items()}
    for key in list(saved):
        if flat := re.fullmatch(rf"state\.(.*)\.{KEY}", key):
            masks[flat[1]] = saved.pop(key)
    if "state" in saved:
        saved["state"] = dict(saved["state"])
        for name, state in list(saved["state"].items()):
            if isinstance(state, dict) and KEY in state:
                masks[name] = state[KEY]
                saved["state"][name] = {key: state[key] for key in state if key != KEY}
        if not any(saved["state"].values()):  # only then does torch know that the rule has none
            saved["state"] = {}
    if info.broadcast_from_rank0 and torch.distributed.is_initialized():
        torch.distributed.broadcast_object_list(box := [masks], src=0)
        (masks,) = box
    for name in masks:
        if isinstance(name, str) and name not in info.fqn_param_mapping:
            warn(f"Part of {name} is frozen in this checkpoint, but the model has no {name}.")
    incoming = {}
    for optimizer in map(unwrapped, optimizers):
        params = [param for group in optimizer.param_groups for param in group["params"]]
        for number, param in enumerate(params):
            for name in masks.keys() & {number, *info.fqn_param_mapping.get(param, ())}:
                incoming[param] = masks[name]
                if not isinstance(optimizer, Freezable):
                    warn(
                        f"Part of {name} is frozen in this checkpoint, but this optimizer cannot "
                        "freeze, so it will train. Call for_torch.freezable() before loading."
                    )
        if saved and "state" not in saved and isinstance(optimizer, Freezable):
            _expect_flat_keys(optimizer, {*incoming, *optimizer._freezer.masks}, saved, info)
    before = _incoming.set(incoming)
    try:
        set_state(model, optimizers, saved, info)
    finally:
        _incoming.reset(before)


def _expect_flat_keys(optimizer: Any, masked: set[Any], saved: StateDict, info: Any) -> None:
    """torch unflattens just the keys that a parameter's state has now. A frozen one may differ."""
    torch.distributed.checkpoint.state_dict._init_optim_state(optimizer)  # it skips one with state
    for param in masked.intersection(optimizer._freezer.parameters()):
        prefixes = [f"state.{name}." for name in info.fqn_param_mapping[param]]
        optimizer.state[param] = {
            key.removeprefix(prefix).partition(".")[0]: saved[key]
            for prefix, key in product(prefixes, saved)
            if key.startswith(prefix)
        }


def _load_with_masks(
    load: Callable[..., None], state_dict: StateDict, storage_reader: Any, *args: Any, **kwargs: Any
) -> None:
    """Once torch has read which keys the file has, ask for just the masks that are among them."""
    read_metadata = storage_reader.read_metadata

    @functools.wraps(read_metadata)
    def read_and_make_room(*args: Any, **kwargs: Any) -> Any:
        metadata = read_metadata(*args, **kwargs)
        _make_room(state_dict, metadata)
        return metadata

    storage_reader.read_metadata = read_and_make_room
    try:
        load(state_dict, storage_reader, *args, **kwargs)
    finally:
        del storage_reader.read_metadata
    for _, group in list(_dicts_in(state_dict)):  # a new "lr" must not take the masks with it
        if "params" in group and isinstance(group.get("lr"), FloatWithMasks):
            group[KEY] = group["lr"]


def _make_room(state_dict: StateDict, metadata: Any) -> None:
    """Replace the masks in `state_dict` by empty ones, in the places and shapes of the file's.

    A parameter has no state if it was wholly frozen from the start. That may be so in only one of
    the two runs, and then its state follows the file too.
    """
    from torch.distributed.checkpoint._traverse import set_element

    if not state_dict or not isinstance(paths := metadata.planner_data, dict):
        return  # torch then loads every key, or each top-level value whole
    mask_keys = set(filter(_MASK_FIELD.search, paths))
    state_keys = paths.keys() - mask_keys
    for _, saved in list(_dicts_in(state_dict)):  # do not edit the optimizer's own dicts
        if mask_keys and "param_groups" in saved and isinstance(states := saved.get("state"), dict):
            states.update({key: dict(x) for key, x in states.items() if isinstance(x, dict)})
    masked_now = _remove_masks(state_dict)
    stateless_in_file = _unused(set(map(_state_prefix, mask_keys)), state_keys)
    for path, value in _dicts_in(state_dict):
        for key in [key for key in value if _dotted(*path, key).startswith(stateless_in_file)]:
            del value[key]

    dicts = dict(_dicts_in(state_dict))
    owners = {}  # for each key that needs room, the path of the dict to add it to
    for key in mask_keys:
        owner, _ = _split_at_masks(paths[key])
        owners[key] = owner[:-2] if owner[-2:-1] == ("state",) else owner  # it may have no state
    present = [_dotted(*path, key) for path, value in dicts.items() for key in value]
    for prefix in _unused(masked_now, present):
        owners |= {key: masked_now[prefix] for key in state_keys if key.startswith(prefix)}
    for key, owner in sorted(owners.items()):
        if owner in dicts:
            stored, room = metadata.state_dict_metadata[key], None
            if hasattr(stored, "size"):
                room = torch.empty(stored.size, dtype=stored.properties.dtype, device="cpu")
            set_element(dicts[owner], paths[key][len(owner) :], room)


def _remove_masks(state_dict: StateDict) -> dict[str, Path]:
    """Returns the state prefix of each mask that was stored by name, with its owner's path."""
    dicts, removed = dict(_dicts_in(state_dict)), {}
    for path, value in dicts.items():
        if "step_counts" in value and _MASK_FIELD.search(key := _dotted(*path, "frozen")):
            owner, rest = _split_at_masks(path)
            dicts[owner].pop(rest[0], None)
            if len(rest) == 1:  # otherwise a number follows
                removed[_state_prefix(key)] = owner
    return removed


def _state_prefix(mask_key: str) -> str:
    """How the keys of the same parameter's state begin. A file has the same keys if flattened."""
    return _MASK_FIELD.sub(lambda m: f"{m[1]}state{m[2]}." if m[2] else m[1], mask_key)


def _unused(prefixes: Iterable[str], keys: Collection[str]) -> tuple[str, ...]:
    return tuple(each for each in prefixes if not any(key.startswith(each) for key in keys))


def _dotted(*path: object) -> str:
    return ".".join(map(str, path))


def _split_at_masks(path: Path) -> tuple[Path, Path]:
    place = max(i for i, key in enumerate(path) if str(key).rpartition(".")[2] == KEY)
    return path[:place], path[place:]


def _dicts_in(value: object, path: Path = ()) -> Iterator[tuple[Path, dict[Any, Any]]]:
    if isinstance(value, dict):
        yield path, value
        for key, item in value.items():
            yield from _dicts_in(item, (*path, str(key)))
    elif isinstance(value, list):
        for position, item in enumerate(value):
            yield from _dicts_in(item, (*path, position))


class FloatWithMasks(float):
    """In format 2, the masks were inside an option. Those files name this class: keep it here."""

    packed: bytes  # a zlib-compressed `torch.save` of {"value": the option, "freezing": the masks}


def _from_format_2(saved: StateDict, params: list[Any]) -> tuple[StateDict, dict[Any, SavedMask]]:
    """A copy of `saved` with plain options, and the masks by parameter name or number."""
    if "param_groups" not in saved:
        return dict(saved), {}
    groups = [dict(group) for group in saved["param_groups"]]
    masks: dict[Any, SavedMask] = {}
    for first, group in enumerate(groups):
        options = [key for key, value in group.items() if isinstance(value, FloatWithMasks)]
        if not options:
            continue
        # A mask has at most 9 bytes for each element. The rest is for the cohorts' scalars.
        unpacked = _unpack(group[options[0]].packed, 2**26 + 9 * sum(p.numel() for p in params))
        group.update(dict.fromkeys(options, unpacked["value"]))
        group.pop(KEY, None)
        names = dict(enumerate(name for each in groups[first:] for name in each["params"]))
        masks |= {names.get(place, place): mask for place, mask in unpacked[KEY].items()}
    return saved | {"param_groups": groups}, masks


def _unpack(packed: bytes, limit: int) -> StateDict:
    unpacker = zlib.decompressobj()
    file = io.BytesIO(unpacker.decompress(packed, limit))
    if not unpacker.eof or sum(each.file_size for each in zipfile.ZipFile(file).infolist()) > limit:
        raise ValueError(
            "loaded state dict has damaged freeze masks: they are cut short, or they unpack to "
            f"more than the {limit // 2**20} MiB that these parameters could need."
        )
    file.seek(0)
    return torch.load(file, "cpu", weights_only=True)


def _wrap_torch() -> None:
    from torch.distributed.checkpoint import state_dict, state_dict_loader

    for module, name, wrapper in (
        (state_dict, "_get_optim_state_dict", _get_with_masks),
        (state_dict, "_load_optim_state_dict", _set_with_masks),
        (state_dict_loader, "_load_state_dict", _load_with_masks),
    ):
        setattr(module, name, functools.partial(wrapper, getattr(module, name)))


torch.serialization.add_safe_globals([FloatWithMasks])
if torch.distributed.is_available():
    _wrap_torch()
