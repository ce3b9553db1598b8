"""Checksums of files' contents, remembered so that a large file is read once."""

import functools
import hashlib
import json
from pathlib import Path

from .files import write_lines

SMALL_BYTES = 4096


def stamp(path: Path) -> list[int]:
    """Changes whenever the file is written or replaced."""
    status = path.stat()
    return [status.st_size, status.st_mtime_ns, status.st_ctime_ns]


def _digest(path: Path) -> str:
    result = hashlib.sha256()
    with path.open("rb") as file:
        while block := file.read(1 << 20):
            result.update(block)
    return result.hexdigest()[:24]


class Digests:
    def __init__(self, store: Path) -> None:
        self.store, self.has_news = store, False

    @functools.cached_property
    def known(self) -> dict[str, tuple[list[int], str]]:
        return dict(json.loads(self.store.read_bytes())) if self.store.exists() else {}

    def of(self, path: Path) -> str:
        """Empty if there is no such file."""
        if not path.is_file():
            return ""
        now = stamp(path)
        if now[0] < SMALL_BYTES:
            return _digest(path)
        then, digest = self.known.get(str(path), ([], ""))
        if then != now:
            digest = _digest(path)
            self.known[str(path)], self.has_news = (now, digest), True
        return digest

    def save(self) -> None:
        if self.has_news:
            write_lines(self.store, [json.dumps(self.known)])
