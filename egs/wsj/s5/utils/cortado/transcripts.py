"""The words of a data directory's text."""

import re
import sys
from collections.abc import Container
from pathlib import Path

from .cli import RecipeError, say
from .files import ODD_SPACE, fields
from .lexicon import RESERVED_WORDS

Transcripts = dict[str, list[str]]


def refuse_reserved(path: Path, text: Transcripts) -> None:
    for key, words in text.items():
        for word in words:
            if word in RESERVED_WORDS:
                raise RecipeError(
                    f"{path} has the reserved symbol {word} for {key}, which cannot be aligned; "
                    "remove it from the transcripts."
                )


def split_words(path: Path, lines: dict[str, str], vocabulary: Container[str]) -> Transcripts:
    """A no-break space or its like separates words, unless the vocabulary has them as one."""
    text = {key: list(map(sys.intern, fields(line))) for key, line in lines.items()}
    mended = []
    for key in [key for key, line in lines.items() if ODD_SPACE.search(line)]:
        parts = ([w] if w in vocabulary else fields(ODD_SPACE.sub(" ", w)) for w in text[key])
        if (words := [word for part in parts for word in part]) != text[key]:
            text[key] = words
            mended.append(key)
    if mended:
        say(
            f"warning: {len(mended)} lines of {path}, such as that of {mended[0]}, have a no-break "
            "or other unusual space; it is read as a plain space."
        )
    return text


def check_coverage(
    path: Path, text: Transcripts, words_file: Path, vocabulary: Container[str]
) -> list[str]:
    """Refuses a text that cannot be trained on. Returns its unknown words."""
    refuse_reserved(path, text)
    total = sum(map(len, text.values()))
    if not total:
        raise RecipeError(f"the transcripts in {path} are empty; put the words after each id.")
    unknown = [word for line in text.values() for word in line if word not in vocabulary]
    if len(unknown) * 2 > total:
        raise RecipeError(
            f"most words of {path}, such as {unknown[0]}, are not in {words_file}; give both the "
            "same case and spelling."
        )
    return unknown


def unprintable(line: str) -> str:
    """The code point of the first control character, or empty."""
    found = re.search(r"[\x00-\x08\x0a-\x1f\x7f-\x9f]", line)
    return f"U+{ord(found[0]):04X}" if found else ""
