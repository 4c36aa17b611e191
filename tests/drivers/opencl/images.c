// Images. Their layout is the driver's own, so every profile copies them to and from the host.
#include "model.h"

static size_t image_info(cl_mem image, cl_image_info name)
{
    size_t value = 0;
    pocl.clGetImageInfo(image, name, sizeof value, &value, NULL);
    return value;
}

static size_t at_least_one(size_t count)
{
    return count ? count : 1;
}

static void add_image(cl_mem image, cl_context context, cl_mem_flags flags,
                      const cl_image_desc *desc, char *host)
{
    size_t row = desc->image_row_pitch;
    if (!row)
        row = desc->image_width * image_info(image, CL_IMAGE_ELEMENT_SIZE);
    size_t slice = desc->image_slice_pitch;
    if (!slice)
        slice = row * at_least_one(image_info(image, CL_IMAGE_HEIGHT));
    size_t slices = image_info(image, CL_IMAGE_DEPTH) + image_info(image, CL_IMAGE_ARRAY_SIZE);
    struct memory *memory = memory_new(flags, slice * at_least_one(slices));
    memory->is_image = memory->copied = true;
    memory->row_pitch = row;
    memory->slice_pitch = slices ? slice : 0;
    memory->borrowed = flags & CL_MEM_USE_HOST_PTR;
    memory->host = memory->borrowed ? host : NULL;
    record_add(&memory->object, MEMORY, image, record_get(CONTEXT, context));
}

static cl_mem create_image(cl_context context, cl_mem_flags flags, const cl_image_format *format,
                           const cl_image_desc *desc, void *host, cl_int *status)
{
    if (!desc || (desc->buffer && desc->image_type != CL_MEM_OBJECT_IMAGE1D_BUFFER))
        return refuse(CL_INVALID_IMAGE_DESCRIPTOR, status);
    struct memory *buffer = record_get(MEMORY, desc->buffer);
    cl_mem_flags passed = flags & ~HOST_ACCESS;
    if (flags & CL_MEM_USE_HOST_PTR)
        passed ^= CL_MEM_USE_HOST_PTR | CL_MEM_COPY_HOST_PTR;
    if (!buffer) // or PoCL would allocate at the first use, which a migration is not in this model
        passed |= CL_MEM_ALLOC_HOST_PTR;
    cl_mem image = pocl.clCreateImage(context, passed, format, desc, host, status);
    if (image && buffer)
        memory_add_view(image, buffer, flags, (struct range){0, buffer->range.size});
    else if (image)
        add_image(image, context, flags, desc, host);
    return image;
}

static cl_mem create_image_with_properties(cl_context context, const cl_mem_properties *list,
                                           cl_mem_flags flags, const cl_image_format *format,
                                           const cl_image_desc *desc, void *host, cl_int *status)
{
    require_version(30, "clCreateImageWithProperties");
    if (list && *list)
        return refuse(CL_INVALID_PROPERTY, status);
    return create_image(context, flags, format, desc, host, status);
}

static cl_mem create_image_2d(cl_context context, cl_mem_flags flags, const cl_image_format *format,
                              size_t width, size_t height, size_t row_pitch, void *host,
                              cl_int *status)
{
    cl_image_desc desc = {.image_type = CL_MEM_OBJECT_IMAGE2D,
                          .image_width = width,
                          .image_height = height,
                          .image_row_pitch = row_pitch};
    return create_image(context, flags, format, &desc, host, status);
}

static cl_mem create_image_3d(cl_context context, cl_mem_flags flags, const cl_image_format *format,
                              size_t width, size_t height, size_t depth, size_t row_pitch,
                              size_t slice_pitch, void *host, cl_int *status)
{
    cl_image_desc desc = {.image_type = CL_MEM_OBJECT_IMAGE3D,
                          .image_width = width,
                          .image_height = height,
                          .image_depth = depth,
                          .image_row_pitch = row_pitch,
                          .image_slice_pitch = slice_pitch};
    return create_image(context, flags, format, &desc, host, status);
}

static void *map_image(cl_command_queue queue, cl_mem image, cl_bool blocking, cl_map_flags flags,
                       const size_t *origin, const size_t *region, size_t *row_pitch,
                       size_t *slice_pitch, WAIT_PARAMETERS, cl_int *status)
{
    struct command c = COMMAND("clEnqueueMapImage");
    c.blocking = blocking;
    c.maps = true;
    bool writes = flags != CL_MAP_READ;
    struct memory *memory = command_transfers(&c, image, writes);
    if (!memory)
        return refuse(c.status, status);
    if (!memory->is_image)
        broken("model", "clEnqueueMapImage is modelled only for images with memory of their own");
    if (!origin || !region || !row_pitch)
        return refuse(CL_INVALID_VALUE, status);
    command_needs_host_access(&c, memory, writes);

    struct mapping m = {.through = memory,
                        .range = memory->range,
                        .writes = writes,
                        .origin = {origin[0], origin[1], origin[2]},
                        .region = {region[0], region[1], region[2]},
                        .row_pitch = memory->row_pitch,
                        .slice_pitch = memory->slice_pitch};
    if (!memory->host) {
        m.view_size = memory->range.size;
        m.view = pages_new(m.view_size, false);
    }
    m.pointer = (m.view ? m.view : memory->host) + origin[2] * m.slice_pitch +
                origin[1] * m.row_pitch + origin[0] * image_info(image, CL_IMAGE_ELEMENT_SIZE);
    *row_pitch = m.row_pitch;
    if (slice_pitch)
        *slice_pitch = m.slice_pitch;
    if (command_begin(&c))
        c.status = pocl.clEnqueueReadImage(queue, image, CL_FALSE, origin, region, m.row_pitch,
                                           m.slice_pitch, m.pointer, wait_count, waits, &c.event);
    return map_finish(&c, &m, status);
}

void install_images(cl_icd_dispatch *table)
{
    table->clCreateImage = create_image;
    table->clCreateImageWithProperties = create_image_with_properties;
    table->clCreateImage2D = create_image_2d;
    table->clCreateImage3D = create_image_3d;
    table->clEnqueueMapImage = map_image;
}
