"""Puts libcortado.so into the package. CORTADO_LIBRARY names one that is already built."""

import os
import shutil
import subprocess
from pathlib import Path

from setuptools import Distribution, setup
from setuptools.command.build_py import build_py

CHECKOUT = Path(__file__).resolve().parent.parent.parent


def built_library() -> Path:
    if given := os.environ.get("CORTADO_LIBRARY"):
        return Path(given)
    if not (CHECKOUT / "src/Makefile").exists():
        raise SystemExit("Install from extras/python of a checkout, or set CORTADO_LIBRARY.")
    jobs = f"-j{len(os.sched_getaffinity(0))}"
    subprocess.run(["make", "-C", CHECKOUT / "src", jobs, "shared-library"], check=True)
    return CHECKOUT / "build/lib/libcortado.so"


class BuildWithLibrary(build_py):
    def run(self) -> None:
        super().run()
        shutil.copy(built_library(), Path(self.build_lib, "cortado/libcortado.so"))


class PlatformDistribution(Distribution):
    def has_ext_modules(self) -> bool:
        return True


setup(cmdclass={"build_py": BuildWithLibrary}, distclass=PlatformDistribution)
