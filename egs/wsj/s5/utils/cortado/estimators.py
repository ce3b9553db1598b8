"""Estimating n-gram models: here for small texts, and by KenLM or IRSTLM for large ones."""

import math
import shutil
import tempfile
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path

from .arpa import arpa_lines, ngrams
from .cli import RecipeError, say
from .files import read_lines, write_lines, write_rows
from .jobs import output_of

Ngram = tuple[str, ...]
TOOLS = ("auto", "builtin", "kenlm", "irstlm")
# Words of text at which witten_bell() takes about half a gigabyte.
LARGE_TEXT = 1_000_000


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


def _program(tool: str) -> list[str]:
    """Empty if the tool is not installed. Debian reaches IRSTLM's programs through one script."""
    if tool == "kenlm":
        return ["lmplz"] * bool(shutil.which("lmplz"))
    return ["tlm"] if shutil.which("tlm") else ["irstlm", "tlm"] * bool(shutil.which("irstlm"))


def choose_tool(tool: str, num_words: int) -> str:
    if tool not in TOOLS:
        raise RecipeError(f"--tool must be one of {', '.join(TOOLS)}.")
    if tool in TOOLS[2:] and not _program(tool):
        raise RecipeError(f"--tool {tool} needs KenLM's lmplz or IRSTLM's tlm on PATH.")
    if tool != "auto" or num_words < LARGE_TEXT:
        return "builtin" if tool == "auto" else tool
    if (tool := next(filter(_program, TOOLS[2:]), "builtin")) == "builtin":
        say(f"warning: {num_words} words need much memory; KenLM or IRSTLM would need less.")
    return tool


def _run(tool: str, text: Path, order: int, num_words: int, arpa: Path) -> None:
    if tool == "kenlm":
        options = ["-o", order, "-S", "1G", "-T", arpa.parent, "--discount_fallback"]
        options += ["--vocab_pad", num_words + 1, "--text", text, "--arpa", arpa]
        output_of([*_program(tool), *options])
    else:
        # It gives a name to a shell, so it gets none of the user's.
        inside = ["env", "-C", arpa.parent, *_program(tool)]
        output_of([*inside, f"-tr={text.name}", f"-n={order}", "-lm=wb", f"-o={arpa.name}"])


def _renamed(arpa: Path, names: dict[str, str], unseen: list[str], share: int) -> Iterator[str]:
    """The tool's model in our words, with each unseen word given a share of its <unk>."""

    def rows() -> Iterator[tuple[int, str]]:
        for order, row in ngrams(read_lines(arpa), arpa):
            words = row[1 : order + 1]
            if not row:
                yield 0, f"\n\\{order}-grams:"
            elif words == ["<unk>"]:
                cost = float(row[0]) - math.log10(share)
                yield from ((1, f"{cost:.6f}\t{word}") for word in unseen)
            elif "<unk>" not in words and "<s>" not in words[1:] and "</s>" not in words[:-1]:
                text = " ".join(map(names.__getitem__, words))
                yield order, "\t".join([row[0], text, *row[order + 1 :]])

    counts = Counter(order for order, _ in rows())
    yield "\\data\\"
    yield from (f"ngram {order}={counts[order]}" for order in range(1, counts[0] + 1))
    yield from (line for _, line in rows())
    yield "\n\\end\\"


def estimate(
    tool: str, sentences: Iterable[list[str]], words: set[str], order: int, arpa: Path
) -> None:
    """Writes a model in which each of `words` is possible. The sentences have no others."""
    if tool == "builtin":
        return write_lines(arpa, arpa_lines(witten_bell(sentences, words, order)))
    # The tools see numbers, since they reserve some words and split others.
    numbers = {word: str(number) for number, word in enumerate(sorted(words))}
    unseen, edges = set(words), (["<s>"], ["</s>"]) if tool == "irstlm" else ([], [])

    def numbered(sentence: list[str]) -> list[str]:
        unseen.difference_update(sentence)
        return [*edges[0], *map(numbers.__getitem__, sentence), *edges[1]]

    arpa.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".", dir=arpa.parent.absolute()) as scratch:
        text, model = Path(scratch, "text"), Path(scratch, "model.arpa")
        write_rows(text, map(numbered, sentences))
        _run(tool, text, order, len(words), model)
        names = {"<s>": "<s>", "</s>": "</s>", **{n: word for word, n in numbers.items()}}
        # With its vocabulary padded, KenLM's <unk> is already one word's share.
        share = 1 if tool == "kenlm" else max(1, len(unseen))
        write_lines(arpa, _renamed(model, names, sorted(unseen), share))
