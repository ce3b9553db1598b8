"""From archives of chunks to the network's inputs, on threads that work ahead of it."""

import functools
from collections import deque
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

import cortado
import numpy as np
import torch
from network import SUBSAMPLING
from numpy.typing import NDArray

MINIBATCHES_AHEAD = 8
ARCHIVES_KEPT = 4
_threads = ThreadPoolExecutor(MINIBATCHES_AHEAD)


class Minibatch(NamedTuple):
    inputs: list[torch.Tensor]  # the arguments of Tdnnf, on the host
    example: cortado.ChainExample


def spec_augment(
    rng: np.random.Generator, frames: int, sequences: int, bins: int
) -> list[NDArray[np.bool_]]:
    """Masks for up to half of the bins, in one band, and for a fifth of the frames, in runs."""
    start, width = (rng.integers(end, size=(sequences, 1)) for end in (bins, bins // 2 + 1))
    keeps_bin = (np.arange(bins) - start) % bins >= width
    # Runs of up to 20 masked and up to 80 kept frames alternate.
    runs = np.arange(frames // 8 + 2)[:, None] + (rng.random(sequences) < 0.2)
    ends = rng.integers(1, np.where(runs % 2, 20, 80) + 1).cumsum(0)
    changes = np.zeros((frames + 1, sequences), np.int8)
    changes[ends.clip(max=frames), np.arange(sequences)] = 1
    keeps_frame = (runs[0] + changes[:-1].cumsum(0)) % 2 == 0
    return [keeps_bin[None], keeps_frame[:, :, None]]


def prepare(
    chunks: list[cortado.ChainExample], context: int, frame_shift: int, seed: int, pins: bool
) -> Minibatch:
    example = cortado.merge_chain_examples(chunks)
    shift = (frame_shift + 1) % SUBSAMPLING - 1
    first = example.input_times["input"].index(example.output_times[0] - context - shift)
    frames = example.output_times[-1] - example.output_times[0] + 2 * context + 1
    mfccs = example.inputs["input"][:, first : first + frames].transpose(1, 0, 2)
    masks = spec_augment(np.random.default_rng(seed), *mfccs.shape)
    inputs = []
    for array in mfccs, example.inputs["ivector"].transpose(1, 0, 2), *masks:
        inputs.append(torch.empty(array.shape, pin_memory=pins))
        inputs[-1].numpy()[:] = array
    return Minibatch(inputs, example)


@functools.lru_cache(ARCHIVES_KEPT)
def chunks_by_length(archive: Path) -> list[list[cortado.ChainExample]]:
    groups: dict[range, list[cortado.ChainExample]] = {}
    for chunk in cortado.read_chain_examples(f"ark:{archive}"):
        groups.setdefault(chunk.output_times, []).append(chunk)
    return list(groups.values())


def minibatches(
    archive: Path,
    sizes: list[int],
    context: int,
    frame_shift: int,
    rng: np.random.Generator,
    device: torch.device,
) -> Iterator[Minibatch]:
    """In random order. Each has the largest of `sizes` that the chunks of its length allow."""
    parts = []
    for group in chunks_by_length(archive):
        order = rng.permutation(len(group)).tolist()
        while size := max((size for size in sizes if size <= len(order)), default=0):
            parts.append([group[order.pop()] for _ in range(size)])
    ahead: deque[Future[Minibatch]] = deque()
    for number, seed in zip(rng.permutation(len(parts)), rng.integers(2**63, size=len(parts))):
        arguments = parts[number], context, frame_shift, int(seed), device.type == "cuda"
        ahead.append(_threads.submit(prepare, *arguments))
        if len(ahead) > MINIBATCHES_AHEAD:
            yield ahead.popleft().result()
    while ahead:
        yield ahead.popleft().result()
