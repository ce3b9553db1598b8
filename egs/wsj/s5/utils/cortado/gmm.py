"""Training GMM systems, and aligning with them."""

import argparse
import re
import shlex
from pathlib import Path

from .cli import Command, require, say
from .datadir import DataDir
from .files import in_order, mirror, read_table, read_words, write_lines, write_rows
from .jobs import Jobs, Words, flags, from_gzip, last_match, pipeline, to_gzip, totals
from .lang import check_same_phones
from .protection import protect_from_step
from .shards import (
    Shard,
    clear_archives,
    list_archives,
    numbered,
    pass_command,
    scratch_of,
    sharded,
)
from .transcripts import check_coverage, split_words

# What says how a model's features are made.
FEATURE_FILES = ("cmvn_opts", "delta_opts", "splice_opts", "final.mat", "full.mat")
ARCHIVES = ("ali.[0-9]*.gz", "lat.[0-9]*.gz", "trans.[0-9]*")
MODEL_FILES = ("tree", "final.*", "phones.txt", "num_jobs", "ranges", *ARCHIVES)
SCALES = "--transition-scale=1.0 --acoustic-scale=0.1 --self-loop-scale=0.1"


def feature_flags(model_dir: Path) -> list[str]:
    words = [word for name in FEATURE_FILES[:3] for word in read_words(model_dir / name)]
    return words + flags(transform=model_dir / "final.mat") * (model_dir / "final.mat").exists()


def write_transcripts(data: Path, lang: Path, folder: Path) -> str:
    """Writes the text as word ids, and returns their rspecifier."""
    require(lang / "words.txt", remedy="run utils/prepare_lang.sh")
    ids, (oov,) = read_table(lang / "words.txt"), read_words(lang / "oov.int")
    text = split_words(data / "text", DataDir.read(data, "text", among=()).tables["text"], ids)
    unknown = check_coverage(data / "text", text, lang / "words.txt", ids)
    if len(unknown) * 20 > (total := sum(map(len, text.values()))):
        say(f"warning: {len(unknown)} of {total} words, such as {unknown[0]}, are unknown.")
    write_rows(
        folder / "text.int", ([k, *(ids.get(w, oov) for w in text[k])] for k in in_order(text))
    )
    return f"ark:{folder / 'text.int'}"


def _command(description: str) -> Command:
    command = Command(description)
    command.job_options()
    command.option("scale-opts", SCALES, "the scales of alignment")
    command.option("beam", 10.0, "the beam of alignment")
    command.option("retry-beam", 40.0, "the beam of a second try")
    command.option("careful", False, "also fail where the transcript runs out too early")
    command.option("boost-silence", 1.0, "multiplies the likelihood of silence in alignment")
    return command


def _start(args: argparse.Namespace) -> tuple[Jobs, list[str], str]:
    """Returns the jobs, the flags that the programs share, and the transcripts' rspecifier."""
    require(args.data / "feats.scp", remedy="run steps/make_mfcc.sh")
    require(args.data / "cmvn.scp", remedy="run steps/compute_cmvn_stats.sh")
    if source := vars(args).get("source"):
        require(source / "final.mdl", source / "tree")
        check_same_phones(args.lang, source)
    protect_from_step([args.data, args.lang, source or ""], args.dir, *MODEL_FILES, *FEATURE_FILES)
    jobs = Jobs.of(args, args.dir)
    clear_archives(args.dir, *ARCHIVES, "final.mdl", "final.alimdl", *FEATURE_FILES)
    mirror(args.lang, args.dir, "phones.txt")
    options = [jobs.threads_flag, *shlex.split(args.scale_opts)]
    options += flags(beam=args.beam, retry_beam=args.retry_beam, careful=args.careful)
    options += flags(boost_silence=args.boost_silence)
    return jobs, options, write_transcripts(args.data, args.lang, args.dir)


def _alignment_summary(logs: list[str]) -> str:
    done, failed = totals(r"Done (\d+)(?:, errors on| utterances, failed for) (\d+)", logs)
    return f"aligned {done} of {done + failed} utterances"


def _training_command(
    about: str, num_iters: int, max_iter_inc: int, realign: str, power: float
) -> Command:
    command = _command(about)
    command.option("num-iters", num_iters, "iterations")
    command.option("max-iter-inc", max_iter_inc, "the last iteration that adds Gaussians")
    command.option("realign-iters", realign, "the iterations that align again")
    command.option("power", power, "a pdf's share of the Gaussians is its frames to this power")
    command.option("srand", 0, "seed")
    return command


def _paths(command: Command, *names: str) -> argparse.Namespace:
    for name in names:
        command.add_argument(name, type=Path)
    return command.parse()


def _run_trainer(
    args: argparse.Namespace,
    jobs: Jobs,
    name: str,
    options: list[str],
    text: str,
    with_transforms: bool,
) -> tuple[str, int]:
    """Returns the log, and the number of shards."""
    options = [*options, *feature_flags(args.dir), *flags(scratch_dir=scratch_of(jobs, name))]
    if source := vars(args).get("source"):
        options += flags(old_model=source / "final.mdl", max_leaves=args.leaves)
        options += [*flags(cluster_thresh=args.cluster_thresh), *shlex.split(args.context_opts)]

    def command(shard: Shard, *extra: str) -> Words:
        own = flags(write_alignments=to_gzip(args.dir / f"ali.{shard.number}.gz"))
        if source:
            own += flags(alignments=from_gzip(*shard.among(source, "ali.{}.gz")))
        if source and with_transforms and (source / "trans.1").exists():
            transforms = pipeline(["cat", "--", *shard.among(source, "trans.{}")])
            own += flags(speaker_transforms=f"ark:{transforms} |")
        return ["gmm-train", *options, *own, *extra, shard.data, args.lang, text, args.dir]

    with sharded(jobs, name, args.data, by_speaker=with_transforms) as shards:
        if len(shards) == 1:
            log = jobs.run(name, command(shards[0]), threaded=True)
        else:
            passes = pass_command(jobs, name, [command(s, f"--shard={s.number}") for s in shards])
            leading = flags(num_shards=len(shards), pass_command=passes)
            log = jobs.here().run(name, command(shards[0], *leading))
    list_archives(args.dir, shards)
    return log, len(shards)


def _train(
    args: argparse.Namespace, kind: str, own_files: tuple[str, ...], extra: list[str]
) -> None:
    jobs, options, text = _start(args)
    if kind == "sat":
        mirror(args.source, args.dir, *FEATURE_FILES)
    for name in own_files:
        write_lines(args.dir / name, [vars(args)[name]])
    options += flags(kind=kind, num_iters=args.num_iters, max_iter_inc=args.max_iter_inc)
    options += flags(realign_iters=args.realign_iters, power=args.power, srand=args.srand)
    options += [*flags(total_gaussians=args.totgauss), *extra]
    log, count = _run_trainer(args, jobs, "train", options, text, with_transforms=kind == "sat")
    pdfs, gaussians = last_match(r"has (\d+) pdfs and (\d+) Gaussians", log)
    summary = f"{args.dir} has {pdfs} pdfs and {gaussians} Gaussians"
    if "Gaussian only" in log:
        (likelihood,) = last_match(r"\(Gaussian only\) = (\S+)", log)
        summary += f"; log-likelihood {float(likelihood):.2f}"
    if last_alignments := re.findall(r"Done \d+, errors on \d+", log)[-count:]:
        summary += f"; {_alignment_summary(last_alignments)}"
    say(summary + ".")


def train_mono() -> None:
    realign = "1 2 3 4 5 6 7 8 9 10 12 14 16 18 20 23 26 29 32 35 38"
    command = _training_command("Trains monophones from a flat start.", 40, 30, realign, 0.25)
    command.option("totgauss", 1000, "Gaussians to aim for")
    command.option("initial-beam", 6.0, "the beam of the first alignment")
    command.option("cmvn-opts", "", "flags of apply-cmvn")
    command.option("delta-opts", "", "flags of add-deltas")
    args = _paths(command, "data", "lang", "dir")
    _train(args, "mono", ("cmvn_opts", "delta_opts"), flags(initial_beam=args.initial_beam))


def _tree_options(command: Command) -> None:
    command.option(
        "cluster-thresh", -1.0, "join leaves that lose less; -1 for the least that split"
    )
    command.option("context-opts", "", "such as --context-width=2 --central-position=1")
    command.add_argument("leaves", type=int)


def _triphone_command(about: str, power: float = 0.25) -> Command:
    command = _training_command(about, 35, 25, "10 20 30", power)
    _tree_options(command)
    command.add_argument("totgauss", type=int)
    return command


def train_deltas() -> None:
    command = _triphone_command("Trains triphones on features with deltas.")
    command.option("cmvn-opts", "", "flags of apply-cmvn")
    command.option("delta-opts", "", "flags of add-deltas")
    args = _paths(command, "data", "lang", "source", "dir")
    _train(args, "deltas", ("cmvn_opts", "delta_opts"), [])


def train_lda_mllt() -> None:
    command = _triphone_command("Trains triphones on spliced features, with LDA and MLLT.")
    command.option("cmvn-opts", "", "flags of apply-cmvn")
    command.option("splice-opts", "", "flags of splice-feats")
    command.option("dim", 40, "dimensions that LDA keeps")
    command.option("mllt-iters", "2 4 6 12", "the iterations that estimate MLLT")
    command.option("randprune", 4.0, "LDA and MLLT use one frame in so many")
    args = _paths(command, "data", "lang", "source", "dir")
    extra = flags(dim=args.dim, transform_iters=args.mllt_iters, rand_prune=args.randprune)
    _train(args, "lda-mllt", ("cmvn_opts", "splice_opts"), extra)


def train_sat() -> None:
    command = _triphone_command("Trains triphones on features adapted to each speaker.", 0.2)
    command.option("fmllr-iters", "2 4 6 12", "the iterations that estimate fMLLR")
    command.option("fmllr-update-type", "full", "full, diag, offset or none")
    command.option("silence-weight", 0.0, "weight of silence in fMLLR")
    args = _paths(command, "data", "lang", "source", "dir")
    extra = flags(transform_iters=args.fmllr_iters, fmllr_update_type=args.fmllr_update_type)
    extra += flags(silence_weight=args.silence_weight)
    _train(args, "sat", (), extra)


def build_chain_tree() -> None:
    command = _command("Builds the tree of a chain model; LANG has the chain topology.")
    command.option("frame-subsampling-factor", 1, "input frames for each output frame")
    _tree_options(command)
    args = _paths(command, "data", "lang", "source", "dir")
    jobs, options, text = _start(args)
    mirror(args.source, args.dir, *FEATURE_FILES)
    write_lines(args.dir / "frame_subsampling_factor", [args.frame_subsampling_factor])
    options += flags(kind="deltas", num_iters=1)
    options += flags(frame_subsampling_factor=args.frame_subsampling_factor)
    log, _ = _run_trainer(args, jobs, "build_tree", options, text, with_transforms=True)
    (leaves,) = last_match(r"has (\d+) pdfs", log)
    say(f"{args.dir / 'tree'} has {leaves} leaves.")


def reuse_chain_tree() -> None:
    about = "As build_tree.sh, with the tree of a chain model; SOURCE has alignments."
    command = Command(about, "model", "source", "dir")
    command.job_options()
    args = command.parse()
    names = ("tree", "final.mdl", "frame_subsampling_factor", "phones.txt")
    require(*(args.model / name for name in names))
    check_same_phones(args.model, args.source)
    archives = numbered(args.source, "ali.{}.gz")
    protect_from_step([args.model, args.source], args.dir, *MODEL_FILES)
    jobs = Jobs.of(args, args.dir)
    clear_archives(args.dir, *ARCHIVES)
    mirror(args.model, args.dir, *names)
    factor = flags(frame_subsampling_factor=read_words(args.dir / names[2])[0])
    models = [args.source / "final.mdl", args.dir / "final.mdl", args.dir / "tree"]
    convert = ["convert-ali", *factor, *models]
    array = [[[*convert, from_gzip(path), to_gzip(args.dir / path.name)]] for path in archives]
    jobs.run_array("convert", array)
    mirror(args.source, args.dir, "ranges", "num_jobs")


def first_pass_model(model_dir: Path) -> Path:
    unadapted = model_dir / "final.alimdl"
    return unadapted if unadapted.exists() else model_dir / "final.mdl"


def _align(about: str, adapt: bool, lattices: bool) -> None:
    command = _command(about)
    if lattices:
        command.option("final-beam", 20.0, "the beam of the lattices")
        command.option("min-active", 200, "their search widens the beam to keep so many states")
    args = _paths(command, "data", "lang", "source", "dir")
    jobs, options, text = _start(args)
    mirror(args.source, args.dir, "tree", "final.mdl", "final.alimdl", "final.occs", *FEATURE_FILES)
    options += [*feature_flags(args.dir), *flags(scratch_dir=scratch_of(jobs, "align"))]
    model = first_pass_model(args.dir)
    if adapt:
        options += flags(first_pass_model=model)
        model = args.dir / "final.mdl"

    def program(shard: Shard) -> Words:
        own = flags(write_speaker_transforms=f"ark:{args.dir}/trans.{shard.number}") * adapt
        if lattices:
            own += flags(lattice_beam=args.final_beam, min_active=args.min_active)
            own += flags(write_lattices=to_gzip(args.dir / f"lat.{shard.number}.gz"))
        files = [args.dir / "tree", model, to_gzip(args.dir / f"ali.{shard.number}.gz")]
        return ["gmm-align-data", *options, *own, shard.data, args.lang, text, *files]

    with sharded(jobs, "align", args.data, by_speaker=adapt) as shards:
        logs = jobs.run_array("align", [[program(shard)] for shard in shards], threaded=True)
    list_archives(args.dir, shards)
    say(f"{_alignment_summary(logs)}.")


def align_si() -> None:
    _align("Aligns data with a model, without adapting to speakers.", False, False)


def align_fmllr() -> None:
    _align("Aligns data with a model, after adapting to each speaker.", True, False)


def align_fmllr_lats() -> None:
    _align("As align_fmllr.sh, and also writes the lattices that chain training needs.", True, True)
