// Makes the CPU device's images, and copies their rows.
#include "backends/cpu/image.h"

#include "base/error.h"
#include "base/numbers.h"

#include <stdlib.h>
#include <string.h>

// Those of a large GPU, so that what works here is likely to work there.
static sm_image_limits limits(sm_driver *driver)
{
    (void)driver;
    return (sm_image_limits){32768, 32768, 2048, true, {16384, 16384, 16384}};
}

static seam_status needs(sm_driver *driver, const seam_image_desc *desc, seam_image_needs *out)
{
    (void)driver;
    out->pitch_multiple = sm_texel_size(desc->format);
    return SEAM_OK;
}

static seam_status create(sm_driver *driver, const seam_image_desc *desc, sm_place over,
                          size_t pitch, sm_image **out)
{
    pitch = over.memory ? pitch : desc->width * sm_texel_size(desc->format);
    uint64_t size = (uint64_t)pitch * desc->height * sm_image_planes(desc);
    sm_cpu_image *image = size <= driver->facts.max_buffer ? malloc(sizeof *image) : NULL;
    unsigned char *texels = !image ? NULL : over.memory ? sm_cpu_address(over) : malloc(size);
    if (!texels) {
        free(image);
        return sm_fail(SEAM_ERROR_NO_MEMORY, "no host memory is left for an image of %llu bytes.",
                       (unsigned long long)size);
    }
    *image = (sm_cpu_image){
        sm_image_init(desc), {texels, pitch, pitch * desc->height, *desc}, !over.memory};
    *out = &image->base;
    return SEAM_OK;
}

static void free_image(sm_driver *driver, sm_image *base)
{
    (void)driver;
    sm_cpu_image *image = (sm_cpu_image *)base;
    if (image->owns_texels)
        free(image->view.texels);
    free(image);
}

typedef struct copy_command {
    sm_cpu_command base;
    sm_texel_copy copy;
} copy_command;

static void run_copy(sm_cpu_command *command)
{
    const sm_texel_copy *copy = &((copy_command *)command)->copy;
    const seam_cpu_image *view = &((sm_cpu_image *)copy->image)->view;
    size_t texel = sm_texel_size(view->desc.format);
    for (size_t row = 0; row < copy->height * copy->layers; row++) {
        unsigned char *linear = sm_cpu_address(copy->place) + row * copy->pitch;
        unsigned char *texels = view->texels +
                                (copy->layer + row / copy->height) * view->layer_pitch +
                                (copy->y + row % copy->height) * view->row_pitch + copy->x * texel;
        memcpy(copy->to_image ? texels : linear, copy->to_image ? linear : texels,
               copy->width * texel);
    }
}

static seam_status queue_copy(sm_driver *driver, const sm_texel_copy *copy)
{
    copy_command *command = malloc(sizeof *command);
    if (!command)
        return sm_fail_memory("a command");
    *command = (copy_command){{.run = run_copy}, *copy};
    return sm_cpu_lane_push(sm_cpu_work_lane(driver), &command->base);
}

static void binding(const sm_image *image, bool writes, seam_binding *out)
{
    (void)writes;
    const seam_cpu_image *view = &((const sm_cpu_image *)image)->view;
    out->handle = (uintptr_t)view;
    out->address = (uintptr_t)view->texels;
}

const sm_image_api sm_cpu_images = {limits, needs, create, free_image, queue_copy, binding};
