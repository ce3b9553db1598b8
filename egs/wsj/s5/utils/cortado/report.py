"""The training report: one page with a plot and a table of the objectives."""

import html
from collections.abc import Iterator
from pathlib import Path

from .files import read_rows, write_lines

SERIES = (("While training", "#888"), ("Training sample", "#1f6fb4"), ("Held out", "#d1491f"))
WIDTH, HEIGHT, MARGIN = 720, 360, 56
Objectives = dict[int, list[float]]


def read_objectives(folder: Path) -> Objectives:
    """By iteration. One that was repeated after an interruption counts once."""
    rows = read_rows(folder / "objectives.tsv")
    return dict(sorted({int(row[0]): [float(v) for v in row[1:]] for row in rows}.items()))


def _plot(objectives: Objectives) -> Iterator[str]:
    values = sorted(value for row in objectives.values() for value in row)
    # The first iterations would flatten the rest; they run off the bottom.
    low, high = values[len(values) // 20], values[-1] + 1e-6

    def x_of(iteration: int) -> float:
        return MARGIN + (WIDTH - 2 * MARGIN) * iteration / max(max(objectives), 1)

    def y_of(value: float) -> float:
        return 20 + (HEIGHT - MARGIN - 20) * min((high - value) / (high - low), 1.04)

    yield f'<svg viewBox="0 0 {WIDTH} {HEIGHT}" width="{WIDTH}" font-size="12" role="img">'
    for value in (low + (high - low) * step / 4 for step in range(5)):
        yield f'<path d="M{MARGIN} {y_of(value):.1f}H{WIDTH - MARGIN}" stroke="#ddd"/>'
        yield f'<text x="4" y="{y_of(value) + 4:.1f}">{value:.3f}</text>'
    for iteration in sorted({max(objectives) * step // 4 for step in range(5)}):
        yield f'<text x="{x_of(iteration):.1f}" y="{HEIGHT - 28}">{iteration}</text>'
    yield f'<text x="{WIDTH / 2}" y="{HEIGHT - 8}" text-anchor="middle">Iteration</text>'
    for i, (name, colour) in enumerate(SERIES):
        points = (f"{x_of(n):.1f},{y_of(row[i]):.1f}" for n, row in objectives.items() if row[i:])
        style = f'fill="none" stroke="{colour}" stroke-width="2"'
        yield f'<polyline points="{" ".join(points)}" {style}/>'
        yield f'<text x="{WIDTH - 180}" y="{HEIGHT - 120 + 18 * i}" fill="{colour}">{name}</text>'
    yield "</svg>"


def write_report(folder: Path, summary: str) -> None:
    objectives = read_objectives(folder)
    title = html.escape(f"Chain training in {folder}")
    lines = ['<!doctype html><meta charset="utf-8">', f"<title>{title}</title>"]
    lines += ['<body style="font-family: sans-serif">', f"<h1>{title}</h1>"]
    lines += [
        f"<p>{html.escape(summary)}</p>",
        "<p>Log-probability per frame; higher is better.</p>",
    ]
    lines += [*_plot(objectives), '<table cellpadding="4"><tr><th>Iteration']
    lines += [f"<th>{name}" for name, _ in SERIES]
    for iteration, row in objectives.items():
        lines.append(f"<tr><td>{iteration}" + "".join(f"<td>{value:.4f}" for value in row))
    write_lines(folder / "report.html", [*lines, "</table>"])
