#!/usr/bin/env python3
"""Draws a history of GPU memory, from --cuda-memory-history or a failure, as an SVG picture."""

import argparse
import html
import sys
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

COLUMNS = ["seconds", "event", "address", "bytes", "stream", "owner", "place", "live", "held"]
COLOURS = ("#1f6fb4", "#e08214", "#2f9e44", "#9b59b6", "#17a2b8", "#c2a019", "#d6608f", "#999")
OTHERS = "others"
LEFT, TOP, WIDTH, HEIGHT = 70, 40, 720, 320
MIB = 2**20


class Event(NamedTuple):
    seconds: float
    kind: str
    address: str
    size: int
    owner: str
    held: int


class Moment(NamedTuple):
    x: int
    live: Counter[str]
    held: int


def read_events(path: Path) -> list[Event]:
    """A last line that was cut off is left out."""
    with path.open(errors="replace") as file:
        if file.readline().rstrip("\n").split("\t") != COLUMNS:
            raise ValueError("it is not a history; give a file from --cuda-memory-history")
        events = []
        for number, line in enumerate((line for line in file if line.endswith("\n")), 2):
            try:
                seconds, kind, address, size, _, owner, _, _, held = line.split("\t")
                events.append(Event(float(seconds), kind, address, int(size), owner, int(held)))
            except ValueError:
                raise ValueError(f"line {number} is damaged; remove it") from None
    if not events:
        raise ValueError("it has no events")
    return events


def live_at_start(events: list[Event]) -> Counter[str]:
    """The blocks whose allocation is older than the history."""
    live: Counter[str] = Counter()
    allocated = set()
    for event in events:
        if event.kind == "allocate":
            allocated.add(event.address)
        elif event.kind == "earlier" or (event.kind == "free" and event.address not in allocated):
            live[event.owner] += event.size
    return live


def moments(events: list[Event], live: Counter[str], xs: list[int]) -> Iterator[Moment]:
    """For each column of pixels that has events, its fullest moment and its last."""
    total, most, fullest = sum(live.values()), -1, live
    held = 0
    for i, (event, x) in enumerate(zip(events, xs)):
        change = {"allocate": event.size, "free": -event.size}.get(event.kind, 0)
        live[event.owner] += change
        total, held = total + change, max(held, event.held)
        if total > most:
            most, fullest = total, live.copy()
        if i + 1 == len(events) or xs[i + 1] != x:
            yield Moment(x, fullest, held)
            yield Moment(x + 1, live.copy(), event.held)
            most, held = -1, 0


def draw(title: str, everything: list[Event], by_event: bool) -> Iterator[str]:
    events = [event for event in everything if event.kind != "earlier"] or everything
    places = [i if by_event else event.seconds for i, event in enumerate(events)]
    first, span = places[0], (places[-1] - places[0]) or 1
    xs = [LEFT + int((WIDTH - 1) * (place - first) / span) for place in places]
    points = list(moments(events, live_at_start(everything), xs))
    peaks: Counter[str] = Counter()
    for point in points:
        peaks |= point.live
    owners = [owner for owner, _ in peaks.most_common(len(COLOURS) - 1)]
    most_live, most_held = max(sum(p.live.values()) for p in points), max(p.held for p in points)
    top = max(most_live, most_held, 1)

    def y_of(size: float) -> str:
        return f"{TOP + HEIGHT * (1 - size / top):.1f}"

    def steps(sizes: list[int]) -> str:
        return "".join(f"H{point.x}V{y_of(size)}" for point, size in zip(points, sizes))

    def label(x: float, y: object, text: str, style: str = "") -> str:
        return f'<text x="{x:.0f}" y="{y}" {style}>{html.escape(text)}</text>'

    legend_width = 160 + 7 * max(map(len, owners), default=0)
    size = f'width="{LEFT + WIDTH + legend_width}" height="{TOP + HEIGHT + 50}"'
    yield f'<svg xmlns="http://www.w3.org/2000/svg" {size} font-family="sans-serif" font-size="12">'
    yield '<rect width="100%" height="100%" fill="white"/>'
    summary = f"at most {most_live / MIB:.1f} MiB live and {most_held / MIB:.1f} MiB held"
    yield label(LEFT, 20, f"{title}: {summary}", 'font-size="14"')
    for step in range(5):
        y, x = y_of(top * step / 4), LEFT + WIDTH * step / 4
        yield f'<path d="M{LEFT} {y}h{WIDTH}" stroke="#ddd"/>'
        yield label(LEFT - 6, y, f"{top * step / 4 / MIB:.0f} MiB", 'text-anchor="end"')
        place = first + span * step / 4
        tick = f"event {place:.0f}" if by_event else f"{place:.2f} s"
        yield label(x, TOP + HEIGHT + 20, tick, 'text-anchor="middle"')

    # Each band is drawn down to the axis, the highest first.
    origin, legend = f"M{LEFT} {y_of(0)}", LEFT + WIDTH + 24
    for count in range(min(len(peaks), len(COLOURS)), 0, -1):
        named = count <= len(owners)
        sizes = [sum(p.live[o] for o in (owners[:count] if named else p.live)) for p in points]
        colour = f'fill="{COLOURS[count - 1]}"'
        yield f'<path d="{origin}{steps(sizes)}V{y_of(0)}Z" {colour}/>'
        text = f"{owners[count - 1]}, {peaks[owners[count - 1]] / MIB:.1f} MiB" if named else OTHERS
        yield label(legend, TOP + 10 + 20 * count, f"■ {text}", colour)
    yield f'<path d="{origin}{steps([p.held for p in points])}" fill="none" stroke="black"/>'
    yield label(legend, TOP + 10, "— held")
    for x, event in {x: e for x, e in zip(xs, events) if e.kind == "fail"}.items():
        yield f'<path d="M{x} {TOP}v{HEIGHT}" stroke="red"/>'
        text = f"no room for {event.size / MIB:.1f} MiB of {event.owner}"
        yield label(x, TOP - 4, text, 'fill="red" text-anchor="middle"')
    yield "</svg>"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("history", type=Path)
    parser.add_argument("picture", type=Path)
    parser.add_argument("--by-event", action="store_true", help="space events evenly, not by time")
    args = parser.parse_args()
    try:
        lines = list(draw(args.history.name, read_events(args.history), args.by_event))
        args.picture.write_text("\n".join(lines) + "\n", encoding="utf-8")
    except (OSError, ValueError) as error:
        print(f"ERROR: cannot draw {args.history}: {error}.", file=sys.stderr)
        return 1
    return 0


if __name__ == "__main__":
    sys.exit(main())
