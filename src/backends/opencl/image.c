// OpenCL images.
#include "backends/opencl/driver.h"
#include "base/error.h"
#include "base/numbers.h"

#include <stdlib.h>

// From cl_khr_image2d_from_buffer and version 2.0. Both count texels, and 0 means no support.
#define DEVICE_IMAGE_PITCH_ALIGNMENT 0x104A
#define DEVICE_IMAGE_BASE_ADDRESS_ALIGNMENT 0x104B

#define FORMAT(order, type) ((uint32_t)(order) << 16 | (type))

static const uint32_t formats[SM_FORMAT_END] = {
    [SEAM_FORMAT_R8] = FORMAT(CL_R, CL_UNORM_INT8),
    [SEAM_FORMAT_RG8] = FORMAT(CL_RG, CL_UNORM_INT8),
    [SEAM_FORMAT_RGBA8] = FORMAT(CL_RGBA, CL_UNORM_INT8),
    [SEAM_FORMAT_BGRA8] = FORMAT(CL_BGRA, CL_UNORM_INT8),
    [SEAM_FORMAT_R16F] = FORMAT(CL_R, CL_HALF_FLOAT),
    [SEAM_FORMAT_RG16F] = FORMAT(CL_RG, CL_HALF_FLOAT),
    [SEAM_FORMAT_RGBA16F] = FORMAT(CL_RGBA, CL_HALF_FLOAT),
    [SEAM_FORMAT_R32F] = FORMAT(CL_R, CL_FLOAT),
    [SEAM_FORMAT_RG32F] = FORMAT(CL_RG, CL_FLOAT),
    [SEAM_FORMAT_RGBA32F] = FORMAT(CL_RGBA, CL_FLOAT),
    [SEAM_FORMAT_R32U] = FORMAT(CL_R, CL_UNSIGNED_INT32),
};

typedef struct opencl_image {
    sm_image base;
    cl_mem object;
    cl_mem sub_buffer; // under it, or NULL
} opencl_image;

cl_mem sm_cl_image_object(const sm_memory *memory)
{
    return ((const opencl_image *)memory)->object;
}

// Both leave 0 where the driver does not know the query.
#define DEVICE_INFO(driver, name, value) \
    sm_cl.GetDeviceInfo(sm_cl_driver_of(driver)->device, name, sizeof(value), &(value), NULL)
#define IMAGE_INFO(object, name, value) \
    sm_cl.GetImageInfo(object, name, sizeof(value), &(value), NULL)

static sm_image_limits limits(sm_driver *driver)
{
    sm_image_limits most = {0};
    cl_bool supported = CL_FALSE;
    DEVICE_INFO(driver, CL_DEVICE_IMAGE_SUPPORT, supported);
    if (supported) {
        DEVICE_INFO(driver, CL_DEVICE_IMAGE2D_MAX_WIDTH, most.width);
        DEVICE_INFO(driver, CL_DEVICE_IMAGE2D_MAX_HEIGHT, most.height);
        DEVICE_INFO(driver, CL_DEVICE_IMAGE_MAX_ARRAY_SIZE, most.layers);
        DEVICE_INFO(driver, CL_DEVICE_IMAGE3D_MAX_WIDTH, most.volume[0]);
        DEVICE_INFO(driver, CL_DEVICE_IMAGE3D_MAX_HEIGHT, most.volume[1]);
        DEVICE_INFO(driver, CL_DEVICE_IMAGE3D_MAX_DEPTH, most.volume[2]);
    }
    return most;
}

static seam_status needs(sm_driver *driver, const seam_image_desc *desc, seam_image_needs *out)
{
    cl_uint pitch = 0, base = 0;
    DEVICE_INFO(driver, DEVICE_IMAGE_PITCH_ALIGNMENT, pitch);
    DEVICE_INFO(driver, DEVICE_IMAGE_BASE_ADDRESS_ALIGNMENT, base);
    if (pitch == 0)
        return sm_fail(SEAM_ERROR_UNSUPPORTED, "%s lacks cl_khr_image2d_from_buffer.",
                       driver->facts.name);
    out->pitch_multiple = pitch * sm_texel_size(desc->format);
    out->offset_multiple = base * sm_texel_size(desc->format);
    return SEAM_OK;
}

// ---- Life --------------------------------------------------------------------------------------

static void free_image(sm_driver *driver, sm_image *base)
{
    SM_CL_SERIAL(driver);
    opencl_image *image = (opencl_image *)base;
    if (image->object)
        sm_cl.ReleaseMemObject(image->object);
    if (image->sub_buffer)
        sm_cl.ReleaseMemObject(image->sub_buffer);
    free(image);
}

static void learn_access(opencl_image *image)
{
    cl_mem_flags flags = 0;
    sm_cl.GetMemObjectInfo(image->object, CL_MEM_FLAGS, sizeof flags, &flags, NULL);
    image->base.no_reads = flags & CL_MEM_WRITE_ONLY ? "it is CL_MEM_WRITE_ONLY" : NULL;
    image->base.no_writes = flags & CL_MEM_READ_ONLY ? "it is CL_MEM_READ_ONLY" : NULL;
}

// An image starts where its buffer does, so any other start takes a sub-buffer.
static seam_status buffer_under(sm_cl_driver *cl, opencl_image *image, sm_place over, size_t size,
                                cl_mem *out)
{
    *out = sm_cl_memory_of(over.memory)->buffer;
    if (!*out)
        return sm_fail(SEAM_ERROR_UNSUPPORTED,
                       "memory that is shared through system SVM has no cl_mem to lay an image "
                       "over. Use SEAM_MIRROR or SEAM_DEVICE_ONLY.");
    if (over.offset == 0)
        return SEAM_OK;
    SM_TRY(sm_cl_sub_buffer_get(cl, over, size, out));
    SM_TRY(sm_cl_check(sm_cl.RetainMemObject(*out), "retain a sub-buffer"));
    image->sub_buffer = *out;
    return SEAM_OK;
}

// Drivers differ in the code with which they refuse a format, so they are asked first.
static seam_status check_format(const sm_cl_driver *cl, const seam_image_desc *desc,
                                cl_mem_object_type type)
{
    cl_image_format offered[512];
    cl_uint count = 0;
    SM_TRY(sm_cl_check(sm_cl.GetSupportedImageFormats(cl->context, CL_MEM_READ_WRITE, type,
                                                      SM_COUNT(offered), offered, &count),
                       "list its image formats"));
    for (size_t i = 0; i < SM_MIN(count, SM_COUNT(offered)); i++)
        if (FORMAT(offered[i].image_channel_order, offered[i].image_channel_data_type) ==
            formats[desc->format])
            return SEAM_OK;
    return sm_fail(SEAM_ERROR_UNSUPPORTED, "%s has no %s images. Use an RGBA format.",
                   cl->base.facts.name, seam_format_name(desc->format));
}

static seam_status create_object(sm_cl_driver *cl, opencl_image *image, sm_place over, size_t pitch)
{
    const seam_image_desc *desc = &image->base.desc;
    cl_image_format format = {formats[desc->format] >> 16, formats[desc->format] & 0xFFFF};
    cl_image_desc shape = {.image_type = desc->depth    ? CL_MEM_OBJECT_IMAGE3D
                                         : desc->layers ? CL_MEM_OBJECT_IMAGE2D_ARRAY
                                                        : CL_MEM_OBJECT_IMAGE2D,
                           .image_width = desc->width,
                           .image_height = desc->height,
                           .image_depth = desc->depth,
                           .image_array_size = desc->layers,
                           .image_row_pitch = pitch};
    SM_TRY(check_format(cl, desc, shape.image_type));
    if (over.memory)
        SM_TRY(buffer_under(cl, image, over, pitch * desc->height, &shape.buffer));
    cl_int code;
    // With no flags, an image has the access of the buffer under it.
    cl_mem_flags own =
        CL_MEM_READ_WRITE | (cl->rules.allocates_on_host ? CL_MEM_ALLOC_HOST_PTR : 0);
    image->object =
        sm_cl.CreateImage(cl->context, over.memory ? 0 : own, &format, &shape, NULL, &code);
    SM_TRY(sm_cl_check(code, "create an image"));
    learn_access(image);
    size_t row = desc->width * sm_texel_size(desc->format);
    size_t size = row * desc->height * sm_image_planes(desc);
    return over.memory ? SEAM_OK : sm_cl_commit(cl, image->object, size);
}

static seam_status create(sm_driver *driver, const seam_image_desc *desc, sm_place over,
                          size_t pitch, sm_image **out)
{
    SM_CL_SERIAL(driver);
    opencl_image *image = calloc(1, sizeof *image);
    if (!image)
        return sm_fail_memory("an image");
    image->base = sm_image_init(desc);
    seam_status status = create_object(sm_cl_driver_of(driver), image, over, pitch);
    if (status == SEAM_OK)
        *out = &image->base;
    else
        free_image(driver, &image->base);
    return status;
}

static seam_status describe(const sm_cl_driver *cl, cl_mem object, seam_image_desc *desc)
{
    cl_mem_object_type type = 0;
    cl_context context = NULL;
    sm_cl.GetMemObjectInfo(object, CL_MEM_TYPE, sizeof type, &type, NULL);
    sm_cl.GetMemObjectInfo(object, CL_MEM_CONTEXT, sizeof(cl_context), &context, NULL);
    if (type != CL_MEM_OBJECT_IMAGE2D && type != CL_MEM_OBJECT_IMAGE2D_ARRAY &&
        type != CL_MEM_OBJECT_IMAGE3D)
        return sm_fail(SEAM_ERROR_UNSUPPORTED,
                       "the cl_mem is not a 2D or 3D image or a 2D array: its type is 0x%X.", type);
    if (context != cl->context)
        return sm_fail(SEAM_ERROR_INVALID,
                       "the image belongs to another context than this device's. Adopt that "
                       "context with seam_opencl_device_adopt.");
    cl_image_format format = {0};
    IMAGE_INFO(object, CL_IMAGE_FORMAT, format);
    IMAGE_INFO(object, CL_IMAGE_WIDTH, desc->width);
    IMAGE_INFO(object, CL_IMAGE_HEIGHT, desc->height);
    if (type == CL_MEM_OBJECT_IMAGE2D_ARRAY)
        IMAGE_INFO(object, CL_IMAGE_ARRAY_SIZE, desc->layers);
    if (type == CL_MEM_OBJECT_IMAGE3D)
        IMAGE_INFO(object, CL_IMAGE_DEPTH, desc->depth);
    return sm_format_find(formats,
                          FORMAT(format.image_channel_order, format.image_channel_data_type),
                          "OpenCL", &desc->format);
}

seam_status sm_cl_image_adopt(sm_driver *driver, const void *native, sm_memory **out)
{
    SM_CL_SERIAL(driver);
    cl_mem object = *(const cl_mem *)native;
    seam_image_desc desc = {0};
    SM_TRY(describe(sm_cl_driver_of(driver), object, &desc));
    opencl_image *image = malloc(sizeof *image);
    if (!image)
        return sm_fail_memory("an image");
    sm_cl.RetainMemObject(object);
    *image = (opencl_image){sm_image_init(&desc), object, NULL};
    learn_access(image);
    *out = &image->base.memory;
    return SEAM_OK;
}

// ---- Use ---------------------------------------------------------------------------------------

static cl_int enqueue_copy(cl_command_queue queue, const sm_texel_copy *copy, cl_event *event)
{
    cl_mem image = sm_cl_image_object(&copy->image->memory);
    cl_mem buffer = sm_cl_memory_of(copy->place.memory)->buffer;
    size_t origin[] = {copy->x, copy->y, copy->layer};
    size_t box[] = {copy->width, copy->height, copy->layers};
    size_t offset = copy->place.offset;
    if (buffer && copy->to_image)
        return sm_cl.EnqueueCopyBufferToImage(queue, buffer, image, offset, origin, box, 0, NULL,
                                              event);
    if (buffer)
        return sm_cl.EnqueueCopyImageToBuffer(queue, image, buffer, origin, box, offset, 0, NULL,
                                              event);
    unsigned char *host = copy->place.memory->host + offset; // system SVM
    if (copy->to_image)
        return sm_cl.EnqueueWriteImage(queue, image, CL_FALSE, origin, box, 0, 0, host, 0, NULL,
                                       event);
    return sm_cl.EnqueueReadImage(queue, image, CL_FALSE, origin, box, 0, 0, host, 0, NULL, event);
}

static seam_status queue_copy(sm_driver *driver, const sm_texel_copy *copy)
{
    SM_CL_SERIAL(driver);
    sm_cl_lane *work = &sm_cl_driver_of(driver)->lanes[SM_LANE_WORK];
    cl_event *event;
    SM_TRY(sm_cl_command_begin(work, &event));
    return sm_cl_command_end(work, enqueue_copy(work->queue, copy, event),
                             "queue a copy of texels");
}

seam_status sm_cl_sampler(sm_cl_driver *cl, sm_sampling sampling, cl_sampler *out)
{
    static const cl_addressing_mode modes[] = {[SM_EDGE_CLAMP] = CL_ADDRESS_CLAMP_TO_EDGE,
                                               [SM_EDGE_REPEAT] = CL_ADDRESS_REPEAT,
                                               [SM_EDGE_MIRROR] = CL_ADDRESS_MIRRORED_REPEAT,
                                               [SM_EDGE_ZERO] = CL_ADDRESS_CLAMP};
    cl_int code = CL_SUCCESS;
    if (!cl->samplers[sampling])
        cl->samplers[sampling] = sm_cl.CreateSampler(
            cl->context, !(sampling & SM_SAMPLING_UNNORMALIZED), modes[sampling & SM_EDGE_MASK],
            sampling & SM_SAMPLING_LINEAR ? CL_FILTER_LINEAR : CL_FILTER_NEAREST, &code);
    *out = cl->samplers[sampling];
    return sm_cl_check(code, "create a sampler");
}

static void binding(const sm_image *image, bool writes, seam_binding *out)
{
    (void)writes;
    out->handle = (uintptr_t)sm_cl_image_object(&image->memory);
}

const sm_image_api sm_cl_images = {limits, needs, create, free_image, queue_copy, binding};
