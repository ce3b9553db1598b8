"""run.pl and slurm.pl: a command, or an array of them, each with a log."""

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
from .files import fields, read_lines, write_lines
from .processes import end_tree

USAGE = """Usage: {0} [options] [JOB=1:N] <log-file> <command>...
 e.g.: {0} --max-jobs-run 4 JOB=1:8 exp/log/copy.JOB.log copy-feats scp:JOB.scp ark:JOB.ark
Runs the command once for each value of JOB, which is replaced in it and in the log's name.
Options: --max-jobs-run N, --num-threads N, --mem SIZE, --gpu N, --time LIMIT, --config FILE.
run.pl uses only the first two. slurm.pl passes options with one dash on to sbatch."""

# In the format of conf/slurm.conf, which replaces it.
SLURM_DEFAULTS = """command sbatch --export=ALL --ntasks=1
option time=* --time=$0
option mem=0
option mem=* --mem=$0
option num_threads=* --cpus-per-task=$0
option gpu=0
option gpu=* --gres=gpu:$0"""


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


def run_locally(request: Request, while_waiting: Callable[[], None] = lambda: None) -> list[int]:
    """Returns the numbers of the jobs that failed."""
    request.prepare_logs()
    by_cores = max(1, usable_cores() // request.count("num_threads", 1))
    limit = request.count("max_jobs_run", by_cores)
    waiting, failed = list(reversed(request.numbers)), []
    running: dict[int, subprocess.Popen[bytes]] = {}
    try:
        while waiting or running:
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


def sbatch_command(request: Request) -> list[str]:
    options = dict(request.options)
    options.pop("max_jobs_run", "")
    config = Path(options.pop("config", "conf/slurm.conf"))
    has_config = "config" in request.options or config.exists()
    command: list[str] = []
    rules: dict[str, str] = {}
    for line in read_lines(config) if has_config else SLURM_DEFAULTS.splitlines():
        kind, *rest = fields(line.split("#")[0]) or [""]
        if kind == "command":
            command = rest
        elif kind == "option" and rest:
            rules[rest[0]] = " ".join(rest[1:])
        elif kind == "default" and rest and "=" in rest[0]:
            options.setdefault(*rest[0].split("=", 1))
        elif kind:
            raise RecipeError(
                f"{config} has {line!r}; lines start with command, option or default."
            )
    if not command:
        raise RecipeError(f"{config} needs a line such as 'command sbatch --export=ALL'.")
    for name, value in options.items():
        rule = rules.get(f"{name}={value}", rules.get(f"{name}=*"))
        if rule is None:
            raise RecipeError(
                f"there is no rule for the option {name}={value}; add one to {config}."
            )
        command += shlex.split(rule.replace("$0", value))
    return command + request.passed_on


def _wait_for_slurm(job: str, status_files: dict[int, Path]) -> None:
    """Returns once each job has left its status, or Slurm has had none of them for a while."""
    checked, times_absent = time.monotonic(), 0
    while not all(path.exists() for path in status_files.values()) and times_absent < 3:
        time.sleep(0.1)
        if time.monotonic() - checked > 5:
            queue = subprocess.run(["squeue", "-h", "-j", job], capture_output=True, text=True)
            known = queue.returncode == 0 or "Invalid job id" in queue.stderr
            times_absent = times_absent + 1 if known and not queue.stdout else 0
            checked = time.monotonic()


def run_on_slurm(request: Request) -> list[int]:
    """Returns the numbers of the jobs that failed, or that Slurm ended."""
    command = sbatch_command(request)
    request.prepare_logs()
    first_log = request.log_of(request.numbers[0])
    stem = first_log.parent.resolve() / "q" / first_log.stem
    status_files = {n: Path(f"{stem}.status.{n}") for n in request.numbers}
    lines = ["#!/bin/bash", f"cd {shlex.quote(os.getcwd())} || exit"]
    lines += ["if [ -f path.sh ]; then . ./path.sh; fi", "case $SLURM_ARRAY_TASK_ID in"]
    for number, path in status_files.items():
        path.unlink(missing_ok=True)
        done, partial = shlex.quote(str(path)), shlex.quote(f"{path}.partial")
        lines += [f"{number}) (", request.script(number), ")"]
        lines += [f"echo $? >{partial}; mv {partial} {done}; exit $(cat {done});;"]
    write_lines(Path(f"{stem}.sh"), [*lines, "esac"])
    limit = request.count("max_jobs_run", len(request.numbers))
    command += ["--parsable", f"--array={request.numbers[0]}-{request.numbers[-1]}%{limit}"]
    command += ["--open-mode=append", f"--output={str(stem).replace('%', '%%')}.slurm.log"]
    submitted = subprocess.run([*command, f"{stem}.sh"], capture_output=True, text=True)
    if submitted.returncode != 0:
        raise RecipeError(f"Slurm refused {stem}.sh: {submitted.stderr.strip()}")
    job = submitted.stdout.strip().split(";")[0]
    try:
        _wait_for_slurm(job, status_files)
    except BaseException:
        subprocess.run(["scancel", job])
        raise
    lost = [number for number, path in status_files.items() if not path.exists()]
    for number in lost:
        with request.log_of(number).open("a") as log:
            print(f"ERROR: Slurm ended job {job}_{number}; see {stem}.slurm.log", file=log)
    return [n for n, path in status_files.items() if n in lost or path.read_text().strip() != "0"]


def _launch(run: Callable[[Request], list[int]]) -> int:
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
    return _launch(run_locally)


def slurm_pl() -> int:
    return _launch(run_on_slurm)
