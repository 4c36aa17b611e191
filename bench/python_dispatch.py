"""Times queueing a kernel from Python, by memseam and by PyOpenCL with typed scalars.

The kernel takes two buffers and two scalars. The ways take turns in short bursts, with the wait off
the clock. A software driver's threads compete for the cores, so the calling thread's own CPU time
counts. The exit status is 1 if a result is wrong.
"""

import argparse
import statistics
import time
from collections.abc import Callable

import memseam
import numpy as np
import pyopencl as cl
from memseam import reads, writes

SOURCE = """kernel void add(global const float *a, global float *b, float s, uint n) {
    uint i = get_global_id(0);
    if (i < n) b[i] += a[i] * s;
}"""
COUNT, BURST = 64, 200


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=100)
    rounds = parser.parse_args().rounds
    ones, sums = np.ones(COUNT, np.float32), np.zeros(COUNT, np.float32)
    factor, count = np.float32(1), np.uint32(COUNT)

    device = memseam.Device("opencl")
    ours, a, b = device.kernel("add", opencl=SOURCE), device.wrap(ones), device.wrap(sums)
    same = [d for p in cl.get_platforms() for d in p.get_devices() if d.name.strip() == device.name]
    context = cl.Context(same[:1])
    queue = cl.CommandQueue(context)
    theirs = cl.Kernel(cl.Program(context, SOURCE).build(), "add")
    theirs.set_scalar_arg_dtypes([None, None, np.float32, np.uint32])
    x, y = (cl.Buffer(context, cl.mem_flags.COPY_HOST_PTR, hostbuf=each) for each in (ones, sums))

    ways: dict[str, tuple[Callable[[], object], Callable[[], object]]] = {
        "PyOpenCL": (lambda: theirs(queue, (COUNT,), None, x, y, factor, count), queue.finish),
        "memseam, NumPy scalars": (
            lambda: ours(COUNT, reads(a), writes(b), factor, count),
            device.finish,
        ),
        "memseam, plain numbers": (
            lambda: ours(COUNT, reads(a), writes(b), 1, COUNT),
            device.finish,
        ),
    }
    times: dict[str, list[float]] = {name: [] for name in ways}
    for _ in range(rounds):
        for name, (call, wait) in ways.items():
            start = time.thread_time()
            for _ in range(BURST):
                call()
            times[name].append((time.thread_time() - start) / BURST)
            wait()
    cl.enqueue_copy(queue, ones, y)
    if (ones != rounds * BURST).any() or (sums != 2 * rounds * BURST).any():
        raise SystemExit("a result is wrong")
    print(f"{device.name}, PyOpenCL {cl.VERSION_TEXT}, microseconds for a call")
    print(f"{'':24}{'best':>7}{'median':>7}")
    peer = statistics.median(times["PyOpenCL"])
    for name, seconds in times.items():
        median = statistics.median(seconds)
        print(f"{name:24}{min(seconds) * 1e6:7.2f}{median * 1e6:7.2f}{median / peer:7.2f}x")


if __name__ == "__main__":
    main()
