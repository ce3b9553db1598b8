"""The structures of the C API's recogniser, and the results that they hold."""

import ctypes

from ._library import decode
from .results import Alternative, Segment, Word


class Info(ctypes.Structure):
    _fields_ = (
        ("card", ctypes.c_int32),
        ("num_pdfs", ctypes.c_int32),
        ("sample_rate", ctypes.c_float),
    )


class AudioChunk(ctypes.Structure):
    _fields_ = (
        ("stream", ctypes.c_uint64),
        ("samples", ctypes.c_void_p),
        ("num_samples", ctypes.c_int64),
        ("sample_rate", ctypes.c_float),
        ("is_last", ctypes.c_int32),
    )


class ScoreChunk(ctypes.Structure):
    _fields_ = (
        ("stream", ctypes.c_uint64),
        ("scores", ctypes.c_void_p),
        ("num_frames", ctypes.c_int32),
        ("num_pdfs", ctypes.c_int32),
        ("frame_step", ctypes.c_int32),
        ("is_last", ctypes.c_int32),
    )


class TimedWord(ctypes.Structure):
    _fields_ = (
        ("word", ctypes.c_char_p),
        ("start", ctypes.c_double),
        ("end", ctypes.c_double),
        ("confidence", ctypes.c_float),
    )

    def copy(self) -> Word:
        return Word(decode(self.word), self.start, self.end, self.confidence)


class Result(ctypes.Structure):
    _fields_ = (
        ("text", ctypes.c_char_p),
        ("error", ctypes.c_char_p),
        ("start", ctypes.c_double),
        ("end", ctypes.c_double),
        ("words", ctypes.POINTER(TimedWord)),
        ("num_words", ctypes.c_int64),
        ("lattice", ctypes.c_void_p),
        ("lattice_bytes", ctypes.c_int64),
        ("is_last", ctypes.c_int32),
        ("num_narrowings", ctypes.c_int32),
        ("was_cut", ctypes.c_int32),
    )

    def copy(self) -> Segment:
        return Segment(
            decode(self.text),
            self.start,
            self.end,
            [word.copy() for word in self.words[: self.num_words]],
            ctypes.string_at(self.lattice, self.lattice_bytes),
            decode(self.error) or None,
            self.num_narrowings,
            bool(self.was_cut),
        )


class ScoredPath(ctypes.Structure):
    _fields_ = (
        ("text", ctypes.c_char_p),
        ("score", ctypes.c_double),
        ("words", ctypes.POINTER(TimedWord)),
        ("num_words", ctypes.c_int64),
    )

    def copy(self) -> Alternative:
        words = [word.copy() for word in self.words[: self.num_words]]
        return Alternative(decode(self.text), self.score, words)
