"""ARPA language models as text."""

import re
import subprocess
from collections.abc import Collection, Iterable, Iterator
from pathlib import Path

from .cli import RecipeError
from .files import fields, tidy_lines

MARKERS = ("<s>", "</s>", "<unk>", "<eps>", "#0")


def ngrams(lines: Iterable[str], name: object) -> Iterator[tuple[int, list[str]]]:
    """The order and fields of each n-gram, and of each heading, which has no fields.

    Whatever precedes \\data\\ or follows \\end\\ is a note.
    """
    order = -1
    for line in lines:
        if order < 0:
            order = 0 if line == "\\data\\" else -1
        elif line == "\\end\\":
            return
        elif heading := re.fullmatch(r"\\(\d+)-grams:", line):
            if (order := order + 1) != int(heading[1]):
                raise RecipeError(f"{name} has {line} where its {order}-grams should start.")
            yield order, []
        elif order > 0:
            if not order < len(row := fields(line)) <= order + 2:
                raise RecipeError(f"{name} has {line!r} among its {order}-grams; mend it.")
            yield order, row
    missing = "\\data\\" if order < 0 else "\\end\\"
    raise RecipeError(f"{name} has no {missing} line; give a whole ARPA file.")


def arpa_lines(sections: list[list[str]]) -> Iterator[str]:
    """A whole file, from the lines of each order."""
    yield "\\data\\"
    yield from (f"ngram {n}={len(lines)}" for n, lines in enumerate(sections, 1))
    for n, lines in enumerate(sections, 1):
        yield f"\n\\{n}-grams:"
        yield from lines
    yield "\n\\end\\"


def unzip_command(arpa: Path) -> list[str]:
    return ["gzip", "-cdf", "--", str(arpa)]


def words_of(arpa: Path) -> Iterator[str]:
    with subprocess.Popen(
        unzip_command(arpa), stdout=subprocess.PIPE, encoding="utf-8", errors="surrogateescape"
    ) as unzip:
        for order, row in ngrams(tidy_lines(unzip.stdout or [], arpa), arpa):
            if order > 1:
                return
            yield from row[1:2]


def check_shares_words(arpa: Path, words_file: Path, vocabulary: Collection[str]) -> None:
    """Refuses a model that would leave a graph with no words, or nearly none for their case."""
    if arpa.is_fifo():  # It can be read only once.
        return
    words = [word for word in words_of(arpa) if word.lower() not in MARKERS]
    folded = {word.casefold() for word in vocabulary}
    shared = sum(word in vocabulary for word in words)
    in_other_case = {word.casefold() for word in words} & folded
    if words and (not shared or shared * 10 < len(in_other_case)):
        unknown = [word for word in words if word not in vocabulary]
        example = next((word for word in unknown if word.casefold() in folded), unknown[0])
        raise RecipeError(
            f"{'few' if shared else 'no'} words of {arpa}, which has such as {example}, are in "
            f"{words_file}; give both the same case and spelling."
        )
