"""Chain examples: the inputs of a minibatch, and the supervision that the loss takes."""

import ctypes
import os
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._library import Array, Handle, call, encode


class _Info(ctypes.Structure):
    _fields_ = (
        ("key", ctypes.c_char_p),
        ("num_inputs", ctypes.c_int32),
        ("num_sequences", ctypes.c_int32),
        ("num_frames", ctypes.c_int32),
        ("num_pdfs", ctypes.c_int32),
        ("first_time", ctypes.c_int32),
        ("time_step", ctypes.c_int32),
    )


class ChainExample:
    """Times count input frames, and are the same for all sequences.

    `inputs` has an array by sequence, frame and column for each name, such as "input" and
    "ivector", and `input_times` its times. The network must give scores of `output_shape`,
    by sequence, frame and pdf, for `output_times`. It can be pickled.
    """

    inputs: dict[str, NDArray[np.float32]]
    input_times: dict[str, range]

    def __init__(self, handle: Handle) -> None:
        self.handle, info = handle, _Info()
        call("example_describe", handle.pointer, ctypes.byref(info))
        self.key = os.fsdecode(info.key)
        self.output_shape = (info.num_sequences, info.num_frames, info.num_pdfs)
        end = info.first_time + info.num_frames * info.time_step
        self.output_times = range(info.first_time, end, info.time_step)
        self._num_inputs = info.num_inputs

    # Inputs stay compressed until they are wanted. Not cached_property, which before Python 3.12
    # has one lock for all examples.
    def __getattr__(self, name: str) -> Any:
        if name not in ("inputs", "input_times"):
            raise AttributeError(f"A ChainExample has no attribute {name!r}.")
        inputs, times = {}, {}
        for number in range(self._num_inputs):
            text, first, array = ctypes.c_char_p(), ctypes.c_int32(), Array()
            results = map(ctypes.byref, (text, first, array))
            call("example_input", self.handle.pointer, number, *results)
            inputs[os.fsdecode(text.value or b"")] = array.copy()
            times[os.fsdecode(text.value or b"")] = range(first.value, first.value + array.shape[1])
        vars(self).setdefault("inputs", inputs)
        vars(self).setdefault("input_times", times)
        return vars(self)[name]

    def __getstate__(self) -> dict[str, Any]:
        data, count = ctypes.c_void_p(), ctypes.c_int64()
        call("example_to_bytes", self.handle.pointer, ctypes.byref(data), ctypes.byref(count))
        return {**vars(self), "handle": ctypes.string_at(data, count.value)}

    def __setstate__(self, state: dict[str, Any]) -> None:
        stored = state["handle"], ctypes.c_int64(len(state["handle"]))
        handle = Handle.make("example", "from_bytes", encode(state["key"]), *stored)
        vars(self).update(state, handle=handle)


def merge_chain_examples(examples: Sequence[ChainExample]) -> ChainExample:
    """Joins chunks of one shape, as they were read, into a minibatch. It serves as a collate_fn."""
    pointers = (ctypes.c_void_p * len(examples))(*(one.handle.pointer for one in examples))
    return ChainExample(Handle.make("example", "merge", pointers, len(examples)))


def read_chain_examples(rspecifier: str) -> Iterator[ChainExample]:
    """For minibatches, read such as "ark:nnet3-chain-merge-egs ark:cegs.ark ark:- |"."""
    reader = Handle.make("example_reader", "open", encode(rspecifier))
    try:
        while True:
            pointer = ctypes.c_void_p()
            call("example_reader_next", reader.pointer, ctypes.byref(pointer))
            if not pointer:
                return
            yield ChainExample(Handle("example", pointer))
    finally:
        reader.close()
