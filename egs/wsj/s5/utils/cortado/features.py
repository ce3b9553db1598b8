"""Computing the features of a data directory."""

import argparse
import re
from pathlib import Path

from .cli import Command, RecipeError, require, say
from .datadir import FROM_FEATURES, WARPS, DataDir
from .files import read_lines, read_table, write_lines, write_table
from .jobs import Jobs, Words, flags
from .shards import joined_table, sharded, stems_of, wspecifier_of


def _command(description: str) -> Command:
    command = Command(description, "data")
    command.add_argument("logs", type=Path, nargs="?", help="by default, the data directory")
    command.add_argument("features", type=Path, nargs="?", help="by default, DATA/data")
    command.job_options()
    return command


def _stem(args: argparse.Namespace, prefix: str) -> Path:
    """What the names of the step's archives start with."""
    folder = (args.features or args.data / "data").resolve()
    folder.mkdir(parents=True, exist_ok=True)
    return Path(folder, f"{prefix}_{args.data.resolve().name}")


def _extraction(args: argparse.Namespace, jobs: Jobs, data: Path, stem: str) -> list[Words]:
    segments = data / "segments" if (data / "segments").exists() else ""
    durations = f"--write-utt2dur=ark,t:{stem}.utt2dur"
    output = [f"--write-num-frames=ark,t:{stem}.utt2num_frames"]
    if not args.warps:
        options = flags(feature_type=args.kind, feature_config=args.config, segments=segments)
        options += flags(compress=args.compress, keep_order=False)
        options += [jobs.threads_flag, durations, *output]
        return [["make-feats", *options, data / "wav.scp", wspecifier_of(stem)]]
    # The same on one thread, by the programs that take VTLN warps.
    options = flags(config=args.config, vtln_map=f"ark:{data / args.warps}")
    options += flags(utt2spk=f"ark:{data}/utt2spk") * (args.warps == "spk2warp")
    audio = f"scp:{data}/wav.scp"
    cut: list[Words] = [["extract-segments", audio, segments, "ark:-"]] * bool(segments)
    return [
        *cut,
        [f"compute-{args.kind}-feats", *options, durations, "ark:-" if cut else audio, "ark:-"],
        ["copy-feats", *flags(compress=args.compress), *output, "ark:-", wspecifier_of(stem)],
    ]


def _make(kind: str) -> None:
    command = _command(f"Computes {kind} features, and drops the utterances that have none.")
    command.option(f"{kind}-config", f"conf/{kind}.conf", "file of the feature flags")
    command.option("compress", True, "store the features in less space, with a little loss")
    args = command.parse()
    config = Path(vars(args)[f"{kind}_config"])
    args.kind, args.config = kind, config
    require(config)
    data = DataDir.read(args.data, "wav.scp").without(*FROM_FEATURES)
    args.warps = next((table for table in WARPS if table in data.tables), "")
    for utterance in data.lacking().get(args.warps, []) if args.warps else []:
        key = data.key_in(args.warps, utterance)
        raise RecipeError(
            f"{args.data / args.warps} has nothing for {key}; add its warp, such as 1.0."
        )
    data.write(args.data)
    jobs, name = Jobs.of(args, args.logs or args.data), f"make_{kind}_{args.data.resolve().name}"
    tables, threaded = ("wav.scp", "segments", *WARPS), not args.warps
    with sharded(jobs, name, args.data, tables, by_speaker=False, threaded=threaded) as shards:
        stems = stems_of(_stem(args, f"raw_{kind}"), shards)
        array = [_extraction(args, jobs, shard.data, stem) for shard, stem in zip(shards, stems)]
        jobs.run_array(name, array, threaded=threaded)
    data.tables["feats.scp"] = joined_table(stems, "scp")
    data.tables.update({end: joined_table(stems, end) for end in ("utt2dur", "utt2num_frames")})
    done = data.subset(data.tables["feats.scp"])
    if len(done.utt2spk) < len(data.utt2spk):
        data.write(args.data / ".backup")
        lost = next(utterance for utterance in data.utterances() if utterance not in done.utt2spk)
        say(f"warning: utterances such as {lost} have no features; see {jobs.logs}/{name}.*log")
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


def _joined_archive(parts: list[str], stem: Path) -> dict[str, str]:
    """Returns its scp table. So the files do not depend on how many cores shared the work."""
    table = {}
    with open(f"{stem}.ark", "wb") as whole:
        for archive, listing in ((Path(f"{part}.ark"), Path(f"{part}.scp")) for part in parts):
            for key, place in read_table(listing).items():
                table[key] = f"{stem}.ark:{whole.tell() + int(place.rpartition(':')[2])}"
            whole.write(archive.read_bytes())
            archive.unlink()
            listing.unlink()
    return table


def compute_cmvn_stats() -> None:
    args = _command("Computes each speaker's mean and variance, into cmvn.scp.").parse()
    DataDir.read(args.data, "feats.scp").without("cmvn.scp").write(args.data)
    jobs, name = Jobs.of(args, args.logs or args.data), f"cmvn_{args.data.resolve().name}"
    stem = _stem(args, "cmvn")
    with sharded(jobs, name, args.data, threaded=False) as shards:
        parts = [f"{stem}.part{shard.number}" for shard in shards]
        array = []
        for shard, part in zip(shards, parts):
            inputs = [f"--spk2utt=ark:{shard.data}/spk2utt", f"scp:{shard.data}/feats.scp"]
            array.append([["compute-cmvn-stats", *inputs, wspecifier_of(part)]])
        jobs.run_array(name, array)
    table = _joined_archive(parts, stem)
    write_table(Path(f"{stem}.scp"), table)
    write_table(args.data / "cmvn.scp", table)
