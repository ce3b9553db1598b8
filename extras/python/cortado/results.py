"""What a recogniser has heard. Times are seconds from the start of the stream or file.

The to_dict() of each gives what json.dumps() takes.
"""

import heapq
import itertools
from collections.abc import Sequence
from typing import Any, NamedTuple, Optional


def _plain(result: object, *names: str) -> dict[str, Any]:
    values = {name: getattr(result, name) for name in names}
    return {
        name: [item.to_dict() for item in value] if isinstance(value, (list, tuple)) else value
        for name, value in values.items()
    }


def _joined(*texts: str) -> str:
    return " ".join(filter(None, texts))


class Word(NamedTuple):
    """The confidence is 1 in a partial result or an alternative."""

    word: str
    start: float
    end: float
    confidence: float

    def to_dict(self) -> dict[str, Any]:
        return self._asdict()


class Alternative(NamedTuple):
    """The score is minus the cost of its path, so larger is better."""

    text: str
    score: float
    words: list[Word]

    def to_dict(self) -> dict[str, Any]:
        return _plain(self, *self._fields)


class _SegmentFields(NamedTuple):
    text: str
    start: float
    end: float
    words: list[Word]
    lattice: bytes  # as in a binary archive, after the key and its space
    error: Optional[str]
    num_narrowings: int
    was_cut: bool


class Segment(_SegmentFields):
    """The speech between two endpoints. The last two fields tell what max_channel_mem cost."""

    # Best first, if they were asked for. Not a field, since programs unpack those.
    alternatives: Sequence[Alternative] = ()

    def to_dict(self) -> dict[str, Any]:
        """All but the lattice."""
        return _plain(self, *(name for name in self._fields if name != "lattice"), "alternatives")


class Transcript(NamedTuple):
    """Of a whole file or tensor. After an error it has what came before."""

    segments: list[Segment]

    @property
    def text(self) -> str:
        return _joined(*(segment.text for segment in self.segments))

    @property
    def words(self) -> list[Word]:
        return [word for segment in self.segments for word in segment.words]

    @property
    def error(self) -> Optional[str]:
        return next((segment.error for segment in self.segments if segment.error), None)

    @property
    def alternatives(self) -> list[Alternative]:
        """The best ways to take one of each segment's, and as many as a segment has."""
        choices = [segment.alternatives for segment in self.segments if segment.alternatives]
        count = max(map(len, choices), default=0)
        best = [Alternative("", 0, [])] if choices else []
        for alternatives in choices:
            pairs = itertools.product(best, alternatives)
            best = [
                Alternative(_joined(a.text, b.text), a.score + b.score, a.words + b.words)
                for a, b in heapq.nlargest(count, pairs, lambda two: two[0].score + two[1].score)
            ]
        return best

    def to_dict(self) -> dict[str, Any]:
        return _plain(self, "text", "error", "words", "alternatives", "segments")
