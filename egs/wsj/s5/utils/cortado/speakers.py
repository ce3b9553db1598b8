"""Speaker verification around its network: trials, voiced frames, PLDA and scores."""

import itertools
from pathlib import Path

from .cli import Command, RecipeError, require, say
from .corpora import AUDIO_SUFFIXES
from .datadir import DATA_FILES, DataDir, spread
from .files import read_rows, read_table, write_lines, write_rows
from .jobs import Jobs, Words, flags, output_of, pipeline
from .protection import protect_from_step
from .shards import joined_table, sharded, stems_of, wspecifier_of

MOST_UTTERANCES_IN_TRIALS = 1500


def _readers(corpus: Path) -> DataDir:
    audio: dict[str, Path] = {}
    for path in sorted(corpus.glob("*/*/*")):
        if path.suffix not in AUDIO_SUFFIXES or path.name.startswith("."):
            continue
        reader = path.parents[1].name
        key = path.stem if path.stem.startswith(f"{reader}-") else f"{reader}-{path.stem}"
        if key.split() != [key]:
            raise RecipeError(f"{path} has white space in its name or its reader's; rename it.")
        if key in audio:
            raise RecipeError(f"{path} and {audio[key]} have one id; rename one.")
        audio[key] = path
    speakers = {key: path.parents[1].name for key, path in audio.items()}
    if not 1 < len(set(speakers.values())) < len(speakers):
        raise RecipeError(
            f"{corpus} needs audio in READER/CHAPTER folders, of two readers or more, and two "
            "files of one of them; give the folder above the readers."
        )
    files = {key: str(path.absolute()) for key, path in audio.items()}
    return DataDir({"utt2spk": speakers, "wav.scp": files})


def librispeech() -> None:
    about = (
        "Makes two data directories from READER/CHAPTER folders of audio, with readers as "
        "speakers, and the trials of all pairs of test utterances."
    )
    args = Command(about, "train_corpus", "test_corpus", "train", "test", "trials").parse()
    train, test = _readers(args.train_corpus), _readers(args.test_corpus)
    for reader in sorted(train.spk2utt().keys() & test.spk2utt().keys()):
        raise RecipeError(
            f"reader {reader} is in both {args.train_corpus} and {args.test_corpus}; test on "
            "voices that training has not heard."
        )
    train.write(args.train)
    test.write(args.test)
    pairs = itertools.combinations(spread(test.utterances(), MOST_UTTERANCES_IN_TRIALS), 2)
    labels = {True: "target", False: "nontarget"}
    write_rows(args.trials, ((a, b, labels[test.utt2spk[a] == test.utt2spk[b]]) for a, b in pairs))
    say(f"{len(train.spk2utt())} readers to train on, and {len(test.spk2utt())} to test.")


def prepare_feats() -> None:
    about = "Copies the voiced frames of a data directory, less their mean over a sliding window."
    command = Command(about, "data", "target")
    command.option("vad-config", "conf/vad.conf", "file of the flags of compute-vad")
    command.option("cmn-window", 300, "frames in the window")
    command.job_options()
    args = command.parse()
    require(Path(args.vad_config))
    protect_from_step([args.data], args.target, *DATA_FILES)
    data, jobs = DataDir.read(args.data, "feats.scp"), Jobs.of(args, args.target)

    def steps(feats: str, stem: str) -> list[Words]:
        vad = pipeline(["compute-vad", f"--config={args.vad_config}", feats, "ark:-"])
        output = [f"--write-num-frames=ark,t:{stem}.utt2num_frames", "ark:-", wspecifier_of(stem)]
        return [
            ["apply-cmvn-sliding", *flags(center=True, cmn_window=args.cmn_window), feats, "ark:-"],
            ["select-voiced-frames", "ark:-", f"ark,s,cs:{vad} |", "ark:-"],
            ["copy-feats", "--compress=true", *output],
        ]

    with sharded(jobs, "voiced", args.data, by_speaker=False, threaded=False) as shards:
        stems = stems_of(args.target.resolve() / "voiced", shards)
        tables = (f"scp:{shard.data}/feats.scp" for shard in shards)
        jobs.run_array("voiced", list(map(steps, tables, stems)))
    tables_of_voiced = {
        "utt2spk": data.utt2spk,
        "feats.scp": joined_table(stems, "scp"),
        "utt2num_frames": joined_table(stems, "utt2num_frames"),
    }
    voiced = DataDir(tables_of_voiced).subset(tables_of_voiced["feats.scp"])
    voiced.write(args.target)
    say(f"{len(voiced.utt2spk)} of {len(data.utt2spk)} utterances have voiced frames.")


def _projected(lda: Path, xvectors: Path) -> str:
    """An rspecifier of the x-vectors as PLDA takes them."""
    project = ["transform-vec", lda, f"scp:{xvectors}/xvector.scp", "ark:-"]
    return f"ark:{pipeline(project, ['ivector-normalize-length', 'ark:-', 'ark:-'])} |"


def train_plda() -> None:
    about = "Estimates lda.mat and plda from the x-vectors of a data directory's speakers."
    command = Command(about, "data", "xvectors", "dir")
    command.option("lda-dim", 200, "most dimensions to keep; the speakers allow one less than they")
    command.job_options()
    args = command.parse()
    require(args.xvectors / "xvector.scp", remedy="run steps/speakers/extract_xvectors.sh")
    data, jobs, lda = DataDir.read(args.data), Jobs.of(args, args.dir), args.dir / "lda.mat"
    table = f"scp:{args.xvectors}/xvector.scp"
    first = next(iter(read_table(args.xvectors / "xvector.scp").values()), "")
    width = len(output_of(["copy-vector", "--binary=false", first, "-"]).strip("[] \n").split())
    dim = min(args.lda_dim, len(data.spk2utt()) - 1, width)
    jobs.run("lda", ["ivector-compute-lda", f"--dim={dim}", table, f"ark:{args.data}/utt2spk", lda])
    files = [f"ark:{args.data}/spk2utt", _projected(lda, args.xvectors), args.dir / "plda"]
    jobs.run("plda", ["ivector-compute-plda", *files])


def _equal_error(name: str, labels: dict[tuple[str, str], str], scores: Path) -> str:
    """Adds each trial's label to its line of `scores`."""
    rows = [(a, b, score, labels[a, b]) for a, b, score in read_rows(scores)]
    write_rows(scores, rows)
    if len(rows) < len(labels):
        say(f"warning: {len(labels) - len(rows)} trials lack an x-vector, and are left out.")
    rate = float(output_of(["cut", "-d ", "-f3,4", "--", scores], ["compute-eer", "-"]))
    targets = sum(row[-1] == "target" for row in rows)
    return f"%EER {rate:.2f} [ {targets} target, {len(rows) - targets} nontarget ] {name}"


def score_trials() -> None:
    about = (
        "Scores the lines 'UTTERANCE UTTERANCE target|nontarget' by PLDA, and by the cosine after "
        "LDA. Their equal error rates go to DIR/eer."
    )
    command = Command(about, "plda", "xvectors", "trials", "dir")
    command.job_options()
    args = command.parse()
    require(args.plda / "plda", args.xvectors / "xvector.scp", args.trials)
    protect_from_step([args.plda, args.trials], args.dir, "pairs", "plda", "cosine", "eer")
    labels = {}
    for row in read_rows(args.trials):
        if row[2:] not in (["target"], ["nontarget"]):
            raise RecipeError(
                f"{args.trials} has '{' '.join(row)}'; give two ids, and target or nontarget."
            )
        labels[row[0], row[1]] = row[2]
    jobs, pairs = Jobs.of(args, args.dir), args.dir / "pairs"
    write_rows(pairs, labels)
    vectors = [_projected(args.plda / "lda.mat", args.xvectors)] * 2
    scorers: dict[str, Words] = {
        "plda": ["ivector-plda-scoring", args.plda / "plda", *vectors, pairs],
        "cosine": ["ivector-compute-dot-products", pairs, *vectors],
    }
    for name, scorer in scorers.items():
        jobs.run(name, [*scorer, args.dir / name])
    pairs.unlink()
    write_lines(args.dir / "eer", [_equal_error(name, labels, args.dir / name) for name in scorers])
