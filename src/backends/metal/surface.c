// IOSurfaces: the memory under camera frames, video frames and pixel buffers.
#include "backends/metal/driver.h"
#include "base/error.h"
#include "base/numbers.h"

#define LOCK_READ_ONLY 1 // kIOSurfaceLockReadOnly
#define CODE(a, b, c, d) ((uint32_t)(a) << 24 | (uint32_t)(b) << 16 | (uint32_t)(c) << 8 | (d))

static seam_status check(const void *surface)
{
    if (!sm_objc.surfaces.type)
        return sm_fail(SEAM_ERROR_UNSUPPORTED, "the IOSurface framework does not load.");
    if (sm_objc.surfaces.type_of(surface) != sm_objc.surfaces.type())
        return sm_fail(SEAM_ERROR_INVALID, "the object is not an IOSurface. That of a pixel buffer "
                                           "comes from CVPixelBufferGetIOSurface.");
    return SEAM_OK;
}

// A pool hands out again any surface that is not in use, however many references it has.
void sm_metal_surface_hold(id surface)
{
    sm_objc.surfaces.begin_use(SM_GET(surface, retain));
}

void sm_metal_surface_drop(id surface)
{
    sm_objc.surfaces.end_use(surface);
    SM_GET(surface, release);
}

// ---- As a buffer -------------------------------------------------------------------------------

// Locking brings the bytes to the CPU's memory, and unlocking tells others that they have changed.
static void sync_handle(const sm_handle *handle, bool writable)
{
    uint32_t options = writable ? 0 : LOCK_READ_ONLY;
    if (sm_objc.surfaces.lock(handle->as.surface, options, NULL) == 0)
        sm_objc.surfaces.unlock(handle->as.surface, options, NULL);
}

static void close_handle(const sm_handle *handle)
{
    SM_METAL_POOL;
    sm_metal_surface_drop(handle->as.surface);
}

seam_status sm_metal_open_surface(void *surface, sm_handle *out, unsigned char **data)
{
    SM_METAL_POOL;
    SM_TRY(check(surface));
    *out = (sm_handle){SM_HANDLE_IOSURFACE,
                       {.surface = surface},
                       sm_objc.surfaces.size(surface),
                       sync_handle,
                       close_handle};
    sync_handle(out, false); // the first lock maps it
    if (!(*data = sm_objc.surfaces.address(surface)))
        return sm_fail(SEAM_ERROR_UNSUPPORTED,
                       "the IOSurface has no address on the host. Import it as an image.");
    sm_metal_surface_hold(surface);
    return SEAM_OK;
}

seam_status sm_metal_memory_import_handle(sm_driver *driver, const sm_handle *handle, void *data,
                                          size_t size, bool read_only, sm_memory **out)
{
    (void)handle;
    if (!sm_is_aligned((uintptr_t)data, sm_objc.page_size))
        return sm_fail(SEAM_ERROR_DRIVER, "the IOSurface does not start on a page.");
    return sm_metal_memory_import(driver, SM_MEMORY_SHARED, data, size, read_only, out);
}

// ---- As an image -------------------------------------------------------------------------------

// Core Video's codes. Two-plane YUV has its luma first, and then Cb and Cr side by side.
static seam_format format_of(uint32_t code, size_t plane)
{
    static const struct {
        uint32_t code;
        seam_format planes[2];
    } formats[] = {
        {CODE('B', 'G', 'R', 'A'), {SEAM_FORMAT_BGRA8}},
        {CODE('R', 'G', 'B', 'A'), {SEAM_FORMAT_RGBA8}},
        {CODE('L', '0', '0', '8'), {SEAM_FORMAT_R8}},
        {CODE('L', '0', '0', 'h'), {SEAM_FORMAT_R16F}},
        {CODE('L', '0', '0', 'f'), {SEAM_FORMAT_R32F}},
        {CODE('h', 'd', 'e', 'p'), {SEAM_FORMAT_R16F}},
        {CODE('h', 'd', 'i', 's'), {SEAM_FORMAT_R16F}},
        {CODE('f', 'd', 'e', 'p'), {SEAM_FORMAT_R32F}},
        {CODE('f', 'd', 'i', 's'), {SEAM_FORMAT_R32F}},
        {CODE('2', 'C', '0', '8'), {SEAM_FORMAT_RG8}},
        {CODE('2', 'C', '0', 'h'), {SEAM_FORMAT_RG16F}},
        {CODE('2', 'C', '0', 'f'), {SEAM_FORMAT_RG32F}},
        {CODE('R', 'G', 'h', 'A'), {SEAM_FORMAT_RGBA16F}},
        {CODE('R', 'G', 'f', 'A'), {SEAM_FORMAT_RGBA32F}},
        {CODE('4', '2', '0', 'v'), {SEAM_FORMAT_R8, SEAM_FORMAT_RG8}},
        {CODE('4', '2', '0', 'f'), {SEAM_FORMAT_R8, SEAM_FORMAT_RG8}},
        {CODE('4', '2', '2', 'v'), {SEAM_FORMAT_R8, SEAM_FORMAT_RG8}},
        {CODE('4', '2', '2', 'f'), {SEAM_FORMAT_R8, SEAM_FORMAT_RG8}},
        {CODE('4', '4', '4', 'v'), {SEAM_FORMAT_R8, SEAM_FORMAT_RG8}},
        {CODE('4', '4', '4', 'f'), {SEAM_FORMAT_R8, SEAM_FORMAT_RG8}},
    };
    for (size_t i = 0; i < SM_COUNT(formats) && plane < 2; i++)
        if (formats[i].code == code)
            return formats[i].planes[plane];
    return 0;
}

// Metal aborts on a plane that does not exist, and on texels of another size than its elements.
seam_status sm_metal_describe_plane(const sm_metal_plane *wanted, seam_image_desc *out)
{
    id surface = wanted->surface;
    size_t plane = wanted->index;
    SM_TRY(check(surface));
    size_t planes = SM_MAX(sm_objc.surfaces.plane_count(surface), 1);
    if (plane >= planes)
        return sm_fail(SEAM_ERROR_OUT_OF_RANGE,
                       "the IOSurface has no plane %zu. It has %zu, counted from 0.", plane,
                       planes);
    uint32_t code = sm_objc.surfaces.format(surface);
    *out = (seam_image_desc){.format = wanted->format ? wanted->format : format_of(code, plane),
                             .width = sm_objc.surfaces.width(surface, plane),
                             .height = sm_objc.surfaces.height(surface, plane)};
    size_t element = sm_objc.surfaces.element_size(surface, plane);
    if (!out->format)
        return sm_fail(SEAM_ERROR_UNSUPPORTED,
                       "the IOSurface's pixel format, 0x%08x, matches no format of an image. Name "
                       "one whose texels have %zu bytes, or import it as a buffer.",
                       (unsigned)code, element);
    if (sm_texel_size(out->format) != element)
        return sm_fail(SEAM_ERROR_INVALID,
                       "a texel of %s has %zu bytes, but an element of plane %zu has %zu.",
                       seam_format_name(out->format), sm_texel_size(out->format), plane, element);
    return SEAM_OK;
}
