#!/usr/bin/env python3
"""Prints the time and memory of reading files of a usual size, and of ten times that.

Usage: scaling.py, with the programs on PATH. It needs 2 GB in the temporary folder.
"""

import os
import random
import struct
import subprocess
import sys
import tempfile
import time
from pathlib import Path

UTILS = Path(__file__).resolve().parent.parent / "egs/wsj/s5/utils"


def archive(scale):
    matrix = b"\0BFM " + struct.pack("<bibi", 4, 500, 4, 40) + bytes(80_000)
    with open("feats.ark", "wb") as file:
        file.writelines(b"utt%d %s" % (n, matrix) for n in range(1250 * scale))
    return f"An archive of {100 * scale} MB", ["copy-feats", "ark:feats.ark", "ark:/dev/null"]


def arpa(scale):
    words, rng = range(20_000), random.Random(0)
    with open("lm.arpa", "w") as file:
        counts = (len(words) + 2, 20 * scale * len(words), 30 * scale * len(words))
        file.write("\\data\\\n" + "".join(f"ngram {n}={c}\n" for n, c in enumerate(counts, 1)))
        file.write("\\1-grams:\n-99 <s> -1\n-1 </s>\n")
        file.writelines(f"-4 w{word} -1\n" for word in words)
        file.write("\\2-grams:\n")
        file.writelines(f"-2 w{a} w{b} -1\n" for a in words for b in range(20 * scale))
        file.write("\\3-grams:\n")
        for a in words:
            for c in rng.sample(words, 30 * scale):
                file.write(f"-1 w{a} w{c % (20 * scale)} w{c}\n")
        file.write("\\end\\\n")
    return f"An ARPA of {scale}M n-grams", ["arpa2fst", "lm.arpa", "/dev/null"]


def data_directory(scale):
    os.makedirs("data", exist_ok=True)
    lines = {"utt2spk": "s{0}", "wav.scp": "/corpus/{1}.wav", "text": "a dozen words " * 4}
    for name, rest in lines.items():
        with open(f"data/{name}", "w") as file:
            for n in range(100_000 * scale):
                file.write(f"s{n % 997}-{n} {rest.format(n % 997, n)}\n")
    return f"A directory of {100_000 * scale:,} utterances", [UTILS / "fix_data_dir.sh", "data"]


def main():
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        for make in (archive, arpa, data_directory):
            for scale in (1, 10):
                title, command = make(scale)
                start = time.monotonic()
                process = subprocess.Popen(command, stderr=subprocess.DEVNULL)
                _, status, usage = os.wait4(process.pid, 0)
                if status:
                    sys.exit(f"{command[0]} failed.")
                print(f"{title}: {time.monotonic() - start:.2f} s, {usage.ru_maxrss >> 10} MiB")


if __name__ == "__main__":
    main()
