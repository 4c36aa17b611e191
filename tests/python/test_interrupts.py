"""Ctrl-C ends a wait at once, and the work goes on."""

import signal
import subprocess
import sys
import threading

import memseam
import numpy as np
import pytest
from conftest import CPU_KERNEL, only_on

WAITS = {
    "finish": lambda device, buffer: device.finish(),
    "drain": lambda device, buffer: device.drain(),
    "ticket": lambda device, buffer: device.submit().wait(60),
    "host_access": lambda device, buffer: buffer.host_access(),
    "asarray": lambda device, buffer: np.asarray(buffer),
    "release": lambda device, buffer: buffer.release(),
    "wrap again": lambda device, buffer: device.wrap(buffer.array),
    "lend": lambda device, buffer: buffer.lend(),
    "close": lambda device, buffer: device.close(),
}


@pytest.mark.parametrize("wait", WAITS)
def test_a_wait_ends(cpu, wait):
    go = threading.Event()

    def slow(bounds, args):
        args[0][0] = 1 if go.wait(30) else 2

    words = np.zeros(1, np.uint32)
    buffer = cpu.wrap(words, memseam.Flag.MIRROR)
    cpu.kernel("slow", cpu=CPU_KERNEL(slow))(1, memseam.writes(buffer))
    with pytest.raises(KeyboardInterrupt), cpu, buffer:
        threading.Timer(0.02, signal.raise_signal, [signal.SIGINT]).start()
        WAITS[wait](cpu, buffer)
    go.set()
    buffer.release()
    assert words[0] == 1


def test_the_program_ends(device):
    only_on(device, "cpu")
    script = """
import ctypes, signal, threading, time, memseam, numpy as np
with memseam.Device("cpu") as device, device.wrap(np.zeros(4)) as buffer:
    device.kernel("slow", cpu=ctypes.CFUNCTYPE(None)(lambda: time.sleep(100)))(1, memseam.writes(buffer))
    threading.Timer(0.02, signal.raise_signal, [signal.SIGINT]).start()
    device.finish()
"""
    result = subprocess.run(
        [sys.executable, "-c", script], capture_output=True, timeout=50, check=False
    )
    assert result.stderr.rstrip().endswith(b"KeyboardInterrupt")
