"""The i-vector extractor, and the model folder for online decoding."""

import os
from pathlib import Path

from .cli import Command, RecipeError, require, say
from .datadir import DataDir, spread
from .files import in_order, mirror, read_lines, read_words, write_lines, write_table
from .jobs import Jobs, Words, flags, last_match, output_of, totals
from .protection import protect_from_step
from .shards import joined_table, sharded, stems_of, wspecifier_of

FRONT_END = ("final.mat", "global_cmvn.stats", "online_cmvn.conf", "splice_opts")
EXTRACTOR = (*FRONT_END, "final.dubm", "final.ie", "online_cmvn_iextractor")


def _sample(data: Path, count: int, folder: Path) -> str:
    """The rspecifier of the features of so many utterances."""
    feats = DataDir.read(data, "feats.scp", among=()).tables["feats.scp"]
    write_table(folder / "sample.scp", {key: feats[key] for key in spread(in_order(feats), count)})
    return f"scp:{folder}/sample.scp"


def _spliced(feats: str, folder: Path) -> list[Words]:
    config, stats = folder / "online_cmvn.conf", folder / "global_cmvn.stats"
    return [
        ["apply-cmvn-online", f"--config={config}", stats, feats, "ark:-"],
        ["splice-feats", *read_words(folder / "splice_opts"), "ark:-", "ark:-"],
    ]


def get_pca_transform() -> None:
    command = Command("Estimates the transform of the extractor's features.", "data", "dir")
    command.job_options()
    command.option("splice-opts", "", "flags of splice-feats")
    command.option("online-cmvn-config", "", "file of apply-cmvn-online's flags")
    command.option("max-utts", 5000, "most utterances to use")
    command.option("subsample", 5, "use one frame in so many")
    command.option("dim", 40, "dimensions to keep")
    args = command.parse()
    jobs, folder = Jobs.of(args, args.dir), args.dir
    config, copy = args.online_cmvn_config, folder / "online_cmvn.conf"
    feats = _sample(args.data, args.max_utts, folder)
    write_lines(folder / "splice_opts", [args.splice_opts])
    if not config or Path(config).resolve() != copy.resolve():
        write_lines(copy, read_lines(Path(config)) if config else [])
    output_of(["compute-cmvn-stats", "--binary=false", feats, folder / "global_cmvn.stats"])
    options = flags(dim=args.dim, normalize_mean=True, normalize_variance=True)
    jobs.run(
        "pca",
        *_spliced(feats, folder),
        ["subsample-feats", f"--n={args.subsample}", "ark:-", "ark:-"],
        ["est-pca", *options, "ark:-", folder / "final.mat"],
    )


def train_diag_ubm() -> None:
    command = Command("Trains the extractor's GMM; SOURCE is from get_pca_transform.sh.", "data")
    command.add_argument("gaussians", type=int)
    command.add_argument("source", type=Path)
    command.add_argument("dir", type=Path)
    command.job_options()
    command.option("num-frames", 500000, "frames to train on")
    command.option("num-iters", 24, "passes over them")
    command.option("srand", 0, "seed")
    args = command.parse()
    require(*(args.source / name for name in FRONT_END))
    jobs, folder = Jobs.of(args, args.dir), args.dir
    mirror(args.source, folder, *FRONT_END)
    data = DataDir.read(args.data, "utt2num_frames", among=())
    lengths = data.tables["utt2num_frames"].values()
    # Twice the frames that are wanted, so that they come from more utterances.
    feats = _sample(
        args.data, 1 + 2 * args.num_frames * len(lengths) // sum(map(int, lengths)), folder
    )
    options = flags(num_gauss=args.gaussians, num_gauss_init=max(1, args.gaussians // 2))
    options += flags(num_frames=args.num_frames, num_iters=args.num_iters, srand=args.srand)
    options += [jobs.threads_flag, "--min-gaussian-weight=0.0001"]
    log = jobs.run(
        "train",
        *_spliced(feats, folder),
        ["transform-feats", folder / "final.mat", "ark:-", "ark:-"],
        ["gmm-global-init-from-feats", *options, "ark:-", folder / "final.dubm"],
        threaded=True,
    )
    likelihood, frames = last_match(r"on iteration \d+ was (\S+) over (\d+)", log)
    say(f"{folder} has log-likelihood {float(likelihood):.2f} on {frames} frames.")


def train_extractor() -> None:
    about = "Trains the i-vector extractor; SOURCE is from train_diag_ubm.sh."
    command = Command(about, "data", "source", "dir")
    command.job_options()
    command.option("ivector-dim", 100, "the dimension of the i-vectors")
    command.option("num-iters", 10, "passes over the data")
    command.option("max-utts", 20000, "most utterances to use; each takes up to 0.2 MB of disk")
    command.option("online-cmvn-iextractor", False, "model the normalised features")
    command.option("srand", 0, "seed")
    args = command.parse()
    require(args.source / "final.dubm", *(args.source / name for name in FRONT_END))
    jobs, folder = Jobs.of(args, args.dir), args.dir
    mirror(args.source, folder, *EXTRACTOR)
    if args.online_cmvn_iextractor:
        write_lines(folder / "online_cmvn_iextractor", [])
    options = flags(config=folder / "online_cmvn.conf", ivector_dim=args.ivector_dim)
    options += flags(num_iters=args.num_iters, srand=args.srand, scratch_dir=folder)
    options += flags(online_cmvn_iextractor=args.online_cmvn_iextractor)
    options += [jobs.threads_flag, *read_words(folder / "splice_opts")]
    inputs = [folder / name for name in ("global_cmvn.stats", "final.mat", "final.dubm")]
    feats = _sample(args.data, args.max_utts, folder)
    program = ["ivector-extractor-train", *options, *inputs, feats, folder / "final.ie"]
    (likelihood,) = last_match(
        r"on training data was (\S+)", jobs.run("train", program, threaded=True)
    )
    say(f"{folder} has log-likelihood {float(likelihood):.2f}.")


def _extraction_flags(extractor: Path, splice_config: Path, max_count: float) -> list[str]:
    return flags(
        splice_config=splice_config,
        cmvn_config=extractor / "online_cmvn.conf",
        lda_matrix=extractor / "final.mat",
        global_cmvn_stats=extractor / "global_cmvn.stats",
        diag_ubm=extractor / "final.dubm",
        ivector_extractor=extractor / "final.ie",
        max_count=max_count,
    )


def extract_online() -> None:
    about = "Extracts i-vectors that follow each speaker through their utterances."
    command = Command(about, "data", "extractor", "dir")
    command.job_options()
    command.option("ivector-period", 10, "frames for each i-vector")
    command.option(
        "max-count", 0.0, "limits the weight of the data against the prior; 0 for no limit"
    )
    args = command.parse()
    require(args.extractor / "final.ie", args.data / "feats.scp", args.data / "spk2utt")
    jobs, folder = Jobs.of(args, args.dir), args.dir.resolve()
    (folder / "ivector_period").unlink(missing_ok=True)
    write_lines(folder / "splice.conf", read_words(args.extractor / "splice_opts"))
    options = _extraction_flags(args.extractor, folder / "splice.conf", args.max_count)
    options += flags(online_cmvn_iextractor=(args.extractor / "online_cmvn_iextractor").exists())
    options += flags(ivector_period=args.ivector_period, num_speaker_threads=jobs.num_threads)
    with sharded(jobs, "extract", args.data) as shards:
        stems = stems_of(folder / "ivector_online", shards)
        array = []
        for shard, stem in zip(shards, stems):
            tables = [f"ark:{shard.data}/spk2utt", f"scp:{shard.data}/feats.scp", "ark:-"]
            compress = ["copy-feats", "--compress=true", "ark:-", wspecifier_of(stem)]
            array.append([["ivector-extract-online2", *options, *tables], compress])
        logs = jobs.run_array("extract", array, threaded=True)
    write_table(folder / "ivector_online.scp", joined_table(stems, "scp"))
    write_lines(folder / "ivector_period", [args.ivector_period])
    done, failed = totals(r"iVectors for (\d+) files, (\d+) with", logs)
    say(f"{done} of {done + failed} utterances have i-vectors.")


def export_graph(graph: Path, folder: Path) -> None:
    require(graph / "HCLG.fst")
    of_phones = ("phones/word_boundary.int", "phones/align_lexicon.txt")
    mirror(graph, folder / "graph", "HCLG.fst", "words.txt", *of_phones)
    mirror(Path(__file__).parent, folder, "transcribe.sh")
    os.chmod(folder / "transcribe.sh", 0o755)


def prepare_online_decoding() -> None:
    about = (
        "Makes a model folder that can be moved: its configs name files relative to it. Given a "
        "graph, it also gets that and transcribe.sh."
    )
    command = Command(about, "lang")
    command.add_argument("extractor", type=Path, nargs="?")
    command.add_argument("model", type=Path)
    command.add_argument("dir", type=Path)
    command.option("feature-type", "mfcc", "mfcc, fbank or plp")
    for kind in ("mfcc", "fbank", "plp"):
        command.option(f"{kind}-config", f"conf/{kind}.conf", "the model's feature flags")
    command.option("add-pitch", False, "the model also takes pitch features")
    command.option("online-pitch-config", "conf/online_pitch.conf", "their flags")
    command.option("max-count", 100.0, "limits the weight of the data in an i-vector")
    command.option("graph", "", "the folder of the decoding graph")
    args = command.parse()
    kind, folder = args.feature_type, args.dir
    features = Path(vars(args).get(f"{kind}_config", f"the config of --feature-type={kind}"))
    pitch = [Path(args.online_pitch_config)] if args.add_pitch else []
    require(args.model / "final.mdl", features, *pitch)
    if "--norm-means=false" not in read_words(args.model / "cmvn_opts"):
        raise RecipeError(
            f"{args.model} needs each speaker's mean, which online decoding lacks; train it "
            "with --feat.cmvn-opts='--norm-means=false --norm-vars=false'."
        )
    configs = (kind, "online", "online_pitch", "splice", "ivector_extractor")
    protect_from_step([features, *pitch], folder, *(f"conf/{name}.conf" for name in configs))
    protect_from_step([args.lang, args.extractor or ""], folder, "final.mdl", "tree", "phones.txt")
    (folder / "conf/online.conf").unlink(missing_ok=True)
    mirror(args.model, folder, "final.mdl", "tree", "phones.txt", "frame_subsampling_factor")
    resampling = flags(allow_downsample=True, allow_upsample=True)
    write_lines(folder / f"conf/{kind}.conf", [*read_lines(features), *resampling])
    (silence,) = read_words(args.lang / "phones/silence.csl")
    online = [f"--feature-type={kind}", f"--{kind}-config=conf/{kind}.conf"]
    online.append(f"--endpoint.silence-phones={silence}")
    if pitch:
        write_lines(folder / "conf/online_pitch.conf", read_lines(pitch[0]))
        online += flags(add_pitch=True, online_pitch_config="conf/online_pitch.conf")
    if args.extractor:
        require(args.extractor / "final.ie")
        inside, splice = Path("ivector_extractor"), Path("conf/splice.conf")
        mirror(args.extractor, folder / inside, *EXTRACTOR)
        write_lines(folder / splice, read_words(args.extractor / "splice_opts"))
        options = _extraction_flags(inside, splice, args.max_count)
        options += flags(
            online_cmvn_iextractor=(args.extractor / "online_cmvn_iextractor").exists()
        )
        write_lines(folder / "conf/ivector_extractor.conf", options)
        online.append("--ivector-extraction-config=conf/ivector_extractor.conf")
    if args.graph:
        export_graph(Path(args.graph), folder)
    write_lines(folder / "conf/online.conf", online)
