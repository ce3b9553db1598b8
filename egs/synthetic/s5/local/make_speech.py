#!/usr/bin/env python3
"""Synthesises utterances of the made-up language, each by another voice, as a data directory."""

import argparse
import itertools
import math
import random
import struct
import wave
from pathlib import Path

from language import WORDS, word_id

RATE = 8000
# 180 frames: examples of one length merge into minibatches.
NUM_SAMPLES = 179 * 80 + 200
# The first two formants, in Hz.
VOWELS = [(300, 2300), (500, 1800), (750, 1200), (450, 850), (300, 1400)]
PRONUNCIATIONS = dict(zip(WORDS, itertools.combinations(VOWELS, 2)))


def resonate(samples: list[float], frequency: float) -> list[float]:
    radius = math.exp(-math.pi * 90 / RATE)
    feedback = 2 * radius * math.cos(2 * math.pi * frequency / RATE)
    result = []
    last = before = 0.0
    for sample in samples:
        last, before = sample + feedback * last - radius * radius * before, last
        result.append(last)
    return result


def vowel(formants: tuple[int, int], period: int, tract: float, rng: random.Random) -> list[float]:
    samples = [float(i % period == 0) for i in range(rng.randint(800, 1300))]
    for formant in formants:
        samples = resonate(samples, formant * tract * rng.uniform(0.96, 1.04))
    gain = rng.uniform(3000, 9000) / max(map(abs, samples))
    return [gain * sample for sample in samples]


def utterance(words: list[str], rng: random.Random) -> list[int]:
    """Silence comes before, between and after the words."""
    period, tract, noise = rng.randint(35, 80), rng.uniform(0.93, 1.07), rng.uniform(50, 600)
    samples: list[float] = []
    for word in words:
        samples += [0.0] * rng.randint(480, 800)
        for formants in PRONUNCIATIONS[word]:
            samples += vowel(formants, period, tract, rng)
    samples += [0.0] * (NUM_SAMPLES - len(samples))
    return [round(sample + noise * (rng.random() - 0.5)) for sample in samples]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("count", type=int, help="the number of utterances")
    parser.add_argument("folder", type=Path, help="its name seeds the voices and the words")
    args = parser.parse_args()
    rng = random.Random(args.folder.name)
    (args.folder / "wav").mkdir(parents=True, exist_ok=True)
    tables = {"wav.scp": "", "text": "", "text.int": "", "spk2utt": ""}
    for number in range(args.count):
        key = f"{args.folder.name}-{number:04}"
        words = rng.choices(WORDS, k=rng.randint(2, 4))
        path = args.folder / "wav" / f"{key}.wav"
        with wave.open(str(path), "wb") as audio:
            audio.setparams((1, 2, RATE, 0, "NONE", ""))
            audio.writeframes(struct.pack(f"={NUM_SAMPLES}h", *utterance(words, rng)))
        tables["wav.scp"] += f"{key} {path}\n"
        tables["text"] += f"{key} {' '.join(words)}\n"
        tables["text.int"] += f"{key} {' '.join(str(word_id(word)) for word in words)}\n"
        tables["spk2utt"] += f"{key} {key}\n"
    for name, text in tables.items():
        (args.folder / name).write_text(text)


if __name__ == "__main__":
    main()
