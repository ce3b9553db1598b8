#!/usr/bin/env python3
"""Times x-vector training and extraction beside any build of Kaldi, on random features.

The network, the examples, the flags and the pipes are those of Kaldi's VoxCeleb recipe.
One job of nnet3-train sees each speaker --copies times. The model that it writes then gives
x-vectors for utterances of many lengths. `gap` is the largest distance of an x-vector from
Kaldi's, over that vector's length. See beside_kaldi.py for the other figures. For example:

  xvector_bench.py --kaldi ~/kaldi/bin
"""

import argparse
import math
import random
import struct
import sys
from array import array
from pathlib import Path

from beside_kaldi import Figures, Job, common_parser, count, main, objective, run, take_turns

XCONFIG = Path(__file__).resolve().parents[2] / "egs/wsj/s5/steps/nnet3/xconfig_to_configs.py"
FEATURE_DIM = 30
CHUNK_FRAMES = 300
POOL_FRAMES = 20000
SHORTEST, LONGEST = 400, 14500  # as in VoxCeleb, whose mean is 800 frames


def write_features(args: argparse.Namespace, scratch: Path) -> None:
    """Each utterance is a stretch of one pool of frames; most of its frames are voiced."""
    rng = random.Random(0)
    pool = array("f")
    for _ in range(POOL_FRAMES // 50):
        centre = [rng.gauss(0, 1) for _ in range(FEATURE_DIM)]
        for _ in range(50):
            pool.append(12 if rng.random() < 0.9 else 0)
            pool.extend(rng.gauss(mean, 1) for mean in centre[1:])

    def entry(key: str, first: int, rows: int) -> bytes:
        header = f"{key} \0BFM ".encode() + struct.pack("<bibi", 4, rows, 4, FEATURE_DIM)
        return header + pool[first * FEATURE_DIM : (first + rows) * FEATURE_DIM].tobytes()

    (scratch / "pool.ark").write_bytes(entry("pool", 0, POOL_FRAMES))
    starts = (rng.randrange(POOL_FRAMES - CHUNK_FRAMES) for _ in range(args.speakers))
    ranges = (f"pool 0 0 {first} {CHUNK_FRAMES} {n}\n" for n, first in enumerate(starts))
    (scratch / "ranges").write_text("".join(ranges))
    with open(scratch / "plain.ark", "wb") as archive:
        for number in range(args.utterances):
            rows = min(SHORTEST + int(rng.lognormvariate(5.5, 1)), LONGEST)
            archive.write(entry(f"{number:09}", rng.randrange(POOL_FRAMES - rows), rows))


def make_inputs(args: argparse.Namespace, scratch: Path) -> None:
    write_features(args, scratch)
    layer = f"relu-batchnorm-layer dim={args.width} name="
    (scratch / "network.xconfig").write_text(f"""
        input dim={FEATURE_DIM} name=input
        {layer}tdnn1 input=Append(-2,-1,0,1,2)
        {layer}tdnn2 input=Append(-2,0,2)
        {layer}tdnn3 input=Append(-3,0,3)
        {layer}tdnn4
        relu-batchnorm-layer dim={args.width * 1500 // 512} name=tdnn5
        stats-layer name=stats config=mean+stddev(0:1:1:10000)
        {layer}tdnn6 input=stats
        {layer}tdnn7
        output-layer name=output include-log-softmax=true dim={args.speakers}
    """)
    (scratch / "extract.config").write_text("output-node name=output input=tdnn6.affine\n")
    run([str(XCONFIG), "--xconfig-file=network.xconfig", "--config-dir=."], scratch, args.cortado)
    for command in (
        "nnet3-init final.config 0.raw",
        f"nnet3-xvector-get-egs --num-pdfs={args.speakers} ranges ark:pool.ark ark:once.ark",
        "copy-feats --compress=true ark:plain.ark ark,scp:feats.ark,feats.scp",
        "compute-vad scp:feats.scp ark,scp:vad.ark,vad.scp",
    ):
        run(command.split(), scratch, args.cortado)
    (scratch / "egs.ark").write_bytes((scratch / "once.ark").read_bytes() * args.copies)


def training_job(args: argparse.Namespace, scratch: Path) -> Job:
    arguments = [
        f"--use-gpu={args.use_gpu}",
        "--print-interval=10",
        "--momentum=0.5",
        "--max-param-change=2",
        "nnet3-copy --learning-rate=0.003 --scale=0.97 0.raw - |",
        "ark,bg:nnet3-copy-egs ark:egs.ark ark:- | nnet3-shuffle-egs --buffer-size=1000 ark:- ark:-"
        " | nnet3-merge-egs --minibatch-size=64 ark:- ark:- |",
        "1.raw",
    ]
    return Job("nnet3-train", arguments, objective, scratch)


def extraction_job(args: argparse.Namespace, scratch: Path) -> Job:
    arguments = [
        f"--use-gpu={args.use_gpu}",
        "--min-chunk-size=25",
        "--chunk-size=10000",
        "--cache-capacity=64",
        "nnet3-copy --nnet-config=extract.config 1.raw - |",
        "ark:apply-cmvn-sliding --norm-vars=false --center=true --cmn-window=300 scp:feats.scp"
        " ark:- | select-voiced-frames ark:- scp,s,cs:vad.scp ark:- |",
        "ark:xvectors.ark",
    ]
    first_run: list[list[float]] = []

    def score(_log: str) -> Figures:
        text = run(["copy-vector", "ark:xvectors.ark", "ark,t:-"], scratch, args.cortado)
        vectors = [[float(word) for word in line.split()[2:-1]] for line in text.splitlines()]
        if not first_run:
            first_run.extend(vectors)
        gap = max(math.dist(a, b) / math.hypot(*b) for a, b in zip(vectors, first_run))
        return {"xvectors": len(vectors), **({"gap": gap} if args.kaldi else {})}

    return Job("nnet3-xvector-compute", arguments, score, scratch)


def compare(args: argparse.Namespace, scratch: Path) -> None:
    make_inputs(args, scratch)
    for job in (training_job(args, scratch), extraction_job(args, scratch)):
        print(job.program, flush=True)
        take_turns(job, args, scratch)


def parse_arguments() -> argparse.Namespace:
    parser = common_parser(__doc__)
    parser.add_argument("--use-gpu", default="yes", choices=["yes", "no"])
    parser.add_argument("--width", type=count, default=512, help="of most layers")
    parser.add_argument("--speakers", type=count, default=7323)
    parser.add_argument("--copies", type=count, default=7, help="50 make a job of the recipe")
    parser.add_argument("--utterances", type=count, default=70, help="to extract from")
    return parser.parse_args()


if __name__ == "__main__":
    sys.exit(main(parse_arguments(), compare))
