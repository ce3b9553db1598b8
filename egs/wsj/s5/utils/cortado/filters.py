"""The small commands that map and select lines of text."""

import re
import sys
from collections.abc import Callable, Iterator
from pathlib import Path

from .arpa import arpa_lines, ngrams
from .cli import Command, RecipeError, say
from .files import (
    STANDARD_STREAM,
    fields,
    read_lines,
    read_rows,
    read_table,
    write_lines,
    write_rows,
)


def _command(description: str, *paths: str) -> Command:
    command = Command(description, *paths)
    command.add_argument("inputs", type=Path, nargs="*", help="by default, the standard input")
    return command


def _lines(paths: list[Path]) -> Iterator[str]:
    for path in paths or [STANDARD_STREAM]:
        yield from read_lines(path)


def _mapped(paths: list[Path], columns: str, convert: Callable[[str], str]) -> Iterator[list[str]]:
    limits = re.fullmatch(r"(\d*)([-:]?)(\d*)", columns)
    if not limits:
        raise RecipeError(f"-f takes a field or a range such as 2-, not {columns!r}.")
    first = int(limits[1] or 1)
    last = int(limits[3] or sys.maxsize) if limits[2] else first
    for line in _lines(paths):
        yield [convert(w) if first <= i <= last else w for i, w in enumerate(fields(line), 1)]


def _lookup(table: dict[str, str], name: Path, default: str = "") -> Callable[[str], str]:
    def convert(word: str) -> str:
        if word not in table and not default:
            raise RecipeError(f"{word} is not in {name}.")
        return table.get(word, default)

    return convert


def _mapping_command(description: str) -> Command:
    command = _command(description, "table")
    command.add_argument("-f", default="1-", metavar="RANGE", help="the fields to map, such as 2-")
    return command


def sym2int() -> None:
    command = _mapping_command("Replaces symbols by their ids.")
    command.option("map-oov", "", "the symbol or id for those that the table lacks")
    args = command.parse()
    ids = read_table(args.table)
    unknown = args.map_oov
    if unknown and not unknown.isdigit():
        unknown = _lookup(ids, args.table)(unknown)
    lookup, replaced = _lookup(ids, args.table, unknown), []

    def convert(word: str) -> str:
        if word not in ids:
            replaced.append(word)
        return lookup(word)

    write_rows(STANDARD_STREAM, _mapped(args.inputs, args.f, convert))
    if replaced:
        say(f"replaced {len(replaced)} unknown words, such as {replaced[0]!r}, by {args.map_oov}.")


def int2sym() -> None:
    args = _mapping_command("Replaces ids by their symbols.").parse()
    symbols: dict[str, str] = {}
    for symbol, *ids in read_rows(args.table):
        if len(ids) != 1 or symbols.setdefault(ids[0], symbol) != symbol:
            raise RecipeError(f"the line of {symbol} in {args.table} needs an id of its own.")
    write_rows(STANDARD_STREAM, _mapped(args.inputs, args.f, _lookup(symbols, args.table)))


def filter_scp() -> None:
    command = _command("Keeps the lines whose key starts a line of the list.", "keys")
    command.add_argument("--exclude", action="store_true", help="keep the others instead")
    command.add_argument("-f", type=int, default=1, metavar="N", help="the field that is the key")
    args = command.parse()
    keys = {fields(line)[0] for line in read_lines(args.keys)}

    def is_listed(line: str) -> bool:
        return not keys.isdisjoint(fields(line)[args.f - 1 : args.f])

    write_lines(STANDARD_STREAM, (x for x in _lines(args.inputs) if is_listed(x) != args.exclude))


def utt2spk_to_spk2utt() -> None:
    speakers: dict[str, list[str]] = {}
    for line in _lines(_command("Lists each speaker's utterances.").parse().inputs):
        if len(row := fields(line)) != 2:
            raise RecipeError(f"expected an utterance and its speaker, not {line!r}.")
        speakers.setdefault(row[1], [row[1]]).append(row[0])
    write_rows(STANDARD_STREAM, speakers.values())


def spk2utt_to_utt2spk() -> None:
    rows = map(fields, _lines(_command("Lists each utterance's speaker.").parse().inputs))
    write_rows(STANDARD_STREAM, ((key, row[0]) for row in rows for key in row[1:]))


def map_arpa_lm() -> None:
    args = _command(
        "Replaces an ARPA model's words by ids, dropping unknown ones.", "words"
    ).parse()
    ids = read_table(args.words)
    sections: list[list[str]] = []
    num_dropped = 0
    for order, row in ngrams(_lines(args.inputs), args.inputs[0] if args.inputs else "the input"):
        words = row[1 : order + 1]
        if not row:
            sections.append([])
        elif "#0" in words or "<eps>" in words:
            raise RecipeError(f"the n-gram {' '.join(words)!r} has a reserved symbol; remove it.")
        elif all(word in ids for word in words):
            numbered = " ".join(ids[word] for word in words)
            sections[-1].append("\t".join([row[0], numbered, *row[order + 1 :]]))
        else:
            num_dropped += 1
    if num_dropped:
        say(f"dropped {num_dropped} n-grams with words that are not in {args.words}.")
    write_lines(STANDARD_STREAM, arpa_lines(sections))


def best_wer() -> None:
    lines = _lines(_command("Prints the best line of: grep WER exp/*/decode/wer_*").parse().inputs)
    found = [m for line in lines if (m := re.fullmatch(r"(?:(.*):)?(%WER (\S+) .*)", line))]
    if not found:
        raise RecipeError("the input has no %WER line.")
    best = min(found, key=lambda match: float(match[3]))
    print(best[2], best[1] or "")
