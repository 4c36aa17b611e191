"""Arguments are checked against the kernel's signature, and numbers take its types."""

import ctypes

import memseam
import numpy as np
import pytest
from conftest import only_on
from memseam import reads, writes

BODY = """{ out[0] = from[0] * factor; out[1] = count; out[2] = shift; out[3] = pair.x; out[4] = pair.y; }"""
TYPES = "typedef float real; typedef struct { float x; int n; } Cell;\n"
# `kinds` shows the first element of each, and the struct's second member.
KINDS = "{ out[0] = bytes[0]; out[1] = four[0].y; out[2] = cells[0].n; out[3] = cell.n; }"
OPENCL = f"""{TYPES}
kernel void scale(global const real *from, global float *out, real factor, uint count, int shift,
                  float2 pair) {BODY}
kernel void kinds(global float *out, global const uchar *bytes, global const float4 *four,
                  global const Cell *cells, Cell cell) {KINDS}
kernel void threes(global float3 *points) {{ points[0].x = 1; }}"""
CUDA = f"""{TYPES}
extern "C" __global__ void scale(const real *__restrict__ from, float *out, real factor /* a, b */,
                                 unsigned count, int shift, float2 pair) {BODY}
__global__ void kinds(float *out, const unsigned char *bytes, const float4 *four, const Cell *cells,
                      Cell cell) {KINDS}
template <class T> __global__ void put(T *out, T value) {{ *out = value; }}"""
METAL = f"""#include <metal_stdlib>
using namespace metal;
{TYPES}
kernel void scale(device const real *from, device float *out, constant real &factor,
                  constant uint &count, constant int &shift, constant float2 &pair) {BODY}
kernel void kinds(device float *out, device const uchar *bytes, device const float4 *four,
                  device const Cell *cells, constant Cell &cell) {KINDS}"""
GLSL = f"""#version 450
layout(binding = 0) readonly buffer From {{ float from[]; }};
layout(binding = 1) buffer Out {{ float result[]; }};
layout(push_constant) uniform Values {{ float factor; uint count; int shift; vec2 pair; }};
void main() {BODY.replace("out[", "result[")}"""
CELL = np.dtype([("x", "f4"), ("n", "i4")])
GOOD = {"factor": 2, "count": 7, "shift": -3, "pair": (0.5, 4)}
TABLE = np.arange(1, 13, dtype="f4").reshape(3, 4)


def build(device, entry, spirv=None):
    return device.kernel(entry, opencl=OPENCL, cuda=CUDA, metal=METAL, spirv=spirv, group=1)


@pytest.fixture(scope="module")
def scale(device, glsl):
    only_on(device, "opencl", "cuda", "metal", "vulkan")
    kernel = build(device, "scale", glsl(GLSL))

    def run(source=TABLE, strided=False, **changes):
        out = np.zeros(5, "f4")
        with device.wrap(source) as given, device.wrap(out) as result:
            kernel(1, reads(given, strided=strided), writes(result), *(GOOD | changes).values())
        return out.tolist()

    return run


@pytest.fixture(scope="module")
def kinds(device, scale):
    only_on(device, "opencl", "cuda", "metal")
    kernel = build(device, "kinds")

    def run(raw=b"\5" * 16, four=TABLE, cells=None, cell=None):
        cells = np.array([(1, 8)], CELL) if cells is None else cells
        out = device.alloc(4, "f4")
        uses = [reads(device.wrap(each)) for each in (raw, four, cells)]
        kernel(1, writes(out), *uses, np.array((0, 9), CELL) if cell is None else cell)
        return out.host_access().tolist()

    return run


@pytest.mark.parametrize(
    "changes",
    [
        {},
        {"factor": 2.0, "pair": [0.5, 4.0]},
        {"factor": np.float32(2), "count": np.uint32(7), "shift": np.int32(-3)},
        {"factor": np.sqrt(4.0), "count": np.int64(7), "shift": np.int8(-3)},
        {"pair": np.array([0.5, 4]), "count": ctypes.c_uint(7)},
        {"pair": np.complex64(0.5 + 4j), "factor": np.float32(2).tobytes()},
        {"pair": np.array((0.5, 4), "f4,f4"), "shift": np.array(-3)},
        {"factor": memseam.Variable(2)},
    ],
)
def test_numbers_take_the_parameters_types(scale, changes):
    for _ in range(2):  # the second call takes the quick way
        assert scale(**changes) == [2, 7, -3, 0.5, 4]


@pytest.mark.parametrize(
    ("name", "value", "error"),
    [
        ("count", -1, ValueError),
        ("count", 1 << 32, ValueError),
        ("count", np.int64(-1), ValueError),
        ("shift", 1 << 31, ValueError),
        ("factor", 1e39, ValueError),
        ("factor", 10**400, ValueError),
        ("count", 7.0, TypeError),
        ("count", np.float32(7), TypeError),
        ("factor", np.int32(1), TypeError),
        ("factor", 1j, TypeError),
        ("pair", 1.0, TypeError),
        ("pair", (1, 2, 3), TypeError),
        ("pair", np.array((1, 2), "i4,i4"), TypeError),
    ],
    ids=lambda value: repr(value)[:20],
)
def test_a_value_that_does_not_fit_is_refused_by_name(device, scale, name, value, error):
    # Metal does not tell a value from a pointer to several, but the library does.
    error = (error, memseam.Error) if device.api == "metal" else error
    for _ in range(2):
        with pytest.raises(error, match=f'"{name}"'):
            scale(**{name: value})


@pytest.mark.parametrize("dtype", ["f8", "f2", "i4", "u1", ">f4", "c16", "f4,i4"])
def test_an_array_of_another_type_is_refused_by_name(scale, dtype):
    assert scale()[0] == 2
    with pytest.raises(TypeError, match=r'"from".*Wrap array.astype'):
        scale(TABLE.astype(dtype))


@pytest.mark.parametrize(
    "view", [TABLE.T, TABLE[::-1], TABLE[:, :2], np.broadcast_to(TABLE[0], (3, 4))]
)
def test_strides_need_a_request(scale, view):
    with pytest.raises(ValueError, match=r'"from".*strided=True'):
        scale(view)
    assert scale(view, strided=True)[0] == 2  # the pointer is to the lowest byte


def test_what_fits_pointers(kinds):
    class Cell(ctypes.Structure):
        _fields_ = ("x", ctypes.c_float), ("n", ctypes.c_int)

    assert kinds() == [5, 2, 8, 9]
    assert kinds(np.array([7 << 56], ">u8"), TABLE.view("c8"), cell=Cell(0, 3)) == [7, 2, 8, 3]
    with pytest.raises(TypeError, match='"four".*vector of 4 float32'):
        kinds(four=TABLE.astype("f8"))
    with pytest.raises(TypeError, match='"cells".*struct of 8 bytes'):
        kinds(cells=np.zeros(4, "f4,i8"))
    with pytest.raises(TypeError, match='"cell".*NumPy record'):
        kinds(cell=(1.0, 2))


def test_vectors_of_three_are_padded(device):
    only_on(device, "opencl")
    threes = build(device, "threes")
    threes(1, writes(device.alloc((6, 4), "f4")))
    with pytest.raises(TypeError, match="fourth column"):
        threes(1, writes(device.alloc((8, 3), "f4")))


def test_a_buffer_and_a_value_cannot_change_places(device, scale):
    only_on(device, "opencl", "cuda")
    with pytest.raises(TypeError, match='"count".*takes a value'):
        scale(count=reads(device.alloc(4, "u4")))
    with pytest.raises(TypeError, match='"points"|"out"'):
        build(device, "threes" if device.api == "opencl" else "kinds")(1, 5)


def test_templates_tell_their_types(device):
    only_on(device, "cuda")
    put, out = build(device, "put<long long>"), device.alloc(1, "i8")
    put(1, writes(out), -(1 << 40))
    assert int(out[0]) == -(1 << 40)
    with pytest.raises(TypeError, match='"out".*int64'):
        put(1, writes(device.alloc(1, "f8")), 1)


def test_ptx_tells_floats_from_integers(device):
    only_on(device, "cuda")
    ptx = """.version 7.0\n.target sm_75\n.address_size 64
.visible .entry put(.param .u64 out, .param .f32 x, .param .u32 n)
{
    .reg .b64 %rd1; .reg .f32 %f1; .reg .b32 %r1;
    ld.param.u64 %rd1, [out]; ld.param.f32 %f1, [x]; ld.param.u32 %r1, [n];
    st.f32 [%rd1], %f1; st.u32 [%rd1+4], %r1;
    ret;
}
"""
    put, out = device.kernel("put", ptx=ptx, group=1), device.alloc(1, CELL)
    put(1, writes(out), 2, 3)
    assert out.host_access().tolist() == [(2, 3)]
    put(1, writes(out), 2, np.int32(-3))
    assert out.host_access().tolist() == [(2, -3)]
    with pytest.raises(ValueError, match="sign"):
        put(1, writes(out), 2, -3)
    with pytest.raises(TypeError, match="float32"):
        put(1, writes(out), np.int32(2), 3)


def test_a_plain_number_needs_a_type(device, kernel):
    only_on(device, "cpu")
    with pytest.raises(TypeError, match="does not tell its type"):
        kernel(1, writes(device.alloc(1, "u4")), 1, 1, 1)


def test_push_constants_in_parts_and_as_a_whole(device, glsl):
    only_on(device, "vulkan")
    kernel, out = build(device, "scale", glsl(GLSL)), device.alloc(5, "f4")
    whole = np.array((2, 7, -3, 0, 0.5, 4), "f4,u4,i4,u4,f4,f4")
    for values in [whole], [2, 7, -3, np.float32(0.5), np.float32(4)]:
        out.fill(0)
        kernel(1, reads(device.wrap(TABLE)), writes(out), *values)
        assert out.host_access().tolist() == [2, 7, -3, 0.5, 4]


def test_constants_and_uniforms(device, glsl):
    only_on(device, "vulkan", "metal")
    shader = """#version 450
layout(constant_id = 3) const float factor = 1;
layout(binding = 0) buffer Out { float result[]; };
layout(binding = 1) uniform Block { vec4 given; };
void main() { result[0] = factor * given.y; }"""
    metal = """#include <metal_stdlib>
using namespace metal;
constant float factor [[function_constant(3)]];
kernel void k(device float *result, constant float4 &given) { result[0] = factor * given.y; }"""
    code = {"spirv": glsl(shader), "metal": metal}
    factor = 5 if device.api == "vulkan" else np.float32(5)
    out = device.alloc(1, "f4")
    kernel = device.kernel("k", constants={3: factor}, **code)
    kernel(1, writes(out), memseam.uniform(np.float32([1, 2, 3, 4])))
    assert float(out[0]) == 10
    with pytest.raises(TypeError, match="constant 3"):
        device.kernel("k", constants={3: np.int32(5) if device.api == "vulkan" else 5}, **code)
