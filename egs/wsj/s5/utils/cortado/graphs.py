"""Decoding graphs, whole or in the two parts of a lookahead graph."""

import argparse
from pathlib import Path

from .arpa import check_shares_words, unzip_command
from .cli import Command, RecipeError, require, say
from .files import fields, mirror, read_lines, read_table, read_words, write_lines, write_rows
from .jobs import Jobs, flags, numbers_of, output_of, pipeline
from .lang import check_same_phones
from .protection import protect_from_step

DISAMBIG = "disambig_tid.int"


def _refuse_if_wordless(graph: Path, why: str) -> None:
    """Such a graph has at most the states of silence, so a large one need not be read."""
    if graph.stat().st_size < 200_000:
        arcs = map(fields, output_of(["fstprint", "--numeric", graph]).splitlines())
        if not any(len(arc) > 3 and arc[3] != "0" for arc in arcs):
            raise RecipeError(f"the graph would be empty, since {why}.")


def _command(about: str, *paths: str) -> Command:
    command = Command(about, "lang", "model", *paths)
    command.option("transition-scale", 1.0, "multiplies the transition costs")
    command.option("self-loop-scale", 0.1, "multiplies the self-loop costs; 1 for chain models")
    command.job_options()
    return command


class _Build:
    """What both kinds of graph share: the checks, and the phones' contexts and HMMs."""

    def __init__(self, args: argparse.Namespace, arpa: "Path | None", *outputs: str) -> None:
        self.args, lang, folder = args, args.lang, args.graph
        self.tree, self.model = args.model / "tree", args.model / "final.mdl"
        grammar = arpa or lang / "G.fst"
        require(grammar, remedy="" if arpa else "run utils/format_lm.sh")
        require(lang / "L_disambig.fst", self.tree, self.model)
        check_same_phones(lang, args.model)
        if (args.model / "frame_subsampling_factor").exists() and args.self_loop_scale != 1:
            say("warning: chain models need --self-loop-scale 1.0.")
        self.scratch = self.labels, self.with_context, self.h = [
            folder / name for name in ("ilabels", "CLG.fst", "Ha.fst")
        ]
        protect_from_step([grammar, self.tree, self.model], folder, *outputs, "CLG.fst", "Ha.fst")
        if arpa:
            check_shares_words(arpa, lang / "words.txt", read_table(lang / "words.txt"))
        else:
            _refuse_if_wordless(grammar, f"{grammar} has no words; run utils/format_lm.sh")
        self.info = numbers_of("tree-info", self.tree)
        self.jobs = Jobs.of(args, folder)

    def add_context(self) -> list[object]:
        """The command that ends a pipeline whose transducer reads phones."""
        options = flags(
            context_size=self.info["context-width"],
            central_position=self.info["central-position"],
            read_disambig_syms=self.args.lang / "phones/disambig.int",
        )
        return ["fstcomposecontext", *options, self.labels, "-", self.with_context]

    def add_hmms(self) -> list[object]:
        """The command that starts the next pipeline, whose transducer reads transition ids."""
        options = flags(
            disambig_syms_out=self.args.graph / DISAMBIG,
            transition_scale=self.args.transition_scale,
        )
        self.jobs.run(
            "h", ["make-h-transducer", *options, self.labels, self.tree, self.model, self.h]
        )
        return ["fsttablecompose", self.h, self.with_context]

    def finish(self, *names: str) -> None:
        """Each of `names` has been written with the suffix .partial."""
        folder = self.args.graph
        mirror(self.args.lang, folder, "words.txt", "phones.txt", "oov.txt", "phones")
        write_lines(folder / "num_pdfs", [self.info["num-pdfs"]])
        for scratch in self.scratch:
            scratch.unlink()
        for name in names:
            (folder / f"{name}.partial").replace(folder / name)
            if name.endswith(".fst"):
                say(f"{folder / name} takes {(folder / name).stat().st_size / 1e6:.1f} MB.")


def mkgraph() -> None:
    args = _command("Builds the decoding graph HCLG.fst.", "graph").parse()
    lang, folder = args.lang, args.graph
    build = _Build(args, None, "HCLG.fst*")
    determinize = ["fstdeterminizestar", "--use-log=true"]
    build.jobs.run(
        "clg",
        ["fsttablecompose", lang / "L_disambig.fst", lang / "G.fst"],
        determinize,
        ["fstminimizeencoded"],
        ["fstpushspecial"],
        build.add_context(),
    )
    _refuse_if_wordless(
        build.with_context,
        f"{lang / 'G.fst'} has no sentence that {lang / 'L_disambig.fst'} can pronounce; give it a "
        "final state, and the ids of words.txt",
    )
    build.jobs.run(
        "hclg",
        build.add_hmms(),
        determinize,
        ["fstrmsymbols", folder / DISAMBIG],
        ["fstrmepslocal"],
        ["fstminimizeencoded"],
        ["add-self-loops", *flags(self_loop_scale=args.self_loop_scale), build.model],
        ["fstconvert", "--fst_type=const", "-", folder / "HCLG.fst.partial"],
    )
    build.finish("HCLG.fst")


def _renumber_lexicon(folder: Path) -> None:
    """Gives the copy of align_lexicon.int the ids of a graph from an ARPA model."""
    lexicon = folder / "phones/align_lexicon.int"
    if lexicon.exists():
        new = {"0": "0", **read_table(folder / "relabel")}
        rows = [fields(line) for line in read_lines(lexicon)]
        write_rows(lexicon, ([new[row[0]], new[row[1]], *row[2:]] for row in rows))


def mkgraph_lookahead() -> None:
    command = _command("Builds HCLr.fst and Gr.fst, which decoders compose as they go.")
    about = "an ARPA model to use in place of lang/G.fst; it renumbers the words"
    command.add_argument("arpa", nargs="?", type=Path, help=about)
    command.add_argument("graph", type=Path)
    about = "leave the word of lang/oov.txt out of the grammar"
    command.add_argument("--remove-oov", action="store_true", help=about)
    command.add_argument("--compose-graph", action="store_true", help="also write HCLG.fst")
    args = command.parse()
    lang, folder = args.lang, args.graph
    names = ["HCLr.fst", "Gr.fst", "words.txt", "relabel"] + ["HCLG.fst"] * args.compose_graph
    partial = {name: folder / f"{name}.partial" for name in names}
    if (folder / "HCLG.fst").exists() and not args.compose_graph:
        raise RecipeError(
            f"decoders would prefer {folder / 'HCLG.fst'} to the new graph; remove it, write to "
            "another folder, or give --compose-graph."
        )
    require(lang / "words.txt")
    protect_from_step([lang / "words.txt"], folder, "words.txt")
    options = flags(write_relabeling=partial["relabel"], disambig_syms=folder / DISAMBIG)
    if args.compose_graph:
        options += flags(write_composed=partial["HCLG.fst"])
    grammar = lang / "G.fst"
    if args.remove_oov:
        require(lang / "oov.txt", lang / "oov.int")
    if args.arpa:
        grammar = f"{pipeline(unzip_command(args.arpa))} |"
        oov = read_words(lang / "oov.txt")[0] if args.remove_oov else ""
        options += flags(arpa=True, omit_word=oov)
    elif args.remove_oov:
        remove = ["fstrmsymbols", *flags(remove_arcs=True, apply_to_output=True), lang / "oov.int"]
        grammar = f"{pipeline([*remove, grammar])} |"

    build = _Build(args, args.arpa, *(f"{name}*" for name in names))
    build.jobs.run("cl", ["fstdeterminizestar", lang / "L_disambig.fst"], build.add_context())
    loops = flags(self_loop_scale=args.self_loop_scale, disambig_syms=folder / DISAMBIG)
    outputs = [partial[name] for name in ("HCLr.fst", "Gr.fst", "words.txt")]
    build.jobs.run(
        "hclr",
        build.add_hmms(),
        ["fstdeterminizestar"],
        ["fstminimizeencoded"],
        ["add-self-loops", *loops, build.model],
        ["make-lookahead-graph", *options, "-", grammar, lang / "words.txt", *outputs],
    )
    build.finish(*names)
    if args.arpa:
        _renumber_lexicon(folder)
