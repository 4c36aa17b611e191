// What a texture object gives at some coordinates.
#include "ptx.h"

#include <math.h>

static float half_to_float(uint32_t half)
{
    int exponent = (int)(half >> 10 & 31), fraction = (int)(half & 1023);
    float size = exponent == 31 ? (fraction ? NAN : INFINITY)
                 : exponent     ? ldexpf((float)(fraction + 1024), exponent - 25)
                                : ldexpf((float)fraction, -24);
    return half >> 15 ? -size : size;
}

typedef union channel {
    uint32_t bits;
    float real;
} channel;

static channel read_channel(const texels *view, const long at[3], unsigned index)
{
    size_t size = view->texel_size / view->shape.NumChannels;
    channel value = {0};
    if (index >= view->shape.NumChannels || (at[0] | at[1] | at[2]) < 0)
        return value;
    size_t row = (size_t)at[2] * view->shape.Height + (size_t)at[1];
    memcpy(&value,
           view->bytes + row * view->pitch + (size_t)at[0] * view->texel_size + index * size, size);
    if (size == 2)
        value.real = half_to_float(value.bits);
    else if (size == 1 && !(view->sampling.flags & CU_TRSF_READ_AS_INTEGER))
        value.real = (float)value.bits / 255;
    return value;
}

// The texel that stands for a position along one axis, or -1 for the border. Only normalized
// coordinates wrap.
static long address(long at, long size, CUaddress_mode edge, bool is_normalized)
{
    long period = edge == CU_TR_ADDRESS_MODE_MIRROR ? 2 * size : size;
    long turn = (at % period + period) % period;
    if (is_normalized && (edge == CU_TR_ADDRESS_MODE_WRAP || edge == CU_TR_ADDRESS_MODE_MIRROR))
        return turn < size ? turn : period - 1 - turn;
    if (at >= 0 && at < size)
        return at;
    return edge == CU_TR_ADDRESS_MODE_BORDER ? -1 : at < 0 ? 0 : size - 1;
}

void sample(const texels *view, const double at[3], bool counts_texels, uint64_t out[4])
{
    const CUDA_TEXTURE_DESC *how = &view->sampling;
    const CUDA_ARRAY3D_DESCRIPTOR *shape = &view->shape;
    const long sizes[] = {(long)shape->Width, (long)shape->Height,
                          shape->Depth ? (long)shape->Depth : 1};
    int axes = shape->Depth && !(shape->Flags & CUDA_ARRAY3D_LAYERED) ? 3 : 2;
    bool is_normalized = !counts_texels && (how->flags & CU_TRSF_NORMALIZED_COORDINATES);
    bool is_linear = !counts_texels && how->filterMode == CU_TR_FILTER_MODE_LINEAR;
    channel sums[4] = {{0}};
    for (int corner = 0; corner < (is_linear ? 1 << axes : 1); corner++) {
        long texel[] = {0, 0, address((long)at[2], sizes[2], CU_TR_ADDRESS_MODE_CLAMP, false)};
        double weight = 1;
        for (int i = 0; i < axes; i++) {
            double place = at[i] * (double)(is_normalized ? sizes[i] : 1) - (is_linear ? 0.5 : 0);
            double low = floor(fmin(fmax(place, INT32_MIN), INT32_MAX));
            double fraction = rint(256 * (place - low)) / 256; // the hardware keeps eight bits
            int step = corner >> i & 1;
            texel[i] = address((long)low + step, sizes[i], how->addressMode[i], is_normalized);
            weight *= step ? fraction : 1 - fraction;
        }
        for (unsigned i = 0; i < 4; i++) {
            channel value = read_channel(view, texel, i);
            if (is_linear)
                sums[i].real += (float)weight * value.real;
            else
                sums[i] = value;
        }
    }
    for (unsigned i = 0; i < 4; i++)
        out[i] = sums[i].bits;
}
