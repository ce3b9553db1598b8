"""Text files: read as people save them, and written whole or not at all."""

import contextlib
import gzip
import io
import os
import re
import shutil
import sys
import zlib
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import IO

from .cli import RecipeError
from .protection import entries_behind

STANDARD_STREAM = Path("-")
_SPACE = re.compile(r"[ \t]+")
# White space at which Kaldi does not split, such as the no-break and the ideographic space.
ODD_SPACE = re.compile(r"[^\S \t]")


def fields(line: str, most_splits: int = 0) -> list[str]:
    """Splits at spaces and tabs only: other white space may be part of a word."""
    line = line.strip(" \t")
    return _SPACE.split(line, maxsplit=most_splits) if line else []


def as_bytes(text: str) -> bytes:
    return text.encode(errors="surrogateescape")


def in_order(keys: Iterable[str]) -> list[str]:
    """By their bytes, as LC_ALL=C sorts and the programs expect, in any encoding."""
    return sorted(keys, key=as_bytes)


def _open(path: Path) -> IO[str]:
    how = {"encoding": "utf-8", "errors": "surrogateescape"}
    if path.suffix == ".gz":
        return gzip.open(path, "rt", encoding=how["encoding"], errors=how["errors"])
    source = sys.stdin.fileno() if path == STANDARD_STREAM else path
    return open(source, encoding=how["encoding"], errors=how["errors"])


def tidy_lines(lines: Iterable[str], path: Path) -> Iterator[str]:
    """The lines that are not blank, without byte order marks or surrounding space."""
    for line in lines:
        if "\0" in line:
            raise RecipeError(
                f"{path} is binary or UTF-16; save it as UTF-8 text, or end a gzip file's name "
                "with .gz."
            )
        if line := line.lstrip("\ufeff").strip(" \t\r\n"):
            yield line


def read_lines(path: Path) -> Iterator[str]:
    with _open(path) as file:
        try:
            yield from tidy_lines(file, path)
        except (EOFError, gzip.BadGzipFile, zlib.error) as error:
            raise RecipeError(f"{path} is cut short or is not gzip data: {error}") from None


def read_rows(path: Path) -> list[list[str]]:
    return [fields(line) for line in read_lines(path)]


def read_words(path: Path) -> list[str]:
    """All of a file's words; none if it does not exist."""
    return [word for row in read_rows(path) for word in row] if path.exists() else []


def read_table(path: Path) -> dict[str, str]:
    """From each line's first word to the rest of it."""
    table: dict[str, str] = {}
    for line in read_lines(path):
        key, *rest = fields(line, 1)
        # Tables of one directory then share their keys.
        if table.setdefault(sys.intern(key), "".join(rest)) != "".join(rest):
            raise RecipeError(f"{path} has two different lines for {key}; keep one.")
    return table


def write_lines(path: Path, lines: Iterable[object]) -> None:
    data = (as_bytes(f"{line}\n") for line in lines)
    if path == STANDARD_STREAM:
        sys.stdout.buffer.writelines(data)
        sys.stdout.buffer.flush()
        return
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{path.name}.{os.getpid()}")
    try:
        with partial.open("wb") as file:
            if path.suffix == ".gz":
                with io.BufferedWriter(gzip.GzipFile("", "wb", 1, file, mtime=0)) as zipped:
                    zipped.writelines(data)
            else:
                file.writelines(data)
        partial.replace(path)
    except OSError as error:
        error.filename = error.filename or str(path)  # A full disk names none.
        raise
    finally:
        partial.unlink(missing_ok=True)


def write_rows(path: Path, rows: Iterable[Iterable[object]]) -> None:
    write_lines(path, (" ".join(map(str, row)) for row in rows))


def write_table(path: Path, table: dict[str, str]) -> None:
    write_lines(path, (f"{key} {table[key]}".rstrip(" ") for key in in_order(table)))


def refresh(folders: Iterable[Path]) -> None:
    """NFS remembers for up to a minute that a file is absent, unless its folder changes."""
    for folder in folders:
        with contextlib.suppress(OSError):
            os.utime(folder)


def mirror(source: Path, target: Path, *names: str) -> None:
    """Gives `target` a copy of each named file or folder that `source` has, and no other."""
    if source.resolve() == target.resolve():
        return
    for name in names:
        old, new = source / name, target / name
        new.parent.mkdir(parents=True, exist_ok=True)
        if old.is_dir():
            mirror(old, new, *(child.name for child in old.iterdir()))
            continue
        if entries_behind(new)[0] in entries_behind(old):  # `old` is a link to it.
            continue
        new.unlink(missing_ok=True)
        if old.exists():
            shutil.copyfile(old, new)
