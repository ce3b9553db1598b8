"""The commands that copy, cut and join data directories."""

import argparse
import random
import re
import shlex
import tempfile
from pathlib import Path

from .cli import Command, RecipeError, require, say
from .datadir import COMPUTED, DATA_FILES, FROM_FEATURES, TABLES, WARPS, DataDir, spread
from .files import fields, in_order, mirror, read_table, read_words, write_table
from .jobs import output_of, pipeline
from .protection import protect_from_step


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
    references = [name for name in ("stm", "glm", "ctm") if (args.source / name).exists()]
    mirror(args.source, args.target, "frame_shift", *references)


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


def _warp_by_utterance(data: DataDir) -> None:
    """Leaves only utt2warp. As in computing features, spk2warp comes first."""
    name = next((name for name in WARPS if name in data.tables), "utt2warp")
    warps = data.tables.pop(name, dict.fromkeys(data.utt2spk, "1.0"))
    keys = {utterance: data.key_in(name, utterance) for utterance in data.utt2spk}
    data.tables["utt2warp"] = {u: warps[key] for u, key in keys.items() if key in warps}


def _make_alike(parts: list[tuple[Path, DataDir]]) -> None:
    """Where only some have a table that the others imply, gives it to all."""

    def is_mixed(name: str) -> bool:
        return len({name in data.tables for _, data in parts}) > 1

    if is_mixed("segments") and all("wav.scp" in data.tables for _, data in parts):
        for folder, data in parts:
            if "segments" not in data.tables:
                seconds = durations(folder, data)
                data.tables["segments"] = {key: f"{key} 0 {seconds[key]}" for key in data.utt2spk}
    if is_mixed("utt2uniq"):
        for _, data in parts:
            data.tables.setdefault("utt2uniq", {key: key for key in data.utt2spk})
    if any(map(is_mixed, WARPS)):
        for _, data in parts:
            _warp_by_utterance(data)


def _joined(parts: list[tuple[Path, DataDir]]) -> DataDir:
    _make_alike(parts)
    whole = DataDir({})
    for name in TABLES:
        lacking = [folder for folder, data in parts if name not in data.tables]
        if lacking:
            if len(lacking) < len(parts):
                say(f"warning: {name} is left out, since {lacking[0]} has none.")
            continue
        table = whole.tables[name] = {}
        for folder, data in parts:
            shared = in_order(table.keys() & data.tables[name].keys())
            if shared and name == "utt2spk":
                raise RecipeError(
                    f"utterance {shared[0]} occurs twice; copy one with --utt-prefix."
                )
            clashes = [key for key in shared if table[key] != data.tables[name][key]]
            if clashes and name in COMPUTED:
                say(f"warning: {name} is left out, since the directories differ on {clashes[0]}.")
                del whole.tables[name]
                break
            if clashes:
                raise RecipeError(
                    f"{clashes[0]} is {data.tables[name][clashes[0]]!r} in {folder / name}, but "
                    f"{table[clashes[0]]!r} in another directory; give one of them another id."
                )
            table.update(data.tables[name])
    return whole


def combine() -> None:
    command = Command("Joins data directories; it keeps the files that all have.", "target")
    command.add_argument("sources", type=Path, nargs="+")
    args = command.parse()
    protect_from_step(args.sources, args.target, *DATA_FILES)
    whole = _joined([(source, DataDir.read(source)) for source in args.sources])
    shifts = {
        shift.rstrip("0"): source
        for source in args.sources
        for shift in read_words(source / "frame_shift")
    }
    if len(shifts) > 1 and "feats.scp" in whole.tables:
        raise RecipeError(
            f"{' and '.join(map(str, shifts.values()))} differ in frame_shift; compute their "
            "features with one config."
        )
    whole.write(args.target)
    mirror(next(iter(shifts.values()), args.sources[0]), args.target, "frame_shift")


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
    """In seconds, and 0 for what is not there. Each recording is read at most once."""
    if "utt2dur" in data.tables and "utt2dur" not in data.lacking():
        return {key: float(value) for key, value in data.tables["utt2dur"].items()}
    segments = data.tables.get("segments")
    whole = (0.0, -1.0 if segments is None else 0.0)
    times = {u: data.times_of(u) if u in (segments or ()) else whole for u in data.utt2spk}
    ends: dict[str, float] = {}
    if wanted := {data.recording_of(u) for u, (_, end) in times.items() if end == -1}:
        require(folder / "wav.scp")
        with tempfile.TemporaryDirectory() as scratch:
            listing = Path(scratch, "wav.scp")
            write_table(listing, {k: v for k, v in data.tables["wav.scp"].items() if k in wanted})
            try:
                printed = output_of(["wav-to-duration", f"scp:{listing}", "ark,t:-"])
            except RecipeError as error:
                raise RecipeError(str(error).replace(scratch, str(folder))) from None
        ends = {row[0]: float(row[1]) for row in map(fields, printed.split("\n")) if row}
    return {
        u: round(max(0.0, (ends.get(data.recording_of(u), 0.0) if end == -1 else end) - start), 6)
        for u, (start, end) in times.items()
    }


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
    parts = [_at_speed(data, 0.9), data.without(*FROM_FEATURES, "reco2dur"), _at_speed(data, 1.1)]
    _joined([(args.source, part) for part in parts]).write(args.target)


def perturb_volume() -> None:
    command = Command("Gives each recording a random volume, in place.", "data")
    command.option("scale-low", 0.125, "the lowest factor")
    command.option("scale-high", 2.0, "the highest factor")
    command.option("srand", 0, "seed")
    args = command.parse()
    data = DataDir.read(args.data, "wav.scp").without(*FROM_FEATURES)
    rng, audio = random.Random(args.srand), data.tables["wav.scp"]
    for key in in_order(audio):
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
    if "spk2warp" in data.tables:
        _warp_by_utterance(data)
    for speaker, utterances in data.spk2utt().items():
        digits = len(str(len(utterances)))
        for i, utterance in enumerate(utterances):
            data.utt2spk[utterance] = f"{speaker}-{i // args.utts_per_spk_max + 1:0{digits}}"
    data.write(args.target)
