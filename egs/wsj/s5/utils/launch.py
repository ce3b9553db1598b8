"""Runs one command of the cortado package: launch.py MODULE.FUNCTION NAME ARGUMENT...

The scripts in steps/ and utils/ call this, with their own path as NAME.
"""

import importlib
import signal
import sys

from cortado.cli import RecipeError


def main() -> int:
    module, function = sys.argv[1].rsplit(".", 1)
    del sys.argv[:2]
    # Leaving through an exception lets a step stop the jobs that it started.
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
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
