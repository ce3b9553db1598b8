"""Runs one command of the cortado package: launch.py MODULE.FUNCTION NAME ARGUMENT...

The scripts in steps/ and utils/ call this, with their own path as NAME.
"""

import importlib
import signal
import sys

from cortado.cli import RecipeError


def leave(number: int, _frame: object) -> None:
    """An exception lets a step stop its jobs, which a second signal must not interrupt."""
    signal.signal(number, signal.SIG_IGN)
    sys.exit(128 + number)


def main() -> int:
    module, function = sys.argv[1].rsplit(".", 1)
    del sys.argv[:2]
    signal.signal(signal.SIGTERM, leave)
    try:
        return getattr(importlib.import_module("cortado." + module), function)() or 0
    except BrokenPipeError:
        return 1
    except (RecipeError, OSError) as error:
        print(f"{sys.argv[0]}: ERROR: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 128 + signal.SIGINT


if __name__ == "__main__":
    sys.exit(main())
