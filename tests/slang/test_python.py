"""Device.kernel(slang=...), on the device that MEMSEAM_DEVICE names."""

import memseam
import numpy as np
import pytest

TEXT = """
struct Item { float3 place; int id; };
struct Step { int divisor; float scale; };

[numthreads(64, 1, 1)]
void move(uint3 i : SV_DispatchThreadID, uniform StructuredBuffer<Item> items, uniform Step step,
          uniform RWStructuredBuffer<int> results, uniform uint count, uniform float3 shift)
{
    if (i.x < count)
        results[i.x] = items[i.x].id % step.divisor + int(items[i.x].place.z * step.scale + shift.z);
}

[numthreads(1, 1, 1)]
void corner(uniform Texture2D<float> picture, uniform RWStructuredBuffer<float> result)
{
    result[0] = picture[uint2(1, 1)];
}
"""
OPENCL = """
typedef struct { float place[3]; int id; } Item;
typedef struct { int divisor; float scale; } Step;
typedef struct { float x, y, z; } Shift;
kernel void move(global const Item *items, Step step, global int *results, uint count, Shift shift) {
    uint i = get_global_id(0);
    if (i < count) results[i] = items[i].id % step.divisor + (int)(items[i].place[2] * step.scale + shift.z);
}"""


@pytest.fixture(scope="module")
def device():
    with memseam.Device() as opened:
        yield opened


@pytest.fixture(scope="module")
def move(device):
    return device.kernel("move", slang=TEXT, opencl=OPENCL)


def test_directions_and_types_come_from_the_text(device, move):
    items, results = np.zeros(100, move.dtypes["items"]), np.zeros(100, np.int32)
    items["id"], items["place"][:, 2] = np.arange(-50, 50), np.arange(100)
    given, taken = (device.wrap(array, memseam.Flag.MIRROR) for array in (items, results))
    for divisor in (7, -3):  # the second call takes the quick way
        move(100, given, (divisor, 2.0), taken, 100, (0, 0, 5))
        device.finish()
        assert (results == np.fmod(items["id"], divisor) + 2 * np.arange(100) + 5).all()


def test_wrong_arguments_are_refused(device, move):
    items = device.wrap(np.zeros(4, move.dtypes["items"]))
    swapped = device.wrap(np.zeros(4, [("id", "i4"), ("place", "f4", 3)]))
    ints, floats = device.wrap(np.zeros(4, np.int32)), device.wrap(np.zeros(4, np.float32))
    with pytest.raises(TypeError, match='"items".* is laid out as'):
        move(4, swapped, (1, 1), ints, 4, (0, 0, 0))
    with pytest.raises(TypeError, match='"results".* points to int32'):
        move(4, items, (1, 1), floats, 4, (0, 0, 0))
    with pytest.raises(memseam.Error, match='"results" is a buffer that the kernel writes'):
        move(4, items, (1, 1), memseam.reads(ints), 4, (0, 0, 0))
    with pytest.raises(TypeError, match='"results".* Give an array to Device.wrap'):
        move(4, items, (1, 1), np.zeros(4, np.int32), 4, (0, 0, 0))
    with pytest.raises(TypeError, match=r"takes 5 arguments \(items, step,"):
        move(4, items)


def test_an_image_and_a_path(device, tmp_path):
    (tmp_path / "k.slang").write_text(TEXT)
    if device.api == "opencl":
        with pytest.raises(memseam.Error, match=r'no OpenCL target.*Device\("cpu'):
            device.kernel("corner", slang=tmp_path / "k.slang")
        return
    picture, result = device.image("R32F", 2, 2), np.zeros(1, np.float32)
    picture.copy_from(device.wrap(np.array([[1, 2], [3, 4]], np.float32)))
    device.kernel("corner", slang=tmp_path / "k.slang")(1, picture, taken := device.wrap(result))
    device.finish()
    assert taken.array[0] == 4


def test_errors_tell_the_line_and_the_kernels(device):
    with pytest.raises(memseam.CompileError, match="<slang>:16"):
        device.kernel("move", slang=TEXT.replace("result[0] =", "missing[0] ="))
    with pytest.raises(memseam.CompileError, match='no kernel called "blur". It has move, corner'):
        device.kernel("blur", slang=TEXT)
