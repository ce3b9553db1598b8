"""The calls into libcortado.so; src/capi/cortado.h describes them."""

import ctypes
import logging
import os
import weakref
from collections.abc import Iterable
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

logger = logging.getLogger("cortado")
_LOG_LEVELS = {-2: logging.ERROR, -1: logging.WARNING, 0: logging.INFO}
# A library thread that entered Python could deadlock, or be killed as the interpreter exits.
_library.cortado_set_log_handler(_library.cortado_queue_log, None)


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


def encode(text: Union[Text, bytes]) -> bytes:
    encoded = os.fsencode(text)
    if b"\0" in encoded:
        raise ValueError(f"{text!r} has a null character.")
    return encoded


def decode(text: Optional[bytes]) -> str:
    return (text or b"").decode(errors="replace")


def null_ended(texts: Iterable[Union[Text, bytes]]) -> "ctypes.Array[ctypes.c_char_p]":
    encoded = [encode(text) for text in texts]
    return (ctypes.c_char_p * (len(encoded) + 1))(*encoded)


def forward_log() -> None:
    severity, message = ctypes.c_int32(), ctypes.c_char_p()
    while not _library.cortado_next_log(ctypes.byref(severity), ctypes.byref(message)) and message:
        logger.log(_LOG_LEVELS.get(severity.value, logging.DEBUG), "%s", decode(message.value))


def call(name: str, *arguments: object) -> None:
    """Plain integers are passed as C's int."""
    has_failed = getattr(_library, f"cortado_{name}")(*arguments) != 0
    reason = _library.cortado_last_error() if has_failed else None
    forward_log()
    if has_failed:
        raise CortadoError(decode(reason))


class Handle:
    """Owns a C object, until close() or garbage collection. A forked child leaves it alone."""

    def __init__(self, kind: str, pointer: ctypes.c_void_p, closer: Optional[str] = None) -> None:
        self._pointer = pointer
        self.close = weakref.finalize(self, _release, os.getpid(), kind, closer, pointer)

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


def _release(process: int, kind: str, closer: Optional[str], pointer: ctypes.c_void_p) -> None:
    if os.getpid() != process:  # its files, commands and threads are the parent's
        return
    if closer:
        call(closer, pointer)
    else:
        destroy(kind, pointer)


def destroy(kind: str, pointer: ctypes.c_void_p) -> None:
    getattr(_library, f"cortado_{kind}_destroy")(pointer)
    forward_log()
