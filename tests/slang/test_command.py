"""The installed memseam-slang and memseam_add_kernels: what they refuse, and when they run again."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

PREFIX = Path(os.environ["PREFIX"])
COMMAND = [sys.executable, PREFIX / "bin" / "memseam-slang"]
KERNEL = "[numthreads(1, 1, 1)]\nvoid k({})\n{{ {} }}\n"
MAIN = """#include "k.slang.h"
#include <stdio.h>
int main(void) {
    static int answer[1];
    seam_device *device;
    seam_kernel *kernel;
    seam_buffer *buffer;
    if (seam_device_open("cpu", &device) || k_create(device, &kernel) ||
        seam_buffer_wrap(device, answer, sizeof answer, 0, &buffer) ||
        k_dispatch(kernel, seam_grid1(1), seam_all(buffer), 2) || seam_finish(device))
        return puts(seam_last_error());
    printf("%d", answer[0]);
}
"""


def run(*words, cwd, **options):
    return subprocess.run(words, cwd=cwd, capture_output=True, text=True, check=False, **options)


def succeed(*words, cwd):
    done = run(*words, cwd=cwd)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def struct(members):
    return "struct S {\n" + members.replace("; ", ";\n") + "\n};\n"


BUFFER = KERNEL.format("uniform RWStructuredBuffer<S> s", "s[0] = s[1];")
VALUE = KERNEL.format("uniform S s, uniform RWStructuredBuffer<float> out", "out[0] = s.a;")
REFUSALS = {
    "syntax": ("\n\nint f() { return nothing; }\n" + KERNEL.format("", ""), "k.slang:3", "nothing"),
    "offset": (struct("float a; float4 b;") + BUFFER, "k.slang:3", '"s.b" has an offset of 16'),
    "stride": (struct("float2 a; float b;") + BUFFER, "k.slang:3", '"s.b" has an end'),
    "value": (struct("float a; float3 b;") + VALUE, "k.slang:3", "16 bytes on metal, but of 4"),
    "bool": (struct("int a; bool b;") + BUFFER, "k.slang:3", '"s.b" holds a bool'),
    "global": ("\nRWStructuredBuffer<int> g;\n" + KERNEL.format("", ""), "k.slang:2", "global"),
    "sampler": (KERNEL.format("uniform SamplerState s", ""), "k.slang:2", "Sampler2D"),
    "cube": (KERNEL.format("uniform TextureCube t", ""), "k.slang:2", "cannot bind"),
    "format": (
        KERNEL.format('[format("rgba8")] uniform RWTexture2D<float> t', ""),
        "k.slang:2",
        "r8 or r16f or r32f",
    ),
    "narrow": (
        KERNEL.format("uniform RWStructuredBuffer<uint8_t> b", "b[0] = (b[1] + b[2]) / b[3];"),
        "k.slang:2",
        "8 or 16 bits",
    ),
    "empty": ("int f() { return 1; }\n", "k.slang", "there is no kernel"),
}


@pytest.mark.parametrize("case", REFUSALS)
def test_a_refusal_names_the_place_and_the_cause(tmp_path, case):
    text, place, cause = REFUSALS[case]
    (tmp_path / "k.slang").write_text(text)
    done = run(*COMMAND, "k.slang", cwd=tmp_path)
    assert done.returncode == 1
    assert place + ":" in done.stderr and cause in done.stderr
    assert os.listdir(tmp_path) == ["k.slang"]


def test_a_missing_compiler_says_where_to_get_one(tmp_path):
    (tmp_path / "k.slang").write_text(KERNEL.format("", ""))
    done = run(sys.executable, "-S", COMMAND[1], "k.slang", cwd=tmp_path, env={"PATH": "."})
    assert done.returncode == 1
    assert "Vulkan SDK" in done.stderr and "MEMSEAM_SLANGC" in done.stderr


@pytest.fixture
def project(tmp_path):
    """As an editor on Windows saves it, with a parameter that C++ has a keyword for."""
    folder = tmp_path / "my project"
    folder.mkdir()
    text = "import factor;\n" + KERNEL.format(
        "uniform RWStructuredBuffer<int> grid, uniform int delete", "grid[0] = delete * FACTOR;"
    )
    (folder / "k.slang").write_text(text, encoding="utf-8-sig", newline="\r\n")
    (folder / "main.c").write_text(MAIN)
    return folder


def check_rebuilds(project, build, program):
    for factor in (3, 4):
        (project / "factor.slang").write_text(f"static const int FACTOR = {factor};\n")
        assert "k.slang" in succeed(*build, cwd=project)
        assert succeed(program, cwd=project) == str(2 * factor)
    assert "k.slang" not in succeed(*build, cwd=project)


def test_cmake_follows_imports(project):
    (project / "CMakeLists.txt").write_text(
        "cmake_minimum_required(VERSION 3.20)\nproject(app C)\nfind_package(memseam REQUIRED)\n"
        "add_executable(app main.c)\ntarget_link_libraries(app memseam::memseam)\n"
        "memseam_add_kernels(app k.slang)\n"
    )
    cmake = os.environ["CMAKE"]
    options = f"-DCMAKE_PREFIX_PATH={PREFIX}", f"-DMEMSEAM_PYTHON={sys.executable}"
    succeed(cmake, "-B", "out", "-DMEMSEAM_NVCC=OFF", *options, cwd=project)
    check_rebuilds(project, (cmake, "--build", "out"), project / "out" / "app")


def test_make_follows_imports(project):
    archive = next(PREFIX.rglob("libmemseam.a"))
    (project / "Makefile").write_text(
        f"CPPFLAGS = -I'{PREFIX}/include'\n"
        f"app: main.o k_slang.o k_slang_cpu.o\n\t$(CXX) -o $@ $^ '{archive}' -pthread -ldl\n"
        "main.o k_slang_cpu.cpp: k_slang.c\n"
        f"k_slang.c: k.slang\n\t'{COMMAND[0]}' '{COMMAND[1]}' k.slang --depfile k.d\n"
        "-include k.d\n"
    )
    check_rebuilds(project, ("make",), project / "app")
