// An image's life, and images as arguments.
#include "work/image.h"

#include "memory/coherence.h"
#include "work/queue.h"
#include "work/release.h"

#include <stdlib.h>
#include <string.h>

#define ZERO_BYTES (16 * SM_MIB) // the most scratch memory that clearing an image takes
// No kernel asks more of a span, so the bytes under an image never go through scratch memory.
#define OVER_ALIGNMENT 128

// ---- Checking ----------------------------------------------------------------------------------

static seam_status check_volume(const char *caller, const sm_driver *driver,
                                const seam_image_desc *desc, const size_t most[3])
{
    if (desc->layers > 0)
        return sm_fail(SEAM_ERROR_INVALID,
                       "%s: the image has a depth of %zu and %zu layers. Leave one of the two 0.",
                       caller, desc->depth, desc->layers);
    if (most[0] == 0)
        return sm_fail(SEAM_ERROR_UNSUPPORTED, "%s: %s has no 3D images. Use layers.", caller,
                       driver->facts.name);
    if (desc->width > most[0] || desc->height > most[1] || desc->depth > most[2])
        return sm_fail(SEAM_ERROR_LIMIT,
                       "%s: %zu x %zu x %zu texels is above this device's limit of %zu x %zu x %zu "
                       "for a 3D image. Use several images.",
                       caller, desc->width, desc->height, desc->depth, most[0], most[1], most[2]);
    return SEAM_OK;
}

static seam_status check_desc(const char *caller, const seam_device *device,
                              const seam_image_desc *desc)
{
    SM_TRY(sm_device_check(device, caller));
    if (!desc || !SM_IS_ZERO_AFTER(desc, seam_image_desc, depth))
        return sm_fail(SEAM_ERROR_INVALID, "%s: `desc` %s.", caller,
                       desc ? "has a .reserved that is not zero" : "is NULL");
    if (!sm_texel_size(desc->format))
        return sm_fail(SEAM_ERROR_UNSUPPORTED, "%s: format %d is unknown. Use a SEAM_FORMAT_*.",
                       caller, desc->format);
    sm_driver *driver = device->driver;
    sm_image_limits most = driver->api->images->limits(driver);
    if (most.width == 0)
        return sm_fail(SEAM_ERROR_UNSUPPORTED, "%s: %s has no images. Use a buffer and a layout.",
                       caller, driver->facts.name);
    if (desc->depth > 0)
        return check_volume(caller, driver, desc, most.volume);
    if (desc->width > most.width || desc->height > most.height || desc->layers > most.layers)
        return sm_fail(SEAM_ERROR_LIMIT,
                       "%s: %zu x %zu texels in %zu layers is above this device's limit of %zu x "
                       "%zu in %zu. Use several images.",
                       caller, desc->width, desc->height, desc->layers, most.width, most.height,
                       most.layers);
    return SEAM_OK;
}

seam_status sm_image_check(const seam_image *image, const seam_device *device, const char *what)
{
    if (!image)
        return sm_fail(SEAM_ERROR_INVALID, "%s: the image is NULL.", what);
    if (image->gone)
        return image->gone->fail_released(what, "an image");
    seam_device *own = image->record->device;
    SM_TRY(sm_device_check(own, what));
    if (device && device != own)
        return sm_fail(SEAM_ERROR_INVALID, "%s: the image belongs to another device (%s).", what,
                       own->driver->facts.name);
    if (!image->over.buffer)
        return SEAM_OK;
    sm_device_lock(own);
    bool released = image->over.buffer->ending.released;
    sm_device_unlock(own);
    if (released)
        return sm_fail(SEAM_ERROR_INVALID,
                       "%s: the buffer under the image has been released. Release the image first.",
                       what);
    return SEAM_OK;
}

// ---- Making ------------------------------------------------------------------------------------

seam_status sm_image_adopt(seam_device *device, sm_memory_adopter adopt, const void *native,
                           bool retained, seam_image **out)
{
    seam_image *image = calloc(1, sizeof *image);
    if (!image)
        return sm_fail_memory("an image");
    seam_status status = sm_buffer_adopt(device, adopt, native, 0, &image->record);
    if (status != SEAM_OK) {
        free(image);
        return status;
    }
    image->desc = sm_image_native(image)->desc;
    const seam_image_desc *desc = &image->desc;
    sm_device_lock(device);
    if (retained)
        sm_buffer_own_image(image->record, desc->width * desc->height * sm_image_planes(desc) *
                                               sm_texel_size(desc->format));
    sm_device_unlock(device);
    *out = image;
    return SEAM_OK;
}

typedef struct request {
    seam_image_desc desc;
    sm_place over;
    size_t pitch;
    seam_device *device;
} request;

// Allocating texels takes time, as some drivers clear them. `clear_way` frees memory beforehand.
static seam_status try_create(sm_driver *driver, const request *wanted,
                              seam_status (*clear_way)(sm_pool *), sm_image **out)
{
    seam_device *device = wanted->device;
    sm_device_lock(device);
    seam_status status = clear_way(&device->pool);
    if (!wanted->over.memory)
        sm_device_unlock(device);
    if (status == SEAM_OK)
        status =
            driver->api->images->create(driver, &wanted->desc, wanted->over, wanted->pitch, out);
    if (wanted->over.memory)
        sm_device_unlock(device);
    return status;
}

static seam_status create_native(sm_driver *driver, const void *native, sm_memory **out)
{
    sm_image *image;
    seam_status status = try_create(driver, native, sm_pool_make_way, &image);
    SM_TRY(status == SEAM_ERROR_NO_MEMORY ? try_create(driver, native, sm_pool_make_room, &image)
                                          : status);
    *out = &image->memory;
    return SEAM_OK;
}

// Drivers take no empty image, so one texel stands in for it.
static seam_image_desc not_empty(seam_image_desc desc)
{
    desc.width = SM_MAX(desc.width, 1);
    desc.height = SM_MAX(desc.height, 1);
    return desc;
}

static seam_status create(seam_device *device, const seam_image_desc *desc, sm_place over,
                          size_t pitch, seam_image **out)
{
    request wanted = {not_empty(*desc), over, pitch, device};
    SM_TRY(sm_image_adopt(device, create_native, &wanted, !over.memory, out));
    (*out)->desc = *desc;
    return SEAM_OK;
}

// One band of zeros is copied to each part of the image.
typedef struct clearing {
    sm_work work;
    sm_texel_copy band;
    size_t size;
} clearing;

static seam_status reserve_zeros(sm_work *work)
{
    clearing *job = SM_CONTAINER(work, clearing, work);
    return sm_work_scratch(work, job->size, &job->band.place);
}

static seam_status encode_zeros(sm_work *work, sm_encoder *encoder)
{
    const clearing *job = SM_CONTAINER(work, clearing, work);
    SM_TRY(sm_encode_fill(encoder, job->band.place, job->size, 0));
    sm_texel_copy part = job->band;
    size_t height = part.image->desc.height, layers = sm_image_planes(&part.image->desc);
    for (part.layer = 0; part.layer < layers; part.layer += part.layers) {
        part.layers = SM_MIN(job->band.layers, layers - part.layer);
        for (part.y = 0; part.y < height; part.y += part.height) {
            part.height = SM_MIN(job->band.height, height - part.y);
            SM_TRY(sm_encode(encoder, &(sm_command){SM_COMMAND_TEXELS, .texels = &part}));
            encoder->has_written = true;
        }
    }
    return SEAM_OK;
}

static seam_status clear(seam_image *image)
{
    sm_image *native = sm_image_native(image);
    const seam_image_desc *desc = &native->desc;
    size_t pitch = desc->width * sm_texel_size(desc->format), rows = SM_MAX(ZERO_BYTES / pitch, 1);
    clearing job = {
        .band = {.image = native,
                 .width = desc->width,
                 .height = SM_MIN(rows, desc->height),
                 .layers = SM_MAX(SM_MIN(rows / desc->height, sm_image_planes(desc)), 1),
                 .to_image = true,
                 .pitch = pitch}};
    job.size = sm_round_up(pitch * job.band.height * job.band.layers, 4);
    sm_use use;
    sm_work_init(&job.work, image->record->device, "seam_image_create", &use, encode_zeros);
    job.work.reserve = reserve_zeros;
    SM_TRY(sm_work_add(&job.work, "a new image", SEAM_ARG_WRITES, seam_all(image->record)));
    return sm_work_queue(&job.work);
}

seam_status seam_image_create(seam_device *device, const seam_image_desc *desc, seam_image **out)
{
    SM_CLEAR_OUT(__func__, out, NULL);
    SM_TRY(check_desc(__func__, device, desc));
    seam_image *image;
    SM_TRY(create(device, desc, (sm_place){0}, 0, &image));
    sm_failure failure = {0};
    sm_failure_keep(&failure, clear(image));
    if (failure.status == SEAM_OK)
        *out = image;
    else
        seam_image_release(image);
    return sm_failure_raise(&failure);
}

// ---- Over a buffer -----------------------------------------------------------------------------

static seam_status query(const char *caller, seam_device *device, const seam_image_desc *desc,
                         seam_image_needs *out)
{
    SM_TRY(check_desc(caller, device, desc));
    if (sm_image_shape_of(desc) != SM_SHAPE_2D || desc->width == 0 || desc->height == 0)
        return sm_fail(
            SEAM_ERROR_UNSUPPORTED,
            "%s: only a plain 2D image with some texels can lie over a buffer, and this "
            "one is %zu x %zu with %zu layers or slices. Use seam_image_create, and copy.",
            caller, desc->width, desc->height, desc->layers + desc->depth);
    sm_driver *driver = device->driver;
    seam_image_needs needs = {0};
    seam_status status = driver->api->images->needs(driver, desc, &needs);
    if (status != SEAM_OK)
        return sm_fail(status, "%s: %s Use seam_image_create, and copy.", caller,
                       seam_last_error());
    if (needs.pitch_multiple)
        needs.pitch = needs.pitch_multiple *
                      sm_divide_up(desc->width * sm_texel_size(desc->format), needs.pitch_multiple);
    needs.size = SM_MAX(needs.size, needs.pitch * desc->height);
    needs.offset_multiple = SM_MAX(needs.offset_multiple, driver->facts.binding_alignment);
    needs.offset_multiple = SM_MAX(needs.offset_multiple, OVER_ALIGNMENT);
    *out = needs;
    return SEAM_OK;
}

seam_status seam_image_query(seam_device *device, const seam_image_desc *desc,
                             seam_image_needs *out)
{
    SM_CLEAR_OUT(__func__, out, (seam_image_needs){0});
    return query(__func__, device, desc, out);
}

// Narrows the span to the bytes that the image takes.
static seam_status fit(seam_span *span, const seam_image_needs *needs, size_t height, size_t pitch)
{
    size_t multiple = needs->pitch_multiple;
    if (pitch < needs->pitch || (multiple ? pitch % multiple != 0 : pitch != needs->pitch))
        return sm_fail(SEAM_ERROR_INVALID,
                       "seam_image_over: the pitch is %zu, and this device needs %zu%s%.0zu. Ask "
                       "seam_image_query before laying out the rows.",
                       pitch, needs->pitch, multiple ? ", or a larger multiple of " : "", multiple);
    if (pitch > span->size / height || needs->size > span->size)
        return sm_fail(
            SEAM_ERROR_OUT_OF_RANGE,
            "seam_image_over: the span has %zu bytes, and the image needs %zu whole rows "
            "of %zu, and at least %zu bytes.",
            span->size, height, pitch, needs->size);
    span->size = SM_MAX(needs->size, pitch * height);
    sm_place place = sm_buffer_place(span->buffer, span->offset);
    if (place.memory->kernels_only || place.memory->no_offsets)
        return sm_fail(SEAM_ERROR_UNSUPPORTED,
                       "seam_image_over: this driver lays no image over imported memory. Use "
                       "seam_buffer_alloc, or SEAM_MIRROR.");
    size_t skew = (span->buffer->skew + span->offset) % needs->offset_multiple;
    if (skew || place.offset % needs->offset_multiple)
        return sm_fail(SEAM_ERROR_INVALID,
                       "seam_image_over: the span starts %zu bytes past a multiple of %zu on the "
                       "device. Start it at one, in a buffer from seam_buffer_alloc.",
                       skew ? skew : place.offset % needs->offset_multiple, needs->offset_multiple);
    return SEAM_OK;
}

seam_status seam_image_over(seam_span span, const seam_image_desc *desc, size_t pitch,
                            seam_image **out)
{
    SM_CLEAR_OUT(__func__, out, NULL);
    SM_TRY(sm_span_check(span, __func__));
    seam_device *device = span.buffer->device;
    seam_image_needs needs;
    SM_TRY(query(__func__, device, desc, &needs));
    SM_TRY(fit(&span, &needs, desc->height, pitch));
    SM_TRY(create(device, desc, sm_buffer_place(span.buffer, span.offset), pitch, out));
    (*out)->over = span;
    (*out)->pitch = pitch;
    span.buffer->users++;
    span.buffer->has_alias = true;
    // The image must outlive any command that made it ready.
    sm_device_lock(device);
    sm_timeline_command(&device->timeline, SM_LANE_WORK, SEAM_OK);
    sm_coherence_record_command((*out)->record);
    sm_device_unlock(device);
    return SEAM_OK;
}

// ---- Using and releasing -----------------------------------------------------------------------

seam_status seam_image_release(seam_image *image)
{
    if (image && image->gone)
        return image->gone->fail_released(__func__, "an image");
    if (!image || sm_device_inherited(image->record->device))
        return SEAM_OK;
    const sm_checker *checker = image->record->device->checker;
    seam_status status = sm_release_quietly(image->record);
    if (status == SEAM_ERROR_BUSY || status == SEAM_ERROR_NOT_COMMITTED)
        return status;
    if (image->over.buffer)
        sm_buffer_drop(image->over.buffer);
    image->record = NULL;
    image->gone = checker;
    sm_record_free(checker, image, sizeof *image);
    return status;
}

seam_image_desc seam_image_describe(const seam_image *image)
{
    return image ? image->desc : (seam_image_desc){0};
}

static seam_arg image_arg(seam_arg_kind kind, const seam_image *image)
{
    seam_arg arg = {.kind = kind, .as.reserved = {0}};
    arg.as.image.record = seam_all(image ? image->record : NULL);
    arg.as.image.handle = image;
    return arg;
}

seam_arg seam_reads_image(const seam_image *image)
{
    return image_arg(SEAM_ARG_READS_IMAGE, image);
}

seam_arg seam_writes_image(const seam_image *image)
{
    return image_arg(SEAM_ARG_WRITES_IMAGE, image);
}

// The filter and the edge lie in the argument's last word, which no other member reaches.
static seam_arg with_sampling(seam_arg arg, seam_filter filter, seam_edge edge)
{
    arg.as.reserved[4] = (uint64_t)(uint32_t)filter << 32 | (uint32_t)edge;
    return arg;
}

static seam_filter filter_of(const seam_arg *arg)
{
    return (seam_filter)(arg->as.reserved[4] >> 32);
}

static seam_edge edge_of(const seam_arg *arg)
{
    return (seam_edge)(uint32_t)arg->as.reserved[4];
}

seam_arg seam_sampled(const seam_image *image, seam_filter filter, seam_edge edge)
{
    seam_arg arg = seam_reads_image(image);
    arg.options = SEAM_ARG_SAMPLED;
    return with_sampling(arg, filter, edge);
}

seam_arg seam_sampler(seam_filter filter, seam_edge edge)
{
    return with_sampling(image_arg(SEAM_ARG_SAMPLER, NULL), filter, edge);
}

seam_status sm_arg_check_sampling(const seam_arg *arg, const char *what)
{
    seam_filter filter = filter_of(arg) & ~SEAM_FILTER_UNNORMALIZED;
    seam_edge edge = edge_of(arg);
    if ((filter != SEAM_FILTER_NEAREST && filter != SEAM_FILTER_LINEAR) || edge < SEAM_EDGE_CLAMP ||
        edge > SEAM_EDGE_ZERO)
        return sm_fail(SEAM_ERROR_INVALID,
                       "%s: the filter is %d and the edge %d. Give SEAM_FILTER_NEAREST or "
                       "SEAM_FILTER_LINEAR, and a SEAM_EDGE_*.",
                       what, filter_of(arg), edge);
    if (filter != filter_of(arg) && (edge == SEAM_EDGE_REPEAT || edge == SEAM_EDGE_MIRROR))
        return sm_fail(SEAM_ERROR_INVALID,
                       "%s: no API repeats an image under SEAM_FILTER_UNNORMALIZED. Give "
                       "SEAM_EDGE_CLAMP or SEAM_EDGE_ZERO.",
                       what);
    return SEAM_OK;
}

uint8_t sm_arg_sampling(const seam_arg *arg)
{
    return (uint8_t)(edge_of(arg) - SEAM_EDGE_CLAMP +
                     (filter_of(arg) & SEAM_FILTER_LINEAR ? SM_SAMPLING_LINEAR : 0) +
                     (filter_of(arg) & SEAM_FILTER_UNNORMALIZED ? SM_SAMPLING_UNNORMALIZED : 0));
}

seam_status sm_work_add_image(sm_work *work, const char *what, const seam_arg *arg)
{
    const seam_image *image = arg->as.image.handle;
    SM_TRY(sm_image_check(image, work->device, what));
    seam_arg_kind kind = arg->kind == SEAM_ARG_READS_IMAGE ? SEAM_ARG_READS : SEAM_ARG_WRITES;
    SM_TRY(sm_work_add(work, what, kind, seam_all(image->record)));
    return image->over.buffer ? sm_work_add(work, what, kind, image->over) : SEAM_OK;
}

seam_status sm_image_check_kernel_use(const seam_arg *arg, const char *caller, size_t index)
{
    const sm_image *image = sm_image_native(arg->as.image.handle);
    bool writes = arg->kind == SEAM_ARG_WRITES_IMAGE;
    const char *obstacle = writes ? image->no_writes : image->no_reads;
    if (obstacle)
        return sm_fail(SEAM_ERROR_UNSUPPORTED,
                       "%s, argument %zu: kernels cannot %s this %s image, as %s.", caller, index,
                       writes ? "write" : "read", seam_format_name(image->desc.format), obstacle);
    obstacle = image->desc.format == SEAM_FORMAT_R32U ? "it holds integers" : image->no_filter;
    if (obstacle && sm_arg_has_sampling(arg) && (filter_of(arg) & SEAM_FILTER_LINEAR))
        return sm_fail(SEAM_ERROR_UNSUPPORTED,
                       "%s, argument %zu: this %s image cannot be filtered, as %s. Use "
                       "SEAM_FILTER_NEAREST, or another format.",
                       caller, index, seam_format_name(image->desc.format), obstacle);
    return SEAM_OK;
}
