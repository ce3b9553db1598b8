"""How steps run programs: through --cmd, into a log, with their progress shown."""

import argparse
import glob
import itertools
import os
import re
import shlex
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from pathlib import Path

from . import launchers
from .cli import RecipeError, say
from .files import refresh, write_lines
from .processes import end_tree

Words = Sequence[object]
LAUNCH = (sys.executable, Path(__file__).parents[1] / "launch.py")
TRIES_ON_A_CLUSTER = 3


def pipeline(*commands: Words) -> str:
    return " | ".join(shlex.join(map(str, command)) for command in commands)


def flags(**values: object) -> list[str]:
    """--name=value for each; underscores become dashes."""
    return [
        f"--{name.replace('_', '-')}={str(value).lower() if isinstance(value, bool) else value}"
        for name, value in values.items()
    ]


def from_gzip(*paths: Path) -> str:
    return f"ark:{pipeline(['gunzip', '-c', '--', *paths])} |"


def to_gzip(path: Path) -> str:
    return f"ark:| gzip -1 -n >{shlex.quote(str(path))}"


def _inert(path: Path) -> str:
    """One word that comes whole through a launcher's quoting and the shell."""
    if re.fullmatch(r"[\w/.-]+", str(path), re.ASCII):
        return str(path)
    return "$'" + "".join(f"\\x{byte:02x}" for byte in bytes(path)) + "'"


def output_of(*commands: Words) -> str:
    """For quick questions, which need neither a cluster nor a log."""
    command = pipeline(*commands)
    shell = ["bash", "-o", "pipefail", "-c", command]
    with subprocess.Popen(shell, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        try:
            output, log = process.communicate()
        finally:
            if process.poll() is None:
                end_tree(process.pid)
    if process.returncode != 0:
        raise RecipeError(f"{command} failed:\n{_last_words(log.decode(errors='replace'))}")
    return output.decode(errors="surrogateescape")


def numbers_of(*command: object) -> dict[str, int]:
    """From the lines "NAME NUMBER" or "NAME: NUMBER" of a program such as tree-info."""
    found = re.findall(r"^(.+?):? (-?\d+)$", output_of(command), re.MULTILINE)
    return {name: int(value) for name, value in found}


def _last_words(log: str) -> str:
    lines = [line for line in log.splitlines() if line and not line.startswith("#")]
    return "\n".join([line for line in lines if line.startswith("ERROR")][:2] or lines[-3:])


def last_match(pattern: str, log: str) -> tuple[str, ...]:
    found = [match.groups() for match in re.finditer(pattern, log)]
    if not found:
        raise RecipeError(f"a log has no line like {pattern!r}; use this release's programs.")
    return found[-1]


def totals(pattern: str, logs: list[str]) -> list[int]:
    """For each group of the pattern, the sum over the logs of its last match."""
    return [sum(map(int, group)) for group in zip(*(last_match(pattern, log) for log in logs))]


def duration(seconds: float) -> str:
    if seconds < 100:
        return f"{seconds:.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 6000 else f"{seconds / 3600:.1f} h"


class Progress:
    """One line that changes on a terminal; otherwise a line every so often."""

    def __init__(self) -> None:
        self.started = self.shown = time.monotonic()
        self.on_terminal = sys.stderr.isatty()

    def is_due(self) -> bool:
        return time.monotonic() - self.shown >= (1 if self.on_terminal else 15)

    def show(self, done: int, total: int, unit: str) -> None:
        if not self.is_due():
            return
        self.shown = time.monotonic()
        spent = self.shown - self.started
        text = f"{duration(spent)} so far"
        if done > 0:
            text = f"{done} of {total} {unit}, about {duration(spent * (total - done) / done)} left"
        print(
            f"  {text}", end="\033[K\r" if self.on_terminal else "\n", file=sys.stderr, flush=True
        )

    def follow(self, log: Path) -> None:
        """Shows the last progress line that a program logged."""
        if not self.is_due() or not log.exists():
            return
        with log.open("rb") as file:
            file.seek(max(0, file.seek(0, os.SEEK_END) - 100_000))
            found = re.findall(rb"Progress: (\d+) of (\d+) (\w+)", file.read())
        done, total, unit = found[-1] if found else (b"0", b"0", b"")
        self.show(int(done), int(total), unit.decode())

    def clear(self) -> None:
        if self.on_terminal:
            print("\033[K", end="", file=sys.stderr, flush=True)


def _has_succeeded(log: Path) -> bool:
    if not log.exists():
        return False
    end = log.read_bytes()[-300:]
    return bool(re.search(rb"^# (Ended \(code 0\)|Finished at .* with status 0)", end, re.M))


class Jobs:
    def __init__(self, cmd: str, nj: int, folder: Path, num_shards: int = 0) -> None:
        self.cmd, self.launcher, self.num_shards = cmd, shlex.split(cmd), num_shards
        if not self.launcher or min(nj, num_shards) < 0:
            raise RecipeError(
                "--cmd must name a launcher such as run.pl, and --nj and --shards be 0 or more."
            )
        self.is_local = os.path.basename(self.launcher[0]) == "run.pl"
        self.num_threads = nj or (launchers.usable_cores() if self.is_local else 4)
        self.threads_flag = f"--num-threads={self.num_threads}"
        self.logs = folder / "log"
        self.logs.mkdir(parents=True, exist_ok=True)

    @staticmethod
    def of(args: argparse.Namespace, folder: Path) -> "Jobs":
        """From the options of Command.job_options()."""
        return Jobs(args.cmd, args.nj, folder, args.shards)

    def here(self) -> "Jobs":
        """The same without the launcher, for light work between jobs."""
        return Jobs("run.pl", self.num_threads, self.logs.parent)

    def run(self, name: str, *commands: Words, threaded: bool = False, gpu: bool = False) -> str:
        """Runs a pipeline, and returns its log."""
        return self.run_array(name, [commands], threaded, gpu)[0]

    def run_array(
        self,
        name: str,
        pipelines: Sequence[Sequence[Words]],
        threaded: bool = False,
        gpu: bool = False,
        together: bool = False,
    ) -> list[str]:
        """Runs a job for each pipeline, and returns their logs.

        On this machine, threaded jobs take turns unless they work `together`. On a cluster, those
        that fail are run again.
        """
        texts = ["set -o pipefail; " + pipeline(*commands) for commands in pipelines]
        request = self._request(name, texts)
        logs, progress = list(map(request.log_of, request.numbers)), Progress()
        for stale in self.logs.glob(glob.escape(name) + ".[0-9]*.log"):
            stale.unlink()
        if self.is_local:
            at_once = len(logs) if together else 1 if threaded else self.num_threads
            request.options["max_jobs_run"] = str(at_once)
            failed = launchers.run_locally(request, lambda: progress.follow(logs[0]), True)
        else:
            options = ["--num-threads", str(self.num_threads)] * threaded + ["--gpu", "1"] * gpu
            failed = self._run_on_cluster(request, options, lambda: progress.follow(logs[0]))
        progress.clear()
        for log in map(request.log_of, failed):
            if not log.exists():
                raise RecipeError(f"{self.launcher[0]} did not run the job of {log}; check --cmd.")
            words = _last_words(log.read_text(errors="replace"))
            raise RecipeError(f"a job failed; its log is {log}\n{words}")
        return [log.read_text(errors="replace") for log in logs]

    def _request(self, name: str, texts: list[str]) -> launchers.Request:
        stem = str(self.logs / name)
        if self.is_local and len(texts) == 1:
            return launchers.Request(f"{stem}.log", texts[0])
        # Launchers have a shell read their words again, so the commands go in a file.
        script = self.logs / "q" / f"{name}.command"
        if len(texts) == 1:
            write_lines(script, texts)
            return launchers.Request(f"{stem}.log", f"bash {_inert(script)}")
        cases = (f"{number}) {text};;" for number, text in enumerate(texts, 1))
        write_lines(script, ["case $1 in", *cases, "esac"])
        job = "JOB"
        while job in stem:  # The launcher replaces it everywhere.
            job += "_"
        numbers = range(1, len(texts) + 1)
        return launchers.Request(f"{stem}.{job}.log", f"bash {_inert(script)} {job}", job, numbers)

    def _run_on_cluster(
        self, request: launchers.Request, options: list[str], while_waiting: Callable[[], None]
    ) -> list[int]:
        """Returns the numbers of the jobs that failed every time."""
        numbers = list(request.numbers)
        for attempt in range(1, TRIES_ON_A_CLUSTER + 1):
            for number in numbers:
                request.log_of(number).unlink(missing_ok=True)
            self._submit(request, numbers, options, while_waiting)
            numbers = [n for n in numbers if not _has_succeeded(request.log_of(n))]
            logs = list(map(request.log_of, numbers))
            if not logs or not any(map(Path.exists, logs)) or attempt == TRIES_ON_A_CLUSTER:
                break
            kept = [log.replace(log.with_suffix(".failed.log")) for log in logs if log.exists()]
            say(f"warning: running {len(logs)} failed jobs again; see {kept[0]}")
        return numbers

    def _submit(
        self,
        request: launchers.Request,
        numbers: list[int],
        options: list[str],
        while_waiting: Callable[[], None],
    ) -> None:
        """An array for each run of neighbouring numbers."""
        processes: list[subprocess.Popen[bytes]] = []
        try:
            for _, run in itertools.groupby(enumerate(numbers), lambda pair: pair[1] - pair[0]):
                part = [number for _, number in run]
                array = [f"{request.variable}={part[0]}:{part[-1]}"] * bool(request.variable)
                words = [*self.launcher, *options, *array, request.log, *request.command.split()]
                processes.append(subprocess.Popen(words))
            while any(process.poll() is None for process in processes):
                time.sleep(0.02)
                while_waiting()
        finally:
            for process in processes:
                process.terminate()
                process.wait()
        refresh([self.logs.parent, *filter(Path.is_dir, self.logs.parent.iterdir())])
