"""A step's data in parts that jobs work on side by side.

A shard is a range of the sorted utterances, so the shards' archives, one after another, are sorted
too. A step lists the ranges beside its archives, and a later shard reads only those that it needs.
"""

import contextlib
import json
import shutil
import sys
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from .cli import Command, RecipeError, require
from .datadir import DataDir
from .files import as_bytes, read_lines, read_rows, read_table, read_words, write_lines, write_rows
from .jobs import LAUNCH, Jobs, Words, pipeline

# What the programs read of a data directory.
OF_FEATURES = ("feats.scp", "cmvn.scp")
UTTERANCES_PER_SHARD, MOST_SHARDS = 2000, 200


@dataclass
class Shard:
    number: int
    data: Path
    keys: tuple[str, ...] = ()  # the first and the last; none if it is all the data

    def among(self, folder: Path, pattern: str) -> list[Path]:
        """Those of an earlier step's archives that may have its utterances."""
        paths = numbered(folder, pattern)
        ranges = read_rows(folder / "ranges") if (folder / "ranges").exists() else []
        if not self.keys or len(ranges) != len(paths):
            return paths
        first, last = map(as_bytes, self.keys)
        return [
            path
            for path, (start, end) in zip(paths, ranges)
            if as_bytes(start) <= last and first <= as_bytes(end)
        ] or paths[:1]


def numbered(folder: Path, pattern: str) -> list[Path]:
    """The file of each job that wrote to a folder."""
    require(folder / "num_jobs", remedy="give a folder that a step has finished")
    count = int(read_words(folder / "num_jobs")[0])
    paths = [folder / pattern.format(number + 1) for number in range(count)]
    require(*paths)
    return paths


def clear_archives(folder: Path, *patterns: str) -> None:
    for pattern in ("num_jobs", "ranges", *patterns):
        for stale in folder.glob(pattern):
            stale.unlink()


def list_archives(folder: Path, shards: list[Shard]) -> None:
    """Marks the step as finished."""
    if len(shards) > 1:
        write_rows(folder / "ranges", (shard.keys for shard in shards))
    write_lines(folder / "num_jobs", [len(shards)])


def stems_of(stem: Path, shards: list[Shard]) -> list[str]:
    """What the names of each shard's own files start with."""
    return [f"{stem}.{shard.number}" for shard in shards] if len(shards) > 1 else [str(stem)]


def wspecifier_of(stem: str) -> str:
    if "," in stem:
        raise RecipeError(f"{stem} has a comma, which Kaldi's specifiers cannot hold; rename it.")
    return f"ark,scp:{stem}.ark,{stem}.scp"


def joined_table(stems: list[str], suffix: str) -> dict[str, str]:
    tables = (read_table(Path(f"{stem}.{suffix}")) for stem in stems)
    return {key: value for table in tables for key, value in table.items()}


def cut(keys: list[str], count: int, group_of: Callable[[str], str]) -> list[list[str]]:
    """At most `count` ranges of about one size, none of which parts a group."""
    ends = {group_of(key): place + 1 for place, key in enumerate(keys)}
    allowed, reach = [], 0
    for place, key in enumerate(keys, 1):
        if (reach := max(reach, ends[group_of(key)])) == place:
            allowed.append(place)
    parts, start, index = [], 0, 0
    for left in range(min(count, len(allowed)), 0, -1):
        goal = start + (len(keys) - start) / left
        while index < len(allowed) - left and allowed[index] + allowed[index + 1] < 2 * goal:
            index += 1
        parts.append(keys[start : allowed[index]])
        start, index = allowed[index], index + 1
    return parts


def _count(jobs: Jobs, data: Path, threaded: bool) -> int:
    if jobs.num_shards or (jobs.is_local and threaded):
        return jobs.num_shards or 1
    size = sum(1 for _ in read_lines(data / "utt2spk"))
    if jobs.is_local:  # Processes stand in for threads.
        return max(1, min(jobs.num_threads, 8 * size // UTTERANCES_PER_SHARD))
    return max(1, min(MOST_SHARDS, size // UTTERANCES_PER_SHARD))


def _split(
    source: Path, tables: Sequence[str], count: int, by_speaker: bool, folder: Path
) -> list[Shard]:
    data = DataDir.read(source, among=tables)
    keys = data.utterances()
    parts = cut(keys, count, data.utt2spk.__getitem__)
    if len(parts) < count and not by_speaker:
        parts = cut(keys, count, str)
    for number, part in enumerate(parts, 1):
        data.subset(part).write(folder / str(number))
    return [Shard(n, folder / str(n), (part[0], part[-1])) for n, part in enumerate(parts, 1)]


def scratch_of(jobs: Jobs, name: str) -> Path:
    return jobs.logs / f"{name}.scratch"


@contextlib.contextmanager
def sharded(
    jobs: Jobs,
    name: str,
    data: Path,
    tables: Sequence[str] = OF_FEATURES,
    by_speaker: bool = True,
    threaded: bool = True,
) -> Iterator[list[Shard]]:
    """Each shard has `tables`. They and scratch_of(jobs, name) last until the block ends."""
    folder, count = scratch_of(jobs, name), _count(jobs, data, threaded)
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir()
    try:
        yield _split(data, tables, count, by_speaker, folder) if count > 1 else [Shard(1, data)]
    finally:
        shutil.rmtree(folder, ignore_errors=True)


def pass_command(jobs: Jobs, name: str, commands: list[Words]) -> str:
    """A command that takes a number, and runs `commands` as an array, with that as --pass."""
    plan = scratch_of(jobs, name) / "plan.json"
    words = [list(map(str, command)) for command in commands]
    write_lines(plan, [json.dumps([jobs.cmd, jobs.num_threads, str(jobs.logs.parent), words])])
    return pipeline([*LAUNCH, "shards.run_pass", name, plan])


def run_pass() -> None:
    command = Command("Runs one pass of what pass_command planned, and prints its logs.", "plan")
    command.add_argument("number", type=int)
    args = command.parse()
    cmd, nj, folder, commands = json.loads(args.plan.read_bytes())
    array = [[[program, f"--pass={args.number}", *rest]] for program, *rest in commands]
    for log in Jobs(cmd, nj, Path(folder)).run_array(f"{sys.argv[0]}.pass", array, threaded=True):
        print(*(line for line in log.splitlines() if line.startswith(("LOG", "WARN"))), sep="\n")
