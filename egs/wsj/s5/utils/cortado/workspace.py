"""The folder that a recipe writes in, and what may be written there."""

from pathlib import Path

from .cli import Command, RecipeError
from .protection import files_under, protect
from .sources import files_of

REMEDY = "give a --dir of its own, such as --dir work"


def claim() -> None:
    about = "Refuses a --dir in which a recipe would replace its inputs, or files of other origin."
    command = Command(about, "dir", "typed_in")
    command.add_argument("--given", type=Path, action="append", default=[])
    command.add_argument("--writes", nargs="*", default=[], help="paths within DIR")
    args = command.parse()
    outputs = [args.dir / name for name in args.writes]
    journal = args.dir / "stages.tsv"
    # A corpus may have --dir inside it, and what the recipe wrote there is no input.
    given = [
        file
        for path in args.given
        for file in (path, *files_of(path, args.typed_in))
        if file == path
        or (path / "wav.scp").exists()
        or not (journal.exists() and {file, *file.parents} & {*outputs, journal})
    ]
    protect(given, [*outputs, journal], REMEDY)
    if not journal.exists():
        for output in outputs:
            if any(files_under(output)):
                raise RecipeError(
                    f"the recipe would replace {output}, which it did not make; {REMEDY}, or "
                    "move that away."
                )
