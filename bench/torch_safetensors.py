"""Times a safetensors file's way to PyTorch CUDA tensors, by safetensors and by memseam.

The file is shaped like a transformer's, and is timed in the page cache and then, on Linux, out of
it. Neither side keeps device memory between rounds. Every tensor is compared off the clock, and the
exit status is 1 if one differs.
"""

import argparse
import os
import statistics
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import memseam
import torch
from safetensors.torch import load_file, save_file

Tensors = dict[str, torch.Tensor]
WIDTH = 1024
LAYER = [(WIDTH, WIDTH)] * 4 + [(4 * WIDTH, WIDTH)] * 3 + [(WIDTH,)] * 2  # 32 MiB of bfloat16


def evict(path: Path) -> None:
    with path.open("rb") as file:
        os.fsync(file.fileno())
        os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)


def timed(load: Callable[[], Tensors], expected: Tensors) -> float:
    torch.cuda.empty_cache()
    start = time.perf_counter()
    tensors = load()
    torch.cuda.synchronize()
    seconds = time.perf_counter() - start
    if not all(torch.equal(tensors[name], expected[name]) for name in expected):
        raise SystemExit("a tensor differs from the file's")
    return seconds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--mib", type=int, default=2048, help="the file's size")
    parser.add_argument("--rounds", type=int, default=3, help="after the first")
    parser.add_argument("--folder", default=".", help="for the file; not one in RAM")
    options = parser.parse_args()
    expected = {
        f"layer{layer}.part{part}": torch.randn(shape, dtype=torch.bfloat16, device="cuda")
        for layer in range(max(options.mib // 32, 1))
        for part, shape in enumerate(LAYER)
    }
    device = memseam.Device("cuda")
    device.pool_bytes = 0
    with tempfile.TemporaryDirectory(dir=options.folder) as folder:
        path = Path(folder, "model.safetensors")
        save_file(expected, path)
        size = path.stat().st_size
        ways: dict[str, Callable[[], Tensors]] = {
            "safetensors": lambda: load_file(path, device="cuda"),
            "memseam": lambda: {
                name: torch.from_dlpack(view)
                for name, view in device.load_safetensors(path).items()
            },
        }
        print(f"{device.name}, {len(expected)} tensors, {size >> 20} MiB, milliseconds")
        print(f"{'':20}{'first':>9}{'median':>9}{'GB/s':>7}{'vs safetensors':>16}")
        for state in ["cached", "cold"] if hasattr(os, "posix_fadvise") else ["cached"]:
            times: dict[str, list[float]] = {name: [] for name in ways}
            for _ in range(options.rounds + 1):
                for name, load in ways.items():
                    if state == "cold":
                        evict(path)
                    times[name].append(timed(load, expected))
                    device.finish()  # frees the tensors' memory
            peer = statistics.median(times["safetensors"][1:])
            for name, (first, *later) in times.items():
                median = statistics.median(later)
                figures = f"{first * 1e3:9.1f}{median * 1e3:9.1f}{size / median / 1e9:7.1f}"
                print(f"{f'{name}, {state}':20}{figures}{peer / median:15.1f}x", flush=True)
    print("Every tensor equalled the file's.")


if __name__ == "__main__":
    main()
