"""The C recogniser, made safe beside threads, fork(), Ctrl-C and the interpreter's exit."""

import atexit
import ctypes
import os
import sys
import threading
import weakref
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import Future, wait
from contextlib import contextmanager

from ._library import CortadoError, call, destroy, forward_log

_SECONDS_BETWEEN_LOGS = 0.1
# Unlike a WeakSet, this can be listed while another thread adds to it.
_engines: "weakref.WeakValueDictionary[int, Engine]" = weakref.WeakValueDictionary()
_is_exiting = False


def _interruptibly(work: Callable[[], None], stop: ctypes.c_int) -> None:
    """Only the main thread sees signals, and not within a C call. So it has another do the work.

    If a signal's handler raises, this sets `stop` and leaves without waiting for that thread.
    """
    main = threading.main_thread()
    if threading.current_thread() is not main or not main.is_alive():
        return work()
    outcome: Future[None] = Future()

    def run() -> None:
        try:
            work()
            outcome.set_result(None)
        except BaseException as error:
            outcome.set_exception(error)

    try:
        threading.Thread(target=run, name="cortado", daemon=True).start()
        while not wait([outcome], _SECONDS_BETWEEN_LOGS).done:
            forward_log()
        outcome.result()
    finally:
        stop.value = 1


class Engine:
    """Owns a cortado_recognizer, whose users take turns. A fork does not copy its threads."""

    def __init__(self) -> None:
        self._pointer = ctypes.c_void_p()
        self._turn = threading.RLock()
        self._process = os.getpid()
        self._is_closed = False
        self._stop = ctypes.c_int()  # of the latest feed
        self._dropped_streams: deque[ctypes.c_uint64] = deque()
        _engines[id(self)] = self

    def load(self, *arguments: object) -> None:
        def work() -> None:
            with self.held() as pointer:
                call("recognizer_create", *arguments, ctypes.byref(pointer))

        _interruptibly(work, ctypes.c_int())

    @contextmanager
    def held(self) -> Iterator[ctypes.c_void_p]:
        """What the library lends stays valid to the end of the block."""
        # In a child the lock may belong to a thread that is not there.
        if os.getpid() != self._process:
            raise CortadoError("This recognizer was made before fork(); make one in each process.")
        try:
            with self._turn:
                self._check_open()
                yield self._pointer
        finally:
            self._close_dropped_streams()

    def _check_open(self) -> None:
        if _is_exiting and threading.current_thread().daemon:
            raise SystemExit  # which ends a thread in silence
        if self._is_closed:
            raise ValueError("It has been closed.")

    def call(self, name: str, *arguments: object) -> None:
        with self.held() as pointer:
            call(name, pointer, *arguments)

    def feed(
        self, name: str, *arguments: object, borrowed: object = None, is_brief: bool = False
    ) -> None:
        """A call that Ctrl-C and close() stop. It keeps `borrowed` alive until it has."""
        stop = ctypes.c_int()

        def work(_: object = borrowed) -> None:
            with self.held() as pointer:
                self._stop = stop
                call("recognizer_watch", pointer, ctypes.byref(stop))
                try:
                    self._check_open()  # close() may have missed this `stop`
                    call(name, pointer, *arguments)
                finally:
                    self._check_open()

        # A signal's handler may call this within the main thread's turn.
        if is_brief or self._turn._is_owned():  # type: ignore[attr-defined]
            work()
        else:
            _interruptibly(work, stop)

    def drop_stream(self, number: ctypes.c_uint64) -> None:
        """Closes it now, or after the call in progress: a garbage collector must not wait."""
        self._dropped_streams.append(number)
        self._close_dropped_streams()

    def _close_dropped_streams(self) -> None:
        if self._dropped_streams and os.getpid() == self._process and self._turn.acquire(False):
            try:
                while self._dropped_streams and self._pointer:
                    call("stream_close", self._pointer, self._dropped_streams.popleft())
            finally:
                self._turn.release()

    def close(self) -> None:
        self._is_closed = True
        self._stop.value = 1
        if os.getpid() == self._process:
            with self._turn:
                pointer, self._pointer.value = ctypes.c_void_p(self._pointer.value), None
                destroy("recognizer", pointer)

    def __del__(self) -> None:
        if not _is_exiting:
            self.close()


@atexit.register
def _close_all() -> None:
    """No thread may be within the library while the C runtime tears it down."""
    global _is_exiting
    _is_exiting = True
    # A script that dies of Ctrl-C ends by that signal, without a teardown. So it need not wait
    # for a model that is still loading, which nothing can stop.
    is_interrupted = getattr(sys, "last_type", None) is KeyboardInterrupt
    for reference in _engines.valuerefs():
        engine = reference()
        if engine and (engine._pointer or not is_interrupted or hasattr(sys, "ps1")):
            engine.close()
