#!/usr/bin/env python3
"""Measures each step that passes over the corpus, on copies of a finished recipe's data.

  corpus_steps.py --hours 10,100 egs/mini_librispeech/s5 work

It prints a table of each step's seconds, processor seconds, peak memory and output at each size,
and what each further hour costs. Training steps make one iteration. Memory is that of all of a
step's processes together. The work folder needs about 0.1 GB for each hour.
"""

import argparse
import contextlib
import itertools
import os
import re
import shutil
import subprocess
import sys
import time
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).resolve().parents[2]
SCRIPTS = ROOT / "egs/wsj/s5"
BEFORE_DECODING = ("", "Features", "Speakers' means", "Network's features", "I-vectors")


class Cost(NamedTuple):
    seconds: float
    processor_seconds: float
    memory_mb: float
    disk_mb: float


def table_of(path: Path) -> dict[str, str]:
    lines = path.read_text(errors="surrogateescape").splitlines()
    return {key: value for key, _, value in (line.partition(" ") for line in lines)}


def write_copies(source: Path, hours: float, target: Path) -> None:
    """Each copy has new ids, for its speakers and recordings too."""
    names = [n for n in ("utt2spk", "text", "segments", "wav.scp") if (source / n).exists()]
    tables = {name: table_of(source / name) for name in names}
    copies: dict[str, dict[str, str]] = {name: {} for name in names}
    durations, left = table_of(source / "utt2dur"), hours * 3600
    for prefix, key in ((f"c{n:05}-", key) for n in itertools.count() for key in durations):
        if (left := left - float(durations[key])) < 0:
            break
        recording = tables["segments"][key].split()[0] if "segments" in tables else key
        for name, table in tables.items():
            own = recording if name == "wav.scp" else key
            copies[name][prefix + own] = prefix * (name in ("utt2spk", "segments")) + table[own]
    target.mkdir(parents=True)
    for name, table in copies.items():
        text = "".join(f"{key} {value}\n" for key, value in table.items())
        (target / name).write_text(text, errors="surrogateescape")


def peak_kb(process: int) -> int:
    """Of a process and those that it has started, as far as they are still there."""
    total = 0
    with contextlib.suppress(OSError):
        status = Path(f"/proc/{process}/status").read_text()
        total += sum(map(int, re.findall(r"VmHWM:\s+(\d+)", status)))
        for children in Path(f"/proc/{process}/task").glob("*/children"):
            total += sum(peak_kb(int(child)) for child in children.read_text().split())
    return total


def size_of(folder: Path) -> int:
    return sum(path.stat().st_size for path in folder.rglob("*") if path.is_file())


def measure(command: list[object], work: Path) -> Cost:
    before, start, peak = size_of(work), time.monotonic(), 0
    process = subprocess.Popen([SCRIPTS / str(command[0]), *map(str, command[1:])])
    while not (ended := os.wait4(process.pid, os.WNOHANG))[0]:
        peak = max(peak, peak_kb(process.pid))
        time.sleep(0.05)
    seconds, (_, status, usage) = time.monotonic() - start, ended
    if status:
        sys.exit(f"{command[0]} failed.")
    memory = max(peak, usage.ru_maxrss) * 1024
    written = size_of(work) - before
    return Cost(seconds, usage.ru_utime + usage.ru_stime, memory / 1e6, written / 1e6)


def steps(args: argparse.Namespace, work: Path) -> Iterator[tuple[str, list[object]]]:
    """Those without a name only prepare for the others."""
    exp, lang, data, hires = args.recipe / "exp", args.recipe / "data/lang", work / "a", work / "b"
    gmm, model, nnet2 = exp / "tri3b", work / "model", "steps/online/nnet2"
    jobs: list[object] = ["--nj", args.nj]
    once = [*jobs, "--num-iters", 2, "--realign-iters"]
    lats, tree, ivectors = work / "lats", work / "tree", work / "ivectors"
    yield "", ["steps/online/nnet3/import_model.sh", exp / "model", model]
    yield "", ["utils/copy_data_dir.sh", data, hires]
    yield "Features", ["steps/make_mfcc.sh", *jobs, "--mfcc-config", args.mfcc_config, data]
    yield "Speakers' means", ["steps/compute_cmvn_stats.sh", *jobs, data]
    yield "Monophones", ["steps/train_mono.sh", *once, "", data, lang, work / "mono"]
    yield "Alignment", ["steps/align_si.sh", *jobs, data, lang, gmm, work / "ali"]
    yield "Lattices", ["steps/align_fmllr_lats.sh", *jobs, data, lang, gmm, lats]
    sat = ["steps/train_sat.sh", *once, 1, "--fmllr-iters", 1, 2500, 15000, data, lang, lats]
    yield "Triphones with fMLLR", [*sat, work / "sat"]
    yield "Pronunciations", ["steps/get_prons.sh", *jobs, data, lang, lats]
    yield "", ["steps/nnet3/chain/prepare_lang.sh", lang, work / "lang"]
    build = ["steps/nnet3/chain/build_tree.sh", *jobs, "--frame-subsampling-factor", 3]
    build += ["--context-opts", "--context-width=2 --central-position=1", 3500]
    yield "Chain tree", [*build, data, work / "lang", lats, work / "new_tree"]
    config = model / "conf/mfcc.conf"
    yield "Network's features", ["steps/make_mfcc.sh", *jobs, "--mfcc-config", config, hires]
    train = [f"{nnet2}/train_ivector_extractor.sh", *jobs, "--num-iters", 1, hires]
    yield "I-vector extractor", [*train, model / "extractor", work / "extractor"]
    extract = [f"{nnet2}/extract_ivectors_online.sh", *jobs, hires]
    yield "I-vectors", [*extract, model / "extractor", ivectors]
    if not args.only_decoding:
        yield "", ["steps/nnet3/chain/reuse_tree.sh", model, lats, tree]
    egs = ["steps/nnet3/chain/train.py", *jobs, "--exit-stage", 0, "--use-gpu", "false"]
    egs += ["--trainer.input-model", model / "final.mdl", "--trainer.frames-per-iter", 3000000]
    egs += ["--feat.online-ivector-dir", ivectors, "--feat.cmvn-opts", "--norm-means=false"]
    egs += ["--egs.chunk-width", "140,100,160", "--trainer.num-chunk-per-minibatch", "1:64"]
    egs += ["--feat-dir", hires, "--tree-dir", tree, "--lat-dir", lats, "--dir", work / "chain"]
    yield "Examples", egs
    if (gmm / "graph").exists():
        copy = work / "gmm"
        shutil.copytree(gmm, copy, ignore=shutil.ignore_patterns("graph", "decode*"))
        yield "GMM decoding", ["steps/decode_fmllr.sh", *jobs, gmm / "graph", data, copy / "decode"]
    decode = ["steps/nnet3/decode.sh", *jobs, "--acwt", 1, "--post-decode-acwt", 10]
    decode += ["--frames-per-chunk", 140, "--lattice-beam", 6, "--online-ivector-dir", ivectors]
    yield "Chain decoding", [*decode, exp / "model/graph", hires, model / "decode"]


def is_wanted(name: str, args: argparse.Namespace) -> bool:
    if name.endswith("decoding"):
        return not args.no_decoding
    return name in BEFORE_DECODING or not args.only_decoding


def report(costs: dict[str, list[Cost]], sizes: list[float]) -> None:
    columns = ["Step", *(f"At {hours:g} h: s, processor s, MB, disk MB" for hours in sizes)]
    columns += ["Each further hour"] * (len(sizes) > 1)
    print("| " + " | ".join(columns) + " |\n" + "|---" * len(columns) + "|")
    for name, row in costs.items():
        cells = [", ".join(f"{value:.1f}" for value in cost) for cost in row]
        if len(sizes) > 1:
            slopes = ((b - a) / (sizes[-1] - sizes[-2]) for a, b in zip(*row[-2:]))
            cells.append(", ".join(f"{slope:.2f}" for slope in slopes))
        print(f"| {name} | {' | '.join(cells)} |")


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("recipe", type=Path, help="the --dir of a recipe that has finished")
    parser.add_argument("work", type=Path, help="a folder to make, and to remove afterwards")
    parser.add_argument("--hours", default="10,100", help="the sizes, rising")
    parser.add_argument("--nj", type=int, default=0, help="threads; by default all cores")
    part = parser.add_mutually_exclusive_group()
    part.add_argument("--no-decoding", action="store_true", help="leave out the slowest steps")
    part.add_argument("--only-decoding", action="store_true", help="run those and what they need")
    default = ROOT / "egs/mini_librispeech/s5/conf/mfcc.conf"
    parser.add_argument("--mfcc-config", default=default, help="that of the recipe's GMMs")
    args = parser.parse_args()
    os.environ["PATH"] = f"{os.getenv('CORTADO_BIN', ROOT / 'build/bin')}:{os.environ['PATH']}"
    sizes, work = [float(hours) for hours in args.hours.split(",")], args.work.absolute()
    costs: dict[str, list[Cost]] = {}
    for hours in sizes:
        work.mkdir(parents=True)
        write_copies(args.recipe / "data/train", hours, work / "a")
        for name, command in steps(args, work):
            if is_wanted(name, args):
                costs.setdefault(name, []).append(cost := measure(command, work))
                print(f"{hours:g} h, {command[0]}: {cost}", file=sys.stderr)
        shutil.rmtree(work)
    del costs[""]
    report(costs, sizes)


if __name__ == "__main__":
    main()
