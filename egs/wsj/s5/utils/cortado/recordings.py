"""A data directory from a folder of recordings, each with its transcript beside it."""

import re
import unicodedata
from collections import Counter
from pathlib import Path

from .cli import Command, RecipeError, require, say
from .datadir import DATA_FILES, DataDir
from .files import in_order, read_lines
from .protection import files_under, protect_from_step
from .raw_lexicon import read_vocabulary

TRANSCRIPT_SUFFIXES = (".txt", ".lab")
_AUDIO = re.compile(r"\.(aif[cf]?|au|caf|flac|m4a|mka|mkv|mov|mp[34]|og[ag]|opus|sph|wav|webm)")


def _folded(word: str) -> str:
    composed = unicodedata.normalize("NFC", word)
    return composed.casefold().replace("\N{RIGHT SINGLE QUOTATION MARK}", "'")


def _without_punctuation(word: str) -> list[str]:
    """What its punctuation separates, but for apostrophes between letters."""
    spaced = "".join(
        " " if unicodedata.category(sign)[0] == "P" and sign != "'" else sign for sign in word
    )
    return [part for piece in spaced.split() if (part := piece.strip("'"))]


class Speller:
    """Spells written words as a lexicon does, and counts those that it lacks."""

    def __init__(self, vocabulary: set[str]) -> None:
        self.vocabulary = vocabulary
        self.by_folded = {_folded(word): word for word in in_order(vocabulary)}
        self.unknown: Counter[str] = Counter()

    def spell(self, written: str) -> list[str]:
        if written in self.vocabulary:
            return [written]
        folded = _folded(written)
        # A mark such as [noise] or <unk> is not the word inside it.
        parts = [folded] if re.fullmatch(r"\[.+\]|<.+>", folded) else _without_punctuation(folded)
        # A lexicon may have "U.S." or "well-known" whole.
        for whole in (folded, folded.strip('"(),:;!?'), "-".join(parts)):
            if whole in self.by_folded:
                return [self.by_folded[whole]]
        self.unknown.update(part for part in parts if part not in self.by_folded)
        return [self.by_folded.get(part, part) for part in parts]


def _transcript_of(recording: Path) -> Path:
    found = [path for s in TRANSCRIPT_SUFFIXES if (path := recording.with_suffix(s)).exists()]
    if len(found) != 1:
        names = " or ".join(recording.with_suffix(suffix).name for suffix in TRANSCRIPT_SUFFIXES)
        raise RecipeError(f"{recording} needs one transcript beside it, named {names}.")
    return found[0]


def _recordings(folder: Path) -> dict[str, Path]:
    """By id: the speaker, a hyphen and the rest of the path. That sorts as the speakers do."""
    recordings: dict[str, Path] = {}
    for path in sorted(files_under(folder)):
        parts = path.relative_to(folder).with_suffix("").parts
        if not _AUDIO.fullmatch(path.suffix.lower()) or any(part[0] == "." for part in parts):
            continue
        if re.search("[\r\n]", str(path.absolute())):
            raise RecipeError(f"{str(path)!r} has a line break in its name; rename it.")
        key = "-".join(re.sub(r"[\x00-/\s]", "_", part) for part in parts)
        if recordings.setdefault(key, path) != path:
            raise RecipeError(f"{path} and {recordings[key]} would both be {key}; rename one.")
    if not recordings:
        raise RecipeError(f"{folder} has no audio files; give the folder of the recordings.")
    return recordings


def from_folder() -> None:
    about = (
        "Makes a data directory from recordings that each have a transcript beside them, with the "
        "suffix .txt or .lab. Each folder at the top is a speaker, and so is each recording there."
    )
    command = Command(about, "recordings", "data")
    command.option("lexicon", "", "spell the words as it does, whatever their case and punctuation")
    args = command.parse()
    require(args.recordings)
    recordings = _recordings(args.recordings)
    transcripts = {key: _transcript_of(path) for key, path in recordings.items()}
    protect_from_step([args.recordings, args.lexicon], args.data, *DATA_FILES)
    speller = Speller(read_vocabulary(Path(args.lexicon))) if args.lexicon else None
    text = {}
    for key, path in transcripts.items():
        words = " ".join(read_lines(path)).split()
        if speller:
            words = [word for written in words for word in speller.spell(written)]
        if not words:
            raise RecipeError(f"{path} has no words; write them, or remove its recording.")
        text[key] = " ".join(words)
    speakers = {key: key.partition("-")[0] for key in recordings}
    audio = {key: str(path.absolute()) for key, path in recordings.items()}
    DataDir({"utt2spk": speakers, "wav.scp": audio, "text": text}).write(args.data)
    say(f"{args.data} has {len(text)} utterances of {len(set(speakers.values()))} speakers.")
    if speller and speller.unknown:
        commonest = " ".join(word for word, _ in speller.unknown.most_common(10))
        say(f"{args.lexicon} lacks {len(speller.unknown)} words; the commonest are: {commonest}")
