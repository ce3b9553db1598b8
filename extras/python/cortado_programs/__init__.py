"""The wheel's commands. They are apart from `cortado` so that they start without NumPy."""

import os
import signal
import sys


def transcribe() -> None:
    """Becomes the program, which so gets the signals and the streams, and gives the status."""
    # Python ignores these two, and the program would inherit that.
    for number in signal.SIGPIPE, signal.SIGXFSZ:
        signal.signal(number, signal.SIG_DFL)
    folder = os.path.dirname(__file__)
    # In a root without /proc, only this tells the loader where the program's libraries are.
    os.environ["LD_ORIGIN_PATH"] = folder
    os.execv(os.path.join(folder, "cortado-transcribe"), ["cortado-transcribe", *sys.argv[1:]])
