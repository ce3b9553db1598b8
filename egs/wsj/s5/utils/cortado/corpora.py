"""Data directories from the corpora that the recipes use."""

import re
import wave
from pathlib import Path

from .cli import Command, RecipeError, require, say
from .datadir import DATA_FILES, WARPS, DataDir, spread
from .files import fields, read_lines, read_table, write_lines, write_rows
from .jobs import flags, output_of, pipeline
from .protection import protect_from_step
from .sources import SOURCE_TABLES, audio_files

AUDIO_SUFFIXES = (".flac", ".wav", ".opus", ".ogg", ".sph")
SPLIT_FILES = [f"{part}/{name}" for part in ("train", "test") for name in DATA_FILES]


def _data_dir(utterances: dict[str, tuple[str, Path, str]]) -> DataDir:
    """Each has a speaker, a file and a text."""
    return DataDir(
        {
            "utt2spk": {key: speaker for key, (speaker, _, _) in utterances.items()},
            "wav.scp": {key: str(path.absolute()) for key, (_, path, _) in utterances.items()},
            "text": {key: text for key, (_, _, text) in utterances.items()},
        }
    )


def _write_split(data: DataDir, test: list[str], folder: Path) -> None:
    data.subset(test).write(folder / "test")
    data.subset(data.utt2spk.keys() - set(test)).write(folder / "train")
    say(f"{len(data.utt2spk) - len(test)} utterances to train on, and {len(test)} to test.")


def yesno() -> None:
    args = Command("Makes train, test and a lexicon from OpenSLR 1.", "waves", "data").parse()
    names = {"0": "NO", "1": "YES"}
    files = sorted(
        path for path in args.waves.glob("*.wav") if re.fullmatch("[01](_[01])*", path.stem)
    )
    if len(files) < 2:
        raise RecipeError(
            f"{args.waves} has no files such as 0_1_1_0.wav; unpack the corpus there."
        )
    data = _data_dir(
        {f.stem: ("global", f, " ".join(names[d] for d in f.stem.split("_"))) for f in files}
    )
    _write_split(data, data.utterances()[(len(files) + 1) // 2 :], args.data)
    write_rows(args.data / "local/lexicon.txt", [("<SIL>", "SIL"), ("NO", "N"), ("YES", "Y")])


def _spoken(prompt: str) -> list[str]:
    digits = ("zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine")
    names = {"*": "star", "#": "pound", **{str(n): word for n, word in enumerate(digits)}}
    text = re.sub(r"\[.*?\]|\(.*?\)|<.*?>", "", prompt.lower())
    return re.findall("[a-z']+", re.sub(r"[*#0-9]", lambda sign: f" {names[sign[0]]} ", text))


def prompts() -> None:
    about = "Makes train, test (each tenth prompt) and a lexicon from Asterisk's English prompts."
    args = Command(about, "sounds", "script", "cmudict", "data").parse()
    require(args.sounds, args.script, args.cmudict, remedy="run tools/install_packages.sh prompts")
    protect_from_step([args.script, args.cmudict], args.data, "local/lexicon.txt", *SPLIT_FILES)
    lexicon: dict[str, list[str]] = {}
    for word, phones in (fields(line, 1) for line in read_lines(args.cmudict)):
        lexicon.setdefault(word.split("(")[0], []).append(phones)
    utterances = {}
    for name, _, prompt in (line.partition(":") for line in read_lines(args.script)):
        path, words = args.sounds / f"{name}.wav", _spoken(prompt)
        if words and all(word in lexicon for word in words) and path.exists():
            utterances["allison-" + name.replace("/", "-")] = "allison", path, " ".join(words)
    data = _data_dir(utterances)
    _write_split(data, data.utterances()[9::10], args.data)
    used = sorted({word for text in data.tables["text"].values() for word in text.split()})
    write_rows(args.data / "local/lexicon.txt", ((word, p) for word in used for p in lexicon[word]))


def librispeech() -> None:
    about = "Makes a data directory from READER/CHAPTER folders of audio and *.trans.txt."
    args = Command(about + " Each chapter is a speaker.", "corpus", "data").parse()
    utterances: dict[str, tuple[str, Path, str]] = {}
    for transcripts in sorted(args.corpus.glob("*/*/*.trans.txt")):
        for key, text in read_table(transcripts).items():
            paths = (transcripts.with_name(key + suffix) for suffix in AUDIO_SUFFIXES)
            path = next((path for path in paths if path.exists()), None)
            if path is None:
                raise RecipeError(f"{transcripts} lists {key}, which has no audio beside it.")
            if key in utterances:
                raise RecipeError(f"{path} and {utterances[key][1]} have one id; rename one.")
            utterances[key] = key.rpartition("-")[0] or key, path, text
    if not utterances:
        raise RecipeError(
            f"{args.corpus} has no READER/CHAPTER/*.trans.txt; give the folder above the readers."
        )
    _data_dir(utterances).write(args.data)
    say(f"{args.data} has {len(utterances)} utterances.")


def users_data(folder: Path, relative_to: Path) -> DataDir:
    """Without what steps compute, and with entries that work from any folder."""
    tables = DataDir.read(folder, "wav.scp", "text").tables
    data = DataDir({name: table for name, table in tables.items() if name in SOURCE_TABLES})
    for name in WARPS:
        if name in tables:
            raise RecipeError(
                f"the exported model cannot apply the warps of {folder / name}; move that away."
            )
    for name, utterances in data.lacking().items():
        key = data.key_in(name, utterances[0])
        raise RecipeError(f"{folder / name} lacks {key}; run utils/fix_data_dir.sh {folder}.")
    data.refuse_without_length(folder)
    data = data.subset(data.utt2spk)
    audio = data.tables["wav.scp"]
    for key, entry in audio.items():
        if entry.endswith("|"):
            audio[key] = f"{pipeline(['cd', relative_to])} && {entry}"
            continue
        audio[key] = str(relative_to / entry)
        for path in audio_files(entry, relative_to):
            require(path, remedy=f"mend the line of {key} in {folder / 'wav.scp'}")
    return data


def held_out(data: DataDir) -> list[str]:
    """A twentieth. Whole speakers tell how a model does on new voices, if it can spare them."""
    originals = data.tables.get("utt2uniq", {})
    groups = data.spk2utt()
    if len(groups) < 20:
        groups = {key: [key] for key in data.utterances()}
    chosen = spread(list(groups), min(max(1, len(groups) // 20), 500))
    # A perturbed copy of a test utterance must not be trained on.
    heard = {originals.get(key, key) for group in chosen for key in groups[group]}
    return [key for key in data.utterances() if originals.get(key, key) in heard]


def _write_feature_configs(data: DataDir, rate: int, folder: Path) -> None:
    if not rate:
        first = folder / "first.wav"
        folder.mkdir(parents=True, exist_ok=True)
        output_of(["wav-perturb", min(data.tables["wav.scp"].items())[1], first])
        with wave.open(str(first)) as audio:
            rate = min(audio.getframerate(), 16000)
        first.unlink()
    plain = flags(
        sample_frequency=rate, allow_downsample=True, allow_upsample=True, use_energy=False
    )
    write_lines(folder / "mfcc.conf", plain)
    fine = flags(num_mel_bins=40, num_ceps=40, low_freq=40, high_freq=-(rate // 40))
    write_lines(folder / "mfcc_hires.conf", plain + fine)


def custom() -> None:
    about = "Copies a user's data to train and test, and writes feature configs to local/conf."
    command = Command(about, "source", "data")
    command.option("test", "", "the data directory to test on; by default a twentieth is held out")
    command.option("relative-to", ".", "the folder that the paths in wav.scp start from")
    command.option("sample-rate", 0, "0 for the first recording's, up to 16000")
    args = command.parse()
    protect_from_step([args.source, args.test], args.data, *SPLIT_FILES)
    start = Path(args.relative_to).absolute()
    train = users_data(args.source, start)
    _write_feature_configs(train, args.sample_rate, args.data / "local/conf")
    if args.test:
        users_data(Path(args.test), start).write(args.data / "test")
        return train.write(args.data / "train")
    _write_split(train, held_out(train), args.data)
