"""Speech to words, from files, from live audio, or from a network's scores."""

import ctypes
import os
from collections.abc import Iterable, Mapping
from typing import Any, NoReturn, Optional, Union

import numpy as np
from numpy.typing import NDArray

from ._engine import Engine
from ._library import CortadoError, Text, call, decode, encode, logger, null_ended
from ._options import Channel, StreamOptions, as_flags, blame, check
from ._structures import AudioChunk, Info, Result, ScoreChunk, ScoredPath, TimedWord
from .results import Segment, Transcript, Word

_CARDS = {"cpu": -1, "auto": -2, "cuda": 0}
_MOST_FILES_AT_ONCE = 1024
# So few are decoded in a moment, and Ctrl-C can wait for that.
_FEW_SAMPLES = 2**14


def _samples(audio: Any, channel: Channel) -> NDArray[np.float32]:
    array = np.frombuffer(audio, "<i2") if isinstance(audio, (bytes, bytearray)) else audio
    array = np.asarray(array)
    ranks = (1,) if channel is None else (1, 2)
    if array.ndim not in ranks or not (array.dtype == np.int16 or array.dtype.kind == "f"):
        raise ValueError(
            f"The audio is {array.dtype} of the shape {array.shape}; give int16, or floats from "
            "-1 to 1: one channel, or samples by channels to a stream with the option channel."
        )
    scaled = array.astype(np.float32)
    scaled *= 1 if array.dtype == np.int16 else 32768
    if channel is None or not array.size:
        return scaled.ravel()
    columns = scaled.reshape(len(array), -1)
    if channel != "mix" and channel >= columns.shape[1]:
        raise ValueError(f"The audio has the shape {array.shape}, and so no channel {channel}.")
    return np.ascontiguousarray(columns.mean(1) if channel == "mix" else columns[:, channel])


def _lent_list(pointer: ctypes.c_void_p, name: str, kind: Any, *arguments: object) -> list[Any]:
    first, count = ctypes.POINTER(kind)(), ctypes.c_int64()
    call(name, pointer, *arguments, ctypes.byref(first), ctypes.byref(count))
    return list(first[: count.value])


class Stream:
    """From Recognizer.stream(). Closing it, or dropping it, cancels it."""

    def __init__(
        self,
        recognizer: Engine,
        sample_rate: float,
        options: Optional[StreamOptions] = None,
        channel: Channel = None,
    ) -> None:
        self._engine, self._sample_rate, self._channel = recognizer, sample_rate, channel
        self._id = ctypes.c_uint64()
        given = options or StreamOptions()
        recognizer.call("stream_open_with", ctypes.byref(given), ctypes.byref(self._id))

    def feed(self, audio: Any) -> list[Segment]:
        """Takes any amount of audio, and returns the segments that ended in it.

        The audio is 16-bit PCM, as bytes or int16, or floats from -1 to 1.
        Raises CortadoError if the stream fails.
        """
        return self._checked(_feed(self._engine, {self: audio}, ())[self])

    def finish(self, audio: Any = b"") -> list[Segment]:
        """As feed(), for the end of the audio. There is at least one segment."""
        return self._checked(_feed(self._engine, {self: audio}, (self,))[self])

    @property
    def partial(self) -> str:
        """The words so far of the segment in progress."""
        text = ctypes.c_char_p()
        with self._engine.held() as pointer:
            call("stream_partial", pointer, self._id, ctypes.byref(text))
            return decode(text.value)

    @property
    def partial_words(self) -> list[Word]:
        """The same with their times, if the stream was opened with partial_words=True."""
        with self._engine.held() as pointer:
            words = _lent_list(pointer, "stream_partial_words", TimedWord, self._id)
            return [word.copy() for word in words]

    @property
    def unknown_words(self) -> list[str]:
        """Of the phrases and boosts. The model lacks them, so they were left out."""
        with self._engine.held() as pointer:
            words = _lent_list(pointer, "stream_unknown_words", ctypes.c_char_p, self._id)
            return [decode(word) for word in words]

    def close(self) -> None:
        self._engine.drop_stream(self._id)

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
        result = Result()
        with self._engine.held() as pointer:
            call("stream_next_result", pointer, self._id, ctypes.byref(result))
            if result.text is None:
                return None
            segment = result.copy()
            paths = _lent_list(pointer, "result_alternatives", ScoredPath)
            segment.alternatives = [path.copy() for path in paths]
            return segment

    def _take_transcript(self) -> Transcript:
        with self:
            return Transcript(self._take_segments())


def _feed(
    engine: Engine, audio: Mapping[Stream, Any], ending: Iterable[Stream]
) -> dict[Stream, list[Segment]]:
    last = set(ending)
    samples = {
        stream: _samples(audio.get(stream, b""), stream._channel)
        for stream in dict.fromkeys([*audio, *last])
    }
    if any(stream._engine is not engine for stream in samples):
        raise ValueError("A stream belongs to another recognizer.")
    chunks = [
        AudioChunk(stream._id, array.ctypes.data, array.size, stream._sample_rate, stream in last)
        for stream, array in samples.items()
    ]
    listed = (AudioChunk * len(chunks))(*chunks)
    is_brief = not last and sum(map(len, samples.values())) <= _FEW_SAMPLES
    engine.feed("recognizer_feed", listed, len(chunks), borrowed=samples, is_brief=is_brief)
    return {stream: stream._take_segments() for stream in samples}


class Recognizer:
    """A model folder. Threads take turns in it; a forked child cannot use it.

    The device is "auto", "cpu", "cuda" or a card's number. The options are flags of
    batched-wav-nnet3-cuda-online's pipeline, and None leaves the folder's value. `flags` takes
    any of those by name, as in {"endpoint.rule2.min-trailing-silence": 0.8}. They also work
    as further keywords, which a type checker refuses so that it can find typing errors.
    """

    def __init__(
        self,
        folder: Text,
        device: Union[str, int] = "auto",
        *,
        beam: Optional[float] = None,
        lattice_beam: Optional[float] = None,
        max_active: Optional[int] = None,
        acoustic_scale: Optional[float] = None,
        frames_per_chunk: Optional[int] = None,
        reset_on_endpoint: Optional[bool] = None,
        determinize_lattice: Optional[bool] = None,
        max_batch_size: Optional[int] = None,
        num_channels: Optional[int] = None,
        cuda_worker_threads: Optional[int] = None,
        flags: Optional[Mapping[str, Union[str, float]]] = None,
        **more_flags: NoReturn,
    ) -> None:
        arguments = dict(locals())
        card = _CARDS.get(device) if isinstance(device, str) else device
        if card is None:
            raise ValueError(f"The device is {device!r}; give auto, cpu, cuda or a number.")
        check("device", card, int)
        keywords = [name for name in Recognizer.__init__.__kwdefaults__ or () if name != "flags"]
        options = {name: arguments[name] for name in keywords if arguments[name] is not None}
        options = {**(flags or {}), **more_flags, **options}
        self._engine = Engine()
        try:
            self._engine.load(encode(folder), as_flags(options), int(card))
        except CortadoError as error:
            blame(error, options, keywords)
            raise
        info = Info()
        self._engine.call("recognizer_describe", ctypes.byref(info))
        self.card: Optional[int] = info.card if info.card >= 0 else None
        self.num_pdfs: int = info.num_pdfs
        self.sample_rate: float = info.sample_rate

    def transcribe(
        self,
        files: Iterable[Text],
        *,
        phrases: Optional[Iterable[str]] = None,
        boosts: Optional[Mapping[str, float]] = None,
        lm_weight: Optional[float] = None,
        alternatives: int = 0,
        channel: Channel = None,
    ) -> list[Transcript]:
        """A file that cannot be decoded has an error in its transcript, and harms no other.

        The options are those of stream(). Without `channel` it takes the first, with a warning
        if there are more.
        """
        if isinstance(files, (str, bytes, os.PathLike)):
            raise TypeError("Give a list of files.")
        options = StreamOptions(phrases, boosts, lm_weight, alternatives, channel)
        self._open(0, options).close()
        names = list(files)
        transcripts: list[Transcript] = []
        while part := names[len(transcripts) : len(transcripts) + _MOST_FILES_AT_ONCE]:
            streams = [Stream(self._engine, 0, options) for _ in part]
            ids = (ctypes.c_uint64 * len(part))(*(stream._id for stream in streams))
            self._engine.feed("recognizer_feed_files", ids, null_ended(part), len(part))
            transcripts += [stream._take_transcript() for stream in streams]
        return transcripts

    def stream(
        self,
        sample_rate: float = 0,
        *,
        phrases: Optional[Iterable[str]] = None,
        boosts: Optional[Mapping[str, float]] = None,
        lm_weight: Optional[float] = None,
        alternatives: int = 0,
        channel: Channel = None,
        partial_words: bool = False,
    ) -> Stream:
        """The rate is the model's unless it is given.

        phrases: only their words are recognised. The model must have a lookahead graph.
        boosts: each word's cost in the graph falls by so much, in natural logarithms.
        lm_weight: multiplies the graph costs of a lattice.
        alternatives: the most that a segment gives.
        channel: a number from 0, or "mix", for arrays of samples by channels.
        partial_words: whether Stream.partial_words is kept up.
        """
        check("sample_rate", sample_rate, float)
        options = StreamOptions(phrases, boosts, lm_weight, alternatives, channel, partial_words)
        return self._open(sample_rate, options, channel)

    def _open(self, sample_rate: float, options: StreamOptions, channel: Channel = None) -> Stream:
        stream = Stream(self._engine, sample_rate, options, channel)
        if unknown := stream.unknown_words:
            logger.warning("The model lacks these words, so they are left out: %s", unknown)
        return stream

    def feed(
        self, audio: Mapping[Stream, Any], ending: Iterable[Stream] = ()
    ) -> dict[Stream, list[Segment]]:
        """Stream.feed() for many streams as one batch; an error is in a stream's last segment."""
        return _feed(self._engine, audio, ending)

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
            chunks.append(ScoreChunk(stream._id, address, frames, pdfs, pdfs, True))
        listed = (ScoreChunk * len(chunks))(*chunks)
        arguments = len(chunks), int(in_place), ctypes.c_void_p(cuda_stream)
        self._engine.feed("recognizer_feed_scores", listed, *arguments, borrowed=held)
        return [stream._take_transcript() for stream in streams]

    def close(self) -> None:
        """Stops the call in progress, and releases all that it and its streams hold."""
        self._engine.close()

    def __enter__(self) -> "Recognizer":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
