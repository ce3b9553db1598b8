"""Lang directories: the symbols, phone sets, topology and lexicon FSTs."""

import argparse
import shutil
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from . import lexicon
from .cli import Command, RecipeError, require, say
from .files import STANDARD_STREAM, in_order, mirror, read_rows, read_table, write_lines, write_rows
from .jobs import flags, output_of
from .protection import protect_from_step

POSITIONS = {"": "nonword", "_B": "begin", "_E": "end", "_I": "internal", "_S": "singleton"}
LANG_FILES = ("phones.txt", "words.txt", "topo", "oov.txt", "oov.int", "L.fst", "L_disambig.fst")
Hmm = list[str]


def _state(number: int, targets: Sequence[int]) -> str:
    """Two targets are the state itself, which is likelier, and the next."""
    shares = (0.75, 0.25) if len(targets) == 2 else [1 / len(targets)] * len(targets)
    arcs = " ".join(f"<Transition> {target} {share}" for target, share in zip(targets, shares))
    return f"<State> {number} <PdfClass> {number} {arcs} </State>"


def _linear_hmm(size: int) -> Hmm:
    return [_state(number, (number, number + 1)) for number in range(size)]


def _silence_hmm(size: int) -> Hmm:
    """The states between the first and the last follow each other in any order."""
    if size < 3:
        return _linear_hmm(size)
    middle = [_state(number, range(1, size)) for number in range(1, size - 1)]
    return [_state(0, range(size - 1)), *middle, _linear_hmm(size)[-1]]


def _topology(*entries: tuple[Iterable[object], Hmm]) -> Iterator[str]:
    yield "<Topology>"
    for phones, hmm in entries:
        yield from ("<TopologyEntry>", "<ForPhones>", " ".join(map(str, phones)), "</ForPhones>")
        yield from (*hmm, f"<State> {len(hmm)} </State>", "</TopologyEntry>")
    yield "</Topology>"


def chain_topology(phones: Iterable[int]) -> Iterator[str]:
    """A phone's first frame has one pdf, and any further frames another."""
    classes = "<ForwardPdfClass> 0 <SelfLoopPdfClass> 1"
    state = f"<State> 0 {classes} <Transition> 0 0.5 <Transition> 1 0.5 </State>"
    return _topology((sorted(phones), [state]))


def gen_topo() -> None:
    command = Command("Prints the topology of chain models.")
    for name in ("nonsilence", "silence"):
        command.add_argument(name, type=lambda text: [int(phone) for phone in text.split(":")])
    args = command.parse()
    write_lines(STANDARD_STREAM, chain_topology(args.nonsilence + args.silence))


def copy_lang(source: Path, target: Path) -> None:
    require(*(source / name for name in LANG_FILES), remedy="run utils/prepare_lang.sh")
    mirror(source, target, *LANG_FILES, "phones", "G.fst", "G.carpa")


def prepare_chain_lang() -> None:
    args = Command("Copies a lang directory with the chain topology.", "source", "target").parse()
    protect_from_step([args.source], args.target, "topo")
    copy_lang(args.source, args.target)
    phones = [int(phone) for row in read_rows(args.source / "phones/sets.int") for phone in row]
    write_lines(args.target / "topo", chain_topology(phones))


def _phone_ids(phones: list[str], disambiguation: list[str], table: str) -> dict[str, int]:
    """In the order given, or with the numbers that the file `table` has for the phones."""
    if not table:
        return {symbol: n for n, symbol in enumerate(["<eps>", *phones, *disambiguation])}
    known = {k: int(v) for k, v in read_table(Path(table)).items() if v.isdecimal() and k[0] != "#"}
    for phone in phones:
        if not known.get(phone):
            raise RecipeError(
                f"{table} has no number for the phone {phone}; use its phones in the lexicon, "
                "and the --position-dependent-phones that it was made with."
            )
    ids = {"<eps>": 0, **{phone: known[phone] for phone in sorted(phones, key=known.__getitem__)}}
    if len(set(ids.values())) < len(ids):
        raise RecipeError(f"{table} gives two phones one number; give a lang's phones.txt.")
    return ids | {symbol: n for n, symbol in enumerate(disambiguation, max(known.values()) + 1)}


class _PhoneFiles:
    def __init__(self, folder: Path, ids: dict[str, int]) -> None:
        shutil.rmtree(folder / "phones", ignore_errors=True)
        self.folder = folder / "phones"
        self.ids = ids
        write_rows(folder / "phones.txt", self.ids.items())

    def write(self, name: str, rows: list[list[str]], phones: slice = slice(None)) -> None:
        """As NAME.txt, and as NAME.int with ids in the columns `phones`."""
        write_rows(self.folder / f"{name}.txt", rows)
        numbered = [list(row) for row in rows]
        for row in numbered:
            row[phones] = [str(self.ids[phone]) for phone in row[phones]]
        write_rows(self.folder / f"{name}.int", numbered)

    def write_list(self, name: str, phones: list[str]) -> None:
        phones = sorted(phones, key=self.ids.__getitem__)
        self.write(name, [[phone] for phone in phones])
        write_lines(self.folder / f"{name}.csl", [":".join(str(self.ids[p]) for p in phones)])


def _write_phones(
    args: argparse.Namespace, words: lexicon.Dictionary, disambiguation: list[str]
) -> _PhoneFiles:
    silent = [phone for line in words.silence for phone in line]
    spoken = [phone for line in words.nonsilence for phone in line]
    endings = list(POSITIONS) if args.position_dependent_phones else [""]

    def marked(phones: list[str]) -> list[str]:
        return [p + e for p in phones for e in endings if e or p in silent or len(endings) == 1]

    ids = _phone_ids(marked(silent + spoken), disambiguation, args.phone_symbol_table)
    files = _PhoneFiles(args.lang, ids)
    files.write_list("silence", marked(silent))
    files.write_list("context_indep", marked(silent))
    files.write_list("nonsilence", marked(spoken))
    files.write_list("optional_silence", [words.optional_silence])
    files.write_list("disambig", disambiguation)
    silence_sets = [silent] if args.share_silence_phones else words.silence
    sets = [marked(line) for line in silence_sets + words.nonsilence]
    files.write("sets", sets)
    roots = [["shared", "split", *phones] for phones in sets]
    if args.share_silence_phones:
        roots[0][:2] = "not-shared", "not-split"
    files.write("roots", roots, slice(2, None))
    questions = [marked(line) for line in words.extra_questions]
    if args.position_dependent_phones:
        questions += [[phone + ending for phone in spoken] for ending in endings[1:]]
        questions += [[phone + ending for phone in silent] for ending in endings]
        kinds = [[p, POSITIONS["" if p in silent else p[-2:]]] for p in marked(silent + spoken)]
        files.write("word_boundary", kinds, slice(1))
    files.write("extra_questions", questions)
    speech = map(files.ids.get, marked(spoken)), _linear_hmm(args.num_nonsil_states)
    silence = map(files.ids.get, marked(silent)), _silence_hmm(args.num_sil_states)
    write_lines(args.lang / "topo", _topology(speech, silence))
    return files


def _compile(lines: Iterable[str], args: argparse.Namespace, name: str, *edit: object) -> None:
    text = args.scratch / f"{name}.txt"
    write_lines(text, lines)
    tables = flags(isymbols=args.lang / "phones.txt", osymbols=args.lang / "words.txt")
    sort = ["fstarcsort", "--sort_type=olabel", "-", args.lang / name]
    output_of(["fstcompile", *tables, text], edit or ["cat"], sort)


def prepare_lang() -> None:
    command = Command("Makes a lang directory from a dict directory.", "dictionary")
    command.add_argument("oov", help="the word that stands for those outside the lexicon")
    command.add_argument("scratch", type=Path)
    command.add_argument("lang", type=Path)
    command.option("position-dependent-phones", True, "mark phones with their place in the word")
    command.option("num-sil-states", 5, "HMM states of a silence phone")
    command.option("num-nonsil-states", 3, "HMM states of any other phone")
    command.option("share-silence-phones", False, "give all silence phones the same pdfs")
    command.option("sil-prob", 0.5, "probability of silence between words")
    command.option("phone-symbol-table", "", "a trained model's phones.txt, whose numbers are kept")
    args = command.parse()
    if not 0 <= args.sil_prob < 1 or min(args.num_sil_states, args.num_nonsil_states) < 1:
        raise RecipeError("--sil-prob must be from 0 to below 1, and HMMs must have states.")
    protect_from_step([args.dictionary], args.lang, *LANG_FILES, "phones")
    source = lexicon.read_dictionary(args.dictionary)
    entries = source.pronunciations
    vocabulary = in_order({entry.word for entry in entries})
    if args.oov not in vocabulary:
        raise RecipeError(f"{args.oov} is not a word of {args.dictionary}; add it.")
    if args.position_dependent_phones:
        entries = [e._replace(phones=lexicon.with_positions(e.phones)) for e in entries]
    unique, highest = lexicon.disambiguated(entries)
    gap = f"#{highest + 1}"

    files = _write_phones(args, source, [f"#{number}" for number in range(highest + 2)])
    ids = {word: n for n, word in enumerate(["<eps>", *vocabulary, *lexicon.RESERVED_WORDS[1:]])}
    write_rows(args.lang / "words.txt", ids.items())
    write_lines(args.lang / "oov.txt", [args.oov])
    write_lines(args.lang / "oov.int", [ids[args.oov]])
    loops = [files.folder / f"wdisambig_{side}.int" for side in ("phones", "words")]
    write_lines(loops[0], [files.ids["#0"]])
    write_lines(loops[1], [ids["#0"]])
    write_lines(files.folder / "wdisambig.txt", ["#0"])
    silence = source.optional_silence
    spelled = sorted([("<eps>", (silence,)), *((entry.word, entry.phones) for entry in entries)])
    write_rows(files.folder / "align_lexicon.txt", ([w, w, *phones] for w, phones in spelled))
    numbered = ([ids[w], ids[w], *map(files.ids.get, phones)] for w, phones in spelled)
    write_rows(files.folder / "align_lexicon.int", numbered)

    if source.boundary_probs:
        plain = lexicon.silprob_fst(entries, silence, "<eps>", source.boundary_probs)
        determinable = lexicon.silprob_fst(unique, silence, gap, source.boundary_probs)
    else:
        plain = lexicon.plain_fst(entries, (silence,), args.sil_prob)
        determinable = lexicon.plain_fst(unique, (silence, gap), args.sil_prob)
    _compile(plain, args, "L.fst")
    _compile(determinable, args, "L_disambig.fst", "fstaddselfloops", *loops)
    say(f"{args.lang} has {len(vocabulary)} words and {len(entries)} pronunciations.")


def check_same_phones(lang: Path, model_dir: Path) -> None:
    def phones_of(folder: Path) -> dict[str, str]:
        return {k: v for k, v in read_table(folder / "phones.txt").items() if k[0] != "#"}

    if (model_dir / "phones.txt").exists() and phones_of(lang) != phones_of(model_dir):
        raise RecipeError(
            f"{model_dir} has other phones than {lang}; use the lang it was trained on."
        )
