"""The device that MEMSEAM_DEVICE names, and one kernel for every API."""

import ctypes
import shutil
import subprocess

import memseam
import numpy as np
import pytest

# add(words, count, step, amount) adds to every step-th word.
OPENCL = """
kernel void add(global uint *words, uint count, uint step, uint amount) {
    uint i = get_global_id(0);
    if (i < count) words[i * step] += amount;
}"""
CUDA = """
extern "C" __global__ void add(unsigned *words, unsigned count, unsigned step, unsigned amount) {
    unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < count) words[i * step] += amount;
}"""
METAL = """
#include <metal_stdlib>
using namespace metal;
kernel void add(device uint *words [[buffer(0)]], constant uint &count [[buffer(1)]],
                constant uint &step [[buffer(2)]], constant uint &amount [[buffer(3)]],
                uint i [[thread_position_in_grid]]) {
    if (i < count) words[i * step] += amount;
}"""
GLSL = """#version 450
layout(local_size_x = 64) in;
layout(binding = 0) buffer Words { uint words[]; };
layout(push_constant) uniform Values { uint count, stride, amount; };
void main() {
    uint i = gl_GlobalInvocationID.x;
    if (i < count) words[i * stride] += amount;
}"""

WORDS = ctypes.POINTER(ctypes.c_uint32)
CPU_KERNEL = ctypes.CFUNCTYPE(None, ctypes.POINTER(ctypes.c_size_t), ctypes.POINTER(WORDS))


@CPU_KERNEL
def add_on_cpu(bounds, args):
    words, count, step, amount = args[0], args[1][0], args[2][0], args[3][0]
    for i in range(bounds[0], min(bounds[3], count)):
        words[i * step] += amount


def only_on(device, *apis):
    if device.api not in apis:
        pytest.skip(f"this test is for {' and '.join(apis)}")


@pytest.fixture(scope="session")
def device():
    with memseam.Device() as opened:
        yield opened


@pytest.fixture
def cpu():
    with memseam.Device("cpu") as opened:
        yield opened


@pytest.fixture(params=[memseam.Flag.NONE, memseam.Flag.MIRROR], ids=["default", "mirror"])
def flags(request):
    return request.param


@pytest.fixture(scope="session")
def glsl(device, tmp_path_factory):
    """Compiles a shader, if the device needs it."""

    def compile_shader(source):
        if device.api != "vulkan":
            return None
        folder = tmp_path_factory.mktemp("glsl")
        (folder / "k.comp").write_text(source)
        glslang = shutil.which("glslang") or "glslangValidator"
        subprocess.run([glslang, "-V", "k.comp", "-o", "k.spv"], cwd=folder, check=True)
        return (folder / "k.spv").read_bytes()

    return compile_shader


@pytest.fixture(scope="session")
def kernel(device, glsl):
    return device.kernel(
        "add", opencl=OPENCL, cuda=CUDA, metal=METAL, spirv=glsl(GLSL), cpu=add_on_cpu, alignment=4
    )


@pytest.fixture
def add(kernel):
    """Queues adding to each element of a one-dimensional view of 32-bit integers."""

    def queue(view, amount):
        count, step = view.shape[0], abs(view.strides[0]) // 4
        kernel(count, memseam.writes(view, strided=True), *np.uint32([count, step, amount]))

    return queue
