// Metal textures. Only mipmap level 0 is ever used.
#include "backends/metal/batch.h"
#include "base/error.h"
#include "base/numbers.h"

#include <stdlib.h>

#define MOST_LAYERS 2048
#define VOLUME_SIDE 2048

static const uint32_t formats[SM_FORMAT_END] = {
    [SEAM_FORMAT_R8] = MTLPixelFormatR8Unorm,
    [SEAM_FORMAT_RG8] = MTLPixelFormatRG8Unorm,
    [SEAM_FORMAT_RGBA8] = MTLPixelFormatRGBA8Unorm,
    [SEAM_FORMAT_BGRA8] = MTLPixelFormatBGRA8Unorm,
    [SEAM_FORMAT_R16F] = MTLPixelFormatR16Float,
    [SEAM_FORMAT_RG16F] = MTLPixelFormatRG16Float,
    [SEAM_FORMAT_RGBA16F] = MTLPixelFormatRGBA16Float,
    [SEAM_FORMAT_R32F] = MTLPixelFormatR32Float,
    [SEAM_FORMAT_RG32F] = MTLPixelFormatRG32Float,
    [SEAM_FORMAT_RGBA32F] = MTLPixelFormatRGBA32Float,
    [SEAM_FORMAT_R32U] = MTLPixelFormatR32Uint,
};

static sm_image_limits limits(sm_driver *driver)
{
    SM_METAL_POOL;
    id device = sm_metal_driver_of(driver)->device;
    bool early = SM_SEND(device, supports_family, MTLGPUFamilyApple1) &&
                 !SM_SEND(device, supports_family, MTLGPUFamilyApple3);
    size_t side = early ? 8192 : 16384;
    return (sm_image_limits){
        side, side, MOST_LAYERS, true, {VOLUME_SIDE, VOLUME_SIDE, VOLUME_SIDE}};
}

static seam_status needs(sm_driver *driver, const seam_image_desc *desc, seam_image_needs *out)
{
    SM_METAL_POOL;
    size_t alignment =
        SM_SEND(sm_metal_driver_of(driver)->device, linear_alignment, formats[desc->format]);
    out->pitch_multiple = out->offset_multiple = SM_MAX(alignment, sm_texel_size(desc->format));
    return SEAM_OK;
}

// ---- Life --------------------------------------------------------------------------------------

// Every Mac can filter 32-bit floats unless it says otherwise, and no other device unless it does.
static bool filters_floats(id device)
{
    return SM_RESPONDS(device, filters_floats) ? SM_GET(device, filters_floats)
                                               : SM_SEND(device, supports_family, MTLGPUFamilyMac1);
}

// Takes over one reference to `texture`.
static seam_status hold(id texture, const seam_image_desc *desc, sm_image **out)
{
    sm_metal_image *image = calloc(1, sizeof *image);
    if (!image) {
        SM_GET(texture, release);
        return sm_fail_memory("an image");
    }
    image->base = sm_image_init(desc);
    image->resource.buffer = texture;
    image->resource.untracked = SM_GET(texture, hazard_tracking) == MTLHazardTrackingModeUntracked;
    image->is_linear = SM_GET(texture, texture_buffer) != NULL;
    NSUInteger usage = SM_GET(texture, usage); // 0 permits everything
    if (usage && !(usage & MTLTextureUsageShaderRead))
        image->base.no_reads = "its usage lacks MTLTextureUsageShaderRead";
    if (usage && !(usage & MTLTextureUsageShaderWrite))
        image->base.no_writes = "its usage lacks MTLTextureUsageShaderWrite";
    if (desc->format >= SEAM_FORMAT_R32F && !filters_floats(SM_GET(texture, device)))
        image->base.no_filter = "this GPU does not filter 32-bit floats";
    *out = &image->base;
    return SEAM_OK;
}

static seam_status create(sm_driver *driver, const seam_image_desc *desc, sm_place over,
                          size_t pitch, sm_image **out)
{
    SM_METAL_POOL;
    id device = sm_metal_driver_of(driver)->device;
    id buffer = over.memory ? sm_metal_memory_of(over)->buffer : NULL;
    if (buffer && SM_GET(buffer, storage_mode) == MTLStorageModeShared &&
        (sm_metal_driver_of(driver)->is_simulated ||
         !SM_SEND(device, supports_family, MTLGPUFamilyApple1)))
        return sm_fail(SEAM_ERROR_UNSUPPORTED, "only Apple's own GPUs have textures over shared "
                                               "storage, and not in the Simulator. Give the buffer "
                                               "SEAM_MIRROR or SEAM_DEVICE_ONLY.");
    id shape = SM_SEND(sm_objc.texture_descriptor_class, descriptor_2d, formats[desc->format],
                       desc->width, desc->height, 0);
    // Metal aborts unless the cache mode and hazard tracking are the buffer's too.
    SM_SEND(shape, set_resource_options,
            buffer ? SM_GET(buffer, resource_options) : MTLResourceStorageModePrivate);
    SM_SEND(shape, set_usage, MTLTextureUsageShaderRead | MTLTextureUsageShaderWrite);
    if (desc->layers) {
        SM_SEND(shape, set_texture_type, MTLTextureType2DArray);
        SM_SEND(shape, set_array_length, desc->layers);
    }
    if (desc->depth) {
        SM_SEND(shape, set_texture_type, MTLTextureType3D);
        SM_SEND(shape, set_depth, desc->depth);
    }
    id texture = buffer ? SM_SEND(buffer, new_linear_texture, shape, over.offset, pitch)
                        : SM_SEND(device, new_texture, shape);
    if (!texture)
        return sm_fail(SEAM_ERROR_NO_MEMORY,
                       "Metal has no memory for a texture of %zu x %zu x %zu.", desc->width,
                       desc->height, sm_image_planes(desc));
    return hold(texture, desc, out);
}

seam_status sm_metal_adopt_image(sm_driver *driver, const void *native, sm_memory **out)
{
    SM_METAL_POOL;
    id texture = (id)native;
    if (!SM_RESPONDS(texture, texture_type) || !SM_RESPONDS(texture, is_framebuffer_only))
        return sm_fail(SEAM_ERROR_INVALID, "the object is not an MTLTexture.");
    SM_TRY(sm_metal_check_device(sm_metal_driver_of(driver)->device, texture, "texture"));
    NSUInteger type = SM_GET(texture, texture_type);
    if (type != MTLTextureType2D && type != MTLTextureType2DArray && type != MTLTextureType3D)
        return sm_fail(SEAM_ERROR_UNSUPPORTED,
                       "the texture's type is %lu. Only 2D and 3D textures and 2D arrays can be "
                       "adopted.",
                       type);
    if (SM_GET(texture, is_framebuffer_only) ||
        SM_GET(texture, storage_mode) > MTLStorageModePrivate)
        return sm_fail(SEAM_ERROR_UNSUPPORTED,
                       "the texture is framebuffer-only or memoryless, so only a render pass may "
                       "use it. Turn its layer's framebufferOnly off, or use private storage.");
    seam_image_desc desc = {.width = SM_GET(texture, width),
                            .height = SM_GET(texture, height),
                            .layers =
                                type == MTLTextureType2DArray ? SM_GET(texture, array_length) : 0,
                            .depth = type == MTLTextureType3D ? SM_GET(texture, depth) : 0};
    SM_TRY(sm_format_find(formats, SM_GET(texture, pixel_format), "Metal", &desc.format));
    sm_image *image;
    SM_TRY(hold(SM_GET(texture, retain), &desc, &image));
    *out = &image->memory;
    return SEAM_OK;
}

// The descriptor's default storage is the one that such a texture needs, on each system.
seam_status sm_metal_adopt_plane(sm_driver *driver, const void *native, sm_memory **out)
{
    SM_METAL_POOL;
    const sm_metal_plane *plane = native;
    seam_image_desc desc;
    SM_TRY(sm_metal_describe_plane(plane, &desc));
    size_t side = limits(driver).width;
    if (desc.width - 1 >= side || desc.height - 1 >= side)
        return sm_fail(SEAM_ERROR_LIMIT,
                       "the plane has %zu x %zu elements, and a texture has 1 to %zu on a side. "
                       "Import the IOSurface as a buffer.",
                       desc.width, desc.height, side);
    id shape = SM_SEND(sm_objc.texture_descriptor_class, descriptor_2d, formats[desc.format],
                       desc.width, desc.height, 0);
    SM_SEND(shape, set_usage, MTLTextureUsageShaderRead | MTLTextureUsageShaderWrite);
    id texture = SM_SEND(sm_metal_driver_of(driver)->device, new_surface_texture, shape,
                         plane->surface, plane->index);
    if (!texture)
        return sm_fail(SEAM_ERROR_DRIVER,
                       "Metal lays no %s texture over plane %zu of the IOSurface.",
                       seam_format_name(desc.format), plane->index);
    sm_image *image;
    SM_TRY(hold(texture, &desc, &image));
    sm_metal_surface_hold(((sm_metal_image *)image)->surface = plane->surface);
    *out = &image->memory;
    return SEAM_OK;
}

static void free_image(sm_driver *driver, sm_image *image)
{
    (void)driver;
    SM_METAL_POOL;
    SM_GET(((sm_metal_image *)image)->resource.buffer, release);
    if (((sm_metal_image *)image)->surface)
        sm_metal_surface_drop(((sm_metal_image *)image)->surface);
    free(image);
}

// ---- Use ---------------------------------------------------------------------------------------

// A blit takes one slice, and then wants 0 for the bytes in an image.
static seam_status queue_copy(sm_driver *driver, const sm_texel_copy *copy)
{
    SM_METAL_POOL;
    const sm_metal_memory *memories[] = {&((const sm_metal_image *)copy->image)->resource,
                                         sm_metal_memory_of(copy->place)};
    sm_metal_batch *batch;
    id encoder, texture = memories[0]->buffer, buffer = memories[1]->buffer;
    SM_TRY(sm_metal_lane_batch(sm_metal_driver_of(driver), SM_LANE_WORK, &batch));
    SM_TRY(sm_metal_encoder(batch, SM_METAL_BLIT, memories, SM_COUNT(memories), &encoder));
    bool is_volume = copy->image->desc.depth > 0;
    MTLSize size = {copy->width, copy->height, 1};
    for (size_t i = 0; i < copy->layers; i++) {
        size_t offset = copy->place.offset + i * copy->pitch * copy->height;
        size_t slice = is_volume ? 0 : copy->layer + i;
        MTLOrigin origin = {copy->x, copy->y, is_volume ? copy->layer + i : 0};
        if (copy->to_image)
            SM_SEND(encoder, copy_to_texture, buffer, offset, copy->pitch, 0, size, texture, slice,
                    0, origin);
        else
            SM_SEND(encoder, copy_from_texture, texture, slice, 0, origin, size, buffer, offset,
                    copy->pitch, 0);
    }
    return SEAM_OK;
}

seam_status sm_metal_sampler(sm_metal_driver *metal, sm_sampling sampling, id *out)
{
    static const NSUInteger modes[] = {[SM_EDGE_CLAMP] = MTLSamplerAddressModeClampToEdge,
                                       [SM_EDGE_REPEAT] = MTLSamplerAddressModeRepeat,
                                       [SM_EDGE_MIRROR] = MTLSamplerAddressModeMirrorRepeat,
                                       [SM_EDGE_ZERO] = MTLSamplerAddressModeClampToZero};
    if ((*out = metal->samplers[sampling]))
        return SEAM_OK;
    NSUInteger filter = sampling & SM_SAMPLING_LINEAR ? MTLSamplerMinMagFilterLinear
                                                      : MTLSamplerMinMagFilterNearest;
    id shape = SM_GET(sm_objc.sampler_descriptor_class, create);
    SM_SEND(shape, set_min_filter, filter);
    SM_SEND(shape, set_mag_filter, filter);
    SM_SEND(shape, set_s_address_mode, modes[sampling & SM_EDGE_MASK]);
    SM_SEND(shape, set_t_address_mode, modes[sampling & SM_EDGE_MASK]);
    SM_SEND(shape, set_r_address_mode, modes[sampling & SM_EDGE_MASK]);
    SM_SEND(shape, set_normalized, (BOOL) !(sampling & SM_SAMPLING_UNNORMALIZED));
    *out = metal->samplers[sampling] = SM_SEND(metal->device, new_sampler, shape);
    SM_GET(shape, release);
    return *out ? SEAM_OK : sm_fail(SEAM_ERROR_NO_MEMORY, "Metal gave no sampler.");
}

static void binding(const sm_image *image, bool writes, seam_binding *out)
{
    (void)writes;
    out->handle = (uintptr_t)((const sm_metal_image *)image)->resource.buffer;
}

const sm_image_api sm_metal_images = {limits, needs, create, free_image, queue_copy, binding};
