// What each image format holds.
#include "backends/image.h"
#include "base/error.h"

static const struct format {
    const char *name;
    seam_element element;
    size_t channels, size;
} formats[SM_FORMAT_END] = {
    {"an unknown format", 0, 0, 0},
    [SEAM_FORMAT_R8] = {"R8", SEAM_ELEMENT_UNORM8, 1, 1},
    [SEAM_FORMAT_RG8] = {"RG8", SEAM_ELEMENT_UNORM8, 2, 2},
    [SEAM_FORMAT_RGBA8] = {"RGBA8", SEAM_ELEMENT_UNORM8, 4, 4},
    [SEAM_FORMAT_BGRA8] = {"BGRA8", SEAM_ELEMENT_UNORM8, 4, 4},
    [SEAM_FORMAT_R16F] = {"R16F", SEAM_ELEMENT_HALF, 1, 2},
    [SEAM_FORMAT_RG16F] = {"RG16F", SEAM_ELEMENT_HALF, 2, 4},
    [SEAM_FORMAT_RGBA16F] = {"RGBA16F", SEAM_ELEMENT_HALF, 4, 8},
    [SEAM_FORMAT_R32F] = {"R32F", SEAM_ELEMENT_FLOAT, 1, 4},
    [SEAM_FORMAT_RG32F] = {"RG32F", SEAM_ELEMENT_FLOAT, 2, 8},
    [SEAM_FORMAT_RGBA32F] = {"RGBA32F", SEAM_ELEMENT_FLOAT, 4, 16},
    [SEAM_FORMAT_R32U] = {"R32U", SEAM_ELEMENT_U32, 1, 4},
};

static const struct format *format_of(seam_format format)
{
    return &formats[format > 0 && format < SM_FORMAT_END ? format : 0];
}

const char *seam_format_name(seam_format format)
{
    return format_of(format)->name;
}

seam_layout seam_format_layout(seam_format format, size_t width, size_t height)
{
    const struct format *found = format_of(format);
    seam_layout layout = seam_interleaved(found->element, width, height, found->channels);
    layout.flags = format == SEAM_FORMAT_BGRA8 ? SEAM_LAYOUT_BGR : 0;
    return layout;
}

size_t sm_texel_size(seam_format format)
{
    return format_of(format)->size;
}

seam_status sm_format_find(const uint32_t table[SM_FORMAT_END], uint64_t native, const char *api,
                           seam_format *out)
{
    for (*out = 1; *out < SM_FORMAT_END; ++*out)
        if (table[*out] == native)
            return SEAM_OK;
    return sm_fail(SEAM_ERROR_UNSUPPORTED,
                   "%s format %llu (0x%llx) is none of memseam's: R, RG and RGBA of normalised "
                   "bytes, halves or floats, BGRA8, and R of 32-bit unsigned integers.",
                   api, (unsigned long long)native, (unsigned long long)native);
}

const char *sm_shape_name(sm_image_shape shape)
{
    static const char *const names[] = {[SM_SHAPE_NONE] = "no image",
                                        [SM_SHAPE_2D] = "a plain 2D image",
                                        [SM_SHAPE_ARRAY] = "an array image",
                                        [SM_SHAPE_3D] = "a 3D image"};
    return names[shape];
}

seam_status sm_samplers_check(const sm_operand *samplers, size_t count, size_t wanted)
{
    bool fit = count >= wanted;
    for (size_t i = wanted; i < count; i++)
        fit &= samplers[i].place.memory &&
               (wanted == 0 || samplers[i].sampling == samplers[wanted - 1].sampling);
    if (fit)
        return SEAM_OK;
    return sm_fail(SEAM_ERROR_INVALID,
                   "the kernel takes %zu samplers, and the arguments hold %zu. Pass one "
                   "seam_sampled or seam_sampler for each, and other images with seam_reads_image.",
                   wanted, count);
}
