"""Training an x-vector network, and extracting with it."""

import argparse
import hashlib
import math
import os
import random
import statistics
from collections.abc import Iterator
from pathlib import Path

from .cards import gpu_choice
from .chain import NOT_RESULTS
from .cli import Command, RecipeError, require, say
from .datadir import DataDir
from .files import as_bytes, read_rows, read_words, write_lines, write_rows, write_table
from .jobs import Jobs, Progress, flags, last_match, pipeline
from .shards import joined_table, sharded, stems_of, wspecifier_of

# The learning rate falls between iterations, and each starts a process.
FEWEST_ITERATIONS, MOST_FRAMES_PER_ITERATION = 8, 20_000_000
SHUFFLE_BUFFER, LONGEST_POOLING, FEWEST_FRAMES = 4000, 10000, 25


def _command(description: str, *paths: str) -> Command:
    command = Command(description, *paths)
    command.option("use-gpu", "optional", "true, false, wait, or optional for one if there is one")
    command.job_options()
    return command


class Training:
    """Each iteration cuts new chunks, all of one length, on their way to the trainer."""

    def __init__(self, args: argparse.Namespace) -> None:
        self.args, self.dir, self.config = args, args.dir, args.dir / "configs/final.config"
        self.data = DataDir.read(args.data, "feats.scp", "utt2num_frames")
        require(self.config, remedy="write it with steps/nnet3/xconfig_to_configs.py")
        self.speakers = list(self.data.spk2utt().values())
        self.lengths = {key: int(n) for key, n in self.data.tables["utt2num_frames"].items()}
        self.jobs = Jobs.of(args, self.dir)
        self.gpu = gpu_choice(args.use_gpu, self.jobs)
        rates = args.initial_learning_rate, args.final_learning_rate
        if not all(0 < value < math.inf for value in (args.num_epochs, *rates)):
            raise RecipeError("--num-epochs and the learning rates must be positive.")
        if args.minibatch_size < 2 or args.max_chunk < FEWEST_FRAMES:
            raise RecipeError(
                f"--minibatch-size must be at least 2, and --max-chunk at least {FEWEST_FRAMES}."
            )
        self.longest = min(args.max_chunk, statistics.median_low(self.lengths.values()))
        if self.longest < FEWEST_FRAMES:
            raise RecipeError(
                f"half the utterances of {args.data} have under {FEWEST_FRAMES} frames; give "
                "longer ones."
            )
        frames = args.num_epochs * sum(self.lengths.values())
        self.count = max(FEWEST_ITERATIONS, math.ceil(frames / MOST_FRAMES_PER_ITERATION))
        self.frames_per_iteration = frames / self.count

    def model(self, number: int) -> Path:
        return Path(self.dir, f"{number}.raw")

    def resume(self) -> int:
        """The number of the latest model of these settings; it makes the first if there is none."""
        options = sorted((k, str(v)) for k, v in vars(self.args).items() if k not in NOT_RESULTS)
        changed = (self.args.data / "feats.scp").stat().st_mtime_ns
        text = repr((options, changed, self.speakers, read_rows(self.config)))
        digest, note = hashlib.sha256(as_bytes(text)).hexdigest(), self.dir / "settings.sha256"
        reached = [number for number in range(self.count + 1) if self.model(number).exists()]
        if reached and read_words(note) == [digest]:
            say(f"resuming after {reached[-1]} of {self.count} iterations.")
            return reached[-1]
        for stale in self.dir.glob("[0-9]*.raw"):
            stale.unlink()
        write_lines(note, [digest])
        seed = f"--srand={self.args.srand}"
        self.jobs.here().run("init", ["nnet3-init", seed, self.config, self.model(0)])
        return 0

    def chunks(self, rng: random.Random) -> Iterator[tuple[str, int, int, int]]:
        """Utterance, first frame, length and speaker. Speakers have equal shares."""
        length = rng.randint(max(FEWEST_FRAMES, self.longest // 2), self.longest)
        size = self.args.minibatch_size
        count = size * math.ceil(self.frames_per_iteration / length / size)
        usable = [[key for key in keys if self.lengths[key] >= length] for keys in self.speakers]
        turns = [speaker for speaker, keys in enumerate(usable) if keys]
        rng.shuffle(turns)
        for turn, speaker in enumerate(turns):
            starts = [self.lengths[key] - length + 1 for key in usable[speaker]]
            share = len(range(turn, count, len(turns)))
            for key in rng.choices(usable[speaker], starts, k=share):
                yield key, rng.randint(0, self.lengths[key] - length), length, speaker

    def iterate(self, number: int) -> float:
        """Writes the next model, and returns the objective."""
        args, rng = self.args, random.Random(f"{self.args.srand} {number}")
        ranges, listing = self.dir / "ranges", self.dir / "shuffled.scp"
        chunks = list(self.chunks(rng))
        write_rows(ranges, ((key, 0, 0, *rest) for key, *rest in chunks))
        keys = list(dict.fromkeys(key for key, *_ in chunks))
        rng.shuffle(keys)
        write_rows(listing, ((key, self.data.tables["feats.scp"][key]) for key in keys))
        seed = flags(srand=rng.getrandbits(31))
        cutting = flags(compress=False, num_pdfs=len(self.speakers))
        examples = pipeline(
            ["nnet3-xvector-get-egs", *cutting, ranges, f"scp:{listing}", "ark:-"],
            ["nnet3-shuffle-egs", *seed, *flags(buffer_size=SHUFFLE_BUFFER), "ark:-", "ark:-"],
            ["nnet3-merge-egs", *flags(minibatch_size=args.minibatch_size), "ark:-", "ark:-"],
        )
        fall = args.final_learning_rate / args.initial_learning_rate
        rate = args.initial_learning_rate * fall ** (number / (self.count - 1))
        model = pipeline(["nnet3-copy", *flags(learning_rate=rate), self.model(number), "-"])
        # Batch normalisation's statistics are those of the whole of the last iteration.
        options = [*seed, *flags(use_gpu=self.gpu, momentum=0.5, batchnorm_stats_scale=1)]
        files = [f"{model} |", f"ark:{examples} |", self.model(number + 1)]
        trainer = ["nnet3-train", self.jobs.threads_flag, *options, *files]
        log = self.jobs.run(f"train.{number}", trainer, threaded=True, gpu=self.gpu != "no")
        for used in (self.model(number), ranges, listing):
            used.unlink()
        return float(last_match(r"log-prob-per-frame=(\S+)", log)[0])

    def write_extractor(self, source: Path, target: Path) -> None:
        config = self.dir / "extract.config"
        write_lines(config, [f"output-node name=output input={self.args.xvector_node}"])
        edits = flags(nnet_config=config, edits="remove-orphans")
        self.jobs.here().run("extractor", ["nnet3-copy", *edits, source, target])


def train_xvector() -> None:
    about = (
        "Trains the network of DIR/configs to tell the speakers of DATA apart, into final.raw, and "
        "cuts it down to extractor.raw. Run again, it resumes from its last whole iteration."
    )
    command = _command(about, "data", "dir")
    command.option("num-epochs", 10.0, "the chunks have so many times the frames of the data")
    command.option("max-chunk", 200, "frames of the longest chunks; the shortest have half")
    command.option("minibatch-size", 64, "chunks")
    command.option("initial-learning-rate", 0.004, "of the first iteration")
    command.option("final-learning-rate", 0.0004, "of the last")
    command.option("xvector-node", "xvector.affine", "the node whose values are the x-vector")
    command.option("srand", 0, "seed")
    training = Training(command.parse())
    first, progress = training.resume(), Progress()
    extractor, final = training.dir / "extractor.raw", training.dir / "final.raw"
    training.write_extractor(training.model(first), Path(os.devnull))  # Refuses a wrong node now.
    for number in range(first, training.count):
        objective = training.iterate(number)
        progress.show(number + 1 - first, training.count - first, "iterations")
        if number + 1 == training.count:
            progress.clear()
            say(f"in the last iteration, a chunk's speaker had log-probability {objective:.3f}.")
    training.write_extractor(training.model(training.count), extractor)
    training.model(training.count).replace(final)


def extract_xvectors() -> None:
    about = "Writes xvector.scp: a vector for each utterance of steps/speakers/prepare_feats.sh."
    args = _command(about, "extractor", "data", "dir").parse()
    require(args.extractor, remedy="run steps/speakers/train_xvector.sh")
    DataDir.read(args.data, "feats.scp")
    jobs = Jobs.of(args, args.dir)
    gpu = gpu_choice(args.use_gpu, jobs)
    options = flags(use_gpu=gpu, min_chunk_size=FEWEST_FRAMES, chunk_size=LONGEST_POOLING)
    program = ["nnet3-xvector-compute", jobs.threads_flag, *options, args.extractor]
    with sharded(jobs, "extract", args.data, by_speaker=False) as shards:
        stems = stems_of(args.dir.resolve() / "xvector", shards)
        tables = (f"scp:{shard.data}/feats.scp" for shard in shards)
        array = [[[*program, table, wspecifier_of(stem)]] for table, stem in zip(tables, stems)]
        jobs.run_array("extract", array, threaded=True, gpu=gpu != "no")
    write_table(args.dir / "xvector.scp", joined_table(stems, "scp"))
