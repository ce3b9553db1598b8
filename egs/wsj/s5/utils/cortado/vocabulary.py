"""New words and a new language model for an exported model."""

import argparse
import shutil
import subprocess
import tempfile
from pathlib import Path

from .arpa import words_of
from .cli import Command, RecipeError, require, say
from .exported import ExportedModel, without_position
from .files import mirror, read_lines, read_rows, write_rows
from .ivectors import export_graph
from .jobs import flags
from .lexicon import Pronunciation
from .protection import files_under, protect
from .raw_lexicon import read_raw_lexicon

UTILS = Path(__file__).parents[1]


def _step(script: str, *arguments: object) -> None:
    if subprocess.run([UTILS / script, *map(str, arguments)]).returncode != 0:
        raise RecipeError(f"utils/{script} failed, for the reason above.")


def _own_words(model: Path) -> list[Pronunciation]:
    path = model / "graph/phones/align_lexicon.txt"
    return [
        Pronunciation(word, tuple(map(without_position, phones)))
        for word, _, *phones in (read_rows(path) if path.exists() else [])
        if word != "<eps>"
    ]


def _make_graph(
    args: argparse.Namespace, model: ExportedModel, entries: list[Pronunciation], work: Path
) -> None:
    lexicon, lang, arpa = work / "lexicon.txt", work / "lang", args.lm or work / "lm.arpa"
    rows = ((word, f"{numbers[0]:g}", *phones) for word, phones, numbers in entries)
    write_rows(lexicon, rows)
    _step("prepare_dict.sh", *flags(model=model.dir, oov=args.oov), lexicon, work / "dict")
    options = flags(phone_symbol_table=model.dir / "phones.txt")
    options += flags(position_dependent_phones=model.has_positions)
    _step("prepare_lang.sh", *options, "--", work / "dict", args.oov, work / "tmp", lang)
    if args.text:
        write_rows(work / "data/text", enumerate(read_lines(Path(args.text))))
        _step("train_lm.sh", f"--order={args.order}", work / "data", lang, arpa)
    _step("format_lm.sh", lang, Path(arpa).absolute(), lang)
    options = flags(self_loop_scale=1.0 if model.subsampling() > 1 else 0.1)
    options += flags(cmd=args.cmd, nj=args.nj)
    _step("mkgraph.sh", *options, lang, model.dir, work / "graph")


def change_vocabulary() -> None:
    about = "Copies an exported model, with a graph for more words and another language model."
    command = Command(about, "model", "dir")
    command.option("words", "", "a lexicon to add to the model's own")
    command.option("lm", "", "an ARPA model")
    command.option("text", "", "or sentences, one on each line, to estimate a model from")
    command.option("order", 3, "the longest n-grams of that")
    command.option("oov", "<UNK>", "the word for those outside the lexicon")
    command.job_options()
    args = command.parse()
    if bool(args.lm) == bool(args.text):
        raise RecipeError("give either --lm or --text.")
    model, folder = ExportedModel(args.model.absolute()), args.dir.absolute()
    given = [Path(name) for name in (args.words, args.lm, args.text) if name]
    require(*given)
    names = [path.name for path in model.dir.iterdir() if path.name != "graph"]
    written = [folder / name for name in (*names, "graph")]
    if folder.resolve().is_relative_to(model.dir.resolve()):
        raise RecipeError(f"{args.dir} is within {args.model}; write to another folder.")
    protect([*given, *files_under(model.dir)], written, "write to another folder")
    added = read_raw_lexicon(Path(args.words)) if args.words else []
    model.check_phones(Path(args.words), added)
    own = _own_words(model.dir)
    if not own and not added:
        raise RecipeError(f"{args.model} has no graph/phones/align_lexicon.txt; give --words.")
    if args.lm and not Path(args.lm).is_fifo():
        new = {entry.word for entry in added} - {entry.word for entry in own}
        if unheard := new.difference(words_of(Path(args.lm))):
            say(
                f"warning: {len(unheard)} new words, such as {min(unheard)}, are not in "
                f"{args.lm}, and so will never be heard."
            )
    folder.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".", dir=folder) as work:
        _make_graph(args, model, added + own, Path(work))
        shutil.rmtree(folder / "graph", ignore_errors=True)
        mirror(model.dir, folder, *names)
        export_graph(Path(work, "graph"), folder)
