"""A dict directory: its phones and pronunciations, and the lexicon as an FST."""

import math
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple, Optional

from .cli import RecipeError, require
from .files import read_rows, read_table, read_words

RESERVED_WORDS = ("<eps>", "#0", "<s>", "</s>")
# The first that exists is read. Each has so many numbers between a word and its phones.
LEXICON_FILES = {"lexiconp_silprob.txt": 4, "lexiconp.txt": 1, "lexicon.txt": 0}
Phones = tuple[str, ...]


class Pronunciation(NamedTuple):
    word: str
    phones: Phones
    # Its probability; with silence probabilities also that of silence after it, and the
    # corrections for silence and for none before it.
    numbers: tuple[float, ...] = (1.0,)


@dataclass
class Dictionary:
    pronunciations: list[Pronunciation]
    silence: list[list[str]]  # each line is the variants of one phone
    nonsilence: list[list[str]]
    optional_silence: str
    extra_questions: list[list[str]]
    boundary_probs: Optional[dict[str, float]]  # silprob.txt


def read_lexicon(path: Path, num_numbers: int = 0) -> list[Pronunciation]:
    entries: dict[tuple[str, Phones], Pronunciation] = {}
    for word, *rest in read_rows(path):
        try:
            numbers = tuple(map(float, rest[:num_numbers])) or (1.0,)
        except ValueError:
            numbers = (0.0,)
        phones = tuple(rest[num_numbers:])
        if not phones or not all(n > 0 for n in numbers) or numbers[0] > 1 or 1 in numbers[1:2]:
            raise RecipeError(
                f"the line of {word} in {path} needs {num_numbers} probabilities and then phones."
            )
        if word in RESERVED_WORDS:
            raise RecipeError(f"{word} is reserved; remove it from {path}.")
        entries.setdefault((word, phones), Pronunciation(word, phones, numbers))
    if not entries:
        raise RecipeError(f"{path} is empty; list each word and its phones.")
    return list(entries.values())


def _check_lexicons_agree(folder: Path, chosen: str, entries: list[Pronunciation]) -> None:
    """A word that was added to only one of them would be lost in silence."""
    known = {entry[:2] for entry in entries}
    for name, num_numbers in LEXICON_FILES.items():
        if name != chosen and (folder / name).exists():
            others = {entry[:2] for entry in read_lexicon(folder / name, num_numbers)}
            if others != known:
                raise RecipeError(
                    f"{folder / name} and {chosen} differ for {min(others ^ known)[0]}; change "
                    "both, or remove the one that is out of date."
                )


def read_dictionary(folder: Path) -> Dictionary:
    name = next((name for name in LEXICON_FILES if (folder / name).exists()), "lexicon.txt")
    num_numbers = LEXICON_FILES[name]
    lists = [folder / f"{kind}.txt" for kind in ("silence_phones", "nonsilence_phones")]
    require(folder / name, *lists, folder / "optional_silence.txt")
    questions = folder / "extra_questions.txt"
    result = Dictionary(
        read_lexicon(folder / name, num_numbers),
        read_rows(lists[0]),
        read_rows(lists[1]),
        " ".join(read_words(folder / "optional_silence.txt")),
        read_rows(questions) if questions.exists() else [],
        None,
    )
    _check_lexicons_agree(folder, name, result.pronunciations)
    if num_numbers > 1:
        result.boundary_probs = {k: float(v) for k, v in read_table(folder / "silprob.txt").items()}
    listed = Counter(phone for line in result.silence + result.nonsilence for phone in line)
    for phone, count in listed.items():
        if count > 1 or phone == "<eps>" or phone.startswith("#"):
            raise RecipeError(f"the phone {phone} in {folder} is listed twice or is reserved.")
    used = [(entry.word, entry.phones) for entry in result.pronunciations]
    for user, phones in used + [(questions.name, tuple(q)) for q in result.extra_questions]:
        if unknown := set(phones) - listed.keys():
            raise RecipeError(f"{user} has the phone {min(unknown)}; add it to {lists[1]}.")
    if result.optional_silence not in read_words(lists[0]):
        raise RecipeError(f"{folder / 'optional_silence.txt'} must hold one phone of {lists[0]}.")
    return result


def with_positions(phones: Phones) -> Phones:
    if len(phones) == 1:
        return (phones[0] + "_S",)
    return (phones[0] + "_B", *(phone + "_I" for phone in phones[1:-1]), phones[-1] + "_E")


def disambiguated(entries: list[Pronunciation]) -> tuple[list[Pronunciation], int]:
    """Ends with #1, #2... what is shared by words or starts a longer one. Gives the highest."""
    counts = Counter(entry.phones for entry in entries)
    prefixes = {phones[:length] for phones in counts for length in range(1, len(phones))}
    used: Counter[Phones] = Counter()
    result = []
    for entry in entries:
        if counts[entry.phones] > 1 or entry.phones in prefixes:
            used[entry.phones] += 1
            entry = entry._replace(phones=(*entry.phones, f"#{used[entry.phones]}"))
        result.append(entry)
    return result, max(used.values(), default=0)


def _cost(probability: float) -> str:
    return f"{0.0 - math.log(probability):.6g}"


def plain_fst(entries: list[Pronunciation], silence: Phones, probability: float) -> Iterator[str]:
    """The lines of fstcompile. `silence` may come at the start and after each word."""
    between, before_silence, unused = (1, 2, 3) if probability > 0 else (0, 0, 1)
    endings = [(between, 1 - probability), (before_silence, probability)][: 1 + (probability > 0)]
    if probability > 0:
        yield from (f"0 {state} <eps> <eps> {_cost(share)}" for state, share in endings)
        states = [before_silence, *range(unused, unused + len(silence) - 1), between]
        unused += len(silence) - 1
        yield from (f"{states[i]} {states[i + 1]} {p} <eps>" for i, p in enumerate(silence))
    for word, phones, numbers in entries:
        state, share = between, numbers[0]
        for phone in phones[:-1]:
            yield f"{state} {unused} {phone} {word} {_cost(share)}"
            state, unused, word, share = unused, unused + 1, "<eps>", 1.0
        for end, end_share in endings:
            yield f"{state} {end} {phones[-1]} {word} {_cost(share * end_share)}"
    yield str(between)


def silprob_fst(
    entries: list[Pronunciation], silence: str, no_silence: str, boundary: dict[str, float]
) -> Iterator[str]:
    """The same with each word's own probabilities of silence (Chen, Xu, Wu, Povey and
    Khudanpur, 2015). State 1 follows `no_silence`, and state 2 follows `silence`."""

    def gaps(state: int, probability: float) -> Iterator[str]:
        yield f"{state} 1 {no_silence} <eps> {_cost(1 - probability)}"
        yield f"{state} 2 {silence} <eps> {_cost(probability)}"

    yield from gaps(0, boundary["<s>"])
    state = 2
    for word, phones, (share, silence_after, after_silence, after_speech) in entries:
        state += 1
        yield f"1 {state} {phones[0]} {word} {_cost(share * after_speech)}"
        yield f"2 {state} {phones[0]} {word} {_cost(share * after_silence)}"
        for phone in phones[1:]:
            yield f"{state} {state + 1} {phone} <eps>"
            state += 1
        yield from gaps(state, silence_after)
    yield f"1 {_cost(boundary['</s>_n'])}"
    yield f"2 {_cost(boundary['</s>_s'])}"
