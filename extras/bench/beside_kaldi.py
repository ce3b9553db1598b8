#!/usr/bin/env python3
"""Times Cortado beside any build of Kaldi, on your own model and data.

The two take turns, and each figure is the median over the repeats. Times are for the
whole process. GPU memory is the rise that nvidia-smi sees on the first card, so leave
that card to the benchmark. For example:

  beside_kaldi.py --kaldi ~/kaldi/bin train exp/chain/tdnn/0.raw cegs.ark --den-fst den.fst
  beside_kaldi.py --kaldi ~/kaldi/bin decode exported/ data/test/wav.scp --text data/test/text
  beside_kaldi.py --kaldi ~/kaldi/bin stream exported/ data/test/wav.scp --streams 500
"""

import argparse
import math
import os
import re
import shlex
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

Figures = dict[str, float]
QUEUES = "--main-q-capacity=30000 --aux-q-capacity=400000 --cuda-use-tensor-cores=true"
# The fastest that were found for Kaldi on an H100. Cortado runs at its defaults.
KALDI_FLAGS = {
    "nnet3-chain-train": "--cuda-use-tf32-compute=true",
    "nnet3-train": "",  # It has no flag for tensor cores.
    "batched-wav-nnet3-cuda2": (
        f"{QUEUES} --cuda-worker-threads=14 --max-batch-size=200 --frames-per-chunk=300"
    ),
    "batched-wav-nnet3-cuda-online": (
        f"{QUEUES} --cuda-worker-threads=8 --cuda-decoder-copy-threads=6"
    ),
}
GPU_QUERY = ["nvidia-smi", "--query-gpu=memory.used", "--format=csv,noheader,nounits", "-i", "0"]


class BenchmarkError(Exception):
    pass


class Job(NamedTuple):
    program: str
    arguments: list[str]
    score: Callable[[str], Figures]  # from the log
    folder: Path


def environment(path: str) -> dict[str, str]:
    return dict(os.environ, PATH=f"{path}:{os.environ['PATH']}", OPENBLAS_NUM_THREADS="1")


def find(pattern: str, log: str) -> list[float]:
    found = re.search(pattern, log)
    if not found:
        raise BenchmarkError(f"the log has no line like {pattern!r}:\n{log[-800:]}")
    return [float(group) for group in found.groups()]


def first_existing(folder: Path, *names: str) -> Path:
    for name in names:
        if (folder / name).exists():
            return (folder / name).resolve()
    raise BenchmarkError(f"{folder} has no {names[0]}; give an exported model's folder.")


def objective(log: str) -> Figures:
    return {"objective": find(r"Overall average objective function for 'output' is (\S+)", log)[0]}


def training_job(args: argparse.Namespace, scratch: Path) -> Job:
    kind = "nnet3-chain" if args.den_fst else "nnet3"
    with open(scratch / "job.ark", "wb") as job:
        for _ in range(args.copies):
            with open(args.egs, "rb") as egs:
                shutil.copyfileobj(egs, job)
    choice = "--frame-shift=0" if args.den_fst else "--frame=0"
    examples = (
        f"ark,bg:{kind}-copy-egs {choice} ark:job.ark ark:- | {kind}-shuffle-egs"
        f" --buffer-size=5000 ark:- ark:- | {kind}-merge-egs"
        f" --minibatch-size={shlex.quote(args.minibatch_size)} ark:- ark:- |"
    )
    inputs = [str(path.resolve()) for path in (args.network, args.den_fst) if path]
    chain = [
        "--leaky-hmm-coefficient=0.1",
        f"--xent-regularize={args.xent_regularize}",
        "--apply-deriv-weights=false",
    ]

    flags = chain if args.den_fst else []
    return Job(f"{kind}-train", [*flags, *inputs, examples, "out.raw"], objective, scratch)


def word_error_rate(args: argparse.Namespace, scratch: Path, heard: list[list[str]]) -> Figures:
    """Each of `heard` is a recording's key and its words."""
    if not args.text:
        return {}
    said = {row[0]: row[1:] for row in map(str.split, args.text.read_text().splitlines()) if row}
    pairs = [(said[key], words) for key, *words in heard if key in said]
    for side, name in enumerate(("said", "heard")):
        lines = (f"{number} {' '.join(pair[side])}\n" for number, pair in enumerate(pairs))
        (scratch / name).write_text("".join(lines))
    log = run(["compute-wer", "--text", "ark:said", "ark:heard"], scratch, args.cortado)
    return {"wer": find(r"%WER (\S+)", log)[0]}


def recognition_job(args: argparse.Namespace, scratch: Path) -> Job:
    words = first_existing(args.model, "words.txt", "graph/words.txt")
    graph = args.graph or first_existing(args.model, "HCLG.fst", "graph/HCLG.fst")
    rows = [line.split(None, 1) for line in args.wav_scp.read_text().splitlines() if line.strip()]
    keys = [key for key, _ in rows]
    # The programs run in the model's folder, since online.conf names files from there.
    here = shlex.quote(str(Path.cwd()))
    places = [f"cd {here} && {p}" if p.rstrip().endswith("|") else Path.cwd() / p for _, p in rows]
    copies = args.copies if args.task == "decode" else 1
    listed = (f"{n}-{key} {place}\n" for n in range(copies) for key, place in zip(keys, places))
    (scratch / "wav.scp").write_text("".join(listed))
    arguments = [
        "--config=conf/online.conf",
        "--frame-subsampling-factor=3",
        "--acoustic-scale=1.0",
        f"--word-symbol-table={words}",
        f"--beam={args.beam}",
        f"--lattice-beam={args.lattice_beam}",
        "--max-active=10000",
        "final.mdl",
        str(graph.resolve()),
        f"scp:{scratch}/wav.scp",
        f"ark:{scratch}/lat.ark",
    ]

    def score_lattices(log: str) -> Figures:
        run(["lattice-best-path", "ark:lat.ark", "ark,t:ids"], scratch, args.cortado)
        symbols = {row[1]: row[0] for row in map(str.split, words.read_text().splitlines()) if row}
        heard = [
            [key.partition("-")[2], *(symbols[word] for word in ids)]
            for key, *ids in map(str.split, (scratch / "ids").read_text().splitlines())
        ]
        hours = find(r"Total Audio: (\S+)", log)[0] / 3600
        return {"hours": hours, **word_error_rate(args, scratch, heard)}

    def score_streams(log: str) -> Figures:
        mean, p99 = find(r"Latencies \(s\).*\n.*\)\s+(\S+)\s+\S+\s+\S+\s+(\S+)", log)
        results = re.findall(r"corr_id #(\d+) :(.*)", log)
        heard = [[keys[int(number) % len(keys)], *text.split()] for number, text in results]
        latencies = {"mean_latency_s": mean, "p99_latency_s": p99, "results": len(heard)}
        return {**latencies, **word_error_rate(args, scratch, heard)}

    if args.task == "decode":
        return Job("batched-wav-nnet3-cuda2", arguments, score_lattices, args.model)
    live = [
        "--print-hypotheses=true",
        f"--num-parallel-streaming-channels={args.streams}",
        f"--iterations={math.ceil(args.streams / max(1, len(keys)))}",
    ]
    return Job("batched-wav-nnet3-cuda-online", [*live, *arguments], score_streams, args.model)


def run(command: list[str], folder: Path, path: str) -> str:
    done = subprocess.run(
        command, cwd=folder, env=environment(path), capture_output=True, text=True, check=False
    )
    if done.returncode:
        raise BenchmarkError(f"{command[0]} failed:\n{done.stderr[-800:]}")
    return done.stdout


def measure(job: Job, path: str, flags: str, scratch: Path) -> Figures:
    program = shutil.which(job.program, path=path)
    if not program:
        raise BenchmarkError(f"{path} has no {job.program}; give the folders of the programs.")
    has_gpu = shutil.which(GPU_QUERY[0]) is not None
    idle = float(subprocess.check_output(GPU_QUERY)) if has_gpu else 0.0
    watch = [*GPU_QUERY, "-lms", "50"] if has_gpu else ["true"]
    with open(scratch / "log", "w") as log, open(scratch / "samples", "w") as samples:
        watcher = subprocess.Popen(watch, stdout=samples)
        try:
            start = time.monotonic()
            command = [program, *shlex.split(flags), *job.arguments]
            child = subprocess.Popen(command, cwd=job.folder, env=environment(path), stderr=log)
            _, status, usage = os.wait4(child.pid, 0)
            seconds = time.monotonic() - start
        finally:
            watcher.terminate()
            watcher.wait()
    text = (scratch / "log").read_text(errors="replace")
    if status:
        raise BenchmarkError(f"{program} failed:\n{text[-800:]}")
    peak = max(map(float, (scratch / "samples").read_text().split()), default=idle)
    memory = {"host_gib": usage.ru_maxrss / 2**20, "gpu_gib": (peak - idle) / 1024}
    return {"seconds": seconds, **memory, **job.score(text)}


def count(text: str) -> int:
    if int(text) < 1:
        raise ValueError
    return int(text)


def common_parser(description: str) -> argparse.ArgumentParser:
    def folders(text: str) -> str:
        return ":".join(os.path.abspath(folder) for folder in text.split(":"))

    built = os.environ.get("CORTADO_BIN") or str(Path(__file__).resolve().parents[2] / "build/bin")
    parser = argparse.ArgumentParser(
        description=description, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--kaldi", type=folders, help="its programs' folders, as in PATH")
    parser.add_argument("--cortado", type=folders, default=built, help="the same for Cortado")
    parser.add_argument("--kaldi-flags", help="in place of those tuned for Kaldi")
    parser.add_argument("--cortado-flags", default="")
    parser.add_argument("--repeats", type=count, default=3)
    return parser


def parse_arguments() -> argparse.Namespace:
    parser = common_parser(__doc__)
    tasks = parser.add_subparsers(dest="task", required=True)
    train = tasks.add_parser("train", help="one training job")
    train.add_argument("network", type=Path, help="a .raw file, with its learning rate set")
    train.add_argument("egs", type=Path, help="an archive of examples that are not yet merged")
    train.add_argument("--den-fst", type=Path, help="for chain training; else cross-entropy")
    train.add_argument("--minibatch-size", default="64")
    train.add_argument("--xent-regularize", type=float, default=0.1, help="0 with no output-xent")
    decode = tasks.add_parser("decode", help="whole recordings to lattices, with a chain model")
    stream = tasks.add_parser("stream", help="live streams to words, with a chain model")
    stream.add_argument("--streams", type=count, default=500)
    for task in (train, decode):
        task.add_argument("--copies", type=count, default=1, help="of the data, to lengthen it")
    for task in (decode, stream):
        task.add_argument("model", type=Path, help="an exported model's folder")
        task.add_argument("wav_scp", type=Path)
        task.add_argument("--text", type=Path, help="the transcripts, for the word error rate")
        task.add_argument("--graph", type=Path, help="in place of the folder's HCLG.fst")
        task.add_argument("--beam", type=float, default=10)
        task.add_argument("--lattice-beam", type=float, default=7)
    return parser.parse_args()


def take_turns(job: Job, args: argparse.Namespace, scratch: Path) -> None:
    """Runs Kaldi first, if it is given, and prints the medians."""
    tuned = KALDI_FLAGS.get(job.program, "") if args.kaldi_flags is None else args.kaldi_flags
    sides = {"Kaldi": (args.kaldi, tuned)} if args.kaldi else {}
    sides["Cortado"] = (args.cortado, args.cortado_flags)
    runs: dict[str, list[Figures]] = {name: [] for name in sides}
    for _ in range(args.repeats):
        for name, (path, flags) in sides.items():
            runs[name].append(measure(job, path, flags, scratch))
    seconds = {}
    for name, figures in runs.items():
        medians = {kind: statistics.median(one[kind] for one in figures) for kind in figures[0]}
        seconds[name] = medians["seconds"]
        print(name, *(f"{kind}={value:.5g}" for kind, value in medians.items()))
    if args.kaldi and not job.program.endswith("online"):  # Streams play in real time.
        print(f"speed-up {seconds['Kaldi'] / seconds['Cortado']:.2f}")


def compare(args: argparse.Namespace, scratch: Path) -> None:
    job = (training_job if args.task == "train" else recognition_job)(args, scratch)
    take_turns(job, args, scratch)


def main(args: argparse.Namespace, benchmark: Callable[[argparse.Namespace, Path], None]) -> int:
    try:
        with tempfile.TemporaryDirectory() as scratch:
            benchmark(args, Path(scratch))
    except (BenchmarkError, OSError) as error:
        print(f"{Path(sys.argv[0]).name}: ERROR: {error}", file=sys.stderr)
        return 1
    return 0


if __name__ == "__main__":
    sys.exit(main(parse_arguments(), compare))
