"""Prints the includes under the given folder that break the layering."""

import re
import sys
from pathlib import Path

# Lowest first. Programs (*bin), tests and testing/ stand above all of them.
LAYERS = [
    "base",
    "util",
    "matrix fstext device",
    "cudamatrix feat gmm tree lm",
    "hmm transform nnet3",
    "lat ivector speaker gmmam nnet3am nnet3plan",
    "decoder chain cudafeat",
    "cudadecoder online2",
    "cudapipeline nnet3train",
    "recognizer kaldicompat",
    "recipe capi aligner server vosk",
]
LEVEL = {name: level for level, names in enumerate(LAYERS) for name in names.split()}
ALIAS = re.compile(r"// (Kaldi's|An earlier) path .*\n(\n|#pragma once\n|#include .*\n)*")
# Headers that a directory may not reach, even through another header.
OUT_OF_REACH = {"nnet3": "fst/", "nnet3plan": "fst/", "chain": "nnet3/", "cudadecoder": "nnet3/"}


def reachable(name, includes):
    found = set(includes[name])
    pending = list(found)
    while pending:
        new = set(includes.get(pending.pop(), ())) - found
        found |= new
        pending += new
    return found


def stands_above_all(name):
    directory = name.split("/")[0]
    is_test = directory == "testing" or name.endswith("-test.cc")
    return is_test or directory.endswith("bin") or directory == "makefiles"


def faults_of(name, includes, aliases):
    directory = name.split("/")[0]
    if stands_above_all(name) or name in aliases:
        return
    if directory not in LEVEL:
        yield f"{directory} has no layer; add it to {Path(__file__).name}"
        return
    for header in includes[name]:
        other = header.split("/")[0]
        if other == "testing":
            yield f"{name} includes {header}, which only tests may"
        elif header in aliases:
            yield f"{name} includes {header}, which is only for code written for Kaldi"
        elif other != directory and LEVEL.get(other, -1) >= LEVEL[directory]:
            yield f"{name} includes {header}, which is not in a lower layer"
    barred = OUT_OF_REACH.get(directory)
    if barred and any(header.startswith(barred) for header in reachable(name, includes)):
        yield f"{name} reaches {barred}"


def main():
    root = Path(sys.argv[1])
    includes = {
        str(path.relative_to(root)): re.findall(r'^#include ["<](.*)[">]', path.read_text(), re.M)
        for path in sorted(root.glob("*/*"))
        if path.suffix in (".h", ".cc", ".cu", ".cuh")
    }
    # Headers that hold nothing but includes, at the paths where Kaldi has their contents.
    aliases = {name for name in includes if ALIAS.fullmatch((root / name).read_text())}
    faults = [fault for name in includes for fault in faults_of(name, includes, aliases)]
    print("\n".join(faults))
    return 1 if faults or not includes else 0


if __name__ == "__main__":
    sys.exit(main())
