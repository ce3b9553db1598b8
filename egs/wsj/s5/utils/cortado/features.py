"""Computing the features of a data directory."""

import argparse
import re
from pathlib import Path

from .cli import Command, RecipeError, require, say
from .datadir import FROM_FEATURES, WARPS, DataDir
from .files import read_lines, read_table, write_lines
from .jobs import Jobs, Words, flags


def _command(description: str) -> Command:
    command = Command(description, "data")
    command.add_argument("logs", type=Path, nargs="?", help="by default, the data directory")
    command.add_argument("features", type=Path, nargs="?", help="by default, DATA/data")
    return command


def _archive(data: Path, features: Path, prefix: str) -> tuple[str, Path]:
    """A wspecifier, and the list that it writes."""
    folder = (features or data / "data").resolve()
    if "," in str(folder):
        raise RecipeError(f"{folder} has a comma, which Kaldi's specifiers cannot hold; rename it.")
    folder.mkdir(parents=True, exist_ok=True)
    stem = folder / f"{prefix}_{data.resolve().name}"
    return f"ark,scp:{stem}.ark,{stem}.scp", Path(f"{stem}.scp")


def _warped(args: argparse.Namespace, data: DataDir, warps: str, output: list[str]) -> list[Words]:
    """What make-feats does, on one thread, by the programs that take VTLN warps."""
    for utterance in data.lacking().get(warps, []):
        key = data.key_in(warps, utterance)
        raise RecipeError(f"{args.data / warps} has nothing for {key}; add its warp, such as 1.0.")
    write_durations, write_lengths, wspecifier = output
    options = flags(config=args.config, vtln_map=f"ark:{args.data / warps}")
    options += flags(utt2spk=f"ark:{args.data}/utt2spk") * (warps == "spk2warp")
    audio = f"scp:{args.data}/wav.scp"
    cut: list[Words] = [["extract-segments", audio, args.data / "segments", "ark:-"]]
    cut *= "segments" in data.tables
    compute = f"compute-{args.kind}-feats"
    return [
        *cut,
        [compute, *options, write_durations, "ark:-" if cut else audio, "ark:-"],
        ["copy-feats", *flags(compress=args.compress), write_lengths, "ark:-", wspecifier],
    ]


def _make(kind: str) -> None:
    command = _command(f"Computes {kind} features, and drops the utterances that have none.")
    command.option(f"{kind}-config", f"conf/{kind}.conf", "file of the feature flags")
    command.option("compress", True, "store the features in less space, with a little loss")
    command.job_options()
    args = command.parse()
    config = Path(vars(args)[f"{kind}_config"])
    args.kind, args.config = kind, config
    require(config)
    data = DataDir.read(args.data, "wav.scp").without(*FROM_FEATURES)
    data.write(args.data)
    jobs = Jobs(args.cmd, args.nj, args.logs or args.data)
    wspecifier, listing = _archive(args.data, args.features, f"raw_{kind}")
    results = {"feats.scp": listing}
    results.update(
        {name: listing.with_suffix(f".{name}") for name in ("utt2dur", "utt2num_frames")}
    )
    options = flags(
        feature_type=kind,
        feature_config=config,
        compress=args.compress,
        segments=args.data / "segments" if "segments" in data.tables else "",
    )
    output = flags(
        write_utt2dur=f"ark,t:{results['utt2dur']}",
        write_num_frames=f"ark,t:{results['utt2num_frames']}",
    )
    name = f"make_{kind}_{args.data.resolve().name}"
    if warps := [table for table in WARPS if table in data.tables]:
        jobs.run(name, *_warped(args, data, warps[0], [*output, wspecifier]))
    else:
        files = [args.data / "wav.scp", wspecifier]
        jobs.run(name, ["make-feats", jobs.threads_flag, *options, *output, *files], threaded=True)
    data.tables.update({name: read_table(path) for name, path in results.items()})
    done = data.subset(data.tables["feats.scp"])
    if len(done.utt2spk) < len(data.utt2spk):
        data.write(args.data / ".backup")
        lost = next(utterance for utterance in data.utterances() if utterance not in done.utt2spk)
        say(f"warning: utterances such as {lost} have no features; see {jobs.logs}/{name}.log")
    done.write(args.data)
    shifts = re.findall(r"^--frame[-_]shift=([^#\n]+)", "\n".join(read_lines(config)), re.M)
    write_lines(args.data / "frame_shift", [float((shifts or ["10"])[-1]) / 1000])
    hours = sum(map(float, done.tables["utt2dur"].values())) / 3600
    say(f"{len(done.utt2spk)} of {len(data.utt2spk)} utterances have features: {hours:.2f} h.")


def make_mfcc() -> None:
    _make("mfcc")


def make_fbank() -> None:
    _make("fbank")


def make_plp() -> None:
    _make("plp")


def compute_cmvn_stats() -> None:
    args = _command("Computes each speaker's mean and variance, into cmvn.scp.").parse()
    DataDir.read(args.data, "feats.scp").without("cmvn.scp").write(args.data)
    wspecifier, listing = _archive(args.data, args.features, "cmvn")
    speakers, feats = f"--spk2utt=ark:{args.data}/spk2utt", f"scp:{args.data}/feats.scp"
    name = f"cmvn_{args.data.resolve().name}"
    Jobs("run.pl", 1, args.logs or args.data).run(
        name, ["compute-cmvn-stats", speakers, feats, wspecifier]
    )
    write_lines(args.data / "cmvn.scp", (f"{k} {v}" for k, v in read_table(listing).items()))
