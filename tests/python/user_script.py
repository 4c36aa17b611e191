"""Ordinary use of the package, on which `mypy --strict` must find nothing. It is not run."""

import memseam
import numpy as np
from memseam import Flag, reads, writes

array = memseam.host_alloc((4, 8), np.float32)
with memseam.Device() as device, device.wrap(array, Flag.TRACK | Flag.PIN) as buffer:
    kernel = device.kernel("k", opencl="", constants={0: 16}, group=(8, 8))
    out = device.alloc(buffer.shape, buffer.dtype)
    kernel(buffer.size, reads(buffer.T, strided=True), writes(out), 2, 0.5, (1, 2), np.uint32(3))
    kernel((8, 4), memseam.local(64, "f4"), memseam.uniform(array), b"raw")
    out[0, :2] = [1, 2]
    out.reshape(2, -1).view(np.uint32)[1].sort()
    out.copy_from(array)
    total: float = float(np.asarray(out).sum() + np.sum(out) + out.host_access(write=False)[0, 0])
    rows: int = len(out) + out.nbytes + out.ndim

    step = memseam.Variable(0.1)
    with device.record() as recording:
        kernel(1, step)
    step.value = 0.2
    recording.replay()

    with device.image("RGBA8", 8, 4) as image:
        memseam.convert(image, memseam.Pixels(out, "hw"))
        kernel(1, memseam.sampled(image, "linear", "repeat"), writes(image))
    weights: dict[str, memseam.View] = device.load_safetensors("model.safetensors")
    with weights["bias"].lend(write=False) as loan:
        print(np.from_dlpack(loan), np.array_equal(out, array))
    done: bool = device.submit(timed=True).wait(1.0)
    kernel(1, {1})  # type: ignore[arg-type]
