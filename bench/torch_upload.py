"""Times a NumPy array's way to a PyTorch CUDA tensor, by PyTorch alone and by memseam.

The array changes before every round, and every tensor is compared with it in full, off the clock.
The exit status is 1 if one differs.
"""

import argparse
import contextlib
import mmap
import statistics
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager
from functools import partial

import memseam
import numpy as np
import torch
from memseam import Flag

Way = Callable[[], AbstractContextManager[torch.Tensor]]
WORDS_PER_PAGE = mmap.PAGESIZE // 4


class Subject:
    """The array, and a copy on the GPU that is edited alike and owes nothing to memseam."""

    def __init__(self, size: int, rounds: int) -> None:
        self.array = np.arange(size // 4, dtype=np.int32)
        self.expected = torch.arange(size // 4, dtype=torch.int32, device="cuda")
        self.rounds = rounds
        self.random = np.random.default_rng(1)

    def edit(self, fraction: float) -> float:
        """Changes one word in some pages, and returns the seconds that the stores took."""
        pages = self.array.size // WORDS_PER_PAGE
        chosen = self.random.choice(pages, max(1, round(pages * fraction)), replace=False)
        places = np.sort(chosen) * WORDS_PER_PAGE
        start = time.perf_counter()
        self.array[places] += 1
        seconds = time.perf_counter() - start
        self.expected[torch.from_numpy(places).cuda()] += 1
        torch.cuda.synchronize()
        return seconds

    def once(self, way: Way) -> float:
        """Seconds until the tensor is complete, plus those for giving it up."""
        start = time.perf_counter()
        with way() as tensor:
            torch.cuda.synchronize()
            arrived = time.perf_counter()
            if not torch.equal(tensor, self.expected):
                raise SystemExit("the tensor differs from the array")
            del tensor
            checked = time.perf_counter()
        return arrived - start + time.perf_counter() - checked

    def measure(self, way: Way, fraction: float = 1.0) -> tuple[float, float, float]:
        """The first round, the median of the later ones, and the median edit."""
        edits, times = zip(*((self.edit(fraction), self.once(way)) for _ in range(self.rounds + 1)))
        return times[0], statistics.median(times[1:]), statistics.median(edits[1:])


@contextlib.contextmanager
def lent(buffer: memseam.Buffer) -> Iterator[torch.Tensor]:
    with buffer.lend(write=False) as loan:
        yield torch.from_dlpack(loan)


@contextlib.contextmanager
def wrapped_and_lent(device: memseam.Device, subject: Subject) -> Iterator[torch.Tensor]:
    with device.wrap(subject.array) as buffer, buffer.lend(write=False) as loan:
        yield torch.from_dlpack(loan)


@contextlib.contextmanager
def cloned(device: memseam.Device, subject: Subject) -> Iterator[torch.Tensor]:
    with device.wrap(subject.array) as buffer, buffer.lend(write=False) as loan:
        tensor = torch.from_dlpack(loan).clone()
    yield tensor


def compare(device: memseam.Device, mib: int, rounds: int) -> None:
    subject = Subject(mib << 20, rounds)
    host = torch.from_numpy(subject.array)

    plain = subject.measure(lambda: contextlib.nullcontext(host.cuda()))
    pinned = subject.measure(lambda: contextlib.nullcontext(host.pin_memory().cuda()))
    print(f"{device.name}, PyTorch {torch.__version__}, {mib} MiB, milliseconds")
    print(f"{'':36}{'first':>9}{'median':>9}{'edit':>9}{'vs .cuda()':>12}{'vs pinned':>11}")

    def report(name: str, result: tuple[float, float, float]) -> None:
        times = "".join(f"{seconds * 1e3:9.3f}" for seconds in result)
        ratios = f"{plain[1] / result[1]:11.2f}x{pinned[1] / result[1]:10.2f}x"
        print(f"{name:36}{times}{ratios}", flush=True)

    report("from_numpy(a).cuda()", plain)
    report("from_numpy(a).pin_memory().cuda()", pinned)
    report(
        "wrap, lend and release each time",
        subject.measure(partial(wrapped_and_lent, device, subject)),
    )
    report("the same, with a clone to keep", subject.measure(partial(cloned, device, subject)))
    for name, flags, fraction in (
        ("wrapped once", Flag.NONE, 1.0),
        ("wrapped once, PIN", Flag.PIN, 1.0),
        ("TRACK, 0.1% of pages edited", Flag.TRACK, 0.001),
        ("TRACK | PIN, 0.1% of pages edited", Flag.TRACK | Flag.PIN, 0.001),
    ):
        with device.wrap(subject.array, flags) as buffer:
            report(name, subject.measure(partial(lent, buffer), fraction))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--mib", type=int, nargs="+", default=[1, 8, 1024], help="the array's size")
    parser.add_argument("--rounds", type=int, help="after the first; by default from 5 to 50")
    options = parser.parse_args()
    device = memseam.Device("cuda")
    print(f"tracking: {memseam.tracking_problem() or 'works'}")
    for mib in options.mib:
        compare(device, mib, options.rounds or min(max(1024 // mib, 5), 50))
    print("Every tensor equalled the array.")


if __name__ == "__main__":
    main()
