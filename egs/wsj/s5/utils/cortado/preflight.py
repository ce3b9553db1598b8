"""Refuses before a recipe's first stage what would fail in a later one."""

import os
import shlex
import shutil
from pathlib import Path

from .arpa import check_shares_words
from .cli import Command, RecipeError, say
from .corpora import held_out, users_data
from .exported import ExportedModel
from .files import ODD_SPACE
from .launchers import parse_request
from .lexicon import RESERVED_WORDS
from .raw_lexicon import read_raw_lexicon, read_vocabulary
from .slurm import sbatch_command
from .transcripts import check_coverage, split_words

# An archive of examples keeps a job busy for each frame shift, and must fill a minibatch.
JOBS_PER_ARCHIVE, UTTERANCES_PER_ARCHIVE = 3, 16


def launcher() -> None:
    command = Command("Checks a recipe's --cmd.")
    command.option("cmd", "run.pl", "the launcher and its options")
    cmd = command.parse().cmd
    try:
        program, *options = shlex.split(cmd)
        if not shutil.which(program):
            raise RecipeError(f"there is no program {program}; give run.pl or slurm.pl.")
        if os.path.basename(program) in ("run.pl", "slurm.pl"):
            request = parse_request([*options, "log", "command"])
            if request.log != "log":
                raise RecipeError("each option needs dashes and a value, as in --mem 8G.")
            request.count("max_jobs_run", 1)
            if os.path.basename(program) == "slurm.pl":
                sbatch_command(request)
    except (RecipeError, ValueError) as error:
        raise RecipeError(f"--cmd {cmd!r} cannot work: {error}") from None


def language_model() -> None:
    args = Command("Checks that a model has words of a lexicon.", "arpa", "lexicon").parse()
    check_shares_words(args.arpa, args.lexicon, read_vocabulary(args.lexicon))


def adaptation() -> None:
    args = Command("Checks that a model can be adapted with a lexicon.", "model", "lexicon").parse()
    model = ExportedModel(args.model)
    model.check_trainable()
    model.check_phones(args.lexicon, read_raw_lexicon(args.lexicon))


def custom() -> None:
    command = Command("Checks the inputs of egs/custom.", "source", "lexicon", "typed_in")
    command.option("test", "", "the data directory to test on")
    command.option("oov", "<UNK>", "the word for those outside the lexicon")
    command.option("chain-jobs", 2, "jobs that each iteration averages")
    args = command.parse()
    if args.oov in RESERVED_WORDS or len(ODD_SPACE.sub(" ", args.oov).split()) != 1:
        raise RecipeError(f"--oov needs one word that is not reserved, not {args.oov!r}.")
    vocabulary = {args.oov, *read_vocabulary(args.lexicon)}
    for folder in [Path(args.test)] * bool(args.test) + [args.source]:
        data = users_data(folder, args.typed_in)
        path = folder / "text"
        text = split_words(path, data.tables["text"], vocabulary)
        check_coverage(path, text, args.lexicon, vocabulary)
        if empty := [key for key, words in text.items() if not words]:
            what = f"{len(empty)} transcripts in {path}, such as that of {empty[0]}, are empty"
            if len(empty) * 2 > len(text):
                raise RecipeError(f"{what}; put the words after each id.")
            say(f"warning: {what}; they are taken as silence.")
    count = len(data.utt2spk) - (0 if args.test else len(held_out(data)))
    if count < 2:
        raise RecipeError(f"{args.source} leaves {count} utterances to train on; give more data.")
    most = JOBS_PER_ARCHIVE * max(1, count // UTTERANCES_PER_ARCHIVE)
    if args.chain_jobs > most:
        raise RecipeError(
            f"the {count} utterances of {args.source} are too few for --chain-jobs "
            f"{args.chain_jobs}; give at most {most}."
        )
