"""The commands that check, copy, cut and join data directories."""

import argparse
import random
import re
import shlex
from pathlib import Path

from .cli import Command, RecipeError, require, say
from .datadir import DATA_FILES, FROM_FEATURES, DataDir, spread
from .files import fields, mirror, read_lines, read_table, write_table
from .jobs import output_of, pipeline
from .protection import protect_from_step


def validate() -> None:
    command = Command("Checks that a data directory is complete and sorted.", "data")
    optional = {"feats": "feats.scp", "text": "text", "wav": "wav.scp"}
    for flag, name in optional.items():
        command.add_argument(f"--no-{flag}", action="store_true", help=f"{name} may be absent")
    command.add_argument("--no-spk-sort", action="store_true", help="speakers may interleave")
    args = command.parse()
    data = DataDir.read(args.data, *(n for f, n in optional.items() if not vars(args)[f"no_{f}"]))
    remedy = f"run utils/fix_data_dir.sh {args.data}"
    require(args.data / "spk2utt", remedy=remedy)
    for name, utterances in data.lacking().items():
        raise RecipeError(f"{args.data / name} has nothing for {utterances[0]}; {remedy}.")
    for name, table in data.subset(data.utt2spk).tables.items():
        if [fields(line, 1)[0] for line in read_lines(args.data / name)] != sorted(table):
            raise RecipeError(f"{args.data / name} is unsorted or has spare lines; {remedy}.")
    listed = [(name, fields(value)) for name, value in read_table(args.data / "spk2utt").items()]
    if listed != list(data.spk2utt().items()):
        raise RecipeError(f"{args.data / 'spk2utt'} disagrees with utt2spk; {remedy}.")
    if not args.no_spk_sort and [u for _, group in listed for u in group] != data.utterances():
        raise RecipeError(
            f"{args.data / 'utt2spk'} sorts differently by speaker; start each utterance's id "
            "with its speaker's and a dash, or give --no-spk-sort."
        )
    say(f"{args.data} is valid: {len(data.utt2spk)} utterances of {len(listed)} speakers.")


def fix() -> None:
    about = "Sorts a data directory and keeps the utterances that all its files have."
    folder = Command(about + " The old files go to .backup in it.", "data").parse().data
    data = DataDir.read(folder)
    gaps = data.lacking()
    for name, utterances in gaps.items():
        say(f"{name} lacks {len(utterances)} utterances, such as {utterances[0]}.")
    fixed = data.subset(set(data.utt2spk).difference(*gaps.values()))
    mirror(folder, folder / ".backup", *data.tables)
    fixed.write(folder)
    say(f"kept {len(fixed.utt2spk)} of {len(data.utt2spk)} utterances.")


def copy() -> None:
    command = Command("Copies a data directory; the audio and features stay.", "source", "target")
    for name in ("utt-prefix", "utt-suffix", "spk-prefix", "spk-suffix"):
        command.option(name, "", "text to add to each id")
    args = command.parse()
    protect_from_step([args.source], args.target, *DATA_FILES)
    data = DataDir.read(args.source).renamed(
        lambda key: f"{args.utt_prefix}{key}{args.utt_suffix}",
        lambda key: f"{args.spk_prefix}{key}{args.spk_suffix}",
    )
    data.write(args.target)
    mirror(args.source, args.target, "frame_shift")


def _chosen(args: argparse.Namespace, data: DataDir) -> list[str]:
    everything = data.utterances()
    if args.utt_list:
        return list(read_table(Path(args.utt_list)))
    if args.spk_list:
        speakers = read_table(Path(args.spk_list))
        return [utterance for utterance in everything if data.utt2spk[utterance] in speakers]
    if args.count is None or args.count < 1:
        raise RecipeError("give the number of utterances, or a list of them.")
    if args.per_spk:
        return [u for group in data.spk2utt().values() for u in spread(group, args.count)]
    if args.shortest:
        seconds = durations(args.source, data)
        everything.sort(key=seconds.__getitem__)
    if args.shortest or args.first:
        return everything[: args.count]
    return everything[-args.count :] if args.last else spread(everything, args.count)


def subset() -> None:
    command = Command("Takes some utterances, by default at even steps; all if too few.", "source")
    command.add_argument("count", type=int, nargs="?")
    command.add_argument("target", type=Path)
    for name in ("shortest", "first", "last"):
        command.add_argument(f"--{name}", action="store_true", help=f"take the {name}")
    command.add_argument("--per-spk", action="store_true", help="take so many of each speaker")
    command.option("utt-list", "", "file of the utterances to take")
    command.option("spk-list", "", "file of the speakers to take")
    args = command.parse()
    protect_from_step([args.source, args.utt_list, args.spk_list], args.target, *DATA_FILES)
    data = DataDir.read(args.source)
    data.subset(_chosen(args, data)).write(args.target)
    mirror(args.source, args.target, "frame_shift")


def _joined(parts: list[DataDir]) -> DataDir:
    if len({"segments" in part.tables for part in parts}) > 1:
        raise RecipeError("some directories have segments and some do not; give all or none.")
    for part in parts:
        if any("utt2uniq" in other.tables for other in parts):
            part.tables.setdefault("utt2uniq", {key: key for key in part.utt2spk})
    names = [name for name in parts[0].tables if all(name in part.tables for part in parts)]
    whole = DataDir({name: {} for name in names})
    for part in parts:
        if repeated := whole.utt2spk.keys() & part.utt2spk.keys():
            raise RecipeError(
                f"utterance {min(repeated)} occurs twice; copy one with --utt-prefix."
            )
        for name in names:
            whole.tables[name].update(part.tables[name])
    return whole


def combine() -> None:
    command = Command("Joins data directories; it keeps the files that all have.", "target")
    command.add_argument("sources", type=Path, nargs="+")
    args = command.parse()
    protect_from_step(args.sources, args.target, *DATA_FILES)
    _joined([DataDir.read(source) for source in args.sources]).write(args.target)
    mirror(args.sources[0], args.target, "frame_shift")


def split() -> None:
    command = Command("Splits a data directory into DATA/splitN/1 and so on.", "data")
    command.add_argument("count", type=int)
    command.add_argument("--per-utt", action="store_true", help="split speakers, into splitNutt")
    args = command.parse()
    data = DataDir.read(args.data)
    groups = [[u] for u in data.utterances()] if args.per_utt else list(data.spk2utt().values())
    if not 1 <= args.count <= len(groups):
        raise RecipeError(f"{args.data} can have 1 to {len(groups)} parts; --per-utt allows most.")
    for n in range(args.count):
        part = groups[n * len(groups) // args.count : (n + 1) * len(groups) // args.count]
        folder = args.data / f"split{args.count}{'utt' * args.per_utt}" / str(n + 1)
        protect_from_step([args.data], folder, *DATA_FILES)
        data.subset(utterance for group in part for utterance in group).write(folder)


def durations(folder: Path, data: DataDir) -> dict[str, float]:
    """In seconds."""
    if "utt2dur" in data.tables and "utt2dur" not in data.lacking():
        return {key: float(value) for key, value in data.tables["utt2dur"].items()}
    audio = f"scp:{folder}/wav.scp"
    cut = [["extract-segments", audio, folder / "segments", "ark:-"]] * ("segments" in data.tables)
    lines = output_of(*cut, ["wav-to-duration", "ark:-" if cut else audio, "ark,t:-"]).splitlines()
    found = {key: float(value) for key, value in map(fields, lines)}
    return {key: found.get(key, 0.0) for key in data.utt2spk}


def get_utt2dur() -> None:
    folder = Command("Writes each utterance's seconds to utt2dur.", "data").parse().data
    seconds = durations(folder, DataDir.read(folder, "wav.scp"))
    write_table(folder / "utt2dur", {key: str(value) for key, value in seconds.items()})


def _perturbed(entry: str, speed: float = 1.0, volume: float = 0.0) -> str:
    """An entry of wav.scp with another speed, or a new volume unless that is 0."""
    old_volume = 1.0
    if ours := re.fullmatch(r"wav-perturb --speed=(\S+) --volume=(\S+) ('.*') - \|", entry):
        speed, old_volume = speed * float(ours[1]), float(ours[2])
        (entry,) = shlex.split(ours[3])
    quoted = pipeline([entry]) if "'" in entry else f"'{entry}'"
    return f"wav-perturb --speed={speed:g} --volume={volume or old_volume:g} {quoted} - |"


def _at_speed(data: DataDir, speed: float) -> DataDir:
    def prefixed(key: str) -> str:
        return f"sp{speed:g}-{key}"

    result = data.without(*FROM_FEATURES, "reco2dur").renamed(prefixed, prefixed, prefixed)
    tables = result.tables
    tables["wav.scp"] = {key: _perturbed(entry, speed) for key, entry in tables["wav.scp"].items()}
    for key, value in tables.get("utt2dur", {}).items():
        tables["utt2dur"][key] = f"{float(value) / speed:g}"
    for key, value in tables.get("segments", {}).items():
        recording, start, end, *channel = fields(value)
        times = [time if float(time) < 0 else f"{float(time) / speed:.3f}" for time in (start, end)]
        tables["segments"][key] = " ".join([recording, *times, *channel])
    return result


def perturb_speed_3way() -> None:
    args = Command("Copies the data at speeds 0.9, 1 and 1.1.", "source", "target").parse()
    protect_from_step([args.source], args.target, *DATA_FILES)
    data = DataDir.read(args.source, "wav.scp")
    _joined([_at_speed(data, 0.9), data, _at_speed(data, 1.1)]).write(args.target)


def perturb_volume() -> None:
    command = Command("Gives each recording a random volume, in place.", "data")
    command.option("scale-low", 0.125, "the lowest factor")
    command.option("scale-high", 2.0, "the highest factor")
    command.option("srand", 0, "seed")
    args = command.parse()
    data = DataDir.read(args.data, "wav.scp").without(*FROM_FEATURES)
    rng, audio = random.Random(args.srand), data.tables["wav.scp"]
    for key in sorted(audio):
        audio[key] = _perturbed(audio[key], volume=rng.uniform(args.scale_low, args.scale_high))
    data.write(args.data)


def modify_speaker_info() -> None:
    about = "Copies the data with smaller speakers, for more varied i-vectors."
    command = Command(about, "source", "target")
    command.option("utts-per-spk-max", 2, "most utterances of each new speaker")
    args = command.parse()
    if args.utts_per_spk_max < 1:
        raise RecipeError("--utts-per-spk-max must be positive.")
    protect_from_step([args.source], args.target, *DATA_FILES)
    data = DataDir.read(args.source).without("cmvn.scp", "spk2gender")
    for speaker, utterances in data.spk2utt().items():
        digits = len(str(len(utterances)))
        for i, utterance in enumerate(utterances):
            data.utt2spk[utterance] = f"{speaker}-{i // args.utts_per_spk_max + 1:0{digits}}"
    data.write(args.target)
