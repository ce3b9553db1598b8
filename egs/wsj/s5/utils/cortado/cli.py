"""Command lines as Kaldi's scripts take them, errors, and messages."""

import argparse
import os
import sys
from pathlib import Path
from typing import Union


class RecipeError(Exception):
    """Bad input or a failed job. The message names the file and the remedy."""


def say(message: str) -> None:
    print(f"{os.path.basename(sys.argv[0])}: {message}", file=sys.stderr, flush=True)


def boolean(text: str) -> bool:
    if text.lower() not in ("true", "false"):
        raise argparse.ArgumentTypeError(f"expected true or false, not {text!r}")
    return text.lower() == "true"


def require(*paths: Path, remedy: str = "") -> None:
    for path in paths:
        if not path.exists():
            raise RecipeError(f"{path} does not exist" + (f"; {remedy}." if remedy else "."))


class Command(argparse.ArgumentParser):
    """Options are --name VALUE or --name=VALUE; a value may itself start with dashes."""

    def __init__(self, description: str, *paths: str) -> None:
        super().__init__(prog=sys.argv[0], description=description, allow_abbrev=False)
        self.valued: set[str] = set()
        for name in paths:
            self.add_argument(name, type=Path)

    def option(self, name: str, default: Union[bool, int, float, str], about: str) -> None:
        """The attribute is the name's last dotted part, with underscores."""
        self.valued.add(f"--{name}")
        self.add_argument(
            f"--{name}",
            dest=name.rsplit(".", 1)[-1].replace("-", "_"),
            default=default,
            type=boolean if isinstance(default, bool) else type(default),
            metavar="VALUE",
            help=f"{about} (default: {default!r})".replace("%", "%%"),
        )

    def job_options(self) -> None:
        self.option("cmd", "run.pl", "how to run jobs: run.pl or slurm.pl, with their options")
        self.option("nj", 0, "threads; 0 for all of this machine's cores, or 4 on a cluster")
        self.option("shards", 0, "jobs that share the data; 0 for one, or on a cluster by its size")

    def parse(self) -> argparse.Namespace:
        words: list[str] = []
        given = iter(sys.argv[1:])
        for word in given:
            name, equals, value = word.partition("=")
            name = name.replace("_", "-")
            if name in self.valued:
                word = f"{name}={value if equals else next(given, '')}"
            words.append(word)
        return self.parse_args(words)
