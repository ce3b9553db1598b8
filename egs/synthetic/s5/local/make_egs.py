#!/usr/bin/env python3
"""Turns a text archive of features into a text archive of chain examples, one per utterance.

The supervision is the transcript alone, with no alignment.
"""

import argparse
import sys
from pathlib import Path

from language import NUM_PDFS, Arc, acceptor_text, arcs_into, phones_of

SUBSAMPLING = 3


def supervision(words: list[str]) -> str:
    arcs: list[Arc] = []
    state = 0
    for word in ["silence"] + [unit for said in words for unit in (said, "silence")]:
        for position, phone in enumerate(phones_of(word)):
            arcs += arcs_into(phone, state + 1, [state], "" if position else word)
            state += 1
    return acceptor_text(arcs, [state])


def indexes(times: range) -> str:
    return f"<I1V> {len(times)} " + " ".join(f"<I1> 0 {t} 0" for t in times)


def example(frames: list[str], words: list[str], context: int) -> str:
    padded = frames[:1] * context + frames + frames[-1:] * context
    rows = "\n".join(padded)
    outputs = range(0, len(frames), SUBSAMPLING)
    return (
        "<Nnet3ChainEg> <NumInputs> 1\n"
        f"<NnetIo> input {indexes(range(-context, len(frames) + context))} [\n{rows} ]\n</NnetIo>\n"
        f"<NumOutputs> 1 <NnetChainSup> output {indexes(outputs)}\n"
        f"<Supervision> <Weight> 1 <NumSequences> 1 <FramesPerSeq> {len(outputs)} "
        f"<LabelDim> {NUM_PDFS} <End2End> T <Fsts> \n{supervision(words)}\n</Fsts> </Supervision>\n"
        f"<DW2> [ {'1 ' * len(outputs)}]\n</NnetChainSup> </Nnet3ChainEg>"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--context", type=int, required=True, help="frames on each side")
    parser.add_argument("text", type=Path, help="the transcripts")
    args = parser.parse_args()
    transcripts = {key: words for key, *words in map(str.split, args.text.read_text().splitlines())}
    for entry in sys.stdin.read().split("]")[:-1]:
        key, _, matrix = entry.partition("[")
        key = key.strip()
        print(key, example(matrix.strip().splitlines(), transcripts[key], args.context))


if __name__ == "__main__":
    main()
