"""Decides which stages of a recipe run again; utils/stages.sh is its caller.

A stage's outputs are the files that changed under its arguments while it ran. Its checksum covers
its command and the contents of what its arguments name. Stages change folders in place, so a file
within --dir counts as the stages before left it, not as it is now; one that was edited since its
last stage counts as edited. Stages that run side by side take turns at the journal.
"""

import argparse
import contextlib
import fcntl
import hashlib
import json
import os
import sys
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

from .cli import Command, RecipeError, say
from .digests import Digests, stamp
from .files import read_lines, write_lines
from .protection import files_under
from .sources import files_of, is_log

FINISHED_STATUS = 3
# Where and how fast the work is done. Each takes a value.
NOT_RESULTS = ("--cmd", "--nj", "--use-gpu")
# From a path within --dir to its digest, which is empty if the file was removed.
Files = dict[str, str]


@dataclass
class Record:
    name: str
    number: int = 0  # its line of stages.tsv, or 0 if another stage has that now
    seconds: int = 0
    checksum: str = ""  # empty unless it finished
    outputs: Files = field(default_factory=dict)


@dataclass
class Attempt:
    key: str
    checksum: str
    folders: list[str]  # where it may write; the last is its main output
    before: dict[str, list[int]]


def _belongs(name: str, folder: str) -> bool:
    """A model's folder also holds its graphs and decodings, which are no part of the model."""
    if not name.startswith(folder + "/"):
        return name == folder
    *subfolders, _ = name[len(folder) + 1 :].split("/")
    return not (subfolders and subfolders[0].startswith(("graph", "decode")))


class Journal:
    def __init__(self, folder: Path) -> None:
        self.dir, self.table = folder, folder / "stages.tsv"
        self.store = folder / "data/.stages/journal.json"
        self.input_digests = Digests(self.store.with_name("inputs.json"))
        self.output_digests = Digests(self.store.with_name("outputs.json"))
        state = json.loads(self.store.read_bytes()) if self.store.exists() else {}
        self.records = {key: Record(**fields) for key, fields in state.get("records", {}).items()}
        # Of the stages that have begun and not finished. A journal may hold one as "attempt".
        attempts = state.get("attempts", [state.get("attempt")])
        self.attempts = [Attempt(**fields) for fields in attempts if fields]
        self.latest: Files = state.get("latest", {})  # as the last stage to write each left it
        self.passed: list[str] = state.get("passed", [])  # the keys of this run's stages so far
        # The seconds and checksum of each line of a stages.tsv that came without this state.
        self.old_lines: list[list[str]] = state.get("old_lines", [r[1:3] for r in self._lines()])

    def _lines(self) -> list[list[str]]:
        lines = read_lines(self.table) if self.table.exists() else []
        return [row for line in lines if len(row := line.split("\t")) > 2 and row[1].isdigit()]

    def save(self) -> None:
        listed = [record for record in self.records.values() if record.number and record.checksum]
        listed.sort(key=lambda record: record.number)
        write_lines(
            self.table, (f"{r.number}\t{r.seconds}\t{r.checksum}\t{r.name}" for r in listed)
        )
        state = {
            "records": {key: vars(record) for key, record in self.records.items()},
            "attempts": [vars(attempt) for attempt in self.attempts],
            "latest": self.latest,
            "passed": self.passed,
            "old_lines": self.old_lines,
        }
        write_lines(self.store, [json.dumps(state)])
        self.input_digests.save()
        self.output_digests.save()

    def within(self, word: str) -> str:
        """The argument as a path within --dir, or empty if it is not in data/ or exp/."""
        path = Path(word)
        is_inside = any(path.is_relative_to(self.dir / part) for part in ("data", "exp"))
        return str(path.relative_to(self.dir)) if is_inside else ""

    def stamps(self, folders: Iterable[str]) -> dict[str, list[int]]:
        files = (file for folder in set(folders) for file in files_under(self.dir / folder))
        names = (file.relative_to(self.dir) for file in files)
        return {str(name): stamp(self.dir / name) for name in names if not is_log(name)}

    def start_run(self) -> None:
        """Takes in what has happened since the last run."""
        self.passed = []
        for attempt in self.attempts:  # It failed or was killed; its next try may use its files.
            now = self.stamps(attempt.folders[-1:])
            written = [name for name in now if now[name] != attempt.before.get(name)]
            self.credit(self.records[attempt.key], written)
        self.attempts = []
        listed = {(row[0], row[2]) for row in self._lines()}
        now_on_disk = {name: self.output_digests.of(self.dir / name) for name in self.latest}
        edited = {
            name: new for name, new in now_on_disk.items() if new not in ("", self.latest[name])
        }
        self.latest.update(edited)
        for record in self.records.values():
            record.outputs.update({n: new for n, new in edited.items() if record.outputs.get(n)})
            if record.number and (str(record.number), record.checksum) not in listed:
                record.checksum = ""
                del self.old_lines[record.number - 1 :]

    def credit(self, record: Record, names: Iterable[str]) -> None:
        written = {name: self.output_digests.of(self.dir / name) for name in names}
        record.outputs.update(written)
        self.latest.update(written)

    def gone(self, record: Record) -> list[str]:
        expected = (name for name, digest in record.outputs.items() if digest and self.latest[name])
        return [name for name in expected if not (self.dir / name).exists()]

    def inputs_inside(self, folders: list[str]) -> Files:
        """A stage that names no folder may read anything."""
        files: Files = {}
        for key in self.passed:
            files.update(self.records[key].outputs)
        # Decoding finds its model beside its output.
        beside = os.path.dirname(folders[-1]) if folders else None
        return {
            name: digest
            for name, digest in files.items()
            if digest
            and (
                not folders
                or os.path.dirname(name) == beside
                or any(_belongs(name, f) for f in folders)
            )
        }

    def inputs_outside(self, words: list[str], given: list[str], start: Path) -> Iterator[Path]:
        """The files that the arguments name and no stage made."""
        own = {self.dir / "data", self.dir / "exp", self.table}
        for place, word in enumerate(words, 1):
            path, name = Path(word), self.within(word)
            if word in ("", ".") or not os.path.exists(word):
                continue
            if name and word not in given:
                if place < len(words) and not any(_belongs(n, name) for n in self.latest):
                    yield from files_of(path, start)
            elif name or (path / "wav.scp").exists():
                yield from files_of(path, start)
            else:
                yield from (f for f in files_of(path, start) if own.isdisjoint((f, *f.parents)))

    def adopt(self, record: Record, old_checksum: str, output: str, given: list[Path]) -> bool:
        """Takes over a stage that finished with only a line in stages.tsv, if that still holds."""
        seconds, checksum = (self.old_lines[record.number - 1 :] or [["", ""]])[0]
        if checksum != old_checksum:
            return False
        stamps = {
            n: s for n, s in self.stamps([output] * bool(output)).items() if _belongs(n, output)
        }
        # That checksum does not cover the audio.
        made = min((modified for _, modified, _ in stamps.values()), default=0)
        if output and (not stamps or any(path.stat().st_mtime_ns > made for path in given)):
            return False
        record.seconds = int(seconds)
        self.credit(record, stamps)
        return True

    def begin(self, args: argparse.Namespace, command: list[str]) -> bool:
        """Whether the stage must run."""
        if args.number == 1:
            self.start_run()
        key = args.name
        while key in self.passed:
            key += "+"
        for other in self.records.values():
            if other.number == args.number:
                other.number = 0
        record = self.records.setdefault(key, Record(args.name))
        record.number = args.number
        words = [*args.reads, *_deciding(command)]
        folders = list(filter(None, map(self.within, words)))
        outside = list(self.inputs_outside(words, args.given, args.typed_in))
        inputs = [
            sorted(self.inputs_inside(folders).items()),
            list(map(self.input_digests.of, outside)),
        ]
        checksum = hashlib.sha256(json.dumps([words, inputs]).encode()).hexdigest()[:16]
        self.passed.append(key)
        if not args.forced and not record.checksum:
            given = [path for path in outside if path.is_absolute() and path.exists()]
            if self.adopt(record, args.old_checksum, self.within(command[-1]), given):
                record.checksum = checksum
        if not args.forced and record.checksum == checksum and not self.gone(record):
            return False
        if not args.forced and self.old_lines[args.number - 1 :]:
            say(f"{self.table} does not show that stage {args.number} is current; it is redone.")
        record.checksum = ""
        del self.old_lines[args.number - 1 :]
        folders = folders or ["data", "exp"]
        self.attempts.append(Attempt(key, checksum, folders, self.stamps(folders)))
        return True

    def finish(self, number: int, seconds: int) -> None:
        attempt = next((a for a in self.attempts if self.records[a.key].number == number), None)
        if not attempt:
            raise RecipeError(f"{self.store} was removed during the stage; run the recipe again.")
        record, before = self.records[attempt.key], attempt.before
        now = self.stamps(attempt.folders)
        written = {name for name in {*before, *now} if before.get(name) != now.get(name)}
        self.credit(record, [*written, *self.gone(record)])
        record.checksum, record.seconds = attempt.checksum, seconds
        self.attempts.remove(attempt)
        # Later stages that change these files in place have lost their changes.
        for key, other in self.records.items():
            if key not in self.passed and not written.isdisjoint(other.outputs):
                other.checksum = ""


@contextlib.contextmanager
def _updating(folder: Path) -> Iterator[Journal]:
    (folder / "data/.stages").mkdir(parents=True, exist_ok=True)
    with open(folder / "data/.stages/journal.lock", "ab") as lock:
        # Where files cannot be locked, stages.sh runs one stage at a time.
        with contextlib.suppress(OSError):
            fcntl.flock(lock, fcntl.LOCK_EX)
        journal = Journal(folder)
        yield journal
        journal.save()


def _deciding(command: list[str]) -> Iterator[str]:
    """The words that may change a result. --relative-to counts through the audio that it finds."""
    for before, word in zip(["", *command], command):
        if {before, word}.isdisjoint(NOT_RESULTS) and not word.startswith("--relative-to="):
            yield word


def begin() -> int:
    about = f"Starts the stage whose command follows --, or exits with {FINISHED_STATUS}."
    parser = Command(about, "dir", "typed_in")
    parser.add_argument("--name", required=True)
    parser.add_argument("--number", type=int, required=True)
    parser.add_argument("--forced", type=int, required=True)
    parser.add_argument("--old-checksum", required=True)
    for name in ("--given", "--reads"):
        parser.add_argument(name, action="append", default=[])
    end = sys.argv.index("--")
    args = parser.parse_args(sys.argv[1:end])
    with _updating(args.dir) as journal:
        must_run = journal.begin(args, sys.argv[end + 1 :])
    return 0 if must_run else FINISHED_STATUS


def finish() -> None:
    command = Command("Records that a running stage has finished.", "dir")
    command.add_argument("number", type=int)
    command.add_argument("seconds", type=int)
    args = command.parse()
    with _updating(args.dir) as journal:
        journal.finish(args.number, args.seconds)
