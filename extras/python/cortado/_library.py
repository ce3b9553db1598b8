"""The calls into libcortado.so; src/capi/cortado.h describes them."""

import ctypes
import os
import threading
import weakref
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Optional, Union

import numpy as np
from numpy.typing import NDArray

Text = Union[str, "os.PathLike[str]"]
DTYPES = (np.dtype(np.float32), np.dtype(np.float64), np.dtype(np.int32))

_path = os.environ.get("CORTADO_LIBRARY") or str(Path(__file__).with_name("libcortado.so"))
try:
    _library = ctypes.CDLL(_path)
except OSError as error:
    raise ImportError(f"{error}; install with pip, or set CORTADO_LIBRARY.") from None
_library.cortado_last_error.restype = ctypes.c_char_p


class CortadoError(RuntimeError):
    """Bad input, or no GPU memory. The message names the file or key and the remedy."""


class Array(ctypes.Structure):
    _fields_ = (
        ("data", ctypes.c_void_p),
        ("type", ctypes.c_int32),
        ("rank", ctypes.c_int32),
        ("shape", ctypes.c_int64 * 3),
    )

    def copy(self) -> NDArray[Any]:
        array = np.empty(self.shape[: self.rank], DTYPES[self.type])
        if array.size:
            ctypes.memmove(array.ctypes.data, self.data, array.nbytes)
        return array


def encode(text: Text) -> bytes:
    encoded = os.fsencode(text)
    if b"\0" in encoded:
        raise ValueError(f"{text!r} has a null character.")
    return encoded


def call(name: str, *arguments: object) -> None:
    """Plain integers are passed as C's int."""
    if getattr(_library, f"cortado_{name}")(*arguments) != 0:
        raise CortadoError(_library.cortado_last_error().decode(errors="replace"))


class Handle:
    """Owns a C object, until close() or garbage collection."""

    def __init__(self, kind: str, pointer: ctypes.c_void_p, closer: Optional[str] = None) -> None:
        self._pointer = pointer
        self.close = weakref.finalize(self, _release, kind, closer, pointer)

    @staticmethod
    def make(kind: str, verb: str, *arguments: object, closer: Optional[str] = None) -> "Handle":
        pointer = ctypes.c_void_p()
        call(f"{kind}_{verb}", *arguments, ctypes.byref(pointer))
        return Handle(kind, pointer, closer)

    @property
    def pointer(self) -> ctypes.c_void_p:
        if not self.close.alive:
            raise ValueError("It has been closed.")
        return self._pointer


def _release(kind: str, closer: Optional[str], pointer: ctypes.c_void_p) -> None:
    if closer:
        call(closer, pointer)
    else:
        getattr(_library, f"cortado_{kind}_destroy")(pointer)


class ThreadedHandle:
    """Owns a C object that has threads of its own, which a fork does not copy.

    Its users take turns, and closing it waits for the one whose turn it is.
    """

    def __init__(self, kind: str, verb: str, *arguments: object) -> None:
        self._kind = kind
        self._pointer = ctypes.c_void_p()
        self._turn = threading.RLock()
        self._process = os.getpid()
        call(f"{kind}_{verb}", *arguments, ctypes.byref(self._pointer))
        self.close = weakref.finalize(
            self, _release_in_turn, kind, self._pointer, self._turn, self._process
        )

    @contextmanager
    def held_if_usable(self) -> Iterator[Optional[ctypes.c_void_p]]:
        # In a child the lock may belong to a thread that is not there.
        if os.getpid() != self._process:
            yield None
            return
        with self._turn:
            yield self._pointer if self.close.alive else None

    @contextmanager
    def held(self) -> Iterator[ctypes.c_void_p]:
        """What the library lends stays valid to the end of the block."""
        with self.held_if_usable() as pointer:
            if pointer is not None:
                yield pointer
            elif os.getpid() != self._process:
                raise CortadoError(
                    f"This {self._kind} was made before fork(); make one in each process."
                )
            else:
                raise ValueError("It has been closed.")

    def call(self, name: str, *arguments: object) -> None:
        with self.held() as pointer:
            call(name, pointer, *arguments)


def _release_in_turn(
    kind: str, pointer: ctypes.c_void_p, turn: "threading.RLock", process: int
) -> None:
    if os.getpid() == process:
        with turn:
            _release(kind, None, pointer)
