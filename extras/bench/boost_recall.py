#!/usr/bin/env python3
"""Shows what boosting a test set's rare words does to them, and to the other words.

A word is rare if the test transcripts have it and the training transcripts do not. One list
of all the rare words that the model knows is boosted in every recording, so most of it is
a distraction in each. Further options go to cortado-transcribe. For example:

  boost_recall.py exp/model data/test/wav.scp data/test/text data/train/text
"""

import argparse
import os
import subprocess
import tempfile
from collections import Counter
from pathlib import Path

Table = dict[str, list[str]]


def read_table(path: Path) -> Table:
    return {key: rest for key, *rest in map(str.split, path.read_text().splitlines())}


def write_table(table: Table, path: Path) -> str:
    path.write_text("".join(" ".join([key, *words]) + "\n" for key, words in table.items()))
    return f"ark:{path}"


def measure(bin_dir: Path, truth: Table, heard: Table, rare: set[str], scratch: Path) -> str:
    """An insertion counts against the other words, even if it is of a rare one."""
    tables = write_table(truth, scratch / "truth"), write_table(heard, scratch / "heard")
    command = [str(bin_dir / "align-text"), "--print-args=false", *tables, "ark,t:-"]
    count: Counter[str] = Counter()
    for line in subprocess.check_output(command, text=True).splitlines():
        for pair in line.partition(" ")[2].split(" ; "):
            said, got = pair.split() or ("<eps>", "<eps>")
            kind = "rare" if said in rare else "other"
            count[kind] += said != "<eps>"
            count[f"{kind} errors"] += said != got
    errors = count["rare errors"] + count["other errors"]
    return (
        f"rare_tokens={count['rare']}"
        f" recall={100 - 100 * count['rare errors'] / count['rare']:.2f}"
        f" other_wer={100 * count['other errors'] / count['other']:.2f}"
        f" wer={100 * errors / (count['rare'] + count['other']):.2f}"
    )


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    for name in ("model", "wav_scp", "text", "training_text"):
        parser.add_argument(name, type=Path)
    parser.add_argument("--words", type=Path, help="the model's words.txt, if not in graph/")
    parser.add_argument("--amounts", default="0,1,2,3,5", help="the boosts to try")
    built = os.environ.get("CORTADO_BIN") or Path(__file__).resolve().parents[2] / "build/bin"
    parser.add_argument("--cortado", type=Path, default=built, help="its bin folder")
    args, options = parser.parse_known_args()
    files = read_table(args.wav_scp)
    truth = {key: words for key, words in read_table(args.text).items() if key in files}
    rare = set(read_table(args.words or args.model / "graph/words.txt"))
    rare &= {word for words in truth.values() for word in words}
    rare -= {word for words in read_table(args.training_text).values() for word in words}
    if not rare:
        parser.error("the test set has no rare word that the model knows")
    print(f"{len(rare)} rare words")
    with tempfile.TemporaryDirectory() as scratch:
        boosts = Path(scratch, "boosts")
        for amount in args.amounts.split(","):
            write_table({word: [amount] for word in sorted(rare)}, boosts)
            command = [args.cortado / "cortado-transcribe", *options, f"--boosts={boosts}"]
            command += ["--", args.model, *map(" ".join, files.values())]
            lines = subprocess.check_output(command, text=True).splitlines()
            heard = dict(zip(files, map(str.split, lines)))
            print(f"boost={amount}", measure(args.cortado, truth, heard, rare, Path(scratch)))


if __name__ == "__main__":
    main()
