#!/usr/bin/env python3
"""Prints the tables of docs/performance.md from the JSON of bench/run.py or `memseam bench`."""

import argparse
from collections.abc import Callable
from pathlib import Path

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

Cell = Callable[[Run], str]
MISSING = "-"
LINK, WHOLE, DEVICE_COPY = "The link", "A whole pinned upload", "A device copy"


def number(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 else f"{value:.1f}" if value >= 2 else f"{value:.2f}"


def ratio(row: Row) -> str:
    return number(row["ratio"]) if "ratio" in row else MISSING


def milliseconds(row: Row) -> str:
    return number(1e3 * row["seconds"])


def cpu_milliseconds(row: Row) -> str:
    return number(1e3 * row["cpu_seconds"])


def cell(group: str, *names: str, show: Callable[[Row], str] = ratio) -> Cell:
    """The rows of these names, or with no name the group's first."""

    def text(run: Run) -> str:
        rows = [row for row in run["rows"] if row["group"] == group]
        found: list[Row] = [
            next((row for row in rows if row["name"] == name), {}) for name in names
        ]
        return ", ".join(
            "failed" if "error" in row else show(row) if "seconds" in row else MISSING
            for row in found or rows[:1] or [{}]
        )

    return text


def both_kinds(group: str, name: str) -> Cell:
    return cell(group, f"{name}, SEAM_PIN", f"{name}, malloc")


def round_trip(group: str, choose: Callable[[list[Row]], Row]) -> Cell:
    def text(run: Run) -> str:
        rows = [row for row in run["rows"] if row["group"] == group and row["unit"] == "us"]
        if any("error" in row for row in rows):
            return "failed"
        rows = [row for row in rows if "ratio" in row]
        return f"{ratio(choose(rows))} at {size_text(choose(rows)['bytes'])}" if rows else MISSING

    return text


def worst(rows: list[Row]) -> Row:
    return min(rows, key=lambda row: row["ratio"])


KINDS = "`SEAM_PIN`, `malloc`"
SPEED: list[tuple[str, str, Cell]] = [
    ("Upload from `malloc` memory", LINK, cell("upload", "malloc")),
    ("The same by the plain call", LINK, cell("link", "plain upload")),
    ("Download to `malloc` memory", LINK, cell("download", "malloc")),
    ("The same by the plain call", LINK, cell("link", "plain download")),
    ("Upload: allocated, `SEAM_PIN`", LINK, cell("upload", "allocated", "SEAM_PIN")),
    ("Download: allocated, `SEAM_PIN`", LINK, cell("download", "allocated", "SEAM_PIN")),
    ("The API's own pinned copy: up, down", LINK, cell("link", "pinned upload", "pinned download")),
    *(
        (f"Tracked frame, {share} of pages edited: {KINDS}", WHOLE, both_kinds("tracked", share))
        for share in ("0.1%", "1%", "5%", "10%", "100%")
    ),
    (f"Tracked frame, a changing share: {KINDS}", WHOLE, both_kinds("tracked", "changing")),
    (
        f"Manual ranges, 1%, each declared as it is edited: {KINDS}",
        WHOLE,
        both_kinds("manual", "1%"),
    ),
    (
        f"Manual ranges, 1%, all declared and then edited: {KINDS}",
        WHOLE,
        both_kinds("manual", "1%, declared first"),
    ),
    ("Triple-buffered 4K frames", "The link, both ways", cell("stream")),
    ("Round trip, at its worst size", "The plain calls", round_trip("round-trip", worst)),
    ("The same on two cores", "The plain calls", round_trip("cores", worst)),
    (
        "Round trip, at the largest size",
        "The plain calls",
        round_trip("round-trip", lambda rows: rows[-1]),
    ),
    (
        "A dispatch whose buffer is up to date: queued, with a wait",
        "A raw launch",
        cell("dispatch", "one of many in a queue", "with a wait"),
    ),
    ("Loading a cached file", "`read` and a plain copy", cell("file")),
    ("Loading a cold file", "The disk, by direct reads", cell("file", "load a cold file")),
    ("RGB bytes to planar float", DEVICE_COPY, cell("convert", "RGB bytes to planar float")),
    ("Packed half to planar float", DEVICE_COPY, cell("convert", "packed half to planar float")),
    (
        "RGB float to planar float, by the general kernel",
        DEVICE_COPY,
        cell("convert", "RGB float to planar float"),
    ),
    ("A replay of 1,000 small kernels", "Raw launches", cell("replay")),
    ("Sort-unique of up to 16 Mi keys", "Download, `std::sort`, upload", cell("sort")),
    ("A pooled allocate and release", "The driver's calls", cell("pool")),
]

CORES: list[tuple[str, Cell]] = [
    (
        f"{way.capitalize()}: 2, 4, 8 cores",
        cell("cores", *(f"{way}, {count} cores" for count in (2, 4, 8))),
    )
    for way in ("upload", "download")
]

CPU_TIME: list[tuple[str, Cell]] = [
    line
    for way in ("upload", "download")
    for line in (
        (
            f"{way.capitalize()}: `malloc`, allocated, `SEAM_PIN`",
            cell(way, "malloc", "allocated", "SEAM_PIN", show=cpu_milliseconds),
        ),
        (
            "The same by the raw API: plain, pinned",
            cell("link", f"plain {way}", f"pinned {way}", show=cpu_milliseconds),
        ),
    )
]

STARTING: list[tuple[str, Cell]] = [
    ("Opening the device", cell("open", "open the device", show=milliseconds)),
    ("Wrapping, and the first upload", cell("open", "wrap and first upload", show=milliseconds)),
    (
        "The second upload",
        cell("open", "wrap and first upload", show=lambda row: milliseconds(row["reference"])),
    ),
    ("The first sparse frame", cell("open", "first sparse upload", show=milliseconds)),
    (
        "The second sparse frame",
        cell("open", "first sparse upload", show=lambda row: milliseconds(row["reference"])),
    ),
]


def print_table(heads: list[str], lines: list[list[str]]) -> None:
    if lines:
        print(f"\n| {' | '.join(heads)} |\n|{'---|' * len(heads)}")
    for line in lines:
        print(f"| {' | '.join(line)} |")


def print_by_api(heads: list[str], lines: list[tuple[list[str], Cell]], runs: list[Run]) -> None:
    """Leaves out the lines that no run has."""
    figures = [(words, [text(run) for run in runs]) for words, text in lines]
    print_table(
        heads + [API_NAMES[run["api"]] for run in runs],
        [words + cells for words, cells in figures if "".join(cells).strip(MISSING + ", ")],
    )


def job_line(row: Row) -> list[str]:
    if "seconds" not in row:
        return [job_title(row), MISSING, "failed" if "error" in row else MISSING, *[MISSING] * 4]
    ways = [row.get("reference"), row, row.get("tuned")]
    return [
        job_title(row),
        *(time_text(way["seconds"]) if way else MISSING for way in ways),
        ratio(row),
        number(row["tuned_ratio"]) if "tuned" in row else MISSING,
        ", ".join(time_text(way["cpu_seconds"]) if way else MISSING for way in ways),
    ]


def print_jobs(run: Run) -> None:
    tuned = "Tuned CUDA" if run["link"] == "cuda" else "Pinned calls"
    times = [f"Job, through {API_NAMES[run['api']]}", "Plain calls", "memseam", tuned]
    print_table(
        [*times, "Against plain", "Against tuned", "CPU time of the three"],
        [job_line(row) for row in run["rows"] if row["group"] == "jobs"],
    )


def link_seconds(run: Run, way: str) -> float | None:
    rows = measured_rows(run, way)
    return next((row["reference"]["seconds"] for row in rows if "reference" in row), None)


def peer_line(row: Row, runs: list[Run]) -> list[str]:
    way = row["name"].split()[0]
    link = next((link_seconds(run, way) for run in runs if run["api"] == row["api"]), None)
    return [
        f"{row['peer']} on {API_NAMES[row['api']]}",
        row["name"].capitalize(),
        number(row["bytes"] / row["seconds"] / 1e9),
        number(link / row["seconds"]) if link else MISSING,
        cpu_milliseconds(row),
    ]


def shared_lines(runs: list[Run]) -> list[list[str]]:
    return [
        [f"{run['device']} ({API_NAMES[run['api']]})", size_text(run["size"]), ratio(row)]
        for run in runs
        for row in measured_rows(run, "shared")
        if row["name"] == "a frame"
    ]


def print_notes(run: Run) -> None:
    notes = [run["device"], run["host"], size_text(run["size"])]
    for way in ("upload", "download"):
        if seconds := link_seconds(run, way):
            notes.append(f"the link's {way} {run['size'] / seconds / 1e9:.1f} GB/s")
    if run["tracking_problem"]:
        notes.append(f"no tracking: {run['tracking_problem']}")
    if run.get("cut_off"):
        notes.append("cut off")
    notes += [f"{row['group']} failed: {row['error']}" for row in run["rows"] if "error" in row]
    print(f"- {API_NAMES[run['api']]}: {'; '.join(notes)}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="+", type=Path)
    runs, peers = read(parser.parse_args().files)
    for run in runs:
        print_notes(run)
    for run in runs:
        print_jobs(run)
    columns = [run for run in runs if any(row["group"] != "shared" for row in run["rows"])]
    print_by_api(["Work", "Reference"], [([work, to], text) for work, to, text in SPEED], columns)
    print_table(
        ["Library", "Way, with `malloc` memory", "GB/s", "Against the link", "CPU milliseconds"],
        [peer_line(row, columns) for row in peers],
    )
    for head, lines in (
        ("`malloc` memory, against the link", CORES),
        ("CPU milliseconds", CPU_TIME),
        ("Milliseconds", STARTING),
    ):
        print_by_api([head], [([words], text) for words, text in lines], columns)
    print_table(
        ["A frame on shared memory", "Size", "Against hand-written zero copy"], shared_lines(runs)
    )


if __name__ == "__main__":
    main()
