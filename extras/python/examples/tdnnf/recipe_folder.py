"""What a finished recipe has left in its folder: sizes, the schedule, and the test set."""

import os
import re
import shlex
import subprocess
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import cortado
import numpy as np
import torch
from network import Shape

NUM_CORES = len(os.sched_getaffinity(0))


class Iteration(NamedTuple):
    """There is a job for each archive, and then their models are joined."""

    learning_rate: float
    max_param_change: float
    minibatch_sizes: list[int]
    archives: list[int]
    frame_shifts: list[int]
    averages: bool  # else the best job wins


def read_rows(path: Path) -> list[list[str]]:
    return [line.split() for line in path.read_text(errors="surrogateescape").splitlines()]


def fields_of(line: str) -> dict[str, str]:
    return dict(word.split("=", 1) for word in shlex.split(line) if "=" in word)


def numbers_of(text: str) -> list[int]:
    """From such as 128,64,1:63."""
    ranges = [[int(end) for end in part.split(":")] for part in text.split(",")]
    return [number for ends in ranges for number in range(ends[0], ends[-1] + 1)]


def run(log: Path, *command: object) -> str:
    with log.open("w") as file:
        status = subprocess.run(list(map(str, command)), stderr=file).returncode
    if status:
        raise ValueError(f"{command[0]} failed; see {log}.")
    return log.read_text(errors="replace")


class Recipe:
    def __init__(self, folder: Path) -> None:
        self.folder, self.tdnn = folder, folder / "exp/chain/tdnn"
        self.model, self.den_fst = folder / "exp/model", self.tdnn / "den.fst"
        scoring = self.tdnn / "decode_test/scoring_kaldi"
        self.references = (scoring / "reference.txt").resolve(strict=True)
        self.wer = "".join((scoring / "best_wer").read_text(errors="replace").partition("]")[:2])

    def shape(self) -> Shape:
        configs = self.tdnn / "configs"
        lines = map(fields_of, (configs / "network.xconfig").read_text().splitlines())
        layers = {fields["name"]: fields for fields in lines}
        idct = [[float(word) for word in row[:-1]] for row in read_rows(configs / "idct.mat")[1:-1]]
        return Shape(
            idct=torch.tensor(idct),
            ivector_dim=int(layers["ivector"]["dim"]),
            width=int(layers["tdnnf2"]["dim"]),
            bottleneck=int(layers["tdnnf2"]["bottleneck-dim"]),
            prefinal=int(layers["prefinal-l"]["dim"]),
            strides=[int(one["time-stride"]) for one in layers.values() if "time-stride" in one],
            num_pdfs=int(layers["output"]["dim"]),
        )

    def schedule(self) -> list[Iteration]:
        return [
            Iteration(
                float(fields["learning-rate"]),
                float(fields["max-param-change"]),
                numbers_of(fields["minibatch-size"]),
                numbers_of(fields["archives"]),
                numbers_of(fields["frame-shifts"]),
                fields["average"] == "true",
            )
            for fields in map(fields_of, (self.tdnn / "schedule").read_text().splitlines())
        ]

    def make_examples(self, egs: Path) -> None:
        """The recipe removes its own, so this runs its command again, and holds out 3% too."""
        copies = read_rows(self.folder / "data/train_sp_hires/utt2uniq")
        held_out = set(sorted({original for _, original in copies})[::33][:300])
        keys = "".join(f"{key}\n" for key, original in copies if original in held_out)
        (egs / "held_out").write_text(keys, errors="surrogateescape")
        logged = (self.tdnn / "log/make_egs.log").read_text(errors="surrogateescape")
        words = shlex.split(logged.partition("\n# Started")[0])
        program, *arguments = words[words.index("nnet3-chain-make-egs") : -1]
        flags = [word for word in arguments if word.startswith("--")]
        changes = f"--held-out={egs / 'held_out'}", f"--num-threads={NUM_CORES}"
        run(egs / "make.log", program, *flags, *changes, *arguments[len(flags) :], egs)

    def test_set(self) -> Iterator[tuple[str, torch.Tensor, torch.Tensor]]:
        """Each utterance's key and MFCCs, and an i-vector for each of its frames."""
        folder = self.folder / "exp/nnet3/ivectors_test"
        ivectors = cortado.TableIndex(f"scp:{folder / 'ivector_online.scp'}")
        period = int((folder / "ivector_period").read_text())
        for key, mfccs in cortado.read_table(f"scp:{self.folder / 'data/test_hires/feats.scp'}"):
            by_frame = ivectors[key].take(np.arange(len(mfccs)) // period, 0, mode="clip")
            yield key, torch.from_numpy(mfccs), torch.from_numpy(by_frame)

    def score(self, transcripts: dict[str, cortado.Transcript], work: Path) -> str:
        """The WER at the best LM weight and insertion penalty, as the recipe finds it."""
        with (work / "lat.ark").open("wb") as file:
            for key, transcript in transcripts.items():
                if transcript.error or len(transcript.segments) != 1:
                    raise ValueError(f"{key} has no whole lattice: {transcript.error}")
                file.write(os.fsencode(key) + b" " + transcript.segments[0].lattice)
        scaling = ["lattice-scale", "--acoustic-scale=10", f"ark:{work / 'lat.ark'}", "ark:-"]
        log = run(
            work / "score.log",
            "lattice-score-sweep",
            f"--num-threads={NUM_CORES}",
            self.tdnn / "graph/words.txt",
            f"ark:{self.references}",
            f"ark:{shlex.join(scaling)} |",
            work,
            f"ark,t:{work / 'best.txt'}",
        )
        return " ".join(read_rows(work / re.findall(r"The best is (\S+)", log)[-1])[0])
