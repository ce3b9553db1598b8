"""Checks that a recogniser's memory stays flat, on the GPU if there is one.

`turns` decodes streams one after another, each on a new channel. `long` feeds one
stream with speech, silence and noise in turn, as fast as it is taken.
"""

import argparse
import ctypes
import os
import subprocess
import sys
import time
import wave

import cortado
import numpy as np

TOLERANCE = 1.02


class MallocInfo(ctypes.Structure):
    _fields_ = [("counts", ctypes.c_size_t * 10)]


def heap_mib():
    query = ctypes.CDLL(None).mallinfo2
    query.restype = MallocInfo
    counts = query().counts
    mapped, in_arenas = counts[4], counts[7]
    return (mapped + in_arenas) / 2**20


def mib_in_use(recognizer, args):
    """Of the host, by this process; and of the card, by its allocator."""
    with open("/proc/self/statm") as statm:
        host = int(statm.read().split()[1]) * os.sysconf("SC_PAGE_SIZE") / 2**20
    # Free pages go back when a worker has time. With a tiny model, whether it
    # had any moves the resident size by more than the tolerance.
    if args.heap:
        host = heap_mib()
    if recognizer.card is None:
        return {"host": host}
    return {"host": host, "gpu": cortado.memory_stats().held_bytes / 2**20}


def card_mib():
    query = ["nvidia-smi", "--query-gpu=memory.used", "--format=csv,noheader,nounits", "-i", "0"]
    return float(subprocess.check_output(query))


def excerpt(speech, number, length):
    return np.resize(speech[number * length % max(1, len(speech) - length) :][:length], length)


def feed(stream, audio, rate):
    return sum(len(stream.feed(audio[i : i + rate])) for i in range(0, len(audio), rate))


def turns(recognizer, speech, args):
    rate, usage = int(recognizer.sample_rate), []
    length = int(args.minutes * 60 * rate)
    for turn in range(args.streams):
        audio = excerpt(speech, turn, length)
        with recognizer.stream() as stream:
            feed(stream, audio, 10 * rate)
            assert stream.finish()[-1].words
        del audio
        usage.append(mib_in_use(recognizer, args))
        if args.whole_card and turn in (1, args.streams - 1):
            usage[-1]["card"] = card_mib()
    return usage[1], usage[-1]


def long(recognizer, speech, args):
    rate, rng, usage, segments = int(recognizer.sample_rate), np.random.default_rng(0), [], 0
    minute = 60 * rate
    with recognizer.stream() as stream:
        for number in range(int(args.minutes)):
            if number % 3 == 0:
                audio = excerpt(speech, number, minute)
            elif number % 3 == 1:
                audio = np.zeros(minute, np.int16)
            else:
                audio = rng.integers(-3000, 3000, minute, np.int16)
            segments += feed(stream, audio, 10 * rate)
            usage.append(mib_in_use(recognizer, args))
        last = stream.finish()[-1]
    assert abs(last.end - 60 * int(args.minutes)) < 0.1, last.end
    print(f"{segments + 1} segments")
    for kind in usage[0]:
        print(kind, "by hour:", *(f"{figures[kind]:.0f}" for figures in usage[59::60]))
    first, later = usage[: args.settling_minutes], usage[args.settling_minutes :]
    return [{kind: max(u[kind] for u in part) for kind in usage[0]} for part in (first, later)]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("test", choices=("turns", "long"))
    parser.add_argument("folder", help="an exported model")
    parser.add_argument("speech", help="a 16-bit WAV file at the model's rate")
    parser.add_argument("options", nargs="*", help="NAME=VALUE, for the recogniser")
    parser.add_argument("--minutes", type=float, help="of a stream: 3, or 600 for the long one")
    parser.add_argument("--streams", type=int, default=40)
    parser.add_argument("--whole-card", action="store_true", help="turns: nothing else uses it")
    parser.add_argument("--heap", action="store_true", help="count allocated, not resident, bytes")
    parser.add_argument("--settling-minutes", type=int, default=10)
    args = parser.parse_intermixed_args()
    args.minutes = args.minutes or {"turns": 3, "long": 600}[args.test]
    with wave.open(args.speech) as file:
        speech = np.frombuffer(file.readframes(file.getnframes()), "<i2")
    recognizer = cortado.Recognizer(args.folder, **dict(o.split("=", 1) for o in args.options))
    start = time.monotonic()
    early, late = {"turns": turns, "long": long}[args.test](recognizer, speech, args)
    print(f"{args.test}: {time.monotonic() - start:.0f} s")
    for kind in early:
        print(f"{kind}: {early[kind]:.1f} MiB early, {late[kind]:.1f} MiB late")
    return any(late[kind] > TOLERANCE * early[kind] for kind in early)


if __name__ == "__main__":
    sys.exit(main())
