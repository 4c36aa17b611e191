"""Times an array's round trip through PyTorch while another stream runs unrelated work.

The exit status is 1 if a result is wrong.
"""

import argparse
import statistics
import time
from collections.abc import Callable

import memseam
import numpy as np
import torch


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--mib", type=int, default=64, help="the array's size")
    parser.add_argument("--cycles", type=int, default=800_000_000, help="of the unrelated work")
    parser.add_argument("--rounds", type=int, default=3, help="after the first")
    options = parser.parse_args()
    array = np.zeros(options.mib << 18, np.int32)
    device = memseam.Device("cuda")
    buffer, host = device.wrap(array), torch.from_numpy(array)
    used, unrelated = torch.cuda.Stream(), torch.cuda.Stream()

    def lend(stream: torch.cuda.Stream | None) -> None:
        with buffer.lend(stream=stream) as loan:
            torch.from_dlpack(loan).add_(1)

    ways: dict[str, Callable[[], object]] = {
        "PyTorch's own copies": lambda: host.copy_(host.cuda().add_(1)),
        "lend()": lambda: lend(None),
        "lend(stream=stream)": lambda: lend(used),
    }
    print(f"{device.name}, {options.mib} MiB, median milliseconds")
    for name, way in ways.items():
        array[:] = 0
        times = []
        for _ in range(options.rounds + 1):
            with torch.cuda.stream(unrelated):
                torch.cuda._sleep(options.cycles)
            start = time.perf_counter()
            with torch.cuda.stream(used):
                way()
            times.append(time.perf_counter() - start)
            torch.cuda.synchronize()
        if (array != len(times)).any():
            raise SystemExit("a result is wrong")
        print(f"{name:24}{statistics.median(times[1:]) * 1e3:9.2f}", flush=True)


if __name__ == "__main__":
    main()
