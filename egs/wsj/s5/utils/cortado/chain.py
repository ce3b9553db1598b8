"""steps/nnet3/chain/train.py: from lattices to a chain model."""

import argparse
import hashlib
import re
import shlex
import shutil
import subprocess
from pathlib import Path

from .cli import Command, RecipeError, require, say
from .datadir import DataDir, spread
from .decoding import ivector_flags, network_features
from .files import mirror, read_rows, read_words, write_lines
from .gmm import numbered
from .jobs import (
    Jobs,
    Progress,
    Words,
    flags,
    from_gzip,
    last_match,
    numbers_of,
    output_of,
    pipeline,
)
from .lang import check_same_phones
from .protection import protect_from_step
from .report import read_objectives, write_report
from .schedule import Iteration, make_schedule

OPTIONS: tuple[tuple[str, "bool | int | float | str", str], ...] = (
    ("feat-dir", "", "the data directory"),
    ("tree-dir", "", "from steps/nnet3/chain/build_tree.sh"),
    ("lat-dir", "", "from steps/align_fmllr_lats.sh"),
    ("dir", "", "the model's folder, with configs from steps/nnet3/xconfig_to_configs.py"),
    ("use-gpu", "true", "true, false, wait, or optional for a GPU if this machine has one"),
    ("feat.online-ivector-dir", "", "the i-vectors of the data"),
    ("feat.cmvn-opts", "", "flags of apply-cmvn"),
    ("chain.xent-regularize", 0.0, "weight of the cross-entropy output"),
    ("chain.leaky-hmm-coefficient", 1e-5, "as in nnet3-chain-train"),
    ("chain.l2-regularize", 0.0, "weight of the outputs' squares"),
    ("chain.apply-deriv-weights", True, "weight frames by how many chunks have them"),
    ("chain.lm-opts", "", "flags of chain-est-phone-lm"),
    ("chain.frame-subsampling-factor", 3, "input frames for each output frame"),
    ("chain.left-tolerance", 5, "input frames by which a phone may start early"),
    ("chain.right-tolerance", 5, "input frames by which a phone may end late"),
    ("trainer.srand", 0, "seed"),
    ("trainer.num-epochs", 8.0, "passes over the data, each at every frame shift"),
    ("trainer.frames-per-iter", 800000, "most input frames in a job"),
    ("trainer.num-chunk-per-minibatch", "128", "as --minibatch-size of nnet3-chain-merge-egs"),
    ("trainer.max-param-change", 2.0, "limit on one minibatch's change"),
    ("trainer.dropout-schedule", "", "such as 0,0@0.2,0.5@0.5,0"),
    ("trainer.optimization.num-jobs-initial", 1, "jobs to average at first"),
    ("trainer.optimization.num-jobs-final", 8, "jobs to average at last"),
    ("trainer.optimization.initial-effective-lrate", 0.0002, "the first rate, for each job"),
    ("trainer.optimization.final-effective-lrate", 0.00002, "the last rate, for each job"),
    ("trainer.optimization.momentum", 0.0, "as in nnet3-chain-train"),
    ("trainer.optimization.proportional-shrink", 0.0, "shrinks the model by this times the rate"),
    ("trainer.optimization.max-models-combine", 20, "most of the last models to average"),
    ("egs.chunk-width", "150", "input frames in a chunk, such as 140,100,160"),
    ("egs.chunk-left-context", 0, "further frames before a chunk, for recurrent layers"),
    ("egs.chunk-right-context", 0, "further frames after a chunk"),
    ("egs.chunk-left-context-initial", -1, "the same for an utterance's first chunk"),
    ("egs.chunk-right-context-final", -1, "the same for its last chunk"),
    ("egs.opts", "", "--constrained BOOL, --frames-overlap-per-eg N, --num-utts-subset N"),
    ("cleanup.remove-egs", True, "remove the examples once the model is whole"),
)
# Where and how fast the work is done, which a resumed run may change.
NOT_RESULTS = ("cmd", "nj", "use_gpu", "remove_egs")


def _parse() -> argparse.Namespace:
    command = Command("Trains a chain model. Run again, it resumes from its last whole iteration.")
    command.job_options()
    for option in OPTIONS:
        command.option(*option)
    about = "a further flag of nnet3-chain-train"
    command.add_argument(
        "--trainer.add-option", dest="extra", action="append", default=[], help=about
    )
    command.valued.add("--trainer.add-option")
    args = command.parse()
    for name in ("feat_dir", "tree_dir", "lat_dir", "dir"):
        if not vars(args)[name]:
            raise RecipeError(f"give --{name.replace('_', '-')}.")
        vars(args)[name] = Path(vars(args)[name])
    egs = Command("--egs.opts")
    egs.option("constrained", True, "keep each phone near its time within a chunk")
    egs.option("frames-overlap-per-eg", 0, "input frames that neighbouring chunks share")
    egs.option("num-utts-subset", 300, "most utterances to hold out; never over 3%")
    return egs.parse_args(shlex.split(args.opts), args)


class Training:
    def __init__(self, args: argparse.Namespace) -> None:
        self.args, self.dir, self.egs = args, Path(args.dir), args.dir / "egs"
        self.configs, self.den = args.dir / "configs", args.dir / "den.fst"
        require(self.configs / "vars", remedy="run steps/nnet3/xconfig_to_configs.py")
        require(args.tree_dir / "tree", args.lat_dir / "final.mdl")
        self.jobs = Jobs(args.cmd, args.nj, self.dir)
        self.data = DataDir.read(args.feat_dir, "feats.scp", "utt2num_frames")
        self.lengths = {
            key: int(value) for key, value in self.data.tables["utt2num_frames"].items()
        }
        # An archive gives work to as many jobs as there are frame shifts.
        most_jobs = max(args.num_jobs_initial, args.num_jobs_final)
        self.num_archives = max(
            1 + sum(self.lengths.values()) // max(args.frames_per_iter, 1),
            -(-most_jobs // max(args.frame_subsampling_factor, 1)),
        )
        self.schedule, self.combined = make_schedule(args, self.num_archives)
        choices = {"true": "yes", "false": "no", "yes": "yes", "no": "no", "wait": "wait"}
        self.gpu = {**choices, "optional": "optional"}.get(args.use_gpu.lower(), "")
        if not self.gpu:
            raise RecipeError("--use-gpu must be true, false, wait or optional.")
        if self.gpu == "optional" and not self.jobs.is_local:
            self.gpu = "no"  # a cluster must be asked for one
        self.objective = flags(
            l2_regularize=args.l2_regularize,
            leaky_hmm_coefficient=args.leaky_hmm_coefficient,
            xent_regularize=args.xent_regularize,
        )
        self.stepping = flags(use_gpu=self.gpu, apply_deriv_weights=args.apply_deriv_weights)
        self.stepping += [*flags(momentum=args.momentum), *self.objective, *args.extra]

    def model(self, number: int) -> Path:
        return self.dir / f"{number}.raw"

    def check(self) -> None:
        """Refuses what would otherwise fail later."""
        args = self.args
        inputs = [args.feat_dir, args.tree_dir, args.lat_dir, args.online_ivector_dir]
        protect_from_step(inputs, self.dir, "final.mdl", "tree", "cmvn_opts", "*.raw", "egs")
        check_same_phones(args.tree_dir, args.lat_dir)
        if (
            self.gpu in ("yes", "wait")
            and subprocess.run(["cuda-compiled"], capture_output=True).returncode
        ):
            raise RecipeError(
                "this build has no CUDA; give --use-gpu false, or configure --use-cuda."
            )
        factor = read_words(args.tree_dir / "frame_subsampling_factor")
        if factor not in ([], [str(args.frame_subsampling_factor)]):
            raise RecipeError(
                f"{args.tree_dir} needs --chain.frame-subsampling-factor {factor[0]}."
            )
        info = output_of(["nnet3-info", self.configs / "ref.raw"])
        dims = dict(
            re.findall(r"^(?:in|out)put-node name=(\S+) .*?\bdim=(\d+)", info, re.MULTILINE)
        )
        tables = {"input": args.feat_dir / "feats.scp"}
        if args.online_ivector_dir:
            tables["ivector"] = Path(args.online_ivector_dir, "ivector_online.scp")
        wanted = {n: output_of(["feat-to-dim", f"scp:{t}", "-"]).strip() for n, t in tables.items()}
        wanted["output"] = str(numbers_of("tree-info", args.tree_dir / "tree")["num-pdfs"])
        if args.xent_regularize:
            wanted["output-xent"] = wanted["output"]
        for node in [*wanted, "ivector"]:
            if dims.get(node) != wanted.get(node):
                raise RecipeError(
                    f"the network's {node} has dimension {dims.get(node, 'none')}, but the data "
                    f"and the tree give {wanted.get(node, 'none')}; "
                    f"change {self.configs / 'xconfig'}."
                )

    def reached(self) -> int:
        numbers = range(len(self.schedule) + 1)
        return max((number for number in numbers if self.model(number).exists()), default=0)

    def can_go_on(self) -> bool:
        """Not if final.mdl is lost, since the models that it combined were removed."""
        reached = self.reached()
        needed = [self.model(number) for number in self.combined if number <= reached]
        return (self.dir / "final.mdl").exists() or all(path.exists() for path in needed)

    def describe_model(self) -> None:
        """Writes what graphs and decoding need beside final.mdl."""
        mirror(self.args.tree_dir, self.dir, "tree", "phones.txt")
        write_lines(self.dir / "frame_subsampling_factor", [self.args.frame_subsampling_factor])
        write_lines(self.dir / "cmvn_opts", [self.args.cmvn_opts])

    def forget_other_runs(self) -> None:
        """Keeps earlier work only if it had the same options and inputs."""
        args = self.args
        options = sorted((k, str(v)) for k, v in vars(args).items() if k not in NOT_RESULTS)
        inputs = [
            args.feat_dir / "feats.scp",
            args.tree_dir / "tree",
            *numbered(args.lat_dir, "lat.{}.gz"),
        ]
        inputs += [Path(args.online_ivector_dir, "ivector_online.scp")] * bool(
            args.online_ivector_dir
        )
        changed = [path.stat().st_mtime_ns for path in inputs]
        text = repr((options, changed, read_rows(self.configs / "final.config")))
        digest = hashlib.sha256(text.encode(errors="surrogateescape")).hexdigest()
        if read_words(self.dir / "settings.sha256") == [digest] and self.can_go_on():
            return
        for pattern in ("[0-9]*.raw", "final.mdl", "objectives.tsv", "egs/summary"):
            for stale in self.dir.glob(pattern):
                stale.unlink()
        write_lines(self.dir / "settings.sha256", [digest])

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

    def make_egs(self) -> None:
        args, tree, transitions = self.args, self.dir / "tree", self.dir / "0.trans_mdl"
        write_lines(self.egs / "valid_uttlist", self.held_out())
        output_of(["copy-transition-model", args.tree_dir / "final.mdl", transitions])
        normalization = self.dir / "normalization.fst"
        self.jobs.run(
            "make_den_fst",
            [
                "ali-to-phones",
                transitions,
                from_gzip(*numbered(args.tree_dir, "ali.{}.gz")),
                "ark:-",
            ],
            ["chain-est-phone-lm", *shlex.split(args.lm_opts), "ark:-", "-"],
            ["chain-make-den-fst", tree, transitions, "-", self.den, normalization],
        )
        context = dict(word.split("=") for word in read_words(self.configs / "vars"))
        options = [self.jobs.threads_flag, *ivector_flags(args.online_ivector_dir)]
        for side, edge in (("left", "initial"), ("right", "final")):
            # Half a step more leaves room for the frame shifts.
            needed = int(context[f"model_{side}_context"]) + args.frame_subsampling_factor // 2
            options.append(f"--{side}-context={needed + vars(args)[f'chunk_{side}_context']}")
            if (extra := vars(args)[f"chunk_{side}_context_{edge}"]) >= 0:
                options.append(f"--{side}-context-{edge}={needed + extra}")
        options += flags(
            num_frames=args.chunk_width,
            num_frames_overlap=args.frames_overlap_per_eg,
            frame_subsampling_factor=args.frame_subsampling_factor,
            left_tolerance=args.left_tolerance,
            right_tolerance=args.right_tolerance,
            constrained=args.constrained,
            num_archives=self.num_archives,
            held_out=self.egs / "valid_uttlist",
            srand=args.srand,
        )
        lattices = [args.lat_dir / "final.mdl", from_gzip(*numbered(args.lat_dir, "lat.{}.gz"))]
        feats = network_features(args.feat_dir, shlex.split(args.cmvn_opts))
        files = [*lattices, tree, transitions, normalization, feats, self.egs]
        log = self.jobs.run("make_egs", ["nnet3-chain-make-egs", *options, *files], threaded=True)
        used, chunks = last_match(r"Used (\d+) of \d+ utterances, for (\d+) training", log)
        summary = f"{used} of {len(self.lengths)} utterances gave {chunks} chunks"
        # A job that fills no minibatch would fail; try the merging on an archive of that size.
        merge = ["nnet3-chain-merge-egs", f"--minibatch-size={args.num_chunk_per_minibatch}"]
        if int(chunks) // self.num_archives < 5000:
            last = f"ark:{self.egs}/cegs.{self.num_archives}.ark"
            if subprocess.run([*merge, last, "ark:/dev/null"], capture_output=True).returncode:
                raise RecipeError(
                    f"{summary}, too few for a minibatch; use fewer jobs, or allow smaller ones, "
                    "as in --trainer.num-chunk-per-minibatch 1:32."
                )
        write_lines(self.egs / "summary", [summary])
        say(summary + ".")

    def initialize(self) -> None:
        args = self.args
        if (self.configs / "init.config").exists():
            network, stats = self.dir / "init.raw", self.dir / "lda_stats"
            output_of(["nnet3-init", self.configs / "init.config", network])
            archives = [self.egs / f"cegs.{n + 1}.ark" for n in range(min(self.num_archives, 10))]
            accumulate = ["nnet3-chain-acc-lda-stats", "--rand-prune=4.0", network, "ark:-", stats]
            self.jobs.run("lda", ["cat", "--", *archives], accumulate)
            output_of(["nnet-get-feature-transform", self.configs / "lda.mat", stats])
        output_of(
            ["nnet3-init", f"--srand={args.srand}", self.configs / "final.config", self.model(0)]
        )

    def train_in_one_process(self, iterations: list[Iteration]) -> None:
        schedule = self.dir / "schedule.left"
        write_lines(schedule, (iteration.line() for iteration in iterations))
        options = [*self.stepping, f"--srand={self.args.srand}"]
        self.jobs.run(
            "train",
            ["nnet3-chain-train-schedule", *options, schedule, self.den, self.egs, self.dir],
        )

    def _training_job(self, iteration: Iteration, job: int, result: Path) -> Words:
        seed = f"--srand={self.args.srand + 1000 * iteration.number + job}"
        edits = flags(
            learning_rate=iteration.learning_rate, scale=iteration.shrink, edits=iteration.edits
        )
        model = pipeline(["nnet3-copy", *edits, self.model(iteration.number), "-"]) + " |"
        archive = f"ark:{self.egs}/cegs.{iteration.archives[job]}.ark"
        examples = pipeline(
            [
                "nnet3-chain-copy-egs",
                f"--frame-shift={iteration.frame_shifts[job]}",
                archive,
                "ark:-",
            ],
            ["nnet3-chain-shuffle-egs", seed, "ark:-", "ark:-"],
            [
                "nnet3-chain-merge-egs",
                f"--minibatch-size={iteration.minibatch_size}",
                "ark:-",
                "ark:-",
            ],
        )
        options = flags(max_param_change=iteration.max_param_change)
        options += flags(l2_regularize_factor=1 / len(iteration.archives))
        files = [model, self.den, f"ark,bg:{examples} |", result]
        return ["nnet3-chain-train", seed, *options, *self.stepping, *files]

    def _merged(self, name: str) -> str:
        merge = [
            "nnet3-chain-merge-egs",
            "--minibatch-size=1:64",
            f"ark:{self.egs}/{name}.cegs",
            "ark:-",
        ]
        return f"ark:{pipeline(merge)} |"

    def train_on_cluster(self, iteration: Iteration) -> None:
        """As recipe/chain-schedule.cc does in one process."""
        number = iteration.number
        results = [
            self.dir / f"{number + 1}.{job + 1}.raw" for job in range(len(iteration.archives))
        ]
        commands = [self._training_job(iteration, job, path) for job, path in enumerate(results)]
        logs = self.jobs.run_array(f"train.{number}", commands, gpu=self.gpu != "no")
        pattern = r"Overall average objective function for 'output' is (\S+)"
        scores = {path: float(last_match(pattern, log)[0]) for path, log in zip(results, logs)}
        best = max(scores, key=scores.__getitem__)
        good = [
            p for p in results if p == best or iteration.average and scores[p] >= scores[best] - 1
        ]
        joined = self.dir / f"{number + 1}.0.raw"
        output_of(["nnet3-average", *good, joined])
        row = [str(number), str(sum(scores[path] for path in good) / len(good))]
        if iteration.diagnose:
            program = ["nnet3-chain-compute-prob", *self.objective, joined, self.den]
            commands = [
                [*program, self._merged(f"{name}_diagnostic")] for name in ("train", "valid")
            ]
            logs = self.jobs.run_array(f"compute_prob.{number}", commands)
            row += [last_match(r"log-probability for 'output' is (\S+)", log)[0] for log in logs]
        with (self.dir / "objectives.tsv").open("a") as table:
            print(*row, sep="\t", file=table)
        joined.replace(self.model(number + 1))
        for path in results + [self.model(number)] * (not iteration.keep):
            path.unlink()

    def train(self) -> None:
        reached = self.reached()
        iterations = self.schedule[reached:]
        write_lines(self.dir / "schedule", (iteration.line() for iteration in self.schedule))
        if reached:
            say(f"resuming after {reached} of {len(self.schedule)} iterations.")
        if self.jobs.is_local and iterations:
            return self.train_in_one_process(iterations)
        progress = Progress()
        for done, iteration in enumerate(iterations):
            progress.show(done, len(iterations), "iterations")
            self.train_on_cluster(iteration)

    def finish(self) -> None:
        models = [self.model(number) for number in self.combined]
        combine = ["nnet3-chain-combine", f"--use-gpu={self.gpu}", *self.objective, self.den]
        combined = self.dir / "final.raw"
        program = [*combine, *models, self._merged("combine"), combined]
        (count,) = last_match(
            r"Combining (\d+) nnets", self.jobs.run("combine", program, gpu=self.gpu != "no")
        )
        _, train, valid = read_objectives(self.dir)[len(self.schedule) - 1]
        summary = (
            f"after {len(self.schedule)} iterations the objective is {train:.3f}, and {valid:.3f} "
            f"on held-out speech; the model averages the last {count}"
        )
        write_report(self.dir, summary.capitalize() + ".")
        output_of(["nnet3-am-init", self.dir / "0.trans_mdl", combined, self.dir / "final.mdl"])
        for path in [combined, *models[1:]]:
            path.unlink()
        if self.args.remove_egs:
            shutil.rmtree(self.egs)
        say(f"{summary}. See {self.dir / 'report.html'}")


def train() -> None:
    training = Training(_parse())
    training.check()
    training.forget_other_runs()
    training.describe_model()
    if (training.dir / "final.mdl").exists():
        return say(
            f"{training.dir / 'final.mdl'} is already trained with these options and inputs."
        )
    if not (training.egs / "summary").exists():
        training.make_egs()
    if not training.model(0).exists():
        training.initialize()
    training.train()
    training.finish()
