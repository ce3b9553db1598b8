"""A model folder for online decoding, Cortado's or Kaldi's, as the start of another model."""

import re
from pathlib import Path

from .cli import Command, RecipeError, require
from .files import mirror, read_lines, read_table, read_words, write_lines
from .jobs import flags, output_of
from .lexicon import Pronunciation
from .protection import protect_from_step

# Where the steps expect the files that the flags of an extractor's config name.
EXTRACTOR_FILES = {
    "lda-matrix": "final.mat",
    "global-cmvn-stats": "global_cmvn.stats",
    "diag-ubm": "final.dubm",
    "ivector-extractor": "final.ie",
    "cmvn-config": "online_cmvn.conf",
    "splice-config": "splice_opts",
}
# The values with which the steps extract i-vectors.
EXTRACTOR_DEFAULTS = {"num-gselect": 5, "min-post": 0.025, "posterior-scale": 0.1}


def without_position(phone: str) -> str:
    return re.sub("_[BEIS]$", "", phone)


def _read_config(path: Path) -> dict[str, str]:
    lines = (line.split("#")[0].strip().removeprefix("--") for line in read_lines(path))
    pairs = (line.partition("=") for line in lines if line)
    return {name.replace("_", "-"): value if equals else "true" for name, equals, value in pairs}


class ExportedModel:
    def __init__(self, folder: Path) -> None:
        self.dir, self.config = folder, folder / "conf/online.conf"
        remedy = "give a folder from steps/online/nnet3/prepare_online_decoding.sh"
        require(folder / "final.mdl", self.config, remedy=remedy)
        remedy = "copy it from the folder in which the model was trained"
        require(folder / "tree", folder / "phones.txt", remedy=remedy)
        self.online = _read_config(self.config)
        ids = read_table(folder / "phones.txt")
        names = [phone for phone in ids if phone != "<eps>" and phone[0] != "#"]
        self.has_positions = any(phone.endswith("_B") for phone in names)
        silent_ids = self.online.get("endpoint.silence-phones", "").split(":")
        silent = [phone for phone in names if ids[phone] in silent_ids]
        if not silent:
            raise RecipeError(f"{self.config} needs --endpoint.silence-phones, such as 1:2:3.")
        self.silence = list(dict.fromkeys(map(without_position, silent)))
        self.phones = list(dict.fromkeys(map(without_position, names)))

    def unknown_phone(self) -> str:
        """That of words outside the lexicon."""
        return next((phone for phone in self.silence if phone.upper() == "SPN"), self.silence[-1])

    def check_phones(self, lexicon: Path, entries: list[Pronunciation]) -> None:
        known = set(self.phones)
        for word, phones, _ in entries:
            if unknown := set(phones) - known:
                raise RecipeError(
                    f"{word} has the phone {min(unknown)} in {lexicon}, which {self.dir} lacks; "
                    f"spell it with {' '.join(self.phones)}."
                )

    def subsampling(self) -> int:
        """Input frames for each output frame; 1 if it is no chain model."""
        for factor in read_words(self.dir / "frame_subsampling_factor"):
            return int(factor)
        text = output_of(["copy-transition-model", "--binary=false", self.dir / "final.mdl", "-"])
        return 3 if "<SelfLoopPdfClass>" in text else 1

    def file_of(self, config: dict[str, str], flag: str) -> Path:
        """Kaldi writes absolute paths, which are out of date in a folder that was moved."""
        if flag not in config:
            raise RecipeError(f"the configs of {self.dir} lack --{flag}; add it.")
        inside = self.dir.joinpath(*Path(config[flag]).parts[-2:])
        path = inside if inside.exists() else self.dir / config[flag]
        require(path)
        return path

    def features(self) -> tuple[str, Path]:
        """Their kind and their config."""
        kind = self.online.get("feature-type", "mfcc")
        return kind, self.file_of(self.online, f"{kind}-config")

    def extractor(self) -> dict[str, str]:
        """Its flags; none if the model takes no i-vectors."""
        flag = "ivector-extraction-config"
        return _read_config(self.file_of(self.online, flag)) if self.online.get(flag) else {}

    def check_trainable(self) -> None:
        """Refuses a model whose input or objective the recipes cannot reproduce."""
        if self.subsampling() != 3:
            raise RecipeError(f"{self.dir} is no chain model with one output for three frames.")
        for flag in ("add-pitch", "cmvn-config"):
            if self.online.get(flag, "") not in ("", "false"):
                raise RecipeError(f"{self.config} has --{flag}; give a model that does without.")
        self.features()
        extractor = self.extractor()
        for flag, default in EXTRACTOR_DEFAULTS.items():
            if not re.fullmatch(rf"{default}(\.?0+)?", extractor.get(flag, str(default))):
                raise RecipeError(f"{self.dir} has another --{flag} than the steps' {default}.")
        for flag in EXTRACTOR_FILES if extractor else ():
            self.file_of(extractor, flag)


def import_model() -> None:
    about = (
        "Lays out an exported chain model as the training steps would have left it, with its "
        "features' config in conf, and its i-vector extractor in extractor."
    )
    args = Command(about, "model", "dir").parse()
    model, folder = ExportedModel(args.model), args.dir
    model.check_trainable()
    (kind, features), extractor = model.features(), model.extractor()
    sources = {
        name: model.file_of(extractor, f) for f, name in EXTRACTOR_FILES.items() if extractor
    }
    written = ("final.mdl", "tree", "phones.txt", "conf/*.conf", "extractor/*")
    protect_from_step([args.model, features, *sources.values()], folder, *written)
    for stale in [path for pattern in written for path in folder.glob(pattern)]:
        stale.unlink()
    mirror(args.model, folder, "final.mdl", "tree", "phones.txt")
    write_lines(folder / "frame_subsampling_factor", [3])
    write_lines(folder / "cmvn_opts", ["--norm-means=false --norm-vars=false"])
    resampling = flags(allow_downsample=True, allow_upsample=True)
    write_lines(folder / f"conf/{kind}.conf", [*read_lines(features), *resampling])
    for name, source in sources.items():
        (folder / "extractor").mkdir(exist_ok=True)
        (folder / "extractor" / name).write_bytes(source.read_bytes())
    if extractor:
        splicing = _read_config(sources["splice_opts"])
        write_lines(folder / "extractor/splice_opts", (f"--{k}={v}" for k, v in splicing.items()))
    if extractor.get("online-cmvn-iextractor") == "true":
        write_lines(folder / "extractor/online_cmvn_iextractor", [])
