"""Whether a step uses GPUs, and how many there are."""

import re
import subprocess

from .cli import RecipeError
from .jobs import Jobs


def count_cards() -> int:
    """Those of this machine that are visible, and can run this build."""
    log = subprocess.run(["cuda-gpu-available", "--use-gpu=no"], capture_output=True).stderr
    return len(re.findall(rb"\) GPU \d+: .*, (?:runs native|must compile)", log))


def gpu_choice(use_gpu: str, jobs: Jobs) -> str:
    """What a step's --use-gpu means as that of a program."""
    choice = {"true": "yes", "false": "no"}.get(use_gpu.lower(), use_gpu.lower())
    if choice == "optional":  # A cluster must be asked for one.
        return choice if jobs.is_local and count_cards() else "no"
    if choice not in ("yes", "no", "wait"):
        raise RecipeError("--use-gpu must be true, false, wait or optional.")
    if choice != "no" and subprocess.run(["cuda-compiled"], capture_output=True).returncode:
        raise RecipeError("this build has no CUDA; give --use-gpu false, or configure --use-cuda.")
    return choice
