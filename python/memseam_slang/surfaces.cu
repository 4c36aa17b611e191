// Goes before Slang's CUDA, for kernels that write images with channels of SEAM_BITS, 8 or 16.
// Slang's prelude does not convert such texels. Its calls end with the boundary mode, which is ours
// to define, and so they choose these overloads. A read counts x in bytes, and a write in texels.
struct seam_boundary {
    __device__ operator cudaSurfaceBoundaryMode() const { return cudaBoundaryModeZero; }
};
#define SLANG_CUDA_BOUNDARY_MODE seam_boundary()
#define SLANG_PTX_BOUNDARY_MODE "zero"

#if SEAM_BITS == 8
typedef unsigned char seam_channel;
#define SEAM_CHANNELS(count) uchar##count
__device__ inline float seam_decode(seam_channel stored) { return stored / 255.0f; }
__device__ inline seam_channel seam_encode(float value)
{
    return __float2uint_rn(fminf(fmaxf(value, 0.0f), 1.0f) * 255.0f);
}
#else
typedef unsigned short seam_channel;
#define SEAM_CHANNELS(count) ushort##count
__device__ inline float seam_decode(seam_channel stored)
{
    float value;
    asm("cvt.f32.f16 %0, %1;" : "=f"(value) : "h"(stored));
    return value;
}
__device__ inline seam_channel seam_encode(float value)
{
    seam_channel stored;
    asm("cvt.rn.f16.f32 %0, %1;" : "=h"(stored) : "f"(value));
    return stored;
}
#endif

template <class T> struct seam_texel { typedef seam_channel type; };
template <> struct seam_texel<float2> { typedef SEAM_CHANNELS(2) type; };
template <> struct seam_texel<float4> { typedef SEAM_CHANNELS(4) type; };

__device__ inline float2 seam_decode(SEAM_CHANNELS(2) t) { return {seam_decode(t.x), seam_decode(t.y)}; }
__device__ inline SEAM_CHANNELS(2) seam_encode(float2 v) { return {seam_encode(v.x), seam_encode(v.y)}; }
__device__ inline float4 seam_decode(SEAM_CHANNELS(4) t)
{
    return {seam_decode(t.x), seam_decode(t.y), seam_decode(t.z), seam_decode(t.w)};
}
__device__ inline SEAM_CHANNELS(4) seam_encode(float4 v)
{
    return {seam_encode(v.x), seam_encode(v.y), seam_encode(v.z), seam_encode(v.w)};
}

#define SEAM_LIST(...) __VA_ARGS__
#define SEAM_SURFACE(shape, parameters, rest)                                                      \
    template <class T>                                                                             \
    __device__ T shape##read_convert(cudaSurfaceObject_t image, int x, SEAM_LIST parameters,       \
                                     seam_boundary mode)                                           \
    {                                                                                              \
        return seam_decode(shape##read<typename seam_texel<T>::type>(image, x, SEAM_LIST rest, mode)); \
    }                                                                                              \
    template <class T>                                                                             \
    __device__ void shape##write_convert(T value, cudaSurfaceObject_t image, int x,                \
                                         SEAM_LIST parameters, seam_boundary mode)                 \
    {                                                                                              \
        typename seam_texel<T>::type stored = seam_encode(value);                                  \
        shape##write(stored, image, x * int(sizeof stored), SEAM_LIST rest, mode);                 \
    }
SEAM_SURFACE(surf2D, (int y), (y))
SEAM_SURFACE(surf2DLayered, (int y, int layer), (y, layer))
SEAM_SURFACE(surf3D, (int y, int z), (y, z))
