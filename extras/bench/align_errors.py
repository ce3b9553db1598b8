#!/usr/bin/env python3
"""Measures cortado-align on a transcript with errors, beside its run on the true one.

Each word is substituted, deleted, preceded by an insertion or made unknown with the same
chance. Wrong words are drawn from the transcript, so most are short and common.
"""

import argparse
import json
import random
import resource
import subprocess
import time
from typing import Any

KINDS = ("substituted", "deleted", "inserted", "unknown")
# A word as written, and its index in the true transcript or the kind of its error.
Written = tuple[str, int | str]


def corrupt(words: list[str], share: float, rng: random.Random) -> list[Written]:
    written: list[Written] = []
    for index, word in enumerate(words):
        kind = rng.choice(KINDS) if rng.random() < share else None
        if kind in ("substituted", "inserted"):
            written.append((rng.choice([other for other in words if other != word]), kind))
        if kind == "unknown":
            written.append((word + "qzx", kind))
        if kind in (None, "inserted"):
            written.append((word, index))
    return written


def align(args: argparse.Namespace, words: list[str]) -> Any:
    command = ["cortado-align", "--print-args=false", "--format=json", args.model, args.audio, "-"]
    return json.loads(subprocess.check_output(command, input=" ".join(words).encode()))["words"]


def show(name: str, outcomes: list[bool]) -> None:
    print(
        f"{name}: {sum(outcomes)} of {len(outcomes)}, {sum(outcomes) / max(1, len(outcomes)):.2%}"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model")
    parser.add_argument("audio")
    parser.add_argument("text", type=argparse.FileType(encoding="utf-8"))
    parser.add_argument("--share", type=float, default=0.05, help="of the words with errors")
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    words = args.text.read().split()
    written = corrupt(words, args.share, random.Random(args.seed))
    start = time.monotonic()
    found = align(args, [word for word, _ in written])
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    print(f"{time.monotonic() - start:.1f} s, {usage.ru_utime + usage.ru_stime:.1f} s of CPU")
    print(f"{usage.ru_maxrss / 1024:.0f} MiB at most")
    clean = align(args, words)
    pairs = [(word, source) for word, (_, source) in zip(found, written)]
    good = [(word, clean[source]) for word, source in pairs if isinstance(source, int)]
    good = [(word, true) for word, true in good if true["status"] != "unknown"]
    show("true transcript, not found", [word["status"] == "not-found" for word in clean])
    show("good words marked", [word["status"] != "aligned" for word, _ in good])
    show(
        "good words aligned, with both ends within 0.1 s",
        [
            word["status"] == "aligned"
            and all(abs(word[e] - true[e]) <= 0.1 for e in ("start", "end"))
            for word, true in good
        ],
    )
    for kind in ("substituted", "inserted", "unknown"):
        show(f"{kind} words marked", [w["status"] != "aligned" for w, of in pairs if of == kind])


if __name__ == "__main__":
    main()
