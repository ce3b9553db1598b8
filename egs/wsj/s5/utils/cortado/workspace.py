"""The folder that a recipe writes in, and what may be written there."""

import os
from pathlib import Path

from .cli import Command, RecipeError
from .files import STANDARD_STREAM, write_lines
from .protection import files_under, protect
from .sources import files_of

REMEDY = "give a --dir of its own, such as --dir work"


def _start_of_paths(given: list[Path], typed_in: Path, state: Path) -> Path:
    """The working folder, or that of the last run if more of the audio is found from there."""
    note = state / "typed_in"
    last = Path(os.fsdecode(note.read_bytes())) if note.exists() else typed_in
    if last == typed_in:
        return typed_in

    def num_found(start: Path) -> int:
        return sum(file.exists() for path in given for file in files_of(path, start))

    return max(typed_in, last, key=num_found)


def claim() -> None:
    about = (
        "Refuses a --dir in which a recipe would replace its inputs, or files of other origin. "
        "Prints the folder that the paths in wav.scp start from."
    )
    command = Command(about, "dir", "typed_in")
    command.add_argument("--given", type=Path, action="append", default=[])
    command.add_argument("--writes", nargs="*", default=[], help="paths within DIR")
    args = command.parse()
    state, table = args.dir / "data/.stages", args.dir / "stages.tsv"
    outputs = [table, *(args.dir / name for name in args.writes)]
    has_run = table.exists() or (state / "journal.json").exists()
    start = _start_of_paths(args.given, args.typed_in, state)
    given = list(args.given)
    for path in args.given:
        # A corpus may have --dir inside it, and what the recipe wrote there is no input.
        own = set(outputs) if has_run and not (path / "wav.scp").exists() else set()
        given += [file for file in files_of(path, start) if own.isdisjoint((file, *file.parents))]
    protect(given, outputs, REMEDY)
    for output in outputs:
        if not has_run and any(files_under(output)):
            raise RecipeError(
                f"the recipe would replace {output}, which it did not make; {REMEDY}, or move "
                "that away."
            )
    write_lines(STANDARD_STREAM, [start])
