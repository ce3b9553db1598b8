#!/usr/bin/env python3
"""Runs Vosk's library and Cortado's on one model folder, through the same `vosk` package.

Run it with a Python that has that package. The two take turns, each in processes of its
own, and each figure is the median over the repeats. Like Vosk's examples, it gives each
recording a new recogniser and asks for a result after every chunk. CPU seconds are those of
all threads, and leave out loading the model and reading the audio; times real time are the
audio's seconds over those. Of several jobs, the seconds add up, but loading and memory are
the largest. For example:

  beside_vosk.py vosk-model-small-en-us data/test/wav.scp data/test/text
"""

import argparse
import importlib
import importlib.util
import io
import json
import multiprocessing
import os
import resource
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
import wave
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

from beside_kaldi import BenchmarkError, Figures, word_error_rate

# The figures, and each recording's key and words.
Outcome = tuple[Figures, list[list[str]]]


def recordings(wav_scp: Path) -> list[list[str]]:
    return [
        line.strip().split(None, 1) for line in wav_scp.read_text().splitlines() if line.strip()
    ]


def read_audio(place: str) -> tuple[int, bytes]:
    """The sample rate and the samples of a line of wav.scp."""
    is_command = place.endswith("|")
    data = (
        subprocess.check_output(place[:-1], shell=True) if is_command else Path(place).read_bytes()
    )
    try:
        with wave.open(io.BytesIO(data)) as audio:
            if (audio.getnchannels(), audio.getsampwidth()) == (1, 2):
                return audio.getframerate(), audio.readframes(audio.getnframes())
    except (wave.Error, EOFError):
        pass
    raise BenchmarkError(f"{place} is not a 16-bit WAV with one channel; convert it in wav.scp.")


def recognize(args: argparse.Namespace, site: Path, job: int) -> Outcome:
    """One job's share of the recordings, with the package that is in `site`."""
    sys.path.insert(0, str(site))
    vosk = importlib.import_module("vosk")
    vosk.SetLogLevel(-1)
    start = time.monotonic()
    try:
        model = vosk.Model(str(args.model))
    except Exception as error:
        raise BenchmarkError(f"{args.model}: {error}") from error
    load_seconds = time.monotonic() - start
    audio_seconds = cpu_seconds = wall_seconds = 0.0
    heard = []
    for key, place in recordings(args.wav_scp)[job :: args.jobs]:
        rate, samples = read_audio(place)
        chunk = 2 * max(1, round(rate * args.chunk_seconds))
        start, cpu_start = time.monotonic(), time.process_time()
        recognizer = vosk.KaldiRecognizer(model, rate)
        results = []
        for first in range(0, len(samples), chunk):
            if recognizer.AcceptWaveform(samples[first : first + chunk]):
                results.append(recognizer.Result())
            else:
                recognizer.PartialResult()
        results.append(recognizer.FinalResult())
        del recognizer
        wall_seconds += time.monotonic() - start
        cpu_seconds += time.process_time() - cpu_start
        audio_seconds += len(samples) / 2 / rate
        heard.append([key, *(word for one in results for word in json.loads(one)["text"].split())])
    return {
        "audio_seconds": audio_seconds,
        "load_seconds": load_seconds,
        "wall_seconds": wall_seconds,
        "cpu_seconds": cpu_seconds,
        "peak_mib": resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024,
    }, heard


def measure(args: argparse.Namespace, site: Path, scratch: Path) -> Figures:
    with ProcessPoolExecutor(args.jobs, multiprocessing.get_context("spawn")) as processes:
        outcomes = list(processes.map(partial(recognize, args, site), range(args.jobs)))
    figures = {}
    for kind in outcomes[0][0]:
        values = [share[kind] for share, _ in outcomes]
        figures[kind] = max(values) if kind in ("load_seconds", "peak_mib") else sum(values)
    figures["times_real_time"] = figures["audio_seconds"] / figures["cpu_seconds"]
    return figures | word_error_rate(args, scratch, [row for _, rows in outcomes for row in rows])


def compare(args: argparse.Namespace, scratch: Path) -> None:
    found = importlib.util.find_spec("vosk")
    if not found or not found.origin:
        raise BenchmarkError(f"{sys.executable} has no vosk; run pip install vosk.")
    package = Path(found.origin).parent
    # Before the long part, so that transcripts which fit no recording fail at once.
    word_error_rate(args, scratch, [[key] for key, _ in recordings(args.wav_scp)])
    libraries = {
        "Vosk": package / "libvosk.so",
        "Cortado": Path(args.cortado, "../lib/cortado-vosk/libvosk.so"),
    }
    for name, library in libraries.items():
        shutil.copytree(package, scratch / name / "vosk", ignore=shutil.ignore_patterns("*.so"))
        (scratch / name / "vosk/libvosk.so").symlink_to(library.resolve(strict=True))
    os.environ["OPENBLAS_NUM_THREADS"] = "1"
    runs: dict[str, list[Figures]] = {name: [] for name in libraries}
    for _ in range(args.repeats):
        for name in libraries:
            runs[name].append(measure(args, scratch / name, scratch))
    speeds = []
    for name, (first, *_) in runs.items():
        middle = {kind: statistics.median(run[kind] for run in runs[name]) for kind in first}
        speeds.append(middle["times_real_time"])
        print(name, *(f"{kind}={value:.5g}" for kind, value in middle.items()))
    print(f"speed-up {speeds[1] / speeds[0]:.2f}")


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("model", type=Path, help="a folder in one of Vosk's layouts")
    parser.add_argument("wav_scp", type=Path)
    parser.add_argument("text", type=Path, help="the transcripts, for the word error rate")
    built = os.environ.get("CORTADO_BIN", str(Path(__file__).resolve().parents[2] / "build/bin"))
    parser.add_argument("--cortado", type=os.path.abspath, default=built, help="its bin folder")
    parser.add_argument("--chunk-seconds", type=float, default=0.25)
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--jobs", type=int, default=1, help="processes that share the recordings")
    args = parser.parse_args()
    if min(args.repeats, args.jobs) < 1 or not args.chunk_seconds > 0:
        parser.error("--repeats, --jobs and --chunk-seconds must be above 0")
    try:
        with tempfile.TemporaryDirectory() as scratch:
            compare(args, Path(scratch))
    except (BenchmarkError, OSError, subprocess.CalledProcessError) as error:
        print(f"{parser.prog}: ERROR: {error}", file=sys.stderr)
        return 1
    return 0


if __name__ == "__main__":
    sys.exit(main())
