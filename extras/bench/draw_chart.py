#!/usr/bin/env python3
"""Draws the time and memory that beside_kaldi.py prints, as an SVG chart on standard output.

Put a line that starts with # before each job's output, as its title. For example:

  { echo '# Training'; beside_kaldi.py --kaldi ~/kaldi/bin train 0.raw cegs.ark; } >figures
  draw_chart.py figures >chart.svg
"""

import argparse
import html
import math
import sys
from collections.abc import Iterator
from pathlib import Path

# By title, toolkit and name.
Jobs = dict[str, dict[str, dict[str, float]]]
COLOURS = {"Kaldi": "#9aa0a6", "Cortado": "#b5651d"}
# Each column shows the first of its figures that a job has. Streams play in real time.
COLUMNS = {
    "Time": {"p99_latency_s": "99% within {:.3g} s", "seconds": "{:.3g} s"},
    "GPU memory": {"gpu_gib": "{:.3g} GiB"},
    "Host memory": {"host_gib": "{:.3g} GiB"},
}
LEFT, COLUMN_WIDTH, LONGEST_BAR, LINE = 80, 250, 125, 20


def read_jobs(path: Path) -> Jobs:
    jobs: Jobs = {}
    title = ""
    for line in path.read_text().splitlines():
        toolkit, _, rest = line.partition(" ")
        if line.startswith("#"):
            title = line.lstrip("# ")
        elif toolkit in COLOURS:
            pairs = (pair.partition("=") for pair in rest.split())
            figures = {name: float(value) for name, _, value in pairs}
            if not all(map(math.isfinite, figures.values())):
                raise ValueError(f"{title!r} has a figure that is no number")
            if jobs.setdefault(title, {}).setdefault(toolkit, figures) is not figures:
                raise ValueError(f"{toolkit} comes twice under {title!r}; give each job a title")
    if not jobs:
        raise ValueError("no line starts with Kaldi or Cortado; give beside_kaldi.py's output")
    return jobs


def text(x: float, y: float, words: str, weight: str = "normal") -> str:
    return f'<text x="{x:.1f}" y="{y}" font-weight="{weight}">{html.escape(words)}</text>'


def draw_job(title: str, job: dict[str, dict[str, float]], top: int) -> Iterator[str]:
    """Each pair of bars starts at zero, and has a scale of its own."""
    yield text(10, top, title, "bold")
    for row, (toolkit, figures) in enumerate(job.items(), 1):
        y = top + row * LINE
        yield text(10, y, toolkit)
        for column, formats in enumerate(COLUMNS.values()):
            for name in [name for name in formats if name in figures][:1]:
                most = max(other.get(name, 0) for other in job.values())
                x = LEFT + column * COLUMN_WIDTH
                width = LONGEST_BAR * max(figures[name], 0) / most if most > 0 else 0
                place = f'x="{x}" y="{y - 12}" width="{width:.1f}" height="14"'
                yield f'<rect {place} fill="{COLOURS[toolkit]}"/>'
                yield text(x + width + 5, y, formats[name].format(figures[name]))


def draw(jobs: Jobs) -> str:
    shapes = [text(LEFT + i * COLUMN_WIDTH, LINE, name) for i, name in enumerate(COLUMNS)]
    top = 2 * LINE + LINE // 2
    for title, job in jobs.items():
        shapes += draw_job(title, job, top)
        top += (len(job) + 1) * LINE + LINE // 2
    size = f'width="{LEFT + len(COLUMNS) * COLUMN_WIDTH - 50}" height="{top - LINE // 2}"'
    style = 'font-family="sans-serif" font-size="13"'
    opening = f'<svg xmlns="http://www.w3.org/2000/svg" {size} {style}>'
    return "\n".join([opening, f'<rect {size} fill="white"/>', *shapes, "</svg>"])


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("figures", type=Path)
    figures = parser.parse_args().figures
    try:
        print(draw(read_jobs(figures)))
    except (OSError, ValueError) as error:
        print(f"draw_chart.py: ERROR: {figures}: {error}.", file=sys.stderr)
        return 1
    return 0


if __name__ == "__main__":
    sys.exit(main())
