"""steps/nnet3/chain/train.py: from lattices to a chain model."""

import argparse
import hashlib
import re
import shlex
import shutil
from pathlib import Path

from .cards import count_cards, gpu_choice
from .cli import Command, RecipeError, require, say
from .digests import stamp
from .examples import Examples
from .files import mirror, read_rows, read_words, write_lines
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
from .shards import numbered

OPTIONS: tuple[tuple[str, "bool | int | float | str", str], ...] = (
    ("feat-dir", "", "the data directory"),
    ("tree-dir", "", "from steps/nnet3/chain/build_tree.sh"),
    ("lat-dir", "", "from steps/align_fmllr_lats.sh"),
    ("dir", "", "the model's folder, with configs from steps/nnet3/xconfig_to_configs.py"),
    ("use-gpu", "true", "true, false, wait, or optional for a GPU if this machine has one"),
    ("exit-stage", -1, "stop before this iteration, for a later run to go on; -1 for none"),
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
    ("trainer.input-model", "", "a trained network to go on from, in place of the configs"),
    ("trainer.num-processes", 0, "that share this machine's jobs; 0 for one for each card"),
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
NOT_RESULTS = ("cmd", "nj", "shards", "num_processes", "use_gpu", "exit_stage", "remove_egs")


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
        self.given = vars(args).pop("input_model")
        if self.given:
            require(Path(self.given))
        else:
            require(self.configs / "vars", remedy="run steps/nnet3/xconfig_to_configs.py")
        require(args.tree_dir / "tree", args.lat_dir / "final.mdl")
        inputs = [args.feat_dir, args.tree_dir, args.lat_dir, args.online_ivector_dir, self.given]
        protect_from_step(inputs, self.dir, "final.mdl", "tree", "cmvn_opts", "*.raw", "egs")
        self.jobs = Jobs.of(args, self.dir)
        self.examples = Examples(args, self.jobs)
        self.schedule, self.combined = make_schedule(args, len(self.examples.archives))
        self.gpu = gpu_choice(args.use_gpu, self.jobs)
        self.device = [f"--use-gpu={self.gpu}", self.jobs.threads_flag]
        self.needs = {"gpu": self.gpu != "no", "threaded": self.gpu == "no"}
        self.objective = flags(
            l2_regularize=args.l2_regularize,
            leaky_hmm_coefficient=args.leaky_hmm_coefficient,
            xent_regularize=args.xent_regularize,
        )

    def model(self, number: int) -> Path:
        return self.dir / f"{number}.raw"

    def check(self) -> None:
        """Refuses what would otherwise fail later."""
        args = self.args
        check_same_phones(args.tree_dir, args.lat_dir)
        if args.num_processes < 0:
            raise RecipeError("--trainer.num-processes must be 0 or more.")
        factor = read_words(args.tree_dir / "frame_subsampling_factor")
        if factor not in ([], [str(args.frame_subsampling_factor)]):
            raise RecipeError(
                f"{args.tree_dir} needs --chain.frame-subsampling-factor {factor[0]}."
            )
        info = output_of(["nnet3-info", self.given or self.configs / "ref.raw"])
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
                    f"change {self.given or self.configs / 'xconfig'}."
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
        network = (
            stamp(Path(self.given))[:2] if self.given else read_rows(self.configs / "final.config")
        )
        text = repr((options, changed, network))
        digest = hashlib.sha256(text.encode(errors="surrogateescape")).hexdigest()
        if read_words(self.dir / "settings.sha256") == [digest] and self.can_go_on():
            return
        for pattern in ("[0-9]*.raw", "final.mdl", "objectives.tsv", "egs/summary"):
            for stale in self.dir.glob(pattern):
                stale.unlink()
        write_lines(self.dir / "settings.sha256", [digest])

    def context(self) -> dict[str, int]:
        """The frames that the network needs on the left and on the right."""
        if self.given:
            info = numbers_of("nnet3-info", self.given)
            return {side: info[f"{side}-context"] for side in ("left", "right")}
        values = dict(word.split("=") for word in read_words(self.configs / "vars"))
        return {side: int(values[f"model_{side}_context"]) for side in ("left", "right")}

    def make_denominator(self) -> None:
        tree_dir, transitions = self.args.tree_dir, self.dir / "0.trans_mdl"
        output_of(["copy-transition-model", tree_dir / "final.mdl", transitions])
        outputs = [self.den, self.dir / "normalization.fst"]
        self.jobs.run(
            "make_den_fst",
            ["ali-to-phones", transitions, from_gzip(*numbered(tree_dir, "ali.{}.gz")), "ark:-"],
            ["chain-est-phone-lm", *shlex.split(self.args.lm_opts), "ark:-", "-"],
            ["chain-make-den-fst", self.dir / "tree", transitions, "-", *outputs],
        )

    def initialize(self) -> None:
        args = self.args
        if self.given:
            output_of(["nnet3-copy", self.given, self.model(0)])
            return
        if (self.configs / "init.config").exists():
            network, stats = self.dir / "init.raw", self.dir / "lda_stats"
            output_of(["nnet3-init", self.configs / "init.config", network])
            archives = self.examples.archives[:10]
            accumulate = ["nnet3-chain-acc-lda-stats", "--rand-prune=4.0", network, "ark:-", stats]
            self.jobs.run("lda", ["cat", "--", *archives], accumulate)
            output_of(["nnet-get-feature-transform", self.configs / "lda.mat", stats])
        output_of(
            ["nnet3-init", f"--srand={args.srand}", self.configs / "final.config", self.model(0)]
        )

    def workers(self, iterations: list[Iteration], count: int, *options: str) -> list[Words]:
        """The commands that share the iterations. The first joins the models of all."""
        args, schedule = self.args, self.dir / "schedule.left"
        write_lines(schedule, (iteration.line() for iteration in iterations))
        shared = flags(apply_deriv_weights=args.apply_deriv_weights, momentum=args.momentum)
        shared += [*self.device, *self.objective, *args.extra, *options]
        shared += flags(srand=args.srand, num_workers=count)
        files = [schedule, self.den, self.egs, self.dir]
        return [
            ["nnet3-chain-train-schedule", *shared, f"--worker={worker}", *files]
            for worker in range(count)
        ]

    def train_here(self, iterations: list[Iteration]) -> None:
        count = self.args.num_processes or (1 if self.gpu == "no" else max(1, count_cards()))
        count = min(count, max(len(iteration.archives) for iteration in iterations))
        threads = flags(num_threads=max(1, self.jobs.num_threads // count))
        workers = self.workers(iterations, count, *threads)
        self.jobs.run_array("train", [[worker] for worker in workers], together=True)

    def train_on_cluster(self, iteration: Iteration) -> None:
        """With a worker more than there are jobs, the first only joins them."""
        number, count = iteration.number, len(iteration.archives) + 1
        _, *workers = self.workers([iteration], count)
        self.jobs.run_array(f"train.{number}", [[worker] for worker in workers], **self.needs)
        join = pipeline(self.workers([iteration], count, "--use-gpu=no")[0])
        # A second try must not wait for the jobs that the first has used up.
        once = ["bash", "-c", f'test -e "$0" || {join}', self.model(number + 1)]
        jobs = self.jobs if iteration.diagnose else self.jobs.here()
        jobs.run(f"join.{number}", once, threaded=True)

    def train(self) -> None:
        reached = self.reached()
        stop = self.args.exit_stage
        iterations = self.schedule[reached : stop if stop >= 0 else None]
        write_lines(self.dir / "schedule", (iteration.line() for iteration in self.schedule))
        if reached:
            say(f"resuming after {reached} of {len(self.schedule)} iterations.")
        for stale in self.dir.glob("[0-9]*.job"):
            stale.unlink()
        if self.jobs.is_local and iterations:
            return self.train_here(iterations)
        progress = Progress()
        for done, iteration in enumerate(iterations):
            progress.show(done, len(iterations), "iterations")
            self.train_on_cluster(iteration)

    def finish(self) -> None:
        models = [self.model(number) for number in self.combined]
        combine = ["nnet3-chain-combine", *self.device, *self.objective, self.den]
        combined = self.dir / "final.raw"
        merge = ["nnet3-chain-merge-egs", "--minibatch-size=1:64", f"ark:{self.egs}/combine.cegs"]
        program = [*combine, *models, f"ark:{pipeline([*merge, 'ark:-'])} |", combined]
        (count,) = last_match(
            r"Combining (\d+) nnets", self.jobs.run("combine", program, **self.needs)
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
        training.make_denominator()
        training.examples.make(training.context())
    if not training.model(0).exists():
        training.initialize()
    training.train()
    if training.reached() == len(training.schedule):
        training.finish()
