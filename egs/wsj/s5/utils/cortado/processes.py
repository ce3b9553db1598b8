"""Ending a process together with all that it started."""

import contextlib
import os
import signal
import time
from pathlib import Path

from .cli import Command

GRACE_SECONDS = 20


def _parents() -> dict[int, int]:
    """Of each process that has not ended."""
    parents = {}
    for path in Path("/proc").glob("[0-9]*"):
        with contextlib.suppress(OSError, ValueError):
            state, parent = (path / "stat").read_bytes().rpartition(b")")[2].split()[:2]
            if state != b"Z":
                parents[int(path.name)] = int(parent)
    return parents


def _send(processes: set[int], number: int) -> None:
    for process in processes:
        with contextlib.suppress(ProcessLookupError, PermissionError):
            os.kill(process, number)


def end_tree(root: int, spare_root: bool = False) -> None:
    """Returns once they have ended. Those that outlast SIGTERM by a while are killed."""
    members: set[int] = set()
    found = {root}
    while found:
        members |= found
        if not (spare_root and root in found):
            _send(found, signal.SIGSTOP)  # so that none starts another unseen
        found = {child for child, parent in _parents().items() if parent in members}
        found -= {*members, os.getpid()}
    if spare_root:
        members.remove(root)
    _send(members, signal.SIGTERM)
    _send(members, signal.SIGCONT)
    deadline = time.monotonic() + GRACE_SECONDS
    while (members := members & _parents().keys()) and time.monotonic() < deadline:
        time.sleep(0.02)
    _send(members, signal.SIGKILL)


def end_children() -> None:
    command = Command("Ends all that a process has started, but for this command.")
    command.add_argument("process", type=int)
    end_tree(command.parse().process, spare_root=True)
