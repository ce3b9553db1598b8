#!/usr/bin/env python3
"""Runs the unit tests and the shell drivers of a finished build."""

import argparse
import json
import os
import re
import signal
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
SKIP_STATUS = 77
TIME_LIMIT_SECONDS = 900


@dataclass
class Result:
    name: str
    outcome: str  # passed, failed or skipped
    detail: str = ""


def execute(command, build, **environment):
    """Returns the exit status and the output."""
    with subprocess.Popen(
        command,
        env={**os.environ, "CORTADO_BIN": str(build / "bin"), **environment},
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        errors="replace",
        start_new_session=True,
    ) as process:
        try:
            output = process.communicate(timeout=TIME_LIMIT_SECONDS)[0]
        except subprocess.TimeoutExpired:
            os.killpg(process.pid, signal.SIGKILL)
            output = f"{process.communicate()[0]}\nStopped after {TIME_LIMIT_SECONDS} s."
    return process.returncode, output


def run_driver(name, build):
    status, output = execute(["bash", ROOT / "tests" / f"{name}.sh"], build)
    if status == SKIP_STATUS:
        return [Result(name, "skipped", output.strip().rpartition("\n")[2])]
    return [Result(name, "failed" if status else "passed", output)]


def case_result(program_name, case):
    name = f"{program_name} {case['classname']}.{case['name']}"
    if "failures" in case:
        return Result(name, "failed", "\n".join(f["failure"] for f in case["failures"]))
    return Result(name, "passed" if case["result"] == "COMPLETED" else "skipped")


def run_unit_tests(name, build):
    program = build / "test" / name
    if name == "server-test" and not (build / "bin/cortado-server").exists():
        return [Result(name, "skipped", "the build has no Boost, and so no cortado-server")]
    if not program.exists():
        return [Result(name, "failed", f"{program} is not built; run make test.")]
    with tempfile.TemporaryDirectory() as scratch:
        report = Path(scratch, "report.json")
        status, output = execute([program, f"--gtest_output=json:{report}"], build, TMPDIR=scratch)
        text = report.read_text(errors="replace") if report.exists() else "{}"
    suites = json.loads(text, strict=False).get("testsuites", [])
    results = [case_result(name, case) for suite in suites for case in suite["testsuite"]]
    if not results or (status and all(result.outcome != "failed" for result in results)):
        results.append(Result(name, "failed", f"{output}\nExit status {status}."))
    return results


def tally(results):
    outcomes = [result.outcome for result in results]
    return ", ".join(f"{outcomes.count(kind)} {kind}" for kind in ("passed", "failed", "skipped"))


def run_and_report(job, build):
    name, run = job
    start = time.monotonic()
    results = run(name, build)
    failures = [result for result in results if result.outcome == "failed"]
    lines = [f"--- {result.name}\n{result.detail[-8000:].rstrip()}" for result in failures]
    lines.append(f"{name:<28}{time.monotonic() - start:6.1f} s  ({tally(results)})\n")
    print("\n".join(lines), end="", flush=True)
    return results


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("only", nargs="?", default="", help="a regular expression for the names")
    parser.add_argument("--build", type=Path, default=ROOT / "build", help="the build folder")
    parser.add_argument("--drivers", default=".", help="their folder under tests/")
    parser.add_argument("--jobs", type=int, default=len(os.sched_getaffinity(0)))
    args = parser.parse_args()

    # The drivers take longest, so they start first.
    drivers = sorted((ROOT / "tests" / args.drivers).glob("*-test.sh"))
    jobs = [(str(path.relative_to(ROOT / "tests"))[:-3], run_driver) for path in drivers]
    directories = sorted({path.parent.name for path in ROOT.glob("src/*/*-test.cc")})
    jobs += [(f"{directory}-test", run_unit_tests) for directory in directories]
    jobs = [job for job in jobs if re.search(args.only, job[0])]
    if not jobs:
        parser.error(f"no test's name matches '{args.only}'")
    with ThreadPoolExecutor(args.jobs) as pool:
        batches = pool.map(partial(run_and_report, build=args.build.resolve()), jobs)
        results = [result for batch in batches for result in batch]

    for result in results:
        if result.outcome == "skipped":
            print(f"SKIPPED {result.name} {result.detail}".rstrip())
    failures = [result for result in results if result.outcome == "failed"]
    for result in failures:
        print(f"FAILED {result.name}")
    print(tally(results))
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
