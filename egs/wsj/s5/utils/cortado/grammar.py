"""Language models, and the decoding graph."""

import argparse
import glob
import math
import sys
from collections import Counter, defaultdict
from collections.abc import Iterable
from pathlib import Path

from .arpa import arpa_lines, check_shares_words, unzip_command
from .cli import Command, RecipeError, require, say
from .files import fields, mirror, read_table, read_words, write_lines
from .jobs import Jobs, flags, last_match, numbers_of, output_of
from .lang import LANG_FILES, check_same_phones, copy_lang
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


def _refuse_if_wordless(graph: Path, why: str) -> None:
    """Such a graph has at most the states of silence, so a large one need not be read."""
    if graph.stat().st_size < 200_000:
        arcs = map(fields, output_of(["fstprint", "--numeric", graph]).splitlines())
        if not any(len(arc) > 3 and arc[3] != "0" for arc in arcs):
            raise RecipeError(f"the graph would be empty, since {why}.")


def mkgraph() -> None:
    command = Command("Builds the decoding graph HCLG.fst.", "lang", "model", "graph")
    command.option("transition-scale", 1.0, "multiplies the transition costs")
    command.option("self-loop-scale", 0.1, "multiplies the self-loop costs; 1 for chain models")
    command.job_options()
    args = command.parse()
    lang, folder = args.lang, args.graph
    tree, model = args.model / "tree", args.model / "final.mdl"
    require(lang / "G.fst", remedy="run utils/format_lm.sh")
    require(lang / "L_disambig.fst", tree, model)
    check_same_phones(lang, args.model)
    if (args.model / "frame_subsampling_factor").exists() and args.self_loop_scale != 1:
        say("warning: chain models need --self-loop-scale 1.0.")
    protect_from_step([lang / "G.fst", tree, model], folder, "HCLG.fst*", "CLG.fst", "Ha.fst")
    _refuse_if_wordless(lang / "G.fst", f"{lang / 'G.fst'} has no words; run utils/format_lm.sh")
    info = numbers_of("tree-info", tree)
    jobs = Jobs(args.cmd, args.nj, folder)
    labels, clg, h, symbols = (
        folder / n for n in ("ilabels", "CLG.fst", "Ha.fst", "disambig_tid.int")
    )
    determinize = ["fstdeterminizestar", "--use-log=true"]
    context = flags(
        context_size=info["context-width"],
        central_position=info["central-position"],
        read_disambig_syms=lang / "phones/disambig.int",
    )
    jobs.run(
        "clg",
        ["fsttablecompose", lang / "L_disambig.fst", lang / "G.fst"],
        determinize,
        ["fstminimizeencoded"],
        ["fstpushspecial"],
        ["fstcomposecontext", *context, labels, "-", clg],
    )
    _refuse_if_wordless(
        clg,
        f"{lang / 'G.fst'} has no sentence that {lang / 'L_disambig.fst'} can pronounce; give it a "
        "final state, and the ids of words.txt",
    )
    options = flags(disambig_syms_out=symbols, transition_scale=args.transition_scale)
    jobs.run("h", ["make-h-transducer", *options, labels, tree, model, h])
    partial = folder / "HCLG.fst.partial"
    jobs.run(
        "hclg",
        ["fsttablecompose", h, clg],
        determinize,
        ["fstrmsymbols", symbols],
        ["fstrmepslocal"],
        ["fstminimizeencoded"],
        ["add-self-loops", *flags(self_loop_scale=args.self_loop_scale), model],
        ["fstconvert", "--fst_type=const", "-", partial],
    )
    mirror(lang, folder, "words.txt", "phones.txt", "oov.txt", "phones")
    write_lines(folder / "num_pdfs", [info["num-pdfs"]])
    partial.replace(folder / "HCLG.fst")
    for scratch in (labels, clg, h):
        scratch.unlink()
    say(f"{folder / 'HCLG.fst'} takes {(folder / 'HCLG.fst').stat().st_size / 1e6:.1f} MB.")
