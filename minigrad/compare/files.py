"""Comparing the files that the two runs wrote, and the figures that they showed."""

import filecmp
import gzip
import io
import math
import os
import pickle
import re
import sys
import zipfile
import zlib
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import zip_longest
from pathlib import Path
from typing import Any

import numpy as np

from minigrad.base.source import written_by_user
from minigrad.compare import printed
from minigrad.compare.events import Run
from minigrad.compare.gaps import Gap
from minigrad.runner.torch_paths import add_torch_paths
from minigrad.tensors.serialization import load

# What libraries keep for themselves is no result.
CACHES = {".cache", ".git", ".ipython", ".matplotlib", "Caches", "__pycache__", "site-packages"}
# Rounding can move a mark in a picture to the next pixel.
VISIBLE, FEW_PIXELS = 32, 5e-4


@dataclass
class Files:
    matching: int = 0
    differences: list[str] = field(default_factory=list)
    unreadable: list[str] = field(default_factory=list)  # their bytes differ


def compare_files(ours: Run) -> Files:
    # A pickle imports the modules that it names, and the user's must not run a third time.
    sys.path[:] = [folder for folder in sys.path if not written_by_user(folder)]
    result = Files()
    for name, mine, other in _pairs(Path(ours.view).parent):
        if mine is None or other is None:
            difference = f" is written on {'minigrad' if mine else 'torch'} only"
        elif filecmp.cmp(mine, other, shallow=False):
            difference = ""
        else:
            try:
                difference = _difference(_read(mine.read_bytes()), _read(other.read_bytes()), ours)
            except Exception:  # an unknown format; and a known one can raise anything
                result.unreadable.append(name)
                continue
        if difference:
            result.differences.append(name + difference)
        else:
            result.matching += 1
    return result


def _pairs(scratch: Path) -> Iterator[tuple[str, Path | None, Path | None]]:
    """Each result's name, with minigrad's file and torch's."""
    view, started = scratch / "view", (scratch / "started").stat().st_mtime_ns
    copies = [Path(folder, name) for folder, _, names in os.walk(view) for name in names]
    paths = {Path(os.fsdecode(path)) for path in (scratch / "written").read_bytes().split(b"\0")}
    paths |= {"/" / copy.relative_to(view) for copy in copies if copy.lstat().st_mtime_ns > started}
    # A name that only one run has may hold the time, or a random word. Such files pair up in order.
    lone: dict[str, tuple[list[Path], list[Path]]] = defaultdict(lambda: ([], []))
    for path in sorted(paths):
        copy, name = Path(f"{view}{path}"), os.path.relpath(path)
        if copy.is_symlink() or CACHES & set(Path(name).parts):
            continue
        if copy.is_file() and path.is_file():
            yield name, copy, path
        elif copy.is_file() or path.is_file():
            shape = re.sub(r"tmp\w{8}|[\da-f]*\d[\da-f]*|[a-f]{4,}", "", path.name)
            lone[shape][path.is_file()].append(path if path.is_file() else copy)
    for sides in lone.values():
        for mine, other in zip_longest(*(sorted(side, key=os.path.getmtime) for side in sides)):
            yield os.path.relpath(other or "/" / mine.relative_to(view)), mine, other
    figures = (sorted(scratch.glob(f"{engine}-*.png")) for engine in ("minigrad", "torch"))
    for number, (mine, other) in enumerate(zip_longest(*figures), 1):
        yield f"figure {number}", mine, other


def _read(data: bytes) -> Any:
    """What a file holds, going by its first bytes."""
    if data.startswith(b"PK\x03\x04"):
        archive = zipfile.ZipFile(io.BytesIO(data))
        if any(name.endswith("/data.pkl") for name in archive.namelist()):
            return load(io.BytesIO(data), weights_only=False)
        return {name: _read(archive.read(name)) for name in archive.namelist()}
    if data.startswith(b"\x93NUMPY"):
        return np.load(io.BytesIO(data), allow_pickle=True)
    if data.startswith(b"\x80") and data.endswith(pickle.STOP):
        stream = io.BytesIO(data)  # it may hold several, one after another
        reader = _MinigradUnpickler if b"minigrad.tensors" in data else pickle.Unpickler
        return [reader(stream).load() for _ in iter(stream.tell, len(data))]
    if data.startswith(b"\x1f\x8b"):
        return _read(gzip.decompress(data))
    if data.startswith(b"%PDF"):
        streams = re.findall(rb"\bstream\r?\n(.*?)endstream", data, re.DOTALL)
        return [zlib.decompress(stream).decode("latin-1") for stream in streams]
    if data.startswith((b"\x89PNG", b"\xff\xd8\xff", b"GIF8")):
        from PIL import Image, ImageSequence

        frames = ImageSequence.Iterator(Image.open(io.BytesIO(data)))
        return _Picture(np.stack([np.asarray(frame.convert("RGB"), np.int16) for frame in frames]))
    if data.startswith(b"SQLite format 3"):
        import sqlite3

        (database := sqlite3.connect(":memory:")).deserialize(data)
        return "\n".join(database.iterdump())
    if b"\0" in data:
        raise ValueError("not text")
    return data.decode("utf-8", "replace")


class _MinigradUnpickler(pickle.Unpickler):
    """minigrad's run wrote its classes under torch's names."""

    def find_class(self, module: str, name: str) -> Any:
        add_torch_paths()
        return super().find_class(re.sub(r"^torch\b", "minigrad", module), name)


@dataclass
class _Picture:
    pixels: np.ndarray


def _difference(mine: Any, other: Any, ours: Run) -> str:
    """Where and how two values first differ by more than rounding. Empty if they do not."""
    mine, other = _plain(mine), _plain(other)
    if isinstance(mine, _Picture) and isinstance(other, _Picture):
        is_same = mine.pixels.shape == other.pixels.shape and (
            (np.abs(mine.pixels - other.pixels) > VISIBLE).mean() <= FEW_PIXELS
        )
        return "" if is_same else " shows a different picture"
    if isinstance(mine, dict) and isinstance(other, dict):
        for key in mine | other:
            if key not in mine or key not in other:
                return f"[{key!r}] is there on {'minigrad' if key in mine else 'torch'} only"
            if difference := _difference(mine[key], other[key], ours):
                return f"[{key!r}]{difference}"
        return ""
    if isinstance(mine, np.ndarray) and isinstance(other, np.ndarray):
        if other.dtype.kind != "f":
            return "" if np.array_equal(mine, other) else " has different elements"
        with np.errstate(all="ignore"):
            gap = Gap(mine, other)
        floor = printed.ABSOLUTE * math.sqrt(other.size)
        is_same = gap.distance <= printed.RELATIVE_AFTER_TRAINING * gap.scale + floor
        return "" if is_same else f" {gap.describe()}"
    # A file may name its folder, or the engine that wrote it.
    texts = [re.sub("minigrad(?!/)", "torch", str(v).replace(ours.view, "")) for v in (mine, other)]
    our_lines, their_lines = (io.StringIO(text, newline="") for text in texts)
    for row in printed.rows(our_lines, their_lines, ours):
        if not row.agree or row.drift > printed.HARMLESS_DRIFT:
            return f", line {row.line}:\n{row.describe('    ')}"
    return ""


def _plain(value: Any) -> Any:
    """A tensor as an array, and anything that has parts as a dict."""
    if hasattr(value, "detach"):
        return value.detach().numpy()
    if hasattr(value, "state_dict"):
        return dict(value.state_dict())
    if isinstance(value, list | tuple) or (isinstance(value, np.ndarray) and value.dtype == object):
        return dict(enumerate(value.flat if isinstance(value, np.ndarray) else value))
    if isinstance(value, np.ndarray) and value.dtype.names:  # a table
        return {name: value[name] for name in value.dtype.names}
    if isinstance(value, np.ndarray) and value.dtype.kind == "c":
        return np.stack([value.real, value.imag], axis=-1)
    if hasattr(value, "to_dict"):  # a table of pandas
        return value.to_dict()
    is_object = hasattr(value, "__dict__") and not isinstance(value, dict | _Picture | type)
    return vars(value) if is_object else value
