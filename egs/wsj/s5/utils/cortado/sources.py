"""The files that a path from a recipe's command line stands for."""

import re
import shlex
from collections.abc import Iterator
from pathlib import Path

from .files import read_table
from .protection import files_under

# What a data directory says, as opposed to what steps compute from that.
SOURCE_TABLES = ("utt2spk", "wav.scp", "text", "segments", "utt2uniq", "spk2warp", "utt2warp")


def is_log(relative: Path) -> bool:
    """Also hidden files, and editors' backups."""
    return any(re.fullmatch(r"\..*|logs?\d*|.*(\.log|\.out|\.err|~)", p) for p in relative.parts)


def _files_in_command(command: str, start: Path) -> Iterator[Path]:
    lexer = shlex.shlex(command, posix=True, punctuation_chars=True)
    lexer.whitespace_split, lexer.commenters = True, ""
    try:
        words = list(lexer)
    except ValueError:  # The shell will say what is wrong with its quotes.
        return
    for before, word in zip(["", *words], words):
        path = start / word
        if before == "cd":
            start = path
        elif ">" in before or word.startswith(("/dev/std", "/dev/fd/", "/proc/")):
            continue
        elif len(word) < 255 and path.is_file():
            yield path
        elif word != command and word.endswith("|"):  # as wav-perturb takes one
            yield from _files_in_command(word, start)


def audio_files(entry: str, start: Path) -> list[Path]:
    """The file of an entry of wav.scp, or the files that the words of its command name."""
    if entry.endswith("|"):
        return list(_files_in_command(entry, start))
    return [start / re.sub(r":\d+$", "", entry)]


def files_of(path: Path, start: Path) -> Iterator[Path]:
    """Of a data directory, its tables and its audio, whose paths begin at `start`."""
    if (path / "wav.scp").is_file():
        yield from (path / name for name in SOURCE_TABLES if (path / name).exists())
        for entry in read_table(path / "wav.scp").values():
            yield from audio_files(entry, start)
    else:
        yield from (file for file in files_under(path) if not is_log(file.relative_to(path)))
