// Copies between an image's region and a laid-out span. The driver moves raw texels: straight to or
// from the span where they lie there as it needs, and otherwise by way of scratch memory.
#include "ops/convert.h"
#include "work/image.h"
#include "work/queue.h"

// ---- Regions -----------------------------------------------------------------------------------

seam_region seam_image_rect(const seam_image *image, size_t x, size_t y, size_t width,
                            size_t height)
{
    seam_image_desc desc = seam_image_describe(image);
    return (seam_region){image, x, y, 0, width, height, sm_image_planes(&desc), 0};
}

seam_region seam_image_all(const seam_image *image)
{
    seam_image_desc desc = seam_image_describe(image);
    return seam_image_rect(image, 0, 0, desc.width, desc.height);
}

seam_region seam_image_packed(const seam_image *image, size_t channels)
{
    seam_region region = seam_image_all(image);
    region.channels = channels;
    return region;
}

static bool is_inside(size_t first, size_t count, size_t end)
{
    return first <= end && count <= end - first;
}

static seam_status check_region(const char *caller, const seam_region *region)
{
    const seam_image_desc *desc = &region->image->desc;
    size_t layers = sm_image_planes(desc);
    if (!is_inside(region->x, region->width, desc->width) ||
        !is_inside(region->y, region->height, desc->height) ||
        !is_inside(region->layer, region->layers, layers))
        return sm_fail(SEAM_ERROR_OUT_OF_RANGE,
                       "%s: %zu x %zu x %zu texels from (%zu, %zu, %zu) leave the image, which is "
                       "%zu x %zu x %zu.",
                       caller, region->width, region->height, region->layers, region->x, region->y,
                       region->layer, desc->width, desc->height, layers);
    if (region->channels == 0)
        return SEAM_OK;
    seam_layout texels = seam_format_layout(desc->format, 1, 1);
    size_t slices = sm_divide_up(region->channels, 4);
    if (texels.channels != 4 || texels.flags || region->layers % slices != 0)
        return sm_fail(SEAM_ERROR_INVALID,
                       "%s: %zu packed channels take %zu RGBA layers for each item, but the region "
                       "has %zu of %s.",
                       caller, region->channels, slices, region->layers,
                       seam_format_name(desc->format));
    return SEAM_OK;
}

// How a checked region's texels lie in memory, at `pitch`, or with no gaps if that is 0.
static seam_layout layout_of(const seam_region *region, size_t pitch)
{
    seam_layout layout =
        seam_format_layout(region->image->desc.format, region->width, region->height);
    if (pitch)
        layout.y_stride = (ptrdiff_t)pitch;
    layout.item_stride = layout.y_stride * (ptrdiff_t)region->height;
    layout.items = region->layers;
    if (region->channels) {
        size_t slices = sm_divide_up(region->channels, 4);
        layout.flags = SEAM_LAYOUT_PACKED;
        layout.channels = region->channels;
        layout.slice_stride = layout.item_stride;
        layout.item_stride *= (ptrdiff_t)slices;
        layout.items /= slices;
    }
    return layout;
}

// ---- Copying -----------------------------------------------------------------------------------

typedef struct image_copy {
    sm_work work;
    sm_texel_copy raw;
    bool converts;
    sm_laid_out span, scratch;
} image_copy;

// Whether the span holds the texels as the driver's own copy takes them, and at which pitch.
static bool lies_as_texels(sm_driver *driver, const seam_region *region, const sm_laid_out *span,
                           size_t *pitch)
{
    const seam_layout *layout = &span->layout;
    size_t texel = sm_texel_size(region->image->desc.format), row = region->width * texel;
    *pitch = region->height > 1 ? (size_t)layout->y_stride : row;
    if (*pitch != row) {
        sm_image_limits most = driver->api->images->limits(driver);
        if (!most.copies_padded_rows || *pitch < row || *pitch % texel ||
            *pitch / texel > most.width)
            return false;
    }
    seam_layout texels = layout_of(region, *pitch);
    return sm_convert_keeps_bits(&texels, layout) && sm_layout_same_steps(&texels, layout) &&
           sm_is_aligned(layout->offset | span->skew, SM_MAX(texel, 4)) &&
           is_inside(layout->offset, *pitch * region->height * region->layers,
                     span->memory->size) &&
           !span->memory->kernels_only;
}

static seam_status reserve(sm_work *work)
{
    image_copy *job = SM_CONTAINER(work, image_copy, work);
    if (!job->converts)
        return SEAM_OK;
    size_t size = seam_layout_size(job->scratch.layout);
    if (size > work->device->driver->facts.max_buffer)
        return sm_fail(SEAM_ERROR_LIMIT,
                       "the region's %zu bytes are above this device's limit of %zu for scratch "
                       "memory. Copy it in parts.",
                       size, work->device->driver->facts.max_buffer);
    SM_TRY(sm_work_scratch(work, size, &job->raw.place));
    job->scratch.memory = job->raw.place.memory;
    return job->raw.to_image ? SEAM_OK : sm_convert_reserve(work, &job->span);
}

static seam_status encode(sm_work *work, sm_encoder *encoder)
{
    const image_copy *job = SM_CONTAINER(work, image_copy, work);
    if (job->converts && job->raw.to_image)
        SM_TRY(sm_convert_encode(encoder, &job->scratch, &job->span));
    encoder->has_written = false; // only scratch memory, so far
    SM_TRY(sm_encode(encoder, &(sm_command){SM_COMMAND_TEXELS, .texels = &job->raw}));
    if (job->converts && !job->raw.to_image)
        SM_TRY(sm_convert_encode(encoder, &job->span, &job->scratch));
    return SEAM_OK;
}

// The texels of an image over a buffer are a laid-out span already.
static seam_status copy_over(const seam_region *region, seam_span span, seam_layout layout,
                             bool to_image)
{
    const seam_image *image = region->image;
    seam_layout texels = layout_of(region, image->pitch);
    texels.offset = region->y * image->pitch + region->x * (size_t)texels.x_stride;
    return to_image ? seam_convert(image->over, texels, span, layout)
                    : seam_convert(span, layout, image->over, texels);
}

static seam_status copy(const char *caller, seam_region region, seam_span span, seam_layout layout,
                        bool to_image)
{
    SM_TRY(sm_image_check(region.image, NULL, caller));
    SM_TRY(check_region(caller, &region));
    seam_buffer *record = region.image->record;
    seam_layout texels = layout_of(&region, 0);
    sm_use uses[2];
    image_copy job = {.scratch.layout = texels};
    sm_work_init(&job.work, record->device, caller, uses, encode);
    job.work.reserve = reserve;
    SM_TRY(sm_layout_add(&job.work, caller, span, &layout, !to_image));
    SM_TRY(to_image ? sm_layout_check_pair(caller, &texels, &layout)
                    : sm_layout_check_pair(caller, &layout, &texels));
    if (sm_layout_is_empty(&layout))
        return SEAM_OK;
    if (region.image->over.buffer)
        return copy_over(&region, span, layout, to_image);

    SM_TRY(sm_work_add(&job.work, caller, to_image ? SEAM_ARG_WRITES : SEAM_ARG_READS,
                       seam_all(record)));
    job.span = sm_lay_out(span, layout);
    job.raw = (sm_texel_copy){.image = sm_image_native(region.image),
                              .x = region.x,
                              .y = region.y,
                              .layer = region.layer,
                              .width = region.width,
                              .height = region.height,
                              .layers = region.layers,
                              .to_image = to_image,
                              .place = {job.span.memory, job.span.layout.offset}};
    job.converts = !lies_as_texels(record->device->driver, &region, &job.span, &job.raw.pitch);
    if (job.converts)
        job.raw.pitch = (size_t)texels.y_stride;
    return sm_work_queue(&job.work);
}

seam_status seam_copy_from_image(seam_span to, seam_layout to_layout, seam_region from)
{
    return copy(__func__, from, to, to_layout, false);
}

seam_status seam_copy_to_image(seam_region to, seam_span from, seam_layout from_layout)
{
    return copy(__func__, to, from, from_layout, true);
}
