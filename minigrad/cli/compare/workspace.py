"""A scratch view of the file system for minigrad's run, so that the runs do not share files."""

import os
import shutil
from collections import deque
from contextlib import suppress
from pathlib import Path

MOST_ENTRIES = 2000
MOST_BYTES = 64 * 2**20


def inside(root: Path, path: Path) -> Path:
    """Where an absolute path lies in the view at `root`."""
    return root.joinpath(*path.parts[1:])


def build_view(root: Path, folders: list[Path]) -> None:
    """Make `root` look like `/`, with `folders` copied and everything else linked.

    The links keep paths such as `../data` working. Folders are copied from the top down until the
    limits are reached; the rest, and hidden folders such as .git, are linked too.
    """
    on_the_way = {ancestor for folder in folders for ancestor in (folder, *folder.parents)}
    for folder in on_the_way:
        inside(root, folder).mkdir(parents=True, exist_ok=True)
    entries_left, bytes_left = MOST_ENTRIES, MOST_BYTES
    waiting = deque(sorted(on_the_way))
    while waiting:
        folder = waiting.popleft()
        wanted = any(map(folder.is_relative_to, folders))
        for entry in _entries(folder):
            path = Path(entry)
            if path in on_the_way or path == root.parent:
                continue
            twin = inside(root, path)
            entries_left -= wanted
            if wanted and entries_left > 0 and os.access(path, os.R_OK):
                if entry.is_dir(follow_symlinks=False) and not entry.name.startswith("."):
                    twin.mkdir()
                    waiting.append(path)
                    continue
                if entry.is_file(follow_symlinks=False) and entry.stat().st_size <= bytes_left:
                    bytes_left -= entry.stat().st_size
                    shutil.copy2(path, twin)
                    continue
            twin.symlink_to(path)


def _entries(folder: Path) -> list[os.DirEntry[str]]:
    with suppress(PermissionError), os.scandir(folder) as entries:
        return list(entries)
    return []
