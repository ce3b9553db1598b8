"""Puts libcortado.so and cortado-transcribe into the package, and builds them if need be.

CORTADO_LIBRARY names a library that is already built; the program is taken from the bin folder
beside its own, if it is there. CORTADO_CUDA_MAJOR is the version of CUDA that they were built with.
"""

import os
import shutil
import subprocess
import sys
from pathlib import Path
from typing import TextIO

from setuptools import Distribution, setup
from setuptools.command.bdist_wheel import bdist_wheel
from setuptools.command.build_py import build_py

CHECKOUT = Path(__file__).resolve().parent.parent.parent
GIVEN = os.environ.get("CORTADO_LIBRARY")
LIBRARY = Path(GIVEN or CHECKOUT / "build/lib/libcortado.so")
PROGRAM = LIBRARY.parent.parent / "bin/cortado-transcribe"
HAS_PROGRAM = not GIVEN or PROGRAM.exists()
NOTICE = """
Compiling Cortado, which takes about a quarter of an hour on two cores.
For other machines and environments, `make wheel` makes a wheel that installs in seconds.
"""


def terminal() -> TextIO:
    """pip hides what a build prints, unless it fails."""
    try:
        return open("/dev/tty", "w")
    except OSError:
        return open(sys.stdout.fileno(), "w", closefd=False)


def compile_checkout() -> None:
    if not (CHECKOUT / "src/Makefile").exists():
        raise SystemExit("Install from extras/python of a checkout, or set CORTADO_LIBRARY.")
    make = ["make", "-C", str(CHECKOUT / "src"), f"-j{len(os.sched_getaffinity(0))}"]
    with terminal() as progress:
        print(NOTICE, file=progress, flush=True)
        targets = ["../build/lib/libcortado.so", PROGRAM.name]
        subprocess.run([*make, *targets], stdout=progress, check=True)


def extras() -> dict[str, list[str]]:
    major = os.environ.get("CORTADO_CUDA_MAJOR")
    cublas = "nvidia-cublas-cu12" if major == "12" else f"nvidia-cublas=={major}.*"
    return {"torch": ["torch"], **({"cuda": [cublas]} if major else {})}


class BuildWithBinaries(build_py):
    def run(self) -> None:
        super().run()
        if not GIVEN:
            compile_checkout()
        shutil.copy(LIBRARY, Path(self.build_lib, "cortado/libcortado.so"))
        if HAS_PROGRAM:
            shutil.copy(PROGRAM, Path(self.build_lib, "cortado_programs"))


class PlatformDistribution(Distribution):
    def has_ext_modules(self) -> bool:
        return True


class WheelForAnyPython(bdist_wheel):
    def get_tag(self) -> tuple[str, str, str]:
        return "py3", "none", super().get_tag()[2]


setup(
    cmdclass={"build_py": BuildWithBinaries, "bdist_wheel": WheelForAnyPython},
    distclass=PlatformDistribution,
    extras_require=extras(),
    entry_points={
        "console_scripts": [f"{PROGRAM.name} = cortado_programs:transcribe"] if HAS_PROGRAM else []
    },
)
