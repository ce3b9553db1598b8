"""slurm.pl: a command, or an array of them, as Slurm jobs."""

import contextlib
import os
import re
import shlex
import subprocess
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Optional

from .cli import RecipeError
from .files import fields, read_lines, refresh, write_lines
from .launchers import Request, launch

# In the format of conf/slurm.conf, which replaces it.
DEFAULT_RULES = """command sbatch --export=ALL --ntasks=1
option time=* --time=$0
option mem=0
option mem=* --mem-per-cpu=$0
option num_threads=* --cpus-per-task=$0
option gpu=0
option gpu=* --gres=gpu:$0"""
# How long a file from a node may take to appear here; NFS's default is up to 60 s.
LATE_FILE_SECONDS = 75
# The states of a job whose script did not reach its end.
CUT_SHORT = ("CANCELLED", "TIMEOUT", "NODE_FAIL", "BOOT_FAIL", "DEADLINE", "PREEMPTED")


def sbatch_command(request: Request) -> list[str]:
    """A shell that runs the config's lines, and passes any further words on to sbatch."""
    options = dict(request.options)
    options.pop("max_jobs_run", "")
    config = Path(options.pop("config", "conf/slurm.conf"))
    has_config = "config" in request.options or config.exists()
    command = ""
    rules: dict[str, str] = {}
    for line in read_lines(config) if has_config else DEFAULT_RULES.splitlines():
        text = line.split("#")[0]
        kind, name, rule = [*fields(text, 2), "", "", ""][:3]
        if kind == "command":
            command = f"{name} {rule}".strip()
        elif kind == "option" and name:
            rules[name] = rule
        elif kind == "default" and "=" in name:
            options.setdefault(*name.split("=", 1))
        elif kind:
            raise RecipeError(
                f"{config} has {line!r}; lines start with command, option or default."
            )
    if not command:
        raise RecipeError(f"{config} needs a line such as 'command sbatch --export=ALL'.")
    for place, (name, value) in enumerate(options.items(), 1):
        found = rules.get(f"{name}={value}", rules.get(f"{name}=*"))
        if found is None:
            raise RecipeError(
                f"there is no rule for the option {name}={value}; add one to {config}."
            )
        # A value that the shell would read as code comes as a parameter.
        is_plain = shlex.quote(value) == value
        command += " " + found.replace("$0", value if is_plain else f"${{{place}}}")
    command += f' "${{@:{len(options) + 1}}}"'
    return ["bash", "-c", command, str(config), *options.values(), *request.passed_on]


@dataclass
class Array:
    """Each of its tasks runs the job whose number is the task's plus `offset`."""

    numbers: range
    offset: int
    job: str
    cluster: list[str]  # the flag that names it, where sbatch chose among several

    def tasks(self, *options: str) -> Optional[dict[str, str]]:
        """The state of each task or range of tasks; None if Slurm does not answer."""
        command = ["squeue", *self.cluster, "-h", "-j", self.job, "-o", "%K %T", *options]
        queue = subprocess.run(command, capture_output=True, text=True, errors="replace")
        if queue.returncode != 0 and "Invalid job id" not in queue.stderr:
            return None
        rows = [row for row in map(str.split, queue.stdout.splitlines()) if row]
        return {row[0]: row[-1] for row in rows if row[0] != "CLUSTER:"}


class Submission:
    def __init__(self, request: Request) -> None:
        self.request, self.sbatch = request, sbatch_command(request)
        first_log = request.log_of(request.numbers[0])
        self.stem = first_log.parent.resolve() / "q" / first_log.stem
        self.statuses: dict[int, str] = {}
        self.arrays: list[Array] = []

    def status_file(self, number: int) -> Path:
        return Path(f"{self.stem}.status.{number}")

    def write_script(self, numbers: range, offset: int) -> str:
        lines = ["#!/bin/bash", f"cd {shlex.quote(os.getcwd())} || exit"]
        lines += ["if [ -f path.sh ]; then . ./path.sh; fi", "case $SLURM_ARRAY_TASK_ID in"]
        for number in numbers:
            self.status_file(number).unlink(missing_ok=True)
            done = shlex.quote(str(self.status_file(number)))
            # A requeued task starts here again.
            lines += [f"{number - offset}) rm -f {done}; (", self.request.script(number), ")"]
            lines += [
                f"code=$?; echo $code >{done}.partial; mv {done}.partial {done}; exit $code;;"
            ]
        script = f"{self.stem}{f'.{numbers[0]}' * bool(self.arrays)}.sh"
        write_lines(Path(script), [*lines, "esac"])
        return script

    def submit(self, numbers: range) -> Array:
        """As many of the first jobs as MaxArraySize allows, which is found by trying."""
        offset = numbers[0] - 1 if self.arrays else 0
        while True:
            script = self.write_script(numbers, offset)
            limit = min(len(numbers), self.request.count("max_jobs_run", len(numbers)))
            words = ["--parsable", f"--array={numbers[0] - offset}-{numbers[-1] - offset}%{limit}"]
            words += [
                "--open-mode=append",
                f"--output={str(self.stem).replace('%', '%%')}.slurm.log",
            ]
            reply = subprocess.run([*self.sbatch, *words, script], capture_output=True, text=True)
            job = re.search(r"^(\d+)(?:;(\S+))?$", reply.stdout, re.MULTILINE)
            if reply.returncode == 0 and job:
                cluster = [f"--clusters={job[2]}"] if job[2] else []
                self.arrays.append(Array(numbers, offset, job[1], cluster))
                return self.arrays[-1]
            if "job array specification" not in reply.stderr or numbers[-1] - offset == 1:
                raise RecipeError(
                    f"Slurm refused {script}: {(reply.stderr + reply.stdout).strip()}"
                )
            if offset == numbers[0] - 1:
                numbers = numbers[: len(numbers) // 2]
            offset = numbers[0] - 1

    def unsettled(self, array: Array) -> list[int]:
        """Reads the statuses that are there, and returns the jobs that lack one of success."""
        numbers = [number for number in array.numbers if self.statuses.get(number) != "0"]
        for number in numbers:
            self.statuses.pop(number, None)
            with contextlib.suppress(FileNotFoundError):
                self.statuses[number] = self.status_file(number).read_text().strip()
        return [number for number in numbers if self.statuses.get(number) != "0"]

    def wait(self, array: Array) -> None:
        """A failure counts only once the array has left the queue, since Slurm may requeue it."""
        checked, times_absent = time.monotonic(), 0
        while (numbers := self.unsettled(array)) and times_absent < 2:
            time.sleep(0.1)
            have_ended = times_absent or all(number in self.statuses for number in numbers)
            if time.monotonic() - checked > (1 if have_ended else 5):
                times_absent = times_absent + 1 if array.tasks() == {} else 0
                refresh([self.stem.parent])
                checked = time.monotonic()
        states = (array.tasks("--states=all") or {}) if numbers else {}
        deadline = time.monotonic() + LATE_FILE_SECONDS
        expected = [n for n in array.numbers if states.get(str(n - array.offset)) not in CUT_SHORT]
        if states and set(states.values()).issubset(CUT_SHORT):
            expected = []
        files = [path for n in expected for path in (self.status_file(n), self.request.log_of(n))]
        while (
            files := [path for path in files if not path.exists()]
        ) and time.monotonic() < deadline:
            refresh({path.parent for path in files})
            time.sleep(0.5)

    def run(self) -> list[int]:
        waiting = self.request.numbers
        # The limit holds within an array, so arrays under one take turns.
        in_turn = self.request.count("max_jobs_run", len(waiting)) < len(waiting)
        try:
            while waiting:
                array = self.submit(waiting)
                waiting = waiting[len(array.numbers) :]
                if in_turn:
                    self.wait(array)
            for array in [] if in_turn else self.arrays:
                self.wait(array)
        except BaseException:
            for array in self.arrays:
                subprocess.run(["scancel", *array.cluster, array.job])
            raise
        failed = []
        for array in self.arrays:
            for number in self.unsettled(array):
                failed.append(number)
                if number not in self.statuses:
                    with self.request.log_of(number).open("a") as log:
                        task = f"{array.job}_{number - array.offset}"
                        print(f"ERROR: Slurm ended job {task}; see {self.stem}.slurm.log", file=log)
        return failed


def run_on_slurm(request: Request) -> list[int]:
    """Returns the numbers of the jobs that failed, or that Slurm ended."""
    submission = Submission(request)
    request.prepare_logs()
    return submission.run()


def slurm_pl() -> int:
    return launch(run_on_slurm)
