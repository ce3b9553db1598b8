"""Making dict directories: from a bare lexicon, and with probabilities from alignments."""

import itertools
from collections import Counter, defaultdict
from collections.abc import Iterator
from pathlib import Path

from . import lexicon
from .cli import Command, RecipeError, say
from .exported import ExportedModel, without_position
from .files import fields, mirror, read_lines, read_rows, read_table, write_lines, write_rows
from .gmm import write_transcripts
from .jobs import Jobs, from_gzip
from .protection import protect_from_step
from .raw_lexicon import read_raw_lexicon
from .shards import numbered

PHONE_LISTS = ("silence_phones.txt", "nonsilence_phones.txt", "optional_silence.txt")
PHONE_LISTS_AND_QUESTIONS = (*PHONE_LISTS, "extra_questions.txt")
DICT_FILES = (*PHONE_LISTS_AND_QUESTIONS, "silprob.txt", *lexicon.LEXICON_FILES)


def _write_lexicons(folder: Path, entries: list[lexicon.Pronunciation]) -> None:
    for stale in ("lexiconp.txt", "lexiconp_silprob.txt", "silprob.txt"):
        (folder / stale).unlink(missing_ok=True)
    write_rows(folder / "lexicon.txt", ((word, *phones) for word, phones, _ in entries))
    if any(entry.numbers != (1.0,) for entry in entries):
        write_rows(folder / "lexiconp.txt", ((w, n[0], *phones) for w, phones, n in entries))
    if after := [entry.numbers[1] for entry in entries if len(entry.numbers) > 1]:
        # A lexicon says nothing of a sentence's ends, so they and the other words get the mean.
        mean = round(sum(after) / len(after), 4)
        rows = ((w, *n, *(mean, 1, 1) * (len(n) == 1), *phones) for w, phones, n in entries)
        write_rows(folder / "lexiconp_silprob.txt", rows)
        ends = [("<s>", mean), ("</s>_s", 1), ("</s>_n", 1), ("overall", mean)]
        write_rows(folder / "silprob.txt", ends)


def prepare_dict() -> None:
    about = (
        "Makes a dict directory from a lexicon of words and their phones, which may have "
        "probabilities and comments. It adds the phones SIL and SPN, and groups phones that "
        "differ only in a final digit, such as stress."
    )
    command = Command(about, "lexicon", "dictionary")
    command.option("oov", "<UNK>", "the word to add for those outside the lexicon")
    command.option("model", "", "an exported model, whose phones are taken instead")
    args = command.parse()
    protect_from_step([args.lexicon], args.dictionary, *DICT_FILES)
    entries = read_raw_lexicon(args.lexicon)
    silence, unknown, phones = ["SIL", "SPN"], "SPN", {p for entry in entries for p in entry.phones}
    if args.model:
        model = ExportedModel(Path(args.model))
        model.check_phones(args.lexicon, entries)
        silence, unknown, phones = model.silence, model.unknown_phone(), set(model.phones)
    if all(entry.word != args.oov for entry in entries):
        entries.append(lexicon.Pronunciation(args.oov, (unknown,)))
    variants: dict[str, list[str]] = defaultdict(list)
    by_digit: dict[str, list[str]] = defaultdict(list)
    for phone in sorted(phones.difference(silence)):
        base = phone.rstrip("0123456789") or phone
        variants[base].append(phone)
        by_digit[phone[len(base) :]].append(phone)
    folder = args.dictionary
    _write_lexicons(folder, sorted(entries))
    write_lines(folder / "silence_phones.txt", silence)
    write_lines(folder / "optional_silence.txt", silence[:1])
    write_rows(folder / "nonsilence_phones.txt", variants.values())
    write_rows(folder / "extra_questions.txt", [silence, *by_digit.values()])


def _sentences(prons: list[Path], lang: Path) -> Iterator[list[str]]:
    """Each item is a word and its phones, or "" for silence."""
    words = {number: word for word, number in read_table(lang / "words.txt").items()}
    phones = {n: without_position(p) for p, n in read_table(lang / "phones.txt").items()}
    rows = (fields(line) for path in prons for line in read_lines(path))
    for _, sentence in itertools.groupby(rows, lambda row: row[0]):
        yield [
            "" if word == "0" else " ".join([words[word], *map(phones.__getitem__, ids)])
            for _, _, _, word, *ids in sentence
        ]


def get_prons() -> None:
    about = "Counts the pronunciations in a model's alignments, and the silences between them."
    command = Command(about, "data", "lang", "model")
    command.job_options()
    args = command.parse()
    folder, model = args.model, args.model / "final.mdl"
    text, archives = write_transcripts(args.data, args.lang, folder), numbered(folder, "ali.{}.gz")
    prons = [folder / f"prons.{number + 1}.txt" for number in range(len(archives))]
    boundaries = args.lang / "phones/word_boundary.int"
    array = [
        [
            ["linear-to-nbest", from_gzip(archive), text, "", "", "ark:-"],
            ["lattice-align-words", boundaries, model, "ark:-", "ark:-"],
            ["nbest-to-prons", model, "ark:-", output],
        ]
        for archive, output in zip(archives, prons)
    ]
    Jobs.of(args, folder).run_array("prons", array)
    pairs: Counter[tuple[str, str]] = Counter()
    # Silence before it, none before it, silence after it, none after it.
    gaps: dict[str, list[int]] = defaultdict(lambda: [0, 0, 0, 0])
    for sentence in _sentences(prons, args.lang):
        previous, was_silent = "<s>", False
        for item in [*sentence, "</s>"]:
            if item:
                pairs[previous, item] += 1
                gaps[item][0 if was_silent else 1] += 1
                gaps[previous][2 if was_silent else 3] += 1
            previous, was_silent = item or previous, not item
    counts = [(gap[0] + gap[1], item) for item, gap in gaps.items() if " " in item]
    write_rows(folder / "pron_counts_nowb.txt", sorted(counts, reverse=True))
    write_rows(folder / "sil_counts_nowb.txt", ([*gaps[item], item] for item in sorted(gaps)))
    lines = (f"{count}\t{left}\t{right}" for (left, right), count in sorted(pairs.items()))
    write_lines(folder / "pron_bigram_counts_nowb.txt", lines)
    say(f"counted {sum(count for count, _ in counts)} words in {len(counts)} pronunciations.")


class _SilenceModel:
    """Each estimate is smoothed with a weight of two observations."""

    def __init__(self, gap_counts: Path, pair_counts: Path) -> None:
        self.gaps = {" ".join(r[4:]): list(map(float, r[:4])) for r in read_rows(gap_counts)}
        silent, joined = (sum(gap[i] for gap in self.gaps.values()) for i in (2, 3))
        self.overall = (silent + 1) / (silent + joined + 2)
        # The silences before each pronunciation, were they up to the word before alone.
        self.expected: dict[str, float] = defaultdict(float)
        for line in read_lines(pair_counts):
            count, left, right = (" ".join(fields(part)) for part in line.split("\t"))
            self.expected[right] += float(count) * self.after(left)

    def after(self, item: str) -> float:
        _, _, silent, joined = self.gaps.get(item, [0.0] * 4)
        return min(max((silent + 2 * self.overall) / (silent + joined + 2), 0.01), 0.99)

    def corrections(self, item: str) -> tuple[float, float]:
        silent, joined, _, _ = self.gaps.get(item, [0.0] * 4)
        expected = self.expected[item]
        return (silent + 2) / (expected + 2), (joined + 2) / (silent + joined - expected + 2)


def add_pronprobs() -> None:
    command = Command("Copies a dict directory, with probabilities from get_prons.sh.", "source")
    about = "pron_counts_nowb.txt, and optionally sil_counts_nowb.txt and the bigram counts"
    command.add_argument("counts", type=Path, nargs="+", help=about)
    command.add_argument("target", type=Path)
    command.option("max-normalize", True, "give each word's likeliest pronunciation 1")
    args = command.parse()
    if len(args.counts) not in (1, 3):
        raise RecipeError(f"give {about}.")
    protect_from_step([args.source, *args.counts], args.target, *DICT_FILES)
    counts = {tuple(row[1:]): float(row[0]) for row in read_rows(args.counts[0])}
    by_word: dict[str, dict[lexicon.Phones, float]] = defaultdict(dict)
    # The source's own probability counts as one observation, so words that were not heard keep it.
    for word, phones, numbers in lexicon.read_dictionary(args.source).pronunciations:
        by_word[word][phones] = numbers[0] + counts.get((word, *phones), 0)
    scale = max if args.max_normalize else sum
    rows = [
        (word, f"{count / scale(variants.values()):.6g}", " ".join(phones))
        for word, variants in sorted(by_word.items())
        for phones, count in variants.items()
    ]
    mirror(args.source, args.target, *PHONE_LISTS_AND_QUESTIONS)
    write_rows(args.target / "lexicon.txt", ((word, phones) for word, _, phones in rows))
    write_rows(args.target / "lexiconp.txt", rows)
    with_silence = args.target / "lexiconp_silprob.txt"
    with_silence.unlink(missing_ok=True)
    if len(args.counts) == 1:
        return
    model = _SilenceModel(*args.counts[1:])
    ends = zip(("</s>_s", "</s>_n"), model.corrections("</s>"))
    boundary = [("<s>", model.after("<s>")), *ends, ("overall", model.overall)]
    write_rows(args.target / "silprob.txt", boundary)

    def silence_of(item: str) -> str:
        return " ".join(f"{value:.3g}" for value in (model.after(item), *model.corrections(item)))

    write_rows(with_silence, ((w, p, silence_of(f"{w} {phones}"), phones) for w, p, phones in rows))
