"""Reads what bench/run.py or `memseam bench --json` wrote."""

import json
import sys
from pathlib import Path
from typing import Any

Run = dict[str, Any]
Row = dict[str, Any]
API_NAMES = {"cuda": "CUDA", "opencl": "OpenCL", "vulkan": "Vulkan", "metal": "Metal", "cpu": "CPU"}


def parse(text: str) -> Any:
    """A run of `memseam bench` that was cut off ends after a row, and is marked as `cut_off`."""
    try:
        return json.loads(text)
    except ValueError:
        return json.loads(text + '], "cut_off": true}')


def read(paths: list[Path]) -> tuple[list[Run], list[Row]]:
    """The runs of memseam, and the rows of the other libraries."""
    runs: list[Run] = []
    peers: list[Row] = []
    for path in paths:
        try:
            found = parse(path.read_text(encoding="utf-8"))
        except (OSError, ValueError) as error:
            sys.exit(f"{path}: {error}")
        if not isinstance(found, dict) or not ("rows" in found or "runs" in found):
            sys.exit(f"{path}: this is not the output of bench/run.py or memseam bench --json")
        runs += found.get("runs", [found])
        peers += found.get("peers", [])
    return runs, peers


def measured_rows(run: Run, group: str) -> list[Row]:
    return [row for row in run["rows"] if row["group"] == group and "seconds" in row]


def size_text(size: float) -> str:
    for unit in ("bytes", "KiB", "MiB"):
        if size < 1024:
            return f"{size:g} {unit}"
        size /= 1024
    return f"{size:g} GiB"


def time_text(seconds: float) -> str:
    scale, unit = (1e6, "µs") if seconds < 1e-3 else (1e3, "ms")
    value = seconds * scale
    return f"{value:,.{0 if value >= 100 else 1 if value >= 10 else 2}f} {unit}"


def job_title(row: Row) -> str:
    """A row of the group jobs, in words."""
    size = size_text(row["bytes"])
    titles = {
        f"frames, {size}": f"A frame of {size}, up and down",
        "tiles, malloc": f"{size} in and out, in 32 tiles",
        "tiles, allocated": "The tiles in allocated memory",
        "arrays of 128 KiB": f"{row['bytes'] >> 17:,} arrays of 128 KiB, up",
        "upload, 1 thread": f"{size} up, with one copy thread",
        "upload, 4 threads": f"{size} up, with four copy threads",
        "download, untouched": f"{size} down, into untouched memory",
        "latency, 95th percentile": f"A {size} trip beside large uploads (p95)",
        "solver, 100 steps": f"100 solver steps on 2 x {size_text(row['bytes'] / 2)}",
    }
    return titles.get(row["name"], str(row["name"]))
