"""Language models."""

import argparse
import glob
from pathlib import Path

from .arpa import check_shares_words, unzip_command
from .cli import Command, RecipeError, require, say
from .estimators import LARGE_TEXT, choose_tool, estimate
from .files import read_table, read_words
from .jobs import LAUNCH, Jobs, flags, last_match, output_of
from .lang import LANG_FILES, copy_lang
from .lexicon import RESERVED_WORDS
from .protection import protect_from_step
from .transcripts import refuse_reserved, split_words


def train_lm() -> None:
    about = "Estimates an ARPA model of a data directory's text, over a lang directory's words."
    command = Command(about, "data", "lang", "arpa")
    command.option("order", 3, "the longest n-grams")
    about = f"builtin, kenlm, irstlm, or auto for one of those two from {LARGE_TEXT:,} words on"
    command.option("tool", "auto", about)
    args = command.parse()
    if args.order < 1:
        raise RecipeError("--order must be positive.")
    protect_from_step([args.data, args.lang], args.arpa.parent, glob.escape(args.arpa.name))
    words = set(read_table(args.lang / "words.txt")).difference(RESERVED_WORDS)
    (oov,) = read_words(args.lang / "oov.txt")
    spoken = split_words(args.data / "text", read_table(args.data / "text"), words)
    refuse_reserved(args.data / "text", spoken)
    text = ([word if word in words else oov for word in line] for line in spoken.values())
    tool = choose_tool(args.tool, sum(map(len, spoken.values())))
    estimate(tool, text, words, args.order, args.arpa)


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
    marks = flags(bos_symbol=ids["<s>"], eos_symbol=ids["</s>"], unk_symbol=oov)
    output_of(
        unzip_command(args.arpa),
        [*LAUNCH, "filters.map_arpa_lm", "utils/map_arpa_lm.pl", args.lang / "words.txt"],
        ["arpa-to-const-arpa", *marks, "-", args.target / "G.carpa"],
    )
