"""Chain examples: the inputs of a minibatch, and the supervision that the loss takes."""

import ctypes
import os
from collections.abc import Iterator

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
    by sequence, frame and pdf, for `output_times`.
    """

    def __init__(self, handle: Handle) -> None:
        self.handle, info = handle, _Info()
        call("example_describe", handle.pointer, ctypes.byref(info))
        self.key = os.fsdecode(info.key)
        self.output_shape = (info.num_sequences, info.num_frames, info.num_pdfs)
        end = info.first_time + info.num_frames * info.time_step
        self.output_times = range(info.first_time, end, info.time_step)
        self.inputs: dict[str, NDArray[np.float32]] = {}
        self.input_times: dict[str, range] = {}
        for number in range(info.num_inputs):
            text, first, array = ctypes.c_char_p(), ctypes.c_int32(), Array()
            call("example_input", handle.pointer, number, *map(ctypes.byref, (text, first, array)))
            name = os.fsdecode(text.value or b"")
            self.inputs[name] = array.copy()
            self.input_times[name] = range(first.value, first.value + array.shape[1])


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
