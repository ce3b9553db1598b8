"""A Kaldi data directory in memory."""

import re
from collections.abc import Callable, Iterable
from pathlib import Path

from .cli import RecipeError, require
from .files import ODD_SPACE, fields, in_order, read_table, write_table

BY_UTTERANCE = (
    "utt2spk",
    "text",
    "segments",
    "feats.scp",
    "utt2dur",
    "utt2num_frames",
    "utt2uniq",
    "utt2lang",
    "vad.scp",
    "utt2warp",
)
BY_RECORDING = ("wav.scp", "reco2dur", "reco2file_and_channel")
BY_SPEAKER = ("cmvn.scp", "spk2gender", "spk2warp")
TABLES = (*BY_UTTERANCE, *BY_RECORDING, *BY_SPEAKER)
DATA_FILES = (*TABLES, "spk2utt", "frame_shift")
FROM_FEATURES = ("feats.scp", "cmvn.scp", "vad.scp", "utt2num_frames")
WARPS = ("spk2warp", "utt2warp")
# What a step can compute again, so that a gap in it says nothing against an utterance.
COMPUTED = ("utt2dur", "reco2dur", "utt2num_frames", "cmvn.scp", "vad.scp")
_WORD, _NUMBER = r"[^ \t]+", r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?"
# What follows the key.
FORMS = {
    "utt2spk": re.compile(_WORD),
    "segments": re.compile(rf"{_WORD}([ \t]+{_NUMBER}){{2}}([ \t]+{_WORD})?"),
    **dict.fromkeys(("utt2dur", "reco2dur", *WARPS), re.compile(_NUMBER)),
    "utt2num_frames": re.compile(r"\d+", re.ASCII),
    "wav.scp": re.compile(".+"),
    "feats.scp": re.compile(".+"),
}
Table = dict[str, str]


class DataDir:
    def __init__(self, tables: dict[str, Table]) -> None:
        self.tables = tables

    @staticmethod
    def read(folder: Path, *needed: str, among: Iterable[str] = TABLES) -> "DataDir":
        """Has utt2spk, the tables that are needed, and those `among` the others that exist."""
        for name in ("utt2spk", *needed):
            made_by = {"feats.scp": "steps/make_mfcc.sh", "cmvn.scp": "steps/compute_cmvn_stats.sh"}
            require(folder / name, remedy=f"run {made_by[name]}" if name in made_by else "")
        paths = [folder / name for name in TABLES if name in ("utt2spk", *needed, *among)]
        data = DataDir({path.name: read_table(path) for path in paths if path.exists()})
        for name, form in FORMS.items():
            for key, value in data.tables.get(name, {}).items():
                if not form.fullmatch(value):
                    raise RecipeError(f"{folder / name} has a malformed line for {key}; mend it.")
        if not data.utt2spk:
            raise RecipeError(
                f"{folder / 'utt2spk'} is empty; list each utterance and its speaker."
            )
        for key in data.tables.get("text", {}).keys() - data.utt2spk.keys():
            if ODD_SPACE.search(key):
                raise RecipeError(
                    f"{folder / 'text'} has a no-break or other unusual space in {key!r}; put a "
                    "plain space after the id."
                )
        return data

    @property
    def utt2spk(self) -> Table:
        return self.tables["utt2spk"]

    def utterances(self) -> list[str]:
        return in_order(self.utt2spk)

    def spk2utt(self) -> dict[str, list[str]]:
        speakers: dict[str, list[str]] = {}
        for utterance in self.utterances():
            speakers.setdefault(self.utt2spk[utterance], []).append(utterance)
        return {speaker: speakers[speaker] for speaker in in_order(speakers)}

    def recording_of(self, utterance: str) -> str:
        segments = self.tables.get("segments")
        return utterance if segments is None else fields(segments.get(utterance, "?"))[0]

    def key_in(self, name: str, utterance: str) -> str:
        """The key under which the table `name` speaks of an utterance."""
        if name in BY_SPEAKER:
            return self.utt2spk[utterance]
        return self.recording_of(utterance) if name in BY_RECORDING else utterance

    def lacking(self) -> dict[str, list[str]]:
        """For each table that has gaps, the utterances that fall in them."""
        everything = self.utterances()
        gaps = {
            name: [u for u in everything if self.key_in(name, u) not in table]
            for name, table in self.tables.items()
        }
        return {name: utterances for name, utterances in gaps.items() if utterances}

    def times_of(self, utterance: str) -> tuple[float, float]:
        """A segment's start and end; an end of -1 is that of the recording."""
        start, end = map(float, fields(self.tables["segments"][utterance])[1:3])
        return start, end

    def without_length(self) -> dict[str, list[str]]:
        """For each table that gives some a length of zero or less, those utterances."""

        def has_length(name: str, utterance: str) -> bool:
            if name != "segments":
                return float(self.tables[name][self.key_in(name, utterance)]) > 0
            start, end = self.times_of(utterance)
            return start >= 0 and (end > start or end == -1)

        everything = self.utterances()
        found = {
            name: [
                u for u in everything if self.key_in(name, u) in table and not has_length(name, u)
            ]
            for name, table in self.tables.items()
            if name in ("segments", "utt2dur", "reco2dur", "utt2num_frames")
        }
        return {name: utterances for name, utterances in found.items() if utterances}

    def refuse_without_length(self, folder: Path) -> None:
        for name, utterances in self.without_length().items():
            key = self.key_in(name, utterances[0])
            raise RecipeError(
                f"{folder / name} has '{key} {self.tables[name][key]}', which is no stretch of "
                f"time; mend it, or run utils/fix_data_dir.sh {folder} to drop such utterances."
            )

    def subset(self, utterances: Iterable[str]) -> "DataDir":
        kept = [utterance for utterance in utterances if utterance in self.utt2spk]
        return DataDir(
            {
                name: {k: table[k] for k in (self.key_in(name, u) for u in kept) if k in table}
                for name, table in self.tables.items()
            }
        )

    def without(self, *names: str) -> "DataDir":
        return DataDir({name: table for name, table in self.tables.items() if name not in names})

    def renamed(
        self,
        utterance: Callable[[str], str],
        speaker: Callable[[str], str],
        recording: Callable[[str], str] = str,
    ) -> "DataDir":
        """Recordings follow their utterances unless there are segments."""
        if "segments" not in self.tables:
            recording = utterance
        tables = {}
        for name, table in self.tables.items():
            new = (
                speaker if name in BY_SPEAKER else recording if name in BY_RECORDING else utterance
            )
            tables[name] = {new(key): value for key, value in table.items()}
        tables["utt2spk"] = {key: speaker(value) for key, value in tables["utt2spk"].items()}
        for key, value in tables.get("segments", {}).items():
            name, times = fields(value, 1)
            tables["segments"][key] = f"{recording(name)} {times}"
        originals = self.tables.get("utt2uniq", {})
        if any(utterance(key) != key for key in self.utt2spk):
            tables["utt2uniq"] = {utterance(key): originals.get(key, key) for key in self.utt2spk}
        return DataDir(tables)

    def write(self, folder: Path) -> None:
        if not self.utt2spk:
            raise RecipeError(f"no utterance is left for {folder}; check that the keys agree.")
        for name in TABLES:
            if name in self.tables:
                write_table(folder / name, self.tables[name])
            else:
                (folder / name).unlink(missing_ok=True)
        write_table(folder / "spk2utt", {s: " ".join(u) for s, u in self.spk2utt().items()})


def spread(items: list[str], count: int) -> list[str]:
    """`count` of them at even steps, or all."""
    count = min(count, len(items))
    return [items[i * len(items) // count] for i in range(count)]
