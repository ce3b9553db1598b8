"""The commands that check and repair a data directory."""

import itertools
import re
from pathlib import Path

from .cli import Command, RecipeError, require, say
from .datadir import COMPUTED, WARPS, DataDir
from .files import ODD_SPACE, fields, in_order, mirror, read_lines, read_table
from .transcripts import refuse_reserved, unprintable

# What follows the key in tables that no step of Cortado's reads, but Kaldi's do.
FORMS = {
    "spk2gender": ("[mf]", "m or f"),
    "reco2file_and_channel": (r"[^ \t]+[ \t]+[AB12]", "a file's name and then A or B"),
}


def _check_keys(folder: Path, data: DataDir, remedy: str) -> None:
    for name, utterances in data.lacking().items():
        key = data.key_in(name, utterances[0])
        raise RecipeError(f"{folder / name} has nothing for {key}; {remedy}.")
    for name, table in data.subset(data.utt2spk).tables.items():
        keys = [fields(line, 1)[0] for line in read_lines(folder / name)]
        for key, expected in zip(keys, [*in_order(table), ""]):
            if key != expected:
                fault = "is out of order or repeated" if key in table else "belongs to no utterance"
                raise RecipeError(f"the line of {key} in {folder / name} {fault}; {remedy}.")


def _check_speakers(folder: Path, data: DataDir, remedy: str) -> None:
    listed = [(name, fields(value)) for name, value in read_table(folder / "spk2utt").items()]
    for pair in itertools.zip_longest(listed, data.spk2utt().items()):
        if pair[0] != pair[1]:
            speaker, _ = pair[0] or pair[1]
            raise RecipeError(
                f"{folder / 'spk2utt'} disagrees with utt2spk at {speaker}; {remedy}."
            )


def _check_speaker_order(folder: Path, data: DataDir) -> None:
    by_speaker = [utterance for group in data.spk2utt().values() for utterance in group]
    for first, other in zip(data.utterances(), by_speaker):
        if first != other:
            raise RecipeError(
                f"in {folder / 'utt2spk'} the utterance {first} sorts before {other}, but its "
                f"speaker {data.utt2spk[first]} after {data.utt2spk[other]}; start each "
                "utterance's id with its speaker's and a dash, or give --no-spk-sort."
            )


def _check_values(folder: Path, data: DataDir) -> None:
    data.refuse_without_length(folder)
    for name, (form, wanted) in FORMS.items():
        for key, value in data.tables.get(name, {}).items():
            if not re.fullmatch(form, value):
                raise RecipeError(f"{folder / name} has {value!r} for {key}; give {wanted}.")
    for name in WARPS:
        for key, value in data.tables.get(name, {}).items():
            if not 0.5 < float(value) < 1.5:
                raise RecipeError(f"{folder / name} has {value} for {key}; give 0.5 to 1.5.")
    for key, entry in data.tables.get("wav.scp", {}).items():
        if entry.startswith("~") and not entry.endswith("|"):
            raise RecipeError(f"{folder / 'wav.scp'} has ~ for {key}; write the path out.")


def _check_text(path: Path, lines: dict[str, str], allow_unprintable: bool, remedy: str) -> None:
    for key, line in lines.items():
        if space := ODD_SPACE.search(line):
            raise RecipeError(
                f"{path} has the unusual space U+{ord(space[0]):04X} for {key}, which joins two "
                f"words into one; {remedy}."
            )
        if not allow_unprintable and (character := unprintable(line)):
            raise RecipeError(f"{path} has {character} for {key}; remove it, or give --non-print.")
    refuse_reserved(path, {key: fields(line) for key, line in lines.items()})


def validate() -> None:
    command = Command("Checks that a data directory is complete, sorted and sound.", "data")
    optional = {"feats": "feats.scp", "text": "text", "wav": "wav.scp"}
    for flag, name in optional.items():
        command.add_argument(f"--no-{flag}", action="store_true", help=f"{name} may be absent")
    command.add_argument("--no-spk-sort", action="store_true", help="speakers may interleave")
    command.add_argument("--non-print", action="store_true", help="text may hold control codes")
    args = command.parse()
    folder = args.data
    data = DataDir.read(folder, *(n for f, n in optional.items() if not vars(args)[f"no_{f}"]))
    remedy = f"run utils/fix_data_dir.sh {folder}"
    require(folder / "spk2utt", remedy=remedy)
    if "segments" in data.tables:
        require(folder / "wav.scp", remedy="segments needs the recordings that it cuts")
    _check_keys(folder, data, remedy)
    _check_speakers(folder, data, remedy)
    if not args.no_spk_sort:
        _check_speaker_order(folder, data)
    _check_values(folder, data)
    _check_text(folder / "text", data.tables.get("text", {}), args.non_print, remedy)
    say(f"{folder} is valid: {len(data.utt2spk)} utterances of {len(data.spk2utt())} speakers.")


def _with_plain_spaces(data: DataDir) -> None:
    text = data.tables.get("text", {})
    if odd := [key for key, line in text.items() if ODD_SPACE.search(line)]:
        say(f"replaced unusual spaces in {len(odd)} lines of text, such as that of {odd[0]}.")
        text.update({key: " ".join(fields(ODD_SPACE.sub(" ", text[key]))) for key in odd})


def fix() -> None:
    about = "Sorts a data directory and keeps the utterances that all its files have."
    folder = Command(about + " The old files go to .backup in it.", "data").parse().data
    data = DataDir.read(folder)
    dispensable = (*COMPUTED, "utt2uniq", "reco2file_and_channel")
    gaps = data.without(*dispensable).lacking()
    dropped: set[str] = set()
    for fault, found in (("lacks", gaps), ("gives no length to", data.without_length())):
        for name, utterances in found.items():
            say(f"{name} {fault} {len(utterances)} utterances, such as {utterances[0]}.")
            dropped.update(utterances)
    fixed = data.subset(data.utt2spk.keys() - dropped)
    for name, utterances in fixed.lacking().items():
        if name == "utt2uniq":
            fixed.tables[name].update({utterance: utterance for utterance in utterances})
        else:
            say(f"{name} has nothing for {utterances[0]}; it is out of date, and goes to .backup.")
            del fixed.tables[name]
    _with_plain_spaces(fixed)
    # A second run must not replace the only copy of what the first one dropped.
    if fixed.tables != data.tables or not (folder / ".backup").exists():
        mirror(folder, folder / ".backup", *data.tables)
    fixed.write(folder)
    say(f"kept {len(fixed.utt2spk)} of {len(data.utt2spk)} utterances.")
