"""A made-up language of ten digits, each spoken as two vowels."""

import math
from collections.abc import Iterator

WORDS = ["zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine"]
SILENCE = 1
NUM_PHONES = 1 + 2 * len(WORDS)
NUM_PDFS = 2 * NUM_PHONES
# Every word, and silence, is equally likely at every point.
WORD_COST = math.log(len(WORDS) + 1)

# (source, destination, transition id, word id, cost)
Arc = tuple[int, int, int, int, float]


def word_id(word: str) -> int:
    """0 for anything that is not a word, such as silence."""
    return WORDS.index(word) + 1 if word in WORDS else 0


def phones_of(word: str) -> list[int]:
    """No two words share a phone."""
    number = word_id(word)
    return [2 * number, 2 * number + 1] if number else [SILENCE]


def pdf_of(transition_id: int) -> int:
    """Phone p enters by id 2p, with pdf 2p - 2, and repeats by id 2p - 1, with pdf 2p - 1."""
    return transition_id if transition_id % 2 else transition_id - 2


def arcs_into(phone: int, state: int, sources: list[int], word: str = "") -> Iterator[Arc]:
    """One frame enters the phone's state, and any number repeat there. `word` begins here."""
    for source in sources:
        yield source, state, 2 * phone, word_id(word), WORD_COST if word else 0.0
    yield state, state, 2 * phone - 1, 0, 0.0


def acceptor_text(arcs: list[Arc], finals: list[int]) -> str:
    """In the text format of OpenFst, with the labels of chain training: pdf + 1."""
    lines = [f"{a} {b} {pdf_of(i) + 1} {pdf_of(i) + 1} {cost}" for a, b, i, _, cost in sorted(arcs)]
    return "\n".join(lines + [str(state) for state in finals]) + "\n"
