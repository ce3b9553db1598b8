"""Decoding data directories, rescoring, and scoring."""

import argparse
import shlex
from collections.abc import Callable
from pathlib import Path

from .cards import gpu_choice
from .cli import Command, RecipeError, require, say
from .files import mirror, read_lines, read_table, read_words, write_lines, write_rows
from .gmm import feature_flags, first_pass_model
from .jobs import Jobs, Words, flags, from_gzip, last_match, pipeline, to_gzip, totals
from .protection import protect_from_step
from .shards import Shard, clear_archives, list_archives, numbered, scratch_of, sharded
from .transcripts import split_words

ARCHIVES = ("lat.[0-9]*.gz", "trans.[0-9]*")


def _score_options(command: Command) -> None:
    command.job_options()
    command.option("min-lmwt", 7, "the lowest language-model weight")
    command.option("max-lmwt", 17, "the highest")
    command.option("word-ins-penalty", "0.0,0.5,1.0", "the insertion penalties")


def _score(jobs: Jobs, data: Path, lang: Path, folder: Path, options: list[str]) -> None:
    require(data / "text", lang / "words.txt")
    results = folder / "scoring_kaldi"
    results.mkdir(exist_ok=True)
    for stale in folder.glob("wer_*"):
        stale.unlink()
    text = split_words(data / "text", read_table(data / "text"), read_table(lang / "words.txt"))
    write_rows(results / "reference.txt", ([key, *words] for key, words in text.items()))
    references = f"ark:{results / 'reference.txt'}"
    inputs = [lang / "words.txt", references, from_gzip(*numbered(folder, "lat.{}.gz"))]
    outputs = [folder, f"ark,t:{results / 'best.txt'}"]
    options = [jobs.threads_flag, *options]
    log = jobs.run("score", ["lattice-score-sweep", *options, *inputs, *outputs], threaded=True)
    best = folder / last_match(r"The best is (\S+)", log)[0]
    line = f"{next(read_lines(best))} {best}"
    write_lines(results / "best_wer", [line])
    say(line)


def score() -> None:
    about = "Scores lattices at each weight and penalty; the results go to scoring_kaldi."
    command = Command(about, "data", "lang", "dir")
    _score_options(command)
    args = command.parse()
    options = flags(min_lmwt=args.min_lmwt, max_lmwt=args.max_lmwt)
    options += flags(word_ins_penalty=args.word_ins_penalty)
    _score(Jobs.of(args, args.dir), args.data, args.lang, args.dir, options)


def _scoring_command(description: str, *paths: str) -> Command:
    command = Command(description, *paths)
    command.job_options()
    command.option("skip-scoring", False, "only write the lattices")
    command.option("scoring-opts", "", "options of steps/score_kaldi.sh")
    return command


def _finish(args: argparse.Namespace, jobs: Jobs, lang: Path) -> None:
    if args.skip_scoring or not (args.data / "text").exists():
        return
    scoring = Command("")
    _score_options(scoring)
    chosen = vars(scoring.parse_args(shlex.split(args.scoring_opts)))
    options = flags(**{k: v for k, v in chosen.items() if k not in ("cmd", "nj", "shards")})
    _score(jobs, args.data, lang, args.dir, options)


def _command(description: str, acwt: float, beam: float, lattice_beam: float) -> Command:
    command = _scoring_command(
        description + " The model is in DIR's parent.", "graph", "data", "dir"
    )
    command.option("acwt", acwt, "multiplies the log-likelihoods in the search")
    command.option("beam", beam, "the beam of the search")
    command.option("lattice-beam", lattice_beam, "the beam of the lattices")
    command.option("max-active", 7000, "most active states")
    command.option("min-active", 200, "fewest active states")
    return command


def _start(args: argparse.Namespace) -> tuple[Jobs, list[str]]:
    require(args.graph / "HCLG.fst", remedy="run utils/mkgraph.sh")
    require(args.data / "feats.scp", remedy="run steps/make_mfcc.sh")
    require(args.dir.parent / "final.mdl")
    protect_from_step([args.dir.parent], args.dir, *ARCHIVES, "num_jobs")
    jobs = Jobs.of(args, args.dir)
    clear_archives(args.dir, *ARCHIVES)
    options = flags(acoustic_scale=args.acwt, beam=args.beam, lattice_beam=args.lattice_beam)
    options += flags(max_active=args.max_active, min_active=args.min_active, allow_partial=True)
    return jobs, [jobs.threads_flag, *options]


def _decode(
    args: argparse.Namespace,
    jobs: Jobs,
    commands: Callable[[Shard, str], list[Words]],
    by_speaker: bool = False,
    gpu: bool = False,
) -> None:
    """`commands` takes a shard and the wspecifier of its lattices."""
    with sharded(jobs, "decode", args.data, by_speaker=by_speaker) as shards:
        array = [commands(s, to_gzip(args.dir / f"lat.{s.number}.gz")) for s in shards]
        logs = jobs.run_array("decode", array, threaded=True, gpu=gpu)
    list_archives(args.dir, shards)
    done, failed = totals(r"Done (\d+) utterances.* failed for (\d+)", logs)
    if failed:
        say(f"warning: decoded {done} utterances, but failed for {failed}.")
    _finish(args, jobs, args.graph)


def _decode_gmm(description: str, adapt: bool) -> None:
    args = _command(description, 0.083333, 13.0, 6.0).parse()
    jobs, options = _start(args)
    source = args.dir.parent
    model = first_pass_model(source)
    if adapt:
        (silence,) = read_words(args.graph / "phones/silence.csl")
        options += flags(first_pass_model=model, silence_phones=silence)
        options += flags(scratch_dir=scratch_of(jobs, "decode"))
        model = source / "final.mdl"

    def commands(shard: Shard, lattices: str) -> list[Words]:
        own = flags(write_speaker_transforms=f"ark:{args.dir}/trans.{shard.number}") * adapt
        files = [shard.data, model, args.graph / "HCLG.fst", lattices]
        return [["gmm-decode-data", *options, *own, *feature_flags(source), *files]]

    _decode(args, jobs, commands, by_speaker=adapt)


def decode() -> None:
    _decode_gmm("Decodes with a GMM system, without adapting to speakers.", False)


def decode_fmllr() -> None:
    _decode_gmm("Decodes with a GMM system, after adapting to each speaker.", True)


def network_features(data: Path, cmvn_opts: list[str]) -> str:
    """The rspecifier of a network's input."""
    feats = f"scp:{data}/feats.scp"
    if "--norm-means=false" in cmvn_opts:
        return feats
    require(data / "cmvn.scp", remedy="run steps/compute_cmvn_stats.sh")
    tables = [f"--utt2spk=ark:{data}/utt2spk", f"scp:{data}/cmvn.scp", feats, "ark:-"]
    return f"ark,s,cs:{pipeline(['apply-cmvn', *cmvn_opts, *tables])} |"


def ivector_flags(folder: str) -> list[str]:
    if not folder:
        return []
    period = Path(folder, "ivector_period")
    require(period, remedy="run steps/online/nnet2/extract_ivectors_online.sh")
    table = f"scp:{folder}/ivector_online.scp"
    return flags(online_ivectors=table, online_ivector_period=read_words(period)[0])


def decode_nnet3() -> None:
    about = "Decodes with a network. Chain models need --acwt 1.0 --post-decode-acwt 10.0."
    command = _command(about, 0.1, 15.0, 8.0)
    command.option("post-decode-acwt", 1.0, "multiplies the acoustic costs of the lattices")
    command.option("online-ivector-dir", "", "the i-vectors of the data")
    command.option("use-gpu", "optional", "true, false, wait, or optional for a GPU if one is here")
    chunks = {"frames_per_chunk": 50, "extra_left_context": 0, "extra_right_context": 0}
    chunks.update(extra_left_context_initial=-1, extra_right_context_final=-1)
    for name, default in chunks.items():
        command.option(name.replace("_", "-"), default, "as in nnet3-latgen-faster")
    args = command.parse()
    gpu = gpu_choice(args.use_gpu, Jobs.of(args, args.dir))
    jobs, options = _start(args)
    source = args.dir.parent
    if (source / "online_cmvn").exists():
        raise RecipeError(
            f"{source} takes online CMVN; decode it with online2-wav-nnet3-latgen-faster."
        )
    options += flags(**{name: vars(args)[name] for name in chunks})
    options += ivector_flags(args.online_ivector_dir)
    for factor in read_words(source / "frame_subsampling_factor"):
        options += flags(frame_subsampling_factor=factor)
    program = ["nnet3-latgen-faster"]
    if gpu != "no":
        program = ["nnet3-latgen-faster-batch", f"--use-gpu={gpu}"]

    def commands(shard: Shard, lattices: str) -> list[Words]:
        feats = network_features(shard.data, read_words(source / "cmvn_opts"))
        return [
            [*program, *options, source / "final.mdl", args.graph / "HCLG.fst", feats, "ark:-"],
            ["lattice-scale", *flags(acoustic_scale=args.post_decode_acwt), "ark:-", lattices],
        ]

    _decode(args, jobs, commands, gpu=gpu != "no")


def rescore_const_arpa() -> None:
    about = "Replaces the costs of OLD's G.fst in lattices by those of NEW's G.carpa."
    args = _scoring_command(about, "old", "new", "data", "source", "dir").parse()
    require(args.old / "G.fst", args.new / "G.carpa")
    if read_words(args.old / "words.txt") != read_words(args.new / "words.txt"):
        raise RecipeError(f"{args.old} and {args.new} have other words; make both from one lang.")
    protect_from_step([args.source], args.dir, ARCHIVES[0], "num_jobs")
    jobs, archives = Jobs.of(args, args.dir), numbered(args.source, "lat.{}.gz")
    clear_archives(args.dir, ARCHIVES[0])
    grammar = pipeline(["fstproject", "--project_type=output", args.old / "G.fst"]) + " |"
    add = ["lattice-lmrescore-const-arpa", "ark:-", args.new / "G.carpa"]
    array: list[list[Words]] = [
        [
            ["lattice-lmrescore", "--lm-scale=-1.0", from_gzip(archive), grammar, "ark:-"],
            [*add, to_gzip(args.dir / archive.name)],
        ]
        for archive in archives
    ]
    jobs.run_array("rescore", array)
    transforms = (f"trans.{number + 1}" for number in range(len(archives)))
    mirror(args.source, args.dir, *transforms, "ranges", "num_jobs")
    _finish(args, jobs, args.new)
