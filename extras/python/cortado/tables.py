"""Archives and script files as NumPy arrays, with Kaldi's specifiers such as "scp:feats.scp"."""

import ctypes
import os
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from ._library import DTYPES, Array, Handle, call, encode

_are_commands_forbidden = False


def forbid_commands() -> None:
    """Makes a name that ends or begins with | an error from now on, in script files too."""
    global _are_commands_forbidden
    _are_commands_forbidden = True
    call("forbid_commands")


def _open(rspecifier: str, dtype: DTypeLike, ndim: int) -> Handle:
    if np.dtype(dtype) not in DTYPES:
        raise ValueError(f"Tables are read as float32, float64 or int32, not {np.dtype(dtype)}.")
    kind = DTYPES.index(np.dtype(dtype))
    rank = ndim or (1 if DTYPES[kind] == np.int32 else 2)
    return Handle.make("reader", "open", encode(rspecifier), kind, rank)


def read_table(
    rspecifier: str, dtype: DTypeLike = np.float32, ndim: int = 0
) -> Iterator[tuple[str, NDArray[Any]]]:
    """Keys and matrices in stored order. Give ndim=1 for vectors, or int32 for alignments."""
    reader, key, array = _open(rspecifier, dtype, ndim), ctypes.c_char_p(), Array()
    try:
        while True:
            call("reader_next", reader.pointer, ctypes.byref(key), ctypes.byref(array))
            if key.value is None:
                return
            yield os.fsdecode(key.value), array.copy()
    finally:
        reader.close()


class TableIndex:
    """The same arrays by key: `key in index` and `index[key]`.

    A copy, pickled or in a forked child, opens the table again and has its own place in it.
    """

    def __init__(self, rspecifier: str, dtype: DTypeLike = np.float32, ndim: int = 0) -> None:
        self._arguments = rspecifier, dtype, ndim
        self._reopen()

    def _reopen(self) -> None:
        self._reader, self._process = _open(*self._arguments), os.getpid()

    def __getstate__(self) -> dict[str, Any]:
        return {**self.__dict__, "_reader": (self._reader.close.alive, _are_commands_forbidden)}

    def __setstate__(self, state: dict[str, Any]) -> None:
        is_open, forbids_commands = state["_reader"]
        if forbids_commands:
            forbid_commands()
        self.__dict__.update(state)
        self._reopen()
        if not is_open:
            self.close()

    def _find(self, key: str) -> Array:
        if self._process != os.getpid() and self._reader.close.alive:
            self._reopen()
        array = Array()
        call("reader_find", self._reader.pointer, encode(key), ctypes.byref(array))
        return array

    def __contains__(self, key: str) -> bool:
        return bool(self._find(key).rank)

    def __getitem__(self, key: str) -> NDArray[Any]:
        array = self._find(key)
        if not array.rank:
            raise KeyError(key)
        return array.copy()

    def close(self) -> None:
        self._reader.close()


class TableWriter:
    """Use it in a `with` statement: a failure to write may show only as it closes."""

    def __init__(self, wspecifier: str) -> None:
        self._writer = Handle.make("writer", "open", encode(wspecifier), closer="writer_close")

    def write(self, key: str, values: ArrayLike) -> None:
        """A float matrix or vector in its own precision, or a vector of integers."""
        given = np.asarray(values)
        if given.dtype.kind not in "fiu" or given.ndim not in (1, 1 + (given.dtype.kind == "f")):
            raise ValueError(
                f"{key} is {given.dtype} of shape {given.shape}; tables hold float matrices, "
                "and vectors of floats or integers."
            )
        kind = int(given.itemsize > 4) if given.dtype.kind == "f" else 2
        stored = np.ascontiguousarray(given, DTYPES[kind])
        if kind == 2 and not np.array_equal(stored, given):
            raise ValueError(f"{key} has integers beyond 32 bits.")
        array = Array(stored.ctypes.data, kind, stored.ndim, stored.shape)
        call("writer_write", self._writer.pointer, encode(key), ctypes.byref(array))

    __setitem__ = write

    def close(self) -> None:
        self._writer.close()

    def __enter__(self) -> "TableWriter":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
