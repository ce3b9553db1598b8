#!/usr/bin/env python3
"""Trains a recipe's TDNN-F again in PyTorch, and prints its WER beside the recipe's.

It takes the --dir of a finished egs/mini_librispeech, egs/prompts or egs/custom, and follows its
sizes and schedule. It needs Cortado's programs on PATH, and uses a GPU if there is one.
"""

import argparse
import itertools
import sys
import time
from collections import deque
from collections.abc import Sequence
from pathlib import Path

import cortado
import numpy as np
import torch
from job import Job
from minibatches import Minibatch, minibatches
from network import SUBSAMPLING, BatchNorm, Tdnnf
from recipe_folder import Iteration, Recipe
from torch.nn.utils import parameters_to_vector

MOST_MODELS_COMBINED = 20
FRAMES_PER_CHUNK = 141  # in decoding, which gives each chunk the i-vector of its middle
UTTERANCES_AT_ONCE = 512
START = time.monotonic()


def say(text: str) -> None:
    print(f"[{time.monotonic() - START:.1f} s] {text}", flush=True)


def set_parameters(job: Job, vector: torch.Tensor) -> None:
    """In place, since graphs hold their addresses."""
    sizes = [parameter.numel() for parameter in job.parameters]
    for parameter, part in zip(job.parameters, vector.split(sizes)):
        parameter.detach().copy_(part.view_as(parameter))


def train(
    jobs: list[Job], iteration: Iteration, egs: Path, context: int, rng: np.random.Generator
) -> tuple[torch.Tensor, float]:
    """Gives the jobs' joined parameters, and their objective."""
    feeds = []
    for job, archive, shift in zip(jobs, iteration.archives, iteration.frame_shifts):
        job.optimizer.max_param_change = iteration.max_param_change
        for group in job.optimizer.param_groups:
            group["lr"] = iteration.learning_rate
        if job.stream:
            job.stream.wait_stream(torch.cuda.current_stream())
        arguments = iteration.minibatch_sizes, context, shift, rng, job.device
        feeds.append(minibatches(egs / f"cegs.{archive}.ark", *arguments))
    # The jobs take turns, so that a GPU runs one's small kernels beside another's large ones.
    for turn in itertools.zip_longest(*feeds):
        for job, minibatch in zip(jobs, turn):
            if minibatch:
                job.learn(minibatch, len(feeds))
    results = [(job.take_objective(), job) for job in jobs[: len(feeds)]]
    if not iteration.averages:
        results = [max(results, key=lambda result: result[0])]
    vectors = [parameters_to_vector(job.parameters).detach() for _, job in results]
    return torch.stack(vectors).mean(0), float(np.mean([objective for objective, _ in results]))


def combine(job: Job, latest_first: Sequence[torch.Tensor], sample: list[Minibatch]) -> int:
    """Leaves the job with the best average of the last models, and gives their number."""
    averages = torch.stack(list(latest_first)).cumsum(0)
    objectives = []
    for count, total in enumerate(averages, 1):
        set_parameters(job, total / count)
        for minibatch in sample:
            job.loss(job.forward(job.upload(minibatch)[:2]), minibatch.example)
        objectives.append(job.take_objective())
    best = int(np.argmax(objectives))
    set_parameters(job, averages[best] / (best + 1))
    # The statistics of batch normalisation become the means over the sample's frames.
    frames = 0
    for minibatch in sample:
        frames += (more := minibatch.inputs[0].shape[:2].numel())
        for module in job.model.modules():
            if isinstance(module, BatchNorm):
                module.momentum = more / frames
        job.forward(job.upload(minibatch))
    return best + 1


def scores_of(
    job: Job, utterances: Sequence[tuple[str, torch.Tensor, torch.Tensor]], context: int
) -> list[torch.Tensor]:
    chunks, chunk_ivectors, counts = [], [], []
    for _, mfccs, ivectors in utterances:
        starts, last = torch.arange(0, len(mfccs), FRAMES_PER_CHUNK), len(mfccs) - 1
        times = torch.arange(-context, FRAMES_PER_CHUNK - SUBSAMPLING + context + 1)
        chunks.append(mfccs[(times[:, None] + starts).clamp(0, last)])
        chunk_ivectors.append(ivectors[None, (starts + FRAMES_PER_CHUNK // 2).clamp(0, last)])
        counts.append(len(starts))
    inputs = (torch.cat(parts, 1).split(256, 1) for parts in (chunks, chunk_ivectors))
    scores = [job.model(x.to(job.device), v.to(job.device))[0] for x, v in zip(*inputs)]
    return [
        part.transpose(0, 1).flatten(0, 1)[: -(-len(mfccs) // SUBSAMPLING)]
        for part, (_, mfccs, _) in zip(torch.cat(scores, 1).split(counts, 1), utterances)
    ]


def decode(job: Job, recipe: Recipe, context: int) -> dict[str, cortado.Transcript]:
    job.model.eval()
    transcripts, test_set = {}, recipe.test_set()
    options = {"beam": 15, "lattice_beam": 6, "max_active": 7000, "acoustic_scale": 1}
    with cortado.Recognizer(recipe.model, job.device.type, flags=options) as recognizer:
        while utterances := list(itertools.islice(test_set, UTTERANCES_AT_ONCE)):
            decoded = recognizer.decode_scores(scores_of(job, utterances, context))
            transcripts.update({key: one for (key, _, _), one in zip(utterances, decoded)})
    return transcripts


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("recipe", type=Path, help="the recipe's folder, which is only read")
    parser.add_argument("work", type=Path, help="a new folder, for examples, final.pt and lattices")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--iterations", type=int, help="stop after so many of the schedule's")
    args = parser.parse_args()
    if args.iterations is not None and args.iterations < 1:
        parser.error("--iterations must be positive")
    torch.manual_seed(args.seed)
    rng = np.random.default_rng(args.seed)
    device = torch.device("cuda" if torch.cuda.is_available() else "cpu")
    recipe = Recipe(args.recipe)
    shape, schedule, egs = recipe.shape(), recipe.schedule()[: args.iterations], args.work / "egs"
    args.work.mkdir(parents=True)
    egs.mkdir()
    recipe.make_examples(egs)
    say("made the examples")

    model = Tdnnf(shape)
    num_jobs = max(len(iteration.archives) for iteration in schedule)
    jobs = [Job(model, recipe.den_fst, device) for _ in range(num_jobs)]
    models: deque[torch.Tensor] = deque(maxlen=min(MOST_MODELS_COMBINED, len(schedule) // 2) or 1)
    for number, iteration in enumerate(schedule, 1):
        joined, objective = train(jobs, iteration, egs, shape.context, rng)
        models.appendleft(joined)
        for job in jobs:
            set_parameters(job, joined)
        say(f"iteration {number} of {len(schedule)}: objective {objective:.4f}")

    job = jobs[0]
    if job.stream:
        job.stream.wait_stream(torch.cuda.current_stream())
    with torch.no_grad(), job.on_its_stream():
        sizes = list(range(1, 129))
        sample = list(minibatches(egs / "combine.cegs", sizes, shape.context, 0, rng, device))
        say(f"averaged the last {combine(job, models, sample)} models")
        torch.save(job.model.state_dict(), args.work / "final.pt")
        wer = recipe.score(decode(job, recipe, shape.context), args.work)
    say(f"decoded; Cortado held at most {cortado.memory_stats().peak_held_bytes >> 20} MiB of GPU")
    print(f"PyTorch:    {wer}\nThe recipe: {recipe.wer}")


if __name__ == "__main__":
    try:
        main()
    except (OSError, ValueError, cortado.CortadoError) as error:
        sys.exit(f"ERROR: {error}")
