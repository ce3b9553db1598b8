"""run.pl, and what slurm.pl shares with it: a command, or an array of them, each with a log."""

import os
import re
import shlex
import subprocess
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

from .cli import RecipeError
from .processes import end_tree

USAGE = """Usage: {0} [options] [JOB=1:N] <log-file> <command>...
 e.g.: {0} --max-jobs-run 4 JOB=1:8 exp/log/copy.JOB.log copy-feats scp:JOB.scp ark:JOB.ark
Runs the command once for each value of JOB, which is replaced in it and in the log's name.
Options: --max-jobs-run N, --num-threads N, --mem SIZE, --gpu N, --time LIMIT, --config FILE.
run.pl uses only the first two. slurm.pl passes options with one dash on to sbatch."""


@dataclass
class Request:
    log: str
    command: str
    variable: str = ""
    numbers: range = range(1, 2)
    options: dict[str, str] = field(default_factory=dict)
    passed_on: list[str] = field(default_factory=list)

    def expand(self, text: str, number: int) -> str:
        return text.replace(self.variable, str(number)) if self.variable else text

    def log_of(self, number: int) -> Path:
        return Path(self.expand(self.log, number))

    def count(self, option: str, default: int) -> int:
        text = self.options.get(option, str(default))
        if not text.isdigit():
            raise RecipeError(f"--{option.replace('_', '-')} needs a number, not {text!r}.")
        return int(text) or default

    def script(self, number: int) -> str:
        """Runs one job into its log, and exits with its status."""
        command = self.expand(self.command, number)
        heading = shlex.quote("# " + command.replace("\n", "\n# "))
        return (
            f"exec >{shlex.quote(str(self.log_of(number)))} 2>&1\n"
            f"printf '%s\\n' {heading} \"# Started at $(date)\" '#'\n"
            f"bash -c {shlex.quote(command)}\n"
            "status=$?\n"
            f'echo "# Accounting: time=$SECONDS threads={self.count("num_threads", 1)}"\n'
            'echo "# Ended (code $status) at $(date), elapsed time $SECONDS seconds"\n'
            "exit $status"
        )

    def prepare_logs(self) -> None:
        for number in self.numbers:
            self.log_of(number).parent.mkdir(parents=True, exist_ok=True)
            self.log_of(number).unlink(missing_ok=True)


def _as_typed(word: str) -> str:
    """The shell reads the words again, so that | and > work; those with spaces stay whole."""
    if word and not re.search(r"\s", word):
        return word
    return f"'{word}'" if '"' in word else f'"{word}"'


def parse_request(words: list[str]) -> Request:
    request = Request("", "")
    while words:
        if array := re.fullmatch(r"([A-Za-z_]\w*)=(\d+)(?::(\d+))?", words[0]):
            request.variable = array[1]
            request.numbers = range(int(array[2]), int(array[3] or array[2]) + 1)
            words = words[1:]
        elif words[0].startswith("--") and "=" in words[0]:
            words = words[0].split("=", 1) + words[1:]
        elif words[0].startswith("-") and len(words) > 1:
            size = {"-V": 1, "-pe": 3}.get(words[0], 2)
            if words[0].startswith("--") or words[0] == "-tc":
                name = "max-jobs-run" if words[0] == "-tc" else words[0][2:]
                request.options[name.replace("-", "_")] = words[1]
            else:
                request.passed_on += words[:size]
            words = words[size:]
        else:
            break
    if len(words) < 2:
        raise RecipeError("expected a log and a command.\n" + USAGE.format(sys.argv[0]))
    request.log, request.command = words[0], " ".join(map(_as_typed, words[1:]))
    if not request.numbers or request.numbers[0] < 1:
        raise RecipeError(f"the range of {request.variable} must rise, from 1 or more.")
    if len(request.numbers) > 1 and request.variable not in request.log:
        raise RecipeError(f"the log's name must hold {request.variable}, since each job has one.")
    return request


def usable_cores() -> int:
    cores = len(os.sched_getaffinity(0))
    try:
        quota, period = Path("/sys/fs/cgroup/cpu.max").read_text().split()
        return max(1, min(cores, -(-int(quota) // int(period))))
    except (OSError, ValueError):
        return cores


def run_locally(
    request: Request, while_waiting: Callable[[], None] = lambda: None, all_or_none: bool = False
) -> list[int]:
    """Returns the numbers of the jobs that failed. With `all_or_none`, one ends the rest."""
    request.prepare_logs()
    by_cores = max(1, usable_cores() // request.count("num_threads", 1))
    limit = request.count("max_jobs_run", by_cores)
    waiting = list(reversed(request.numbers))
    failed: list[int] = []
    running: dict[int, subprocess.Popen[bytes]] = {}
    try:
        while (waiting or running) and not (failed and all_or_none):
            while waiting and len(running) < limit:
                number = waiting.pop()
                running[number] = subprocess.Popen(["bash", "-c", request.script(number)])
            time.sleep(0.01)
            while_waiting()
            for number, process in list(running.items()):
                if process.poll() is not None and running.pop(number).returncode != 0:
                    failed.append(number)
    finally:
        for process in running.values():
            end_tree(process.pid)
            process.wait()
    return sorted(failed)


def launch(run: Callable[[Request], list[int]]) -> int:
    if sys.argv[1:] == ["--help"]:
        print(USAGE.format(sys.argv[0]))
        return 0
    request = parse_request(sys.argv[1:])
    if failed := run(request):
        what = "job" if len(request.numbers) == 1 else f"{len(failed)} / {len(request.numbers)}"
        print(
            f"{sys.argv[0]}: {what} failed, log is in {request.log_of(failed[0])}", file=sys.stderr
        )
    return 1 if failed else 0


def run_pl() -> int:
    return launch(run_locally)
