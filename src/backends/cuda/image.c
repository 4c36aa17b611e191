// CUDA arrays. A kernel reads one through a texture object and writes it through a surface object.
#include "backends/cuda/device.h"
#include "base/error.h"
#include "base/numbers.h"

#include <stdlib.h>

#define FORMAT(type, channels) ((uint32_t)CU_AD_FORMAT_##type << 8 | (channels))

// An array has no channel order, so kernels see BGRA8's bytes as they lie.
static const uint32_t formats[SM_FORMAT_END] = {
    [SEAM_FORMAT_R8] = FORMAT(UNSIGNED_INT8, 1),    [SEAM_FORMAT_RG8] = FORMAT(UNSIGNED_INT8, 2),
    [SEAM_FORMAT_RGBA8] = FORMAT(UNSIGNED_INT8, 4), [SEAM_FORMAT_BGRA8] = FORMAT(UNSIGNED_INT8, 4),
    [SEAM_FORMAT_R16F] = FORMAT(HALF, 1),           [SEAM_FORMAT_RG16F] = FORMAT(HALF, 2),
    [SEAM_FORMAT_RGBA16F] = FORMAT(HALF, 4),        [SEAM_FORMAT_R32F] = FORMAT(FLOAT, 1),
    [SEAM_FORMAT_RG32F] = FORMAT(FLOAT, 2),         [SEAM_FORMAT_RGBA32F] = FORMAT(FLOAT, 4),
    [SEAM_FORMAT_R32U] = FORMAT(UNSIGNED_INT32, 1),
};

// Of an image that is only read: coordinates count texels, and nothing is filtered.
#define PLAIN (SM_SAMPLING_UNNORMALIZED | SM_EDGE_CLAMP)

typedef struct cuda_image {
    sm_image base;
    CUarray array; // NULL over a buffer
    bool owns_array;
    CUDA_RESOURCE_DESC resource;
    CUtexObject textures[SM_SAMPLING_COUNT]; // each but the plain one is made when first wanted
    CUsurfObject surface;                    // 0 if kernels cannot write it
} cuda_image;

static size_t attribute(sm_driver *driver, CUdevice_attribute which)
{
    int value = 0;
    sm_cu.DeviceGetAttribute(&value, which, sm_cuda_device_of(driver)->handle);
    return (size_t)value;
}

// Those of layered surfaces, which are the smallest.
static sm_image_limits limits(sm_driver *driver)
{
    return (sm_image_limits){
        attribute(driver, CU_DEVICE_ATTRIBUTE_MAXIMUM_SURFACE2D_LAYERED_WIDTH),
        attribute(driver, CU_DEVICE_ATTRIBUTE_MAXIMUM_SURFACE2D_LAYERED_HEIGHT),
        attribute(driver, CU_DEVICE_ATTRIBUTE_MAXIMUM_SURFACE2D_LAYERED_LAYERS),
        true,
        {attribute(driver, CU_DEVICE_ATTRIBUTE_MAXIMUM_SURFACE3D_WIDTH),
         attribute(driver, CU_DEVICE_ATTRIBUTE_MAXIMUM_SURFACE3D_HEIGHT),
         attribute(driver, CU_DEVICE_ATTRIBUTE_MAXIMUM_SURFACE3D_DEPTH)}};
}

static seam_status needs(sm_driver *driver, const seam_image_desc *desc, seam_image_needs *out)
{
    out->pitch_multiple = SM_MAX(attribute(driver, CU_DEVICE_ATTRIBUTE_TEXTURE_PITCH_ALIGNMENT),
                                 sm_texel_size(desc->format));
    out->offset_multiple = attribute(driver, CU_DEVICE_ATTRIBUTE_TEXTURE_ALIGNMENT);
    return SEAM_OK;
}

// ---- Life --------------------------------------------------------------------------------------

static void free_image(sm_driver *driver, sm_image *base)
{
    cuda_image *image = (cuda_image *)base;
    sm_cuda_visit visit;
    if (sm_cuda_enter(sm_cuda_device_of(driver), &visit) == CUDA_SUCCESS) {
        for (size_t i = 0; i < SM_SAMPLING_COUNT; i++)
            if (image->textures[i])
                sm_cu.TexObjectDestroy(image->textures[i]);
        if (image->surface)
            sm_cu.SurfObjectDestroy(image->surface);
        if (image->owns_array)
            sm_cu.ArrayDestroy(image->array);
    }
    sm_cuda_leave(&visit);
    free(image);
}

static seam_status make_texture(cuda_image *image, sm_sampling sampling)
{
    static const CUaddress_mode modes[] = {[SM_EDGE_CLAMP] = CU_TR_ADDRESS_MODE_CLAMP,
                                           [SM_EDGE_REPEAT] = CU_TR_ADDRESS_MODE_WRAP,
                                           [SM_EDGE_MIRROR] = CU_TR_ADDRESS_MODE_MIRROR,
                                           [SM_EDGE_ZERO] = CU_TR_ADDRESS_MODE_BORDER};
    CUaddress_mode mode = modes[sampling & SM_EDGE_MASK];
    bool integers = image->base.desc.format == SEAM_FORMAT_R32U;
    CUDA_TEXTURE_DESC how = {
        .addressMode = {mode, mode, mode},
        .filterMode =
            sampling & SM_SAMPLING_LINEAR ? CU_TR_FILTER_MODE_LINEAR : CU_TR_FILTER_MODE_POINT,
        .flags = (integers ? CU_TRSF_READ_AS_INTEGER : 0) |
                 (sampling & SM_SAMPLING_UNNORMALIZED ? 0 : CU_TRSF_NORMALIZED_COORDINATES)};
    CUtexObject texture;
    SM_TRY(sm_cuda_status(sm_cu.TexObjectCreate(&texture, &image->resource, &how, NULL),
                          "create a texture object"));
    image->textures[sampling] = texture;
    return SEAM_OK;
}

static seam_status view_array(cuda_image *image, bool writable)
{
    CUDA_RESOURCE_DESC resource = {.resType = CU_RESOURCE_TYPE_ARRAY, .res.reserved = {{0}}};
    resource.res.array.hArray = image->array;
    image->resource = resource;
    SM_TRY(make_texture(image, PLAIN));
    if (!writable) {
        image->base.no_writes = "its array was made without CUDA_ARRAY3D_SURFACE_LDST";
        return SEAM_OK;
    }
    CUsurfObject surface;
    SM_TRY(sm_cuda_status(sm_cu.SurfObjectCreate(&surface, &resource), "create a surface object"));
    image->surface = surface;
    return SEAM_OK;
}

static seam_status allocate(cuda_image *image)
{
    const seam_image_desc *desc = &image->base.desc;
    CUDA_ARRAY3D_DESCRIPTOR shape = {.Width = desc->width,
                                     .Height = desc->height,
                                     .Depth = desc->layers + desc->depth,
                                     .Format = (CUarray_format)(formats[desc->format] >> 8),
                                     .NumChannels = formats[desc->format] & 0xFF,
                                     .Flags = CUDA_ARRAY3D_SURFACE_LDST |
                                              (desc->layers ? CUDA_ARRAY3D_LAYERED : 0)};
    SM_TRY(sm_cuda_status(sm_cu.Array3DCreate(&image->array, &shape), "allocate an array"));
    image->owns_array = true;
    return view_array(image, true);
}

static seam_status lay_over(cuda_image *image, sm_place over, size_t pitch)
{
    const seam_image_desc *desc = &image->base.desc;
    CUDA_RESOURCE_DESC resource = {.resType = CU_RESOURCE_TYPE_PITCH2D, .res.reserved = {{0}}};
    resource.res.pitch2D.devPtr = sm_cuda_address(over);
    resource.res.pitch2D.format = (CUarray_format)(formats[desc->format] >> 8);
    resource.res.pitch2D.numChannels = formats[desc->format] & 0xFF;
    resource.res.pitch2D.width = desc->width;
    resource.res.pitch2D.height = desc->height;
    resource.res.pitch2D.pitchInBytes = pitch;
    image->base.no_writes = "CUDA has surfaces only on arrays; write the span under it instead";
    image->resource = resource;
    return make_texture(image, PLAIN);
}

static seam_status learn_array(cuda_image *image, CUarray array)
{
    CUDA_ARRAY3D_DESCRIPTOR shape;
    SM_TRY(sm_cuda_status(sm_cu.Array3DGetDescriptor(&shape, array), "describe the array"));
    if (shape.Height == 0 || (shape.Flags & CUDA_ARRAY3D_CUBEMAP))
        return sm_fail(SEAM_ERROR_UNSUPPORTED,
                       "the array is %zu x %zu x %zu with flags 0x%x. Only 2D, layered 2D and 3D "
                       "arrays can be adopted.",
                       shape.Width, shape.Height, shape.Depth, shape.Flags);
    seam_image_desc desc = {.width = shape.Width, .height = shape.Height};
    *(shape.Flags & CUDA_ARRAY3D_LAYERED ? &desc.layers : &desc.depth) = shape.Depth;
    SM_TRY(sm_format_find(formats, (uint64_t)shape.Format << 8 | shape.NumChannels, "CUDA",
                          &desc.format));
    image->base = sm_image_init(&desc);
    image->array = array;
    return view_array(image, shape.Flags & CUDA_ARRAY3D_SURFACE_LDST);
}

// Of the caller's `array`, if there is no `desc`.
static seam_status make(sm_driver *driver, const seam_image_desc *desc, CUarray array,
                        sm_place over, size_t pitch, sm_image **out)
{
    cuda_image *image = calloc(1, sizeof *image);
    if (!image)
        return sm_fail_memory("an image");
    if (desc)
        image->base = sm_image_init(desc);
    sm_cuda_visit visit;
    seam_status status =
        sm_cuda_status(sm_cuda_enter(sm_cuda_device_of(driver), &visit), "use the context");
    if (status == SEAM_OK)
        status = !desc         ? learn_array(image, array)
                 : over.memory ? lay_over(image, over, pitch)
                               : allocate(image);
    sm_cuda_leave(&visit);
    if (status == SEAM_OK)
        *out = &image->base;
    else
        free_image(driver, &image->base);
    return status;
}

static seam_status create(sm_driver *driver, const seam_image_desc *desc, sm_place over,
                          size_t pitch, sm_image **out)
{
    return make(driver, desc, NULL, over, pitch, out);
}

seam_status sm_cuda_image_adopt(sm_driver *driver, const void *native, sm_memory **out)
{
    sm_image *image;
    SM_TRY(make(driver, NULL, (CUarray)native, (sm_place){0}, 0, &image));
    *out = &image->memory;
    return SEAM_OK;
}

// ---- Use ---------------------------------------------------------------------------------------

static CUDA_MEMCPY3D describe_copy(const sm_texel_copy *copy)
{
    size_t texel = sm_texel_size(copy->image->desc.format);
    CUarray array = ((const cuda_image *)copy->image)->array;
    unsigned char *host = copy->place.memory->host;
    CUDA_MEMCPY3D box = {
        .WidthInBytes = copy->width * texel, .Height = copy->height, .Depth = copy->layers};
#define SET_SIDES(texels, linear)                                              \
    box.texels##MemoryType = CU_MEMORYTYPE_ARRAY;                              \
    box.texels##Array = array;                                                 \
    box.texels##XInBytes = copy->x * texel;                                    \
    box.texels##Y = copy->y;                                                   \
    box.texels##Z = copy->layer;                                               \
    box.linear##MemoryType = host ? CU_MEMORYTYPE_HOST : CU_MEMORYTYPE_DEVICE; \
    box.linear##Host = host ? host + copy->place.offset : NULL;                \
    box.linear##Device = host ? 0 : sm_cuda_address(copy->place);              \
    box.linear##Pitch = copy->pitch;                                           \
    box.linear##Height = copy->height
    if (copy->to_image) {
        SET_SIDES(dst, src);
    } else {
        SET_SIDES(src, dst);
    }
    return box;
}

static seam_status queue_copy(sm_driver *driver, const sm_texel_copy *copy)
{
    const sm_cuda_device *device = sm_cuda_device_of(driver);
    CUDA_MEMCPY3D box = describe_copy(copy);
    sm_cuda_visit visit;
    CUresult result = sm_cuda_enter_lane(device, SM_LANE_WORK, &visit);
    if (result == CUDA_SUCCESS)
        result = sm_cu.Memcpy3DAsync(&box, device->streams[SM_LANE_WORK]);
    sm_cuda_leave(&visit);
    return sm_cuda_status(result, "queue a copy of texels");
}

seam_status sm_cuda_image_prepare(sm_driver *driver, const sm_operand *operand)
{
    cuda_image *image = (cuda_image *)operand->place.memory;
    if (image->textures[operand->sampling])
        return SEAM_OK;
    sm_cuda_visit visit;
    seam_status status =
        sm_cuda_status(sm_cuda_enter(sm_cuda_device_of(driver), &visit), "use the context");
    if (status == SEAM_OK)
        status = make_texture(image, operand->sampling);
    sm_cuda_leave(&visit);
    return status;
}

uint64_t sm_cuda_image_object(const sm_operand *operand)
{
    const cuda_image *image = (const cuda_image *)operand->place.memory;
    return operand->writes ? image->surface
                           : image->textures[operand->is_sampled ? operand->sampling : PLAIN];
}

static void binding(const sm_image *base, bool writes, seam_binding *out)
{
    const cuda_image *image = (const cuda_image *)base;
    out->handle = (uintptr_t)image->array;
    out->address = writes ? image->surface : image->textures[PLAIN];
}

const sm_image_api sm_cuda_images = {limits, needs, create, free_image, queue_copy, binding};
