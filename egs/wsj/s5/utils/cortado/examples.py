"""The examples of chain training."""

import argparse
import re
import shlex
import subprocess
from pathlib import Path

from .cli import RecipeError, say
from .datadir import DataDir, spread
from .decoding import ivector_flags, network_features
from .files import write_lines
from .jobs import Jobs, Words, flags, from_gzip, totals
from .shards import Shard, scratch_of, sharded

# The most chunks in each of the samples, from all shards.
SAMPLES = {"train_diagnostic.cegs": 400, "valid_diagnostic.cegs": 400, "combine.cegs": 1000}
# Takes the shards' folder, their number, the target and names. A second try finds its work done.
JOIN = """set -e
for name in "${@:4}"; do
  parts=(); for ((n = 1; n <= $2; n++)); do parts+=("$1/$n/$name"); done
  [ -e "$3/$name" ] || { cat -- "${parts[@]}" >"$3/.$name"; mv -- "$3/.$name" "$3/$name"; }
  rm -f -- "${parts[@]}"
done"""


class Examples:
    def __init__(self, args: argparse.Namespace, jobs: Jobs) -> None:
        self.args, self.jobs, self.dir = args, jobs, Path(args.dir, "egs")
        self.data = DataDir.read(args.feat_dir, "feats.scp", "utt2num_frames", among=["utt2uniq"])
        self.data = self.data.without("feats.scp")
        self.lengths = {key: int(n) for key, n in self.data.tables["utt2num_frames"].items()}
        # An archive gives work to as many jobs as there are frame shifts.
        most_jobs = max(args.num_jobs_initial, args.num_jobs_final)
        count = max(
            1 + sum(self.lengths.values()) // max(args.frames_per_iter, 1),
            -(-most_jobs // max(args.frame_subsampling_factor, 1)),
        )
        self.archives = [self.dir / f"cegs.{number + 1}.ark" for number in range(count)]

    def held_out(self) -> list[str]:
        """Some utterances that give a chunk, with their perturbed copies."""
        shortest = min(int(width) for width in re.findall(r"\d+", self.args.chunk_width))
        original = self.data.tables.get("utt2uniq", {})
        usable = sorted(
            {original.get(key, key) for key, n in self.lengths.items() if n >= shortest}
        )
        if len(usable) < 2:
            raise RecipeError(
                f"{self.args.feat_dir} has under two utterances of {shortest} frames; add a "
                "smaller size to --egs.chunk-width."
            )
        count = max(1, min(self.args.num_utts_subset, len(usable) * 3 // 100))
        chosen = set(spread(usable, count))
        return [key for key in sorted(self.lengths) if original.get(key, key) in chosen]

    def _options(self, context: dict[str, int]) -> list[str]:
        args = self.args
        options = [self.jobs.threads_flag, *ivector_flags(args.online_ivector_dir)]
        for side, edge in (("left", "initial"), ("right", "final")):
            # Half a step more leaves room for the frame shifts.
            needed = context[side] + args.frame_subsampling_factor // 2
            options.append(f"--{side}-context={needed + vars(args)[f'chunk_{side}_context']}")
            if (extra := vars(args)[f"chunk_{side}_context_{edge}"]) >= 0:
                options.append(f"--{side}-context-{edge}={needed + extra}")
        return options + flags(
            num_frames=args.chunk_width,
            num_frames_overlap=args.frames_overlap_per_eg,
            frame_subsampling_factor=args.frame_subsampling_factor,
            left_tolerance=args.left_tolerance,
            right_tolerance=args.right_tolerance,
            constrained=args.constrained,
            num_archives=len(self.archives),
            held_out=self.dir / "valid_uttlist",
        )

    def _command(self, shard: Shard, count: int, options: list[str]) -> Words:
        """One shard writes the archives, and each of several a part of every archive."""
        args = self.args
        own = flags(srand=args.srand + 2 * (shard.number - 1), allow_empty_samples=count > 1)
        own += flags(num_egs_diagnostic=-(-SAMPLES["train_diagnostic.cegs"] // count))
        own += flags(num_egs_combine=-(-SAMPLES["combine.cegs"] // count))
        lattices = [args.lat_dir / "final.mdl", from_gzip(*shard.among(args.lat_dir, "lat.{}.gz"))]
        models = [args.dir / name for name in ("tree", "0.trans_mdl", "normalization.fst")]
        feats = network_features(shard.data, shlex.split(args.cmvn_opts))
        target = shard.data if count > 1 else self.dir
        return ["nnet3-chain-make-egs", *options, *own, *lattices, *models, feats, target]

    def _join(self, count: int) -> None:
        names = [*SAMPLES, *(archive.name for archive in self.archives)]
        join = ["bash", "-c", JOIN, "join", scratch_of(self.jobs, "make_egs"), count, self.dir]
        array = [[[*join, *names[first::count]]] for first in range(min(count, len(names)))]
        self.jobs.run_array("join_egs", array)
        for name in SAMPLES:
            if not (self.dir / name).stat().st_size:
                raise RecipeError(
                    f"no chunk is left for {self.dir / name}; add a smaller size to "
                    "--egs.chunk-width."
                )

    def _fill_a_minibatch(self) -> bool:
        """A job that fills none would fail, so try the merging on the smallest archive."""
        smallest = min(self.archives, key=lambda path: path.stat().st_size)
        merge = ["nnet3-chain-merge-egs", f"--minibatch-size={self.args.num_chunk_per_minibatch}"]
        merge += [f"ark:{smallest}", "ark:/dev/null"]
        return subprocess.run(merge, capture_output=True).returncode == 0

    def make(self, context: dict[str, int]) -> None:
        """Needs the tree, 0.trans_mdl and normalization.fst in the model's folder."""
        for stale in self.dir.glob("*cegs*"):
            stale.unlink()
        write_lines(self.dir / "valid_uttlist", self.held_out())
        options = self._options(context)
        with sharded(self.jobs, "make_egs", self.args.feat_dir, by_speaker=False) as shards:
            array = [[self._command(shard, len(shards), options)] for shard in shards]
            logs = self.jobs.run_array("make_egs", array, threaded=True)
            if len(shards) > 1:
                self._join(len(shards))
        used, chunks = totals(r"Used (\d+) of \d+ utterances, for (\d+) training", logs)
        summary = f"{used} of {len(self.lengths)} utterances gave {chunks} chunks"
        if chunks // len(self.archives) < 5000 and not self._fill_a_minibatch():
            raise RecipeError(
                f"{summary}, too few for a minibatch; use fewer jobs, or allow smaller ones, "
                "as in --trainer.num-chunk-per-minibatch 1:32."
            )
        write_lines(self.dir / "summary", [summary])
        say(summary + ".")
