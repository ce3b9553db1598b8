"""Keeps a step or a recipe from writing over what it was given."""

import functools
import os
import shutil
from collections.abc import Iterable, Iterator
from pathlib import Path

from .cli import RecipeError

_real_folder = functools.lru_cache(maxsize=4096)(os.path.realpath)


def _entry(path: Path) -> Path:
    """The name itself, which may be a link, in its folder's true place."""
    return path.resolve() if path.name in ("", "..") else Path(_real_folder(path.parent), path.name)


def entries_behind(path: Path) -> list[Path]:
    """Each name that `path` leads through. Replacing any of them changes what it gives."""
    chain = [_entry(path)]
    while chain[-1].is_symlink() and chain[-1] not in chain[:-1]:
        chain.append(_entry(chain[-1].parent / os.readlink(chain[-1])))
    return chain


def files_under(path: Path) -> Iterator[Path]:
    """`path` if it is a file, or else those in it at any depth, through links too."""
    if path.is_file():
        yield path
    visited = set()
    for folder, subfolders, names in os.walk(path, followlinks=True):
        if (real := os.path.realpath(folder)) in visited:
            subfolders.clear()
            continue
        visited.add(real)
        subfolders.sort()
        yield from (Path(folder, name) for name in sorted(names) if Path(folder, name).is_file())


def _identity(path: Path) -> tuple[int, int]:
    status = path.stat()
    return status.st_dev, status.st_ino


def _detach(link: Path) -> None:
    copy = link.with_name(f".{link.name}.{os.getpid()}")
    shutil.copyfile(link, copy)
    copy.replace(link)


def protect(given: Iterable[Path], written: Iterable[Path], remedy: str) -> None:
    """Refuses if writing the files and folders `written` would replace one of `given`.

    An output that is only a link to an input, hard or symbolic, becomes a copy of it instead, so
    that no program writes through the link.
    """
    outputs = list(written)
    places = {path.resolve() if path.is_dir() else _entry(path): path for path in outputs}
    identities = set()
    for path in given:
        for entry in entries_behind(path):
            for place in (entry, *entry.parents):
                if place in places:
                    raise RecipeError(
                        f"{path} is an input, and writing {places[place]} would replace it; "
                        f"{remedy}."
                    )
        if path.is_file():
            identities.add(_identity(path))
    for output in outputs:
        for file in files_under(output):
            if _identity(file) in identities:
                _detach(file)


def protect_from_step(given: Iterable["Path | str"], folder: Path, *names: str) -> None:
    """For a step that writes `names`, which may be patterns, in `folder`.

    A given folder stands for the files directly in it, and "" for an option that is not set.
    """
    paths = [Path(path) for path in given if path]
    files = [file for path in paths for file in (path.iterdir() if path.is_dir() else [path])]
    written = [path for name in names for path in folder.glob(name)]
    protect(filter(Path.is_file, files), written, "write to another folder")
