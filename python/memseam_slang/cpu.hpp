// Follows Slang's C++ prelude, and runs its kernels as memseam's CPU device asks.
#include <unordered_map>

namespace
{
using namespace SLANG_PRELUDE_NAMESPACE;

// These have the layouts of seam_cpu_range and seam_cpu_image.
struct seam_range {
    size_t begin[3], end[3], grid[3], group[3];
};
struct seam_texels {
    unsigned char *bytes;
    size_t row_pitch, layer_pitch;
    int32_t format;
    size_t width, height, layers, depth;
};

// The channels of each seam_format, and the bytes in one.
const unsigned char seam_formats[][2] = {{0, 0}, {1, 1}, {2, 1}, {4, 1}, {4, 1}, {1, 2},
                                         {2, 2}, {4, 2}, {1, 4}, {2, 4}, {4, 4}, {1, 4}};

inline float seam_from_half(uint16_t bits)
{
    int exponent = bits >> 10 & 31, fraction = bits & 1023;
    float size = exponent == 31 ? (fraction ? NAN : INFINITY)
                 : exponent     ? ldexpf(float(fraction + 1024), exponent - 25)
                                : ldexpf(float(fraction), -24);
    return bits >> 15 ? -size : size;
}

inline uint16_t seam_to_half(float value)
{
    int sign = std::signbit(value) ? 0x8000 : 0;
    float size = fabsf(value);
    if (!(size < 65520.0f))
        return uint16_t(sign | (size == size ? 0x7c00 : 0x7e00));
    int exponent = ilogbf(fmaxf(size, ldexpf(1, -14)));
    return uint16_t(sign | (((exponent + 14) << 10) + int(rintf(ldexpf(size, 10 - exponent)))));
}

// Slang writes a texel through a reference to the kernel's own type. For a narrower format, that is
// a copy, which is stored when it is next used or when its group has ended.
class seam_image final : public IRWTexture
{
  public:
    explicit seam_image(const void *argument)
        : image(*static_cast<const seam_texels *>(argument)),
          channels(seam_formats[image.format][0]), width(seam_formats[image.format][1])
    {
    }

    TextureDimensions GetDimensions(int) override
    {
        return {0, uint32_t(image.width), uint32_t(image.height), uint32_t(image.depth),
                1, uint32_t(image.layers)};
    }

    void Load(const int32_t *at, void *out, size_t size) override
    {
        texel found = {};
        unsigned char *stored = locate(reinterpret_cast<const uint32_t *>(at));
        auto lent = copies.find(stored);
        if (lent != copies.end())
            settle(stored, lent->second);
        if (stored)
            found = decode(stored);
        memcpy(out, &found, size);
    }

    void *refAt(const uint32_t *at) override
    {
        unsigned char *stored = locate(at);
        if (!stored)
            return &(outside = texel{});
        if (width == 4)
            return stored;
        auto lent = copies.emplace(stored, copy{});
        if (lent.second)
            lent.first->second.now = lent.first->second.before = decode(stored);
        else
            settle(stored, lent.first->second);
        return &lent.first->second.now;
    }

    // A kernel with a sampler gets no code for the CPU.
    void Sample(SamplerState, const float *, void *, size_t) override
    {
        abort();
    }
    void SampleLevel(SamplerState, const float *, float, void *, size_t) override
    {
        abort();
    }

    void store_copies()
    {
        for (auto &each : copies)
            settle(each.first, each.second);
        copies.clear();
    }

  private:
    struct texel {
        float lanes[4];
    };
    struct copy {
        texel now, before;
    };

    unsigned char *locate(const uint32_t *at) const
    {
        size_t planes = image.layers + image.depth, plane = planes ? at[2] : 0;
        if (at[0] >= image.width || at[1] >= image.height || (planes && plane >= planes))
            return nullptr;
        return image.bytes + plane * image.layer_pitch + at[1] * image.row_pitch +
               at[0] * channels * width;
    }

    texel decode(const unsigned char *stored) const
    {
        texel found = {};
        if (width == 4)
            memcpy(&found, stored, channels * width);
        for (size_t i = 0; width < 4 && i < channels; i++)
            found.lanes[i] = width == 1
                                 ? stored[i] / 255.0f
                                 : seam_from_half(reinterpret_cast<const uint16_t *>(stored)[i]);
        return found;
    }

    void settle(unsigned char *stored, copy &lent) const
    {
        if (memcmp(&lent.now, &lent.before, sizeof(texel)) == 0)
            return;
        for (size_t i = 0; i < channels; i++) {
            float value = lent.now.lanes[i];
            if (width == 1)
                stored[i] = static_cast<unsigned char>(rintf(fminf(fmaxf(value, 0), 1) * 255));
            else
                reinterpret_cast<uint16_t *>(stored)[i] = seam_to_half(value);
        }
        lent.now = lent.before = decode(stored);
    }

    seam_texels image;
    size_t channels, width;
    texel outside;
    std::unordered_map<unsigned char *, copy> copies;
};

// Slang's code subscripts images that it only reads, and its prelude does not allow that.
#define SEAM_SUBSCRIPTED(Name)                                                                 \
    template <class T> struct Name : SLANG_PRELUDE_NAMESPACE::Name<T> {                        \
        template <class Position> T operator[](const Position &at) const                       \
        {                                                                                      \
            T texel;                                                                           \
            this->texture->Load(reinterpret_cast<const int32_t *>(&at), &texel, sizeof texel); \
            return texel;                                                                      \
        }                                                                                      \
    }
SEAM_SUBSCRIPTED(Texture2D);
SEAM_SUBSCRIPTED(Texture2DArray);
SEAM_SUBSCRIPTED(Texture3D);

template <class T> void seam_put(unsigned char *place, T value)
{
    memcpy(place, &value, sizeof value);
}

template <class Run> void seam_each_group(const void *argument, Run run)
{
    const seam_range &range = *static_cast<const seam_range *>(argument);
    for (size_t z = range.begin[2]; z < range.end[2]; z += range.group[2])
        for (size_t y = range.begin[1]; y < range.end[1]; y += range.group[1])
            for (size_t x = range.begin[0]; x < range.end[0]; x += range.group[0]) {
                ComputeVaryingInput input = {};
                input.startGroupID = {uint32_t(x / range.group[0]), uint32_t(y / range.group[1]),
                                      uint32_t(z / range.group[2])};
                run(&input);
            }
}
} // namespace
