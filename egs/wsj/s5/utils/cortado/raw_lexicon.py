"""Lexicons as they are published: CMUdict, Kaldi's lexiconp.txt, Montreal Forced Aligner's."""

import itertools
import re
from pathlib import Path

from .cli import RecipeError
from .files import ODD_SPACE, fields, read_lines
from .lexicon import RESERVED_WORDS, Pronunciation

# Whole numbers may be phones, as in SAMPA; these never are.
_FRACTION = re.compile(r"[-+]?((\d+[.,]\d*|\.\d+)([eE][-+]?\d+)?|\d+[eE][-+]\d+)")
_NUMBER = re.compile(rf"\d+|{_FRACTION.pattern}")
# The probability of silence after a word stays this far from 0 and 1, whose costs are infinite.
MARGIN = 0.01


def _rows(path: Path) -> list[list[str]]:
    """Without comments, and without the (2) of a second pronunciation."""
    lines = [line for line in read_lines(path) if not line.startswith(";;;")]
    rows = []
    for line in lines:
        word, *rest = fields(line, 1)
        rest = fields(ODD_SPACE.sub(" ", "".join(rest)))
        kept = itertools.takewhile(lambda field: not field.startswith("#"), rest)
        rows.append([re.sub(r"(?<=.)\(\d+\)$", "", word), *kept])
    # A line that starts with # is an entry, for the sign itself, only if phones follow.
    phones = {field for word, *rest in rows if word[0] != "#" for field in rest}

    def is_entry(word: str, *rest: str) -> bool:
        spoken = [field for field in rest if not _NUMBER.fullmatch(field)]
        return word[0] != "#" or sum(field in phones for field in spoken) * 2 > len(spoken)

    entries = [(line, row) for line, row in zip(lines, rows) if is_entry(*row)]
    _check_columns(path, [line for line, _ in entries])
    return [row for _, row in entries]


def _check_columns(path: Path, lines: list[str]) -> None:
    """Where a tab ends most words, a space before it would make a phone of a word's second half."""
    words = [line.partition("\t")[0].rstrip(" ") for line in lines if "\t" in line]
    spaced = [word for word in words if " " in word]
    if spaced and (len(words) - len(spaced)) * 2 > len(lines):
        raise RecipeError(
            f"the word {spaced[0]!r} in {path} has a space; join its parts, or list each alone."
        )


def read_vocabulary(path: Path) -> set[str]:
    return {row[0] for row in _rows(path)}


def _numbers(path: Path, word: str, texts: list[str]) -> tuple[float, ...]:
    if any("," in text for text in texts):
        raise RecipeError(f"the line of {word} in {path} has a decimal comma; write a point.")
    numbers = tuple(map(float, texts))
    if not 0 < numbers[0] <= 1 or min(numbers) < 0 or max(numbers[:2]) > 1:
        raise RecipeError(
            f"the line of {word} in {path} has {' '.join(texts)}; a pronunciation's probability "
            "must be above 0 and at most 1, and that of silence from 0 to 1."
        )
    if not any(numbers[1:]):  # Zeros say that nothing was estimated.
        return numbers[:1]
    probability, silence, *corrections = numbers
    return (probability, min(max(silence, MARGIN), 1 - MARGIN), *(c or 1.0 for c in corrections))


def read_raw_lexicon(path: Path) -> list[Pronunciation]:
    """A word may be followed by its probability, or by that and three numbers for silence."""
    rows = _rows(path)
    if not rows:
        raise RecipeError(f"{path} is empty; list each word and its phones.")
    seconds = ["".join(row[1:2]) for row in rows]
    has_numbers = any(map(_FRACTION.fullmatch, seconds)) or set(seconds) == {"1"}
    entries: dict[tuple[str, ...], Pronunciation] = {}
    for word, *rest in rows:
        leading = list(itertools.takewhile(_NUMBER.fullmatch, rest)) if has_numbers else []
        count = 0
        if leading and (leading[0] in ("0", "1") or _FRACTION.fullmatch(leading[0])):
            has_silence = len(leading) > 3 and (
                any(map(_FRACTION.fullmatch, leading[1:4])) or leading[1] in ("0", "1")
            )
            count = 4 if has_silence else 1
        phones = tuple(rest[count:])
        if not phones or any(map(_FRACTION.fullmatch, phones)):
            raise RecipeError(
                f"the line of {word!r} in {path} needs phones, with none, one or four "
                "probabilities before them."
            )
        if word in RESERVED_WORDS:
            raise RecipeError(f"{word} is reserved; remove it from {path}.")
        numbers = _numbers(path, word, rest[:count]) if count else (1.0,)
        entries.setdefault((word, *phones), Pronunciation(word, phones, numbers))
    return list(entries.values())
