"""What each iteration of chain training does."""

import argparse
import math
import re
from dataclasses import dataclass

from .cli import RecipeError


@dataclass
class Iteration:
    """Reads NUMBER.raw and writes the next model. There is a job for each archive."""

    number: int
    learning_rate: float
    max_param_change: float
    shrink: float
    minibatch_size: str
    archives: list[int]
    frame_shifts: list[int]
    edits: str
    average: bool  # else the best job wins
    diagnose: bool = False
    keep: bool = False  # else NUMBER.raw goes once the next is written

    def line(self) -> str:
        """For nnet3-chain-train-schedule."""
        words = ["iteration"]
        for name, value in vars(self).items():
            if isinstance(value, list):
                value = ",".join(map(str, value))
            elif isinstance(value, bool):
                value = str(value).lower()
            elif isinstance(value, str):
                value = f"'{value}'"
            words.append(f"{name.replace('_', '-')}={value}")
        return " ".join(words)


def dropout_at(schedule: str, fraction: float) -> float:
    """`schedule` is such as 0,0.5@0.4,0: the ends, and values at fractions of the training."""
    try:
        parts = [[float(number) for number in part.split("@")] for part in schedule.split(",")]
    except ValueError:
        parts = []
    points = [(part[1] if len(part) > 1 else 0.5, part[0]) for part in parts]
    if len(points) > 1:
        points[0], points[-1] = (0.0, points[0][1]), (1.0, points[-1][1])
    times = [time for time, _ in points]
    if len(points) < 2 or times != sorted(times) or not all(0 <= v <= 1 for _, v in points):
        raise RecipeError(f"the dropout schedule {schedule!r} must be such as 0,0.5@0.4,0.")
    for (start, first), (end, last) in zip(points, points[1:]):
        if fraction < end:
            return first + (last - first) * (fraction - start) / (end - start)
    return points[-1][1]


def _dropout_edits(schedules: str, fraction: float) -> str:
    edits = []
    for rule in schedules.split():
        pattern, _, schedule = rule.rpartition("=")
        proportion = dropout_at(schedule, fraction)
        edits.append(f"set-dropout-proportion name={pattern or '*'} proportion={proportion:g}")
    return "; ".join(edits)


def _halved(minibatch_size: str) -> str:
    """The numbers before an equals sign are lengths, and stay."""
    return re.sub(r"\d+\b(?!=)", lambda size: str(max(1, int(size[0]) // 2)), minibatch_size)


def make_schedule(args: argparse.Namespace, num_archives: int) -> tuple[list[Iteration], range]:
    """Also returns the models to combine, latest first. An epoch sees each frame shift."""
    first_jobs, last_jobs = args.num_jobs_initial, args.num_jobs_final
    first_rate, last_rate = args.initial_effective_lrate, args.final_effective_lrate
    counts = first_jobs, last_jobs, args.num_epochs, args.frame_subsampling_factor
    if min(*counts, first_rate, last_rate) <= 0:
        raise RecipeError(
            "the numbers of jobs and epochs, the subsampling and the rates must be positive."
        )
    per_epoch = num_archives * args.frame_subsampling_factor
    total = max(1, int(args.num_epochs * per_epoch))
    count = max(1, 2 * total // (first_jobs + last_jobs))
    num_combined = max(1, min(args.max_models_combine, count // 2))
    combined = range(count, count - num_combined, -1)
    iterations, done = [], 0
    for number in range(count):
        num_jobs = int(0.5 + first_jobs + (last_jobs - first_jobs) * number / count)
        fraction = 1.0 if 0 < number == count - 1 else done / total
        rate = num_jobs * first_rate * (last_rate / first_rate) ** fraction
        turns = range(done, done + num_jobs)
        # The untrained network takes smaller steps, and its jobs are too unlike to average.
        iteration = Iteration(
            number=number,
            learning_rate=rate,
            max_param_change=args.max_param_change / (1 if number else math.sqrt(2)),
            shrink=1 - args.proportional_shrink * rate,
            minibatch_size=(str if number else _halved)(args.num_chunk_per_minibatch),
            archives=[turn % num_archives + 1 for turn in turns],
            frame_shifts=[
                (turn % num_archives + 1 + turn // num_archives) % args.frame_subsampling_factor
                for turn in turns
            ],
            edits=_dropout_edits(args.dropout_schedule, done / total),
            average=number > 0,
            diagnose=(count - 1 - number) % -(-count // 12) == 0,
            keep=number == 0 or number in combined,
        )
        if iteration.shrink <= 0.5:
            raise RecipeError(
                "--trainer.optimization.proportional-shrink is too large for the rate."
            )
        iterations.append(iteration)
        done += num_jobs
    return iterations, combined
