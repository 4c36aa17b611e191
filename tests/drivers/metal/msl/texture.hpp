// texture2d, texture2d_array and texture3d, and samplers.
#pragma once

#include "library.hpp"

namespace mm
{
MM_UNCHECKED inline uchar *find_channel(const mm_texture *texture, uint x, uint y, uint slice,
                                        uint channel)
{
    if (x >= texture->width || y >= texture->height || slice >= texture->slices)
        launch->bad_texel(texture, x, y, slice);
    uint size = texture->encoding == MM_UNORM8 ? 1 : texture->encoding == MM_HALF ? 2 : 4;
    if (texture->blue_first && channel % 2 == 0)
        channel = 2 - channel;
    return texture->bytes + slice * texture->image_pitch + y * texture->row_pitch +
           (x * texture->channels + channel) * size;
}

template <class T>
MM_UNCHECKED T read_channel(const mm_texture *texture, uint x, uint y, uint slice, uint channel)
{
    if (channel >= texture->channels)
        return T(channel == 3);
    const uchar *at = find_channel(texture, x, y, slice, channel);
    switch (texture->encoding) {
    case MM_UNORM8:
        return T(*at / 255.0f);
    case MM_HALF:
        return T(from_half(*reinterpret_cast<const ushort *>(at)));
    case MM_FLOAT:
        return T(*reinterpret_cast<const float *>(at));
    default:
        return T(*reinterpret_cast<const uint *>(at));
    }
}

template <class T>
MM_UNCHECKED void write_channel(const mm_texture *texture, uint x, uint y, uint slice, uint channel,
                                T value)
{
    if (channel >= texture->channels)
        return;
    uchar *at = find_channel(texture, x, y, slice, channel);
    switch (texture->encoding) {
    case MM_UNORM8:
        *at = uchar(__builtin_rintf(mm_library::saturate(float(value)) * 255));
        break;
    case MM_HALF:
        *reinterpret_cast<ushort *>(at) = to_half(float(value));
        break;
    case MM_FLOAT:
        *reinterpret_cast<float *>(at) = float(value);
        break;
    default:
        *reinterpret_cast<uint *>(at) = uint(value);
    }
}

// The texel that stands for a position along one axis, or -1 for zeros.
inline int address_texel(int at, int size, ulong edge)
{
    int period = edge == MM_MIRROR_REPEAT ? 2 * size : size, turn = (at % period + period) % period;
    if (edge == MM_REPEAT || edge == MM_MIRROR_REPEAT)
        return turn < size ? turn : period - 1 - turn;
    if (at >= 0 && at < size)
        return at;
    return edge == MM_CLAMP_TO_ZERO ? -1 : at < 0 ? 0 : size - 1;
}

// With two axes, `at[2]` is a slice.
template <class T>
MM_UNCHECKED T sample_channel(const mm_texture *texture, const mm_sampler &how, const float *at,
                              int axes, uint channel)
{
    const int sizes[] = {int(texture->width), int(texture->height), int(texture->slices)};
    float sum = 0;
    for (int corner = 0; corner < (how.linear ? 1 << axes : 1); corner++) {
        int texel[] = {0, 0, int(at[2])};
        float weight = 1;
        for (int i = 0; i < axes; i++) {
            float place = at[i] * (how.normalized ? sizes[i] : 1) - (how.linear ? 0.5f : 0);
            float low = __builtin_floorf(place);
            int step = corner >> i & 1;
            texel[i] = address_texel(int(low) + step, sizes[i], how.edges[i]);
            weight *= !how.linear ? 1 : step ? place - low : 1 - (place - low);
        }
        if ((texel[0] | texel[1] | texel[2]) < 0)
            continue;
        T value = read_channel<T>(texture, texel[0], texel[1], texel[2], channel);
        if (!how.linear)
            return value;
        sum += weight * float(value);
    }
    return T(sum);
}
} // namespace mm

namespace mm_library
{
enum class access {
    sample,
    read,
    write,
    read_write
};

enum class coord {
    pixel,
    normalized
};
enum class filter {
    nearest,
    linear
};
enum class address {
    clamp_to_edge = MM_CLAMP_TO_EDGE,
    repeat = MM_REPEAT,
    mirrored_repeat = MM_MIRROR_REPEAT,
    clamp_to_zero = MM_CLAMP_TO_ZERO
};

// A texture has one level, to which sampling clamps.
struct level {
    explicit level(float) {}
};

struct sampler {
    mm_sampler mm_state = {0, 1, {}};

    template <class... Choices> constexpr explicit sampler(Choices... choices)
    {
        (mm_choose(choices), ...);
    }
    constexpr void mm_choose(coord choice)
    {
        mm_state.normalized = ulong(choice);
    }
    constexpr void mm_choose(filter choice)
    {
        mm_state.linear = ulong(choice);
    }
    constexpr void mm_choose(address choice)
    {
        mm_state.edges[0] = mm_state.edges[1] = mm_state.edges[2] = ulong(choice);
    }
};

template <class T, access Access, int Type> struct mm_texture_base {
    static constexpr bool mm_reads = Access != access::write;
    static constexpr int mm_type = Type;
    static constexpr bool mm_writes = Access == access::write || Access == access::read_write;
    static constexpr bool mm_integer = mm::is_integer<T>;
    const mm_texture *mm_texels;

    MM_UNCHECKED uint get_width(uint = 0) const
    {
        return mm_texels->width;
    }
    MM_UNCHECKED uint get_height(uint = 0) const
    {
        return mm_texels->height;
    }

    vec<T, 4> mm_read(uint x, uint y, uint slice, uint lod) const
    {
        if (lod > 0)
            __builtin_trap();
        static_assert(mm_reads, "this texture's access does not allow read");
        vec<T, 4> texel;
        for (uint i = 0; i < 4; i++)
            texel[i] = mm::read_channel<T>(mm_texels, x, y, slice, i);
        return texel;
    }

    vec<T, 4> mm_sample(sampler how, float x, float y, float z) const
    {
        static_assert(Access == access::sample, "this texture's access does not allow sample");
        const float at[] = {x, y, z};
        vec<T, 4> texel;
        for (uint i = 0; i < 4; i++)
            texel[i] = mm::sample_channel<T>(mm_texels, how.mm_state, at, Type == MM_3D ? 3 : 2, i);
        return texel;
    }

    void mm_write(vec<T, 4> texel, uint x, uint y, uint slice) const
    {
        static_assert(mm_writes, "this texture's access does not allow write");
        for (uint i = 0; i < 4; i++)
            mm::write_channel(mm_texels, x, y, slice, i, texel[i]);
    }
};

template <class T, access Access = access::sample>
struct texture2d : mm_texture_base<T, Access, MM_2D> {
    vec<T, 4> sample(sampler how, float2 at, level = level(0)) const
    {
        return this->mm_sample(how, at.x, at.y, 0);
    }
    vec<T, 4> read(uint2 at, uint lod = 0) const
    {
        return this->mm_read(at.x, at.y, 0, lod);
    }
    vec<T, 4> read(ushort2 at) const
    {
        return read(uint2(at));
    }
    void write(vec<T, 4> texel, uint2 at) const
    {
        this->mm_write(texel, at.x, at.y, 0);
    }
    void write(vec<T, 4> texel, ushort2 at) const
    {
        write(texel, uint2(at));
    }
};

template <class T, access Access = access::sample>
struct texture2d_array : mm_texture_base<T, Access, MM_2D_ARRAY> {
    vec<T, 4> sample(sampler how, float2 at, uint slice, level = level(0)) const
    {
        return this->mm_sample(how, at.x, at.y, slice);
    }
    MM_UNCHECKED uint get_array_size() const
    {
        return this->mm_texels->slices;
    }
    vec<T, 4> read(uint2 at, uint slice, uint lod = 0) const
    {
        return this->mm_read(at.x, at.y, slice, lod);
    }
    vec<T, 4> read(ushort2 at, ushort slice) const
    {
        return read(uint2(at), slice);
    }
    void write(vec<T, 4> texel, uint2 at, uint slice) const
    {
        this->mm_write(texel, at.x, at.y, slice);
    }
    void write(vec<T, 4> texel, ushort2 at, ushort slice) const
    {
        write(texel, uint2(at), slice);
    }
};

template <class T, access Access = access::sample>
struct texture3d : mm_texture_base<T, Access, MM_3D> {
    MM_UNCHECKED uint get_depth(uint = 0) const
    {
        return this->mm_texels->slices;
    }
    vec<T, 4> sample(sampler how, float3 at, level = level(0)) const
    {
        return this->mm_sample(how, at.x, at.y, at.z);
    }
    vec<T, 4> read(uint3 at, uint lod = 0) const
    {
        return this->mm_read(at.x, at.y, at.z, lod);
    }
    void write(vec<T, 4> texel, uint3 at) const
    {
        this->mm_write(texel, at.x, at.y, at.z);
    }
};
} // namespace mm_library
