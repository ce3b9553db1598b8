"""Speech to words, from files, from live audio, or from a network's scores."""

import ctypes
import os
import time
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple, Optional, Union

import numpy as np

from ._library import CortadoError, Text, ThreadedHandle, call, encode

_CARDS = {"cpu": -1, "auto": -2, "cuda": 0}
# Python sees Ctrl-C only between calls, so a call takes as many files as last about this long.
_SECONDS_IN_A_CALL = 0.5
_FILES_AT_FIRST, _MOST_FILES_AT_ONCE = 8, 1024


class _Info(ctypes.Structure):
    _fields_ = (
        ("card", ctypes.c_int32),
        ("num_pdfs", ctypes.c_int32),
        ("sample_rate", ctypes.c_float),
    )


class _AudioChunk(ctypes.Structure):
    _fields_ = (
        ("stream", ctypes.c_uint64),
        ("samples", ctypes.c_void_p),
        ("num_samples", ctypes.c_int64),
        ("sample_rate", ctypes.c_float),
        ("is_last", ctypes.c_int32),
    )


class _ScoreChunk(ctypes.Structure):
    _fields_ = (
        ("stream", ctypes.c_uint64),
        ("scores", ctypes.c_void_p),
        ("num_frames", ctypes.c_int32),
        ("num_pdfs", ctypes.c_int32),
        ("frame_step", ctypes.c_int32),
        ("is_last", ctypes.c_int32),
    )


class _Word(ctypes.Structure):
    _fields_ = (
        ("word", ctypes.c_char_p),
        ("start", ctypes.c_double),
        ("end", ctypes.c_double),
        ("confidence", ctypes.c_float),
    )


class _Result(ctypes.Structure):
    _fields_ = (
        ("text", ctypes.c_char_p),
        ("error", ctypes.c_char_p),
        ("start", ctypes.c_double),
        ("end", ctypes.c_double),
        ("words", ctypes.POINTER(_Word)),
        ("num_words", ctypes.c_int64),
        ("lattice", ctypes.c_void_p),
        ("lattice_bytes", ctypes.c_int64),
        ("is_last", ctypes.c_int32),
        ("num_narrowings", ctypes.c_int32),
        ("was_cut", ctypes.c_int32),
    )


class Word(NamedTuple):
    """Times are seconds from the start of the stream or file."""

    word: str
    start: float
    end: float
    confidence: float


class Segment(NamedTuple):
    """The last two tell what max_channel_mem cost."""

    text: str
    start: float
    end: float
    words: list[Word]
    lattice: bytes  # as in a binary archive, after the key and its space
    error: Optional[str]
    num_narrowings: int
    was_cut: bool


class Transcript(NamedTuple):
    """Of a whole file or tensor. After an error it has what came before."""

    segments: list[Segment]

    @property
    def text(self) -> str:
        return " ".join(segment.text for segment in self.segments if segment.text)

    @property
    def words(self) -> list[Word]:
        return [word for segment in self.segments for word in segment.words]

    @property
    def error(self) -> Optional[str]:
        return next((segment.error for segment in self.segments if segment.error), None)


def _text(encoded: bytes) -> str:
    return encoded.decode(errors="replace")


def _samples(audio: Any) -> Any:
    array = np.frombuffer(audio, "<i2") if isinstance(audio, (bytes, bytearray)) else audio
    array = np.asarray(array)
    if array.ndim != 1 or not (array.dtype == np.int16 or array.dtype.kind == "f"):
        raise ValueError(
            f"The audio is {array.dtype} of the shape {array.shape}; give one channel "
            "of int16, or of floats from -1 to 1."
        )
    scaled = array.astype(np.float32)
    return scaled if array.dtype == np.int16 else scaled * np.float32(32768)


class Stream:
    """From Recognizer.stream(). Closing it, or dropping it, cancels it."""

    def __init__(self, recognizer: ThreadedHandle, sample_rate: float) -> None:
        self._recognizer = recognizer
        self._sample_rate = sample_rate
        self._id = ctypes.c_uint64()
        recognizer.call("stream_open", ctypes.byref(self._id))

    def feed(self, audio: Any) -> list[Segment]:
        """Takes any amount of audio, and returns the segments that ended in it.

        The audio is 16-bit PCM, as bytes or int16, or floats from -1 to 1.
        Raises CortadoError if the stream fails.
        """
        return self._checked(_feed(self._recognizer, {self: audio}, ())[self])

    def finish(self, audio: Any = b"") -> list[Segment]:
        """As feed(), for the end of the audio. There is at least one segment."""
        return self._checked(_feed(self._recognizer, {self: audio}, (self,))[self])

    @property
    def partial(self) -> str:
        """The words so far of the segment in progress."""
        text = ctypes.c_char_p()
        with self._recognizer.held() as pointer:
            call("stream_partial", pointer, self._id, ctypes.byref(text))
            return _text(text.value or b"")

    def close(self) -> None:
        with self._recognizer.held_if_usable() as pointer:
            if pointer is not None:
                call("stream_close", pointer, self._id)

    def __enter__(self) -> "Stream":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __del__(self) -> None:
        self.close()

    @staticmethod
    def _checked(segments: list[Segment]) -> list[Segment]:
        if segments and segments[-1].error:
            raise CortadoError(segments[-1].error)
        return segments

    def _take_segments(self) -> list[Segment]:
        return list(iter(self._next_segment, None))

    def _next_segment(self) -> Optional[Segment]:
        result = _Result()
        with self._recognizer.held() as pointer:
            call("stream_next_result", pointer, self._id, ctypes.byref(result))
            if result.text is None:
                return None
            words = result.words[: result.num_words]
            return Segment(
                _text(result.text),
                result.start,
                result.end,
                [Word(_text(w.word), w.start, w.end, w.confidence) for w in words],
                ctypes.string_at(result.lattice, result.lattice_bytes),
                _text(result.error) if result.error else None,
                result.num_narrowings,
                bool(result.was_cut),
            )

    def _take_transcript(self) -> Transcript:
        with self:
            return Transcript(self._take_segments())


def _feed(
    recognizer: ThreadedHandle, audio: Mapping[Stream, Any], ending: Iterable[Stream]
) -> dict[Stream, list[Segment]]:
    last = set(ending)
    samples = {stream: _samples(audio.get(stream, b"")) for stream in [*audio, *last]}
    if any(stream._recognizer is not recognizer for stream in samples):
        raise ValueError("A stream belongs to another recognizer.")
    chunks = [
        _AudioChunk(stream._id, array.ctypes.data, array.size, stream._sample_rate, stream in last)
        for stream, array in samples.items()
    ]
    recognizer.call("recognizer_feed", (_AudioChunk * len(chunks))(*chunks), len(chunks))
    return {stream: stream._take_segments() for stream in samples}


class Recognizer:
    """An exported model folder. Threads take turns in it; a forked child cannot use it.

    The device is "auto", "cpu", "cuda" or a card's number. Options are the flags of
    batched-wav-nnet3-cuda-online's pipeline, such as beam=10 or reset_on_endpoint=True.
    """

    def __init__(self, folder: Text, device: Union[str, int] = "auto", **options: object) -> None:
        card = _CARDS.get(device) if isinstance(device, str) else device
        if card is None:
            raise ValueError(f"The device is {device!r}; give auto, cpu, cuda or a number.")
        flags = [encode(f"--{name.replace('_', '-')}={value}") for name, value in options.items()]
        listed = (ctypes.c_char_p * (len(flags) + 1))(*flags, None)
        self._handle = ThreadedHandle("recognizer", "create", encode(folder), listed, card)
        info = _Info()
        self._handle.call("recognizer_describe", ctypes.byref(info))
        self.card: Optional[int] = info.card if info.card >= 0 else None
        self.num_pdfs: int = info.num_pdfs
        self.sample_rate: float = info.sample_rate

    def transcribe(self, files: Iterable[Text]) -> list[Transcript]:
        """A file that cannot be decoded has an error in its transcript, and harms no other."""
        if isinstance(files, (str, bytes)):
            raise TypeError("Give a list of files.")
        names = [encode(file) for file in files]
        transcripts: list[Transcript] = []
        fewest = max(_FILES_AT_FIRST, os.cpu_count() or 1)
        count = fewest
        while part := names[len(transcripts) : len(transcripts) + count]:
            start = time.monotonic()
            streams = [self.stream() for _ in part]
            ids = (ctypes.c_uint64 * len(part))(*(stream._id for stream in streams))
            listed = (ctypes.c_char_p * len(part))(*part)
            self._handle.call("recognizer_feed_files", ids, listed, len(part))
            transcripts += [stream._take_transcript() for stream in streams]
            is_quick = time.monotonic() - start < _SECONDS_IN_A_CALL
            count = min(2 * count, _MOST_FILES_AT_ONCE) if is_quick else max(count // 2, fewest)
        return transcripts

    def stream(self, sample_rate: float = 0) -> Stream:
        """The rate is the model's unless it is given."""
        return Stream(self._handle, sample_rate)

    def feed(
        self, audio: Mapping[Stream, Any], ending: Iterable[Stream] = ()
    ) -> dict[Stream, list[Segment]]:
        """Stream.feed() for many streams as one batch; an error is in a stream's last segment."""
        return _feed(self._handle, audio, ending)

    def decode_scores(self, scores: Iterable[Any]) -> list[Transcript]:
        """Takes the network's output for each utterance, by frame and pdf.

        They are NumPy arrays or PyTorch tensors. Tensors of float32 on the recognizer's
        card are read in place, after the work on their current stream.
        """
        matrices = list(scores)
        in_place = self.card is not None and all(
            getattr(m, "is_cuda", False) and m.device.index == self.card for m in matrices
        )
        streams = [self.stream() for _ in matrices]
        held, chunks, cuda_stream = [], [], None
        for stream, matrix in zip(streams, matrices):
            if in_place:
                import torch  # The package works without it.

                held.append(matrix.detach().float().contiguous())
                cuda_stream = torch.cuda.current_stream(self.card).cuda_stream
            else:
                host = matrix.detach().float().cpu() if hasattr(matrix, "detach") else matrix
                held.append(np.ascontiguousarray(host, np.float32))
            if held[-1].ndim != 2:
                raise ValueError(f"Scores have the shape {held[-1].shape}; give frames by pdfs.")
            address = held[-1].data_ptr() if in_place else held[-1].ctypes.data
            frames, pdfs = held[-1].shape
            chunks.append(_ScoreChunk(stream._id, address, frames, pdfs, pdfs, True))
        listed = (_ScoreChunk * len(chunks))(*chunks)
        arguments = len(chunks), int(in_place), ctypes.c_void_p(cuda_stream)
        self._handle.call("recognizer_feed_scores", listed, *arguments)
        return [stream._take_transcript() for stream in streams]

    def close(self) -> None:
        """Releases all that it and its streams hold."""
        self._handle.close()

    def __enter__(self) -> "Recognizer":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
