#!/usr/bin/env python3
"""Plots the JSON of `memseam bench`: the everyday jobs, and frame time against pages edited."""

import argparse
import sys
from collections import defaultdict
from pathlib import Path

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, LogLocator, NullFormatter, PercentFormatter
from results import (
    API_NAMES,
    Row,
    Run,
    job_title,
    measured_rows,
    read,
    size_text,
    time_text,
)

Lines = dict[str, dict[float, float]]  # label, then x, then y
BAR_HEIGHT = 0.27  # of the room for one job


def ways_of(row: Row) -> list[tuple[str, str, Row]]:
    """The label, colour and figures of each way to do a job, from top to bottom."""
    ways = [("memseam", "#0969da", row)]
    if plain := row.get("reference"):
        ways.insert(0, (plain["name"], "#e8923a", plain))
    if tuned := row.get("tuned"):
        ways.append((tuned["name"], "#c3c9d0", tuned))
    return ways


def draw_jobs(axes: Axes, rows: list[Row]) -> None:
    """Times span five powers of ten, so a bar is a share of the speed of its job's fastest way."""
    for place, row in enumerate(rows):
        ways = ways_of(row)
        fastest = min(figures["seconds"] for _, _, figures in ways)
        for index, (label, colour, figures) in enumerate(ways):
            y = place + BAR_HEIGHT * (index - (len(ways) - 1) / 2)
            bar = axes.barh(y, fastest / figures["seconds"], BAR_HEIGHT, color=colour, label=label)
            weight = "bold" if figures is row else "normal"
            axes.bar_label(bar, [time_text(figures["seconds"])], padding=3, size=9, weight=weight)
    axes.set_yticks(range(len(rows)), [job_title(row) for row in rows])
    axes.set(xlim=(0, 1.13), ylim=(len(rows) - 0.5, -0.5), xticks=(0, 0.25, 0.5, 0.75, 1))
    axes.set_xlabel("Speed, as a share of the fastest way. Longer is better")
    axes.xaxis.set_major_formatter(PercentFormatter(1))
    axes.tick_params(axis="y", length=0)
    axes.spines[["top", "right"]].set_visible(False)


def plot_jobs(runs: list[Run]) -> Figure | None:
    """Draws the first run that has the rows."""
    run = next((run for run in runs if measured_rows(run, "jobs")), None)
    if not run:
        return None
    rows = measured_rows(run, "jobs")
    figure = Figure(figsize=(8.8, 1.2 + 0.52 * len(rows)), dpi=150, layout="constrained")
    axes = figure.subplots()
    draw_jobs(axes, rows)
    bars = {label: bar for bar, label in zip(*axes.get_legend_handles_labels())}
    axes.legend(bars.values(), bars, ncols=3, loc="lower left", bbox_to_anchor=(0, 1), frameon=False)
    figure.suptitle(f"{run['device']}, through {API_NAMES[run['api']]}", parse_math=False)
    return figure


def frame_lines(run: Run) -> Lines:
    """Milliseconds by the percentage of pages edited."""
    lines: Lines = defaultdict(dict)
    for row in measured_rows(run, "tracked"):
        if "share" not in row:
            continue
        percent = 100 * row["share"]
        lines[f"memseam, {row['series']}"][percent] = 1e3 * row["seconds"]
        if reference := row.get("reference"):
            lines[reference["name"]][percent] = 1e3 * reference["seconds"]
    return lines


def draw_frames(axes: Axes, run: Run) -> None:
    for name, points in sorted(frame_lines(run).items()):
        style = "o-" if name.startswith("memseam") else "k.--"
        axes.plot(list(points), list(points.values()), style, label=name)
    axes.set(xscale="log", yscale="log", ylabel="Milliseconds a frame")
    axes.set_xlabel(f"Pages edited, of {size_text(run['size'])}")
    axes.xaxis.set_major_formatter(FuncFormatter(lambda percent, _: f"{percent:g}%"))
    axes.yaxis.set_major_locator(LogLocator(subs=(1, 2, 5)))
    axes.yaxis.set_major_formatter(FuncFormatter(lambda time, _: f"{time:g}"))
    axes.yaxis.set_minor_formatter(NullFormatter())
    axes.set_title(f"{run['api']}: {run['device']}", fontsize="medium", parse_math=False)
    axes.grid(alpha=0.3)
    axes.legend()
    axes.label_outer()


def plot_frames(runs: list[Run]) -> Figure | None:
    """One panel for each run that has the rows."""
    runs = [run for run in runs if frame_lines(run)]
    if not runs:
        return None
    figure = Figure(figsize=(1 + 4.5 * len(runs), 4), layout="constrained")
    for axes, run in zip(figure.subplots(1, len(runs), sharey=True, squeeze=False)[0], runs):
        draw_frames(axes, run)
    return figure


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("runs", nargs="+", type=Path, help="from run.py or memseam bench --json")
    parser.add_argument("--out", type=Path, default=Path(), help="the folder for the plots")
    parser.add_argument("--format", choices=["svg", "png"], default="svg")
    options = parser.parse_args()
    runs, _ = read(options.runs)

    figures = {"jobs": plot_jobs(runs), "frames": plot_frames(runs)}
    if not any(figures.values()):
        sys.exit("nothing to plot: run memseam bench with the groups jobs and tracked")
    options.out.mkdir(parents=True, exist_ok=True)
    for name, figure in figures.items():
        if figure:
            path = options.out / f"{name}.{options.format}"
            figure.savefig(path)
            print(path)


if __name__ == "__main__":
    main()
