"""How steps run programs: through --cmd, into a log, with their progress shown."""

import glob
import os
import re
import shlex
import subprocess
import sys
import time
from collections.abc import Sequence
from pathlib import Path

from . import launchers
from .cli import RecipeError
from .files import refresh, write_lines
from .processes import end_tree

Words = Sequence[object]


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


class Jobs:
    def __init__(self, cmd: str, nj: int, folder: Path) -> None:
        self.launcher = shlex.split(cmd)
        if not self.launcher or nj < 0:
            raise RecipeError("--cmd must name a launcher such as run.pl, and --nj be 0 or more.")
        self.is_local = os.path.basename(self.launcher[0]) == "run.pl"
        self.num_threads = nj or (launchers.usable_cores() if self.is_local else 4)
        self.threads_flag = f"--num-threads={self.num_threads}"
        self.logs = folder / "log"
        self.logs.mkdir(parents=True, exist_ok=True)

    def run(self, name: str, *commands: Words, threaded: bool = False, gpu: bool = False) -> str:
        """Runs a pipeline, and returns its log."""
        options = ["--num-threads", str(self.num_threads)] * threaded + ["--gpu", "1"] * gpu
        log, progress = self.logs / f"{name}.log", Progress()
        command = "set -o pipefail; " + pipeline(*commands)
        if self.is_local:
            launchers.run_locally(
                launchers.Request(str(log), command), lambda: progress.follow(log)
            )
        else:
            self._submit([*options, str(log)], name, command, "", progress)
        progress.clear()
        return self._checked(log)

    def run_array(self, name: str, commands: list[Words], gpu: bool = False) -> list[str]:
        """Runs commands side by side through the launcher, and returns their logs."""
        cases = "".join(f"{n}) {pipeline(c)};;\n" for n, c in enumerate(commands, 1))
        job = "JOB"
        while job in f"{self.logs}/{name}":  # The launcher replaces it everywhere.
            job += "_"
        words = ["--gpu", "1"] * gpu + [f"{job}=1:{len(commands)}", f"{self.logs}/{name}.{job}.log"]
        self._submit(words, name, f"case $1 in\n{cases}esac", job, Progress())
        return [self._checked(self.logs / f"{name}.{n + 1}.log") for n in range(len(commands))]

    def _submit(self, words: list[str], name: str, text: str, job: str, progress: Progress) -> None:
        # Launchers have a shell read their words again, so the command goes in a file.
        script = self.logs / "q" / f"{name}.command"
        write_lines(script, [text])
        for stale in self.logs.glob(glob.escape(name) + (".[0-9]*.log" if job else ".log")):
            stale.unlink()
        process = subprocess.Popen([*self.launcher, *words, "bash", _inert(script), job])
        try:
            while process.poll() is None:
                time.sleep(0.02)
                progress.follow(self.logs / f"{name}.log")
        finally:
            process.terminate()
            process.wait()
        refresh([self.logs.parent, *filter(Path.is_dir, self.logs.parent.iterdir())])

    def _checked(self, log: Path) -> str:
        if not log.exists():
            raise RecipeError(f"{self.launcher[0]} did not run the job of {log}; check --cmd.")
        text = log.read_text(errors="replace")
        if not re.search(r"^# (Ended \(code 0\)|Finished at .* with status 0)", text[-300:], re.M):
            raise RecipeError(f"a job failed; its log is {log}\n{_last_words(text)}")
        return text
