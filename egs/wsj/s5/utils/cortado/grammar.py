"""Language models."""

import argparse
import glob
import math
import sys
from collections import Counter, defaultdict
from collections.abc import Iterable
from pathlib import Path

from .arpa import arpa_lines, check_shares_words, unzip_command
from .cli import Command, RecipeError, require, say
from .files import read_table, read_words, write_lines
from .jobs import Jobs, flags, last_match, output_of
from .lang import LANG_FILES, copy_lang
from .lexicon import RESERVED_WORDS
from .protection import protect_from_step
from .transcripts import refuse_reserved, split_words

Ngram = tuple[str, ...]


def witten_bell(sentences: Iterable[list[str]], words: set[str], order: int) -> list[list[str]]:
    """The ARPA lines of each order: interpolated Witten-Bell over add-one unigrams."""
    following: dict[Ngram, Counter[str]] = defaultdict(Counter)
    for sentence in sentences:
        padded = ("<s>", *sentence, "</s>")
        for i in range(1, len(padded)):
            for start in range(max(0, i - order + 1), i + 1):
                following[padded[start:i]][padded[i]] += 1
    unigrams = following.pop((), Counter())
    unigrams.update(words | {"</s>"})
    total = sum(unigrams.values())
    probs: dict[Ngram, float] = {(word,): count / total for word, count in unigrams.items()}
    backoffs: dict[Ngram, float] = {}
    for history in sorted(following, key=len):
        counts = following[history]
        total = sum(counts.values()) + len(counts)
        backoff = backoffs[history] = len(counts) / total
        for word, count in counts.items():
            probs[(*history, word)] = count / total + backoff * probs[(*history[1:], word)]
    probs[("<s>",)] = 1e-99
    sections: list[list[str]] = [[] for _ in range(order)]
    for ngram, prob in sorted(probs.items()):
        weight = f"\t{math.log10(backoffs[ngram]):.6f}" if ngram in backoffs else ""
        sections[len(ngram) - 1].append(f"{math.log10(prob):.6f}\t{' '.join(ngram)}{weight}")
    return [lines for lines in sections if lines]


def train_lm() -> None:
    about = "Estimates an ARPA model of a data directory's text, over a lang directory's words."
    command = Command(about, "data", "lang", "arpa")
    command.option("order", 3, "the longest n-grams")
    args = command.parse()
    if args.order < 1:
        raise RecipeError("--order must be positive.")
    protect_from_step([args.data, args.lang], args.arpa.parent, glob.escape(args.arpa.name))
    words = set(read_table(args.lang / "words.txt")).difference(RESERVED_WORDS)
    (oov,) = read_words(args.lang / "oov.txt")
    spoken = split_words(args.data / "text", read_table(args.data / "text"), words)
    refuse_reserved(args.data / "text", spoken)
    text = [[word if word in words else oov for word in line] for line in spoken.values()]
    write_lines(args.arpa, arpa_lines(witten_bell(text, words, args.order)))


def _start_lang(args: argparse.Namespace, grammar: str) -> None:
    """The target may be the lang directory itself, which then gets the grammar."""
    words = args.lang / "words.txt"
    require(args.arpa)
    require(words, remedy="run utils/prepare_lang.sh")
    check_shares_words(args.arpa, words, read_table(words))
    protect_from_step([args.arpa], args.target, *LANG_FILES, "phones", "G.fst", "G.carpa")
    if args.lang.resolve() != args.target.resolve():
        protect_from_step([args.lang], args.target, grammar)
    copy_lang(args.lang, args.target)


def format_lm() -> None:
    command = Command("Copies a lang directory and adds G.fst from an ARPA model.", "lang", "arpa")
    command.add_argument("lexicon", nargs="?", help="not used; Kaldi's script takes it")
    command.add_argument("target", type=Path)
    args = command.parse()
    _start_lang(args, "G.fst")
    options = flags(disambig_symbol="#0", read_symbol_table=args.target / "words.txt")
    convert = ["arpa2fst", *options, "-", args.target / "G.fst"]
    log = Jobs("run.pl", 1, args.target).run("arpa2fst", unzip_command(args.arpa), convert)
    if " n-grams in all" in log:
        (count,) = last_match(r"Skipped (\d+) n-grams", log)
        say(f"skipped {count} n-grams; {args.target}/log/arpa2fst.log says why.")


def build_const_arpa() -> None:
    about = "Copies a lang directory and adds G.carpa, for rescoring, from an ARPA model."
    args = Command(about, "arpa", "lang", "target").parse()
    _start_lang(args, "G.carpa")
    ids = read_table(args.lang / "words.txt")
    (oov,) = read_words(args.lang / "oov.int")
    launch = [sys.executable, Path(__file__).parents[1] / "launch.py"]
    marks = flags(bos_symbol=ids["<s>"], eos_symbol=ids["</s>"], unk_symbol=oov)
    output_of(
        unzip_command(args.arpa),
        [*launch, "filters.map_arpa_lm", "utils/map_arpa_lm.pl", args.lang / "words.txt"],
        ["arpa-to-const-arpa", *marks, "-", args.target / "G.carpa"],
    )
