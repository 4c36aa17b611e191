// Making buffers: carrying out a placement, and falling back to a mirror where the driver refuses.
#include "memory/create.h"
#include "memory/host_alloc.h"

#include "memory/coherence.h"
#include "memory/mapping.h"
#include "memory/registry.h"
#include "open.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define PLACEMENT_FLAGS (SEAM_DEVICE_ONLY | SEAM_IN_PLACE | SEAM_MIRROR)
#define KNOWN_FLAGS \
    (SEAM_TRACK | SEAM_MANUAL | SEAM_CONSTANT | SEAM_READ_ONLY | SEAM_PIN | PLACEMENT_FLAGS)

// What is wrong with a set of flags, or NULL.
static const char *flag_clash(sm_origin origin, seam_flags flags)
{
    seam_flags placement = flags & PLACEMENT_FLAGS;
    if (flags & ~(seam_flags)KNOWN_FLAGS)
        return "some are unknown to this version";
    if (placement & (placement - 1))
        return "SEAM_DEVICE_ONLY, SEAM_IN_PLACE and SEAM_MIRROR clash; give at most one";
    if ((flags & SEAM_TRACK) && (flags & SEAM_MANUAL))
        return "SEAM_TRACK and SEAM_MANUAL clash: one finds the host's writes, and the other is "
               "told them; give one";
    if (origin == SM_ORIGIN_ADOPTED && placement)
        return "an adopted buffer stays where it is, so it takes no placement flag";
    if (origin != SM_ORIGIN_ALLOCATED && (flags & SEAM_DEVICE_ONLY))
        return "SEAM_DEVICE_ONLY means no host copy, so it is for seam_buffer_alloc alone";
    return NULL;
}

seam_status sm_buffer_check_request(const char *caller, const seam_device *device, sm_origin origin,
                                    size_t size, seam_flags flags, seam_buffer **out)
{
    if (!out)
        return sm_fail(SEAM_ERROR_INVALID, "%s: `out` is NULL.", caller);
    *out = NULL;
    SM_TRY(sm_device_check(device, caller));
    const char *clash = flag_clash(origin, flags);
    if (clash)
        return sm_fail(SEAM_ERROR_INVALID, "%s: flags 0x%x: %s.", caller, (unsigned)flags, clash);
    const sm_facts *facts = &device->driver->facts;
    if (size > facts->max_buffer)
        return sm_fail(SEAM_ERROR_LIMIT,
                       "%s: %zu bytes is above this device's limit of %zu for one buffer. Split "
                       "the data among several.",
                       caller, size, facts->max_buffer);
    return SEAM_OK;
}

static seam_status new_buffer(seam_device *device, const sm_source *source, seam_buffer **out)
{
    seam_buffer *buffer = malloc(sizeof *buffer);
    if (!buffer)
        return sm_fail_memory("a buffer's records");
    *buffer = (seam_buffer){
        .device = device,
        .size = source->size,
        .flags = source->flags,
        .origin = source->origin,
        .dmabuf = source->origin == SM_ORIGIN_DMABUF ? source->dmabuf : -1,
        .users = 1,
        .host = source->data,
    };
    sm_list_init(&buffer->in_written);
    sm_list_init(&buffer->in_used);
    sm_list_init(&buffer->holds);
    sm_list_init(&buffer->in_inspection);
    device->users++;
    device->buffers++;
    *out = buffer;
    return SEAM_OK;
}

static void keep_refusal(seam_buffer *buffer)
{
    if (!buffer->refusal)
        buffer->refusal = strdup(seam_last_error());
}

// ---- Shared ------------------------------------------------------------------------------------

static seam_status share_allocated(seam_buffer *buffer)
{
    bool imported = buffer->plan.mechanism == SM_BY_IMPORT;
    SM_TRY(sm_pool_take(&buffer->device->pool, imported ? SM_BLOCK_IMPORTED : SM_BLOCK_SHARED,
                        buffer->size, &buffer->block));
    buffer->host = buffer->block->host;
    unsigned char *data;
    SM_TRY(sm_view_open(buffer, SEAM_ACCESS_WRITE, &data));
    if (!buffer->block->zeroed)
        memset(data, 0, buffer->size);
    return SEAM_OK;
}

static seam_status share_foreign(seam_buffer *buffer)
{
    sm_driver *driver = buffer->device->driver;
    const sm_sharing *sharing = &driver->facts.sharing;
    bool read_only = sm_flags_read_only(buffer->flags);
    SM_TRY(sm_pool_new_foreign(&buffer->block));
    sm_memory *memory;
    if (buffer->plan.mechanism == SM_BY_DMABUF) {
        SM_TRY(driver->api->memory_import_handle(
            driver,
            &(sm_handle){
                SM_HANDLE_DMABUF, {buffer->dmabuf}, (uint64_t)lseek(buffer->dmabuf, 0, SEEK_END)},
            buffer->host, buffer->size, read_only, &memory));
    } else {
        bool by_pages = sharing->import == SM_IMPORT_PAGES;
        buffer->base = by_pages ? (uintptr_t)buffer->host % sharing->granule : 0;
        size_t size = sm_round_up(buffer->base + buffer->size,
                                  by_pages ? sharing->granule : sharing->size_multiple);
        SM_TRY(driver->api->memory_import(driver, SM_MEMORY_SHARED, buffer->host - buffer->base,
                                          size, read_only, &memory));
    }
    buffer->block->memory = memory;
    unsigned char *data;
    return sm_view_open(
        buffer, buffer->origin == SM_ORIGIN_LOADED ? SEAM_ACCESS_READ : SEAM_ACCESS_WRITE, &data);
}

// Any refusal leaves a mirror's plan, and the driver's words.
static void try_to_share(seam_buffer *buffer)
{
    bool allocated = buffer->origin == SM_ORIGIN_ALLOCATED;
    if ((allocated ? share_allocated(buffer) : share_foreign(buffer)) == SEAM_OK) {
        buffer->skew = (uintptr_t)buffer->host;
        return;
    }
    keep_refusal(buffer);
    sm_pool_free(&buffer->device->pool, buffer->block);
    buffer->block = NULL;
    buffer->base = 0;
    if (allocated)
        buffer->host = NULL;
    buffer->plan = (sm_plan){SM_BY_MIRROR, SEAM_REASON_IMPORT_REFUSED};
}

// ---- Mirrored ----------------------------------------------------------------------------------

static seam_status pin(seam_buffer *buffer)
{
    sm_driver *driver = buffer->device->driver;
    if (!driver->facts.pins ||
        !sm_is_aligned((uintptr_t)buffer->host, driver->facts.copy_alignment))
        return SEAM_OK;
    SM_TRY(sm_pool_new_foreign(&buffer->host_block));
    sm_memory *memory;
    if (driver->api->memory_import(driver, SM_MEMORY_PINNED, buffer->host, buffer->size,
                                   sm_flags_read_only(buffer->flags), &memory) == SEAM_OK)
        buffer->host_block->memory = memory;
    else
        keep_refusal(buffer);
    return SEAM_OK;
}

seam_status sm_buffer_need_host(seam_buffer *buffer)
{
    if (buffer->host || !sm_buffer_is_mirror(buffer))
        return SEAM_OK;
    sm_pool *pool = &buffer->device->pool;
    sm_block *block;
    SM_TRY(sm_pool_take(pool, SM_BLOCK_HOST, buffer->size, &block));
    if (!block->zeroed)
        memset(block->host, 0, buffer->size);
    buffer->host_block = block;
    buffer->host = block->host;
    seam_status status = sm_coherence_begin(buffer);
    if (status == SEAM_OK) {
        sm_registry_add(buffer);
        return SEAM_OK;
    }
    sm_tracker_unwatch(buffer->region);
    sm_pool_give(pool, block, 0);
    free(buffer->shadow);
    buffer->shadow = NULL;
    buffer->region = NULL;
    buffer->host_block = NULL;
    buffer->host = NULL;
    return status;
}

// ---- Either ------------------------------------------------------------------------------------

static seam_status place(seam_buffer *buffer)
{
    seam_device *device = buffer->device;
    const sm_driver *driver = device->driver;
    SM_TRY(sm_failure_raise(&sm_device_timeline(device)->lost));
    SM_TRY(sm_registry_check_free(device, buffer->host, buffer->host ? buffer->size : 0));
    size_t multiple = driver->facts.sharing.size_multiple;
    sm_request request = {
        .origin = buffer->origin,
        .address = (uintptr_t)buffer->host,
        .size = buffer->size,
        .flags = buffer->flags,
        .has_room = buffer->origin == SM_ORIGIN_WRAPPED && !sm_is_aligned(buffer->size, multiple) &&
                    sm_host_alloc_has_room(buffer->host, buffer->size, multiple),
        .page_in_use = buffer->host && driver->facts.sharing.exclusive_pages &&
                       sm_registry_page_in_use(device, buffer->host, buffer->size),
        .imports_dmabufs = driver->facts.handle_kinds & 1 << SM_HANDLE_DMABUF,
        .checked = device->inspection.checks,
    };
    buffer->plan = sm_plan_placement(&driver->facts, &request);
    if (buffer->size == 0)
        return SEAM_OK;

    if (sm_placement_of(buffer->plan.mechanism) == SEAM_PLACED_SHARED)
        try_to_share(buffer);
    if (buffer->block)
        return SEAM_OK;
    if (buffer->flags & SEAM_IN_PLACE)
        return sm_fail_not_shared(buffer);

    SM_TRY(sm_pool_take(&device->pool, SM_BLOCK_DEVICE, buffer->size, &buffer->block));
    buffer->needs_zero = buffer->origin == SM_ORIGIN_ALLOCATED;
    if (!buffer->host)
        return SEAM_OK;
    if (buffer->flags & SEAM_PIN)
        SM_TRY(pin(buffer));
    return sm_coherence_begin(buffer);
}

// A mapping goes with the block that the driver knows it by, so that it outlives the work on it.
static seam_status take_over(seam_buffer *buffer, sm_pages *pages)
{
    if (!pages->data)
        return SEAM_OK;
    sm_block **owner = sm_buffer_is_mirror(buffer) ? &buffer->host_block : &buffer->block;
    if (!*owner)
        SM_TRY(sm_pool_new_foreign(owner));
    (*owner)->pages = *pages;
    *pages = (sm_pages){0};
    return SEAM_OK;
}

// Ends the making of a buffer, and the hold of the device's lock.
static seam_status publish(seam_buffer *buffer, seam_status status, seam_buffer **out)
{
    sm_failure failure = {0};
    sm_failure_keep(&failure, status);
    if (status != SEAM_OK)
        sm_buffer_dispose(buffer);
    else if (buffer->host && buffer->size > 0)
        sm_registry_add(buffer);
    if (status == SEAM_OK && buffer->device->inspection.is_on)
        sm_inspection_add(buffer);
    sm_device_unlock(buffer->device);
    if (status != SEAM_OK)
        sm_buffer_drop(buffer);
    else
        *out = buffer;
    return sm_failure_raise(&failure);
}

seam_status sm_buffer_create(seam_device *device, sm_source source, seam_buffer **out)
{
    seam_buffer *buffer;
    seam_status status = new_buffer(device, &source, &buffer);
    if (status == SEAM_OK) {
        sm_device_lock(device);
        status = place(buffer);
        if (status == SEAM_OK)
            status = take_over(buffer, &source.pages);
        status = publish(buffer, status, out);
    } else if (source.origin == SM_ORIGIN_DMABUF) {
        close(source.dmabuf);
    }
    sm_pages_free(&source.pages);
    return status;
}

seam_status seam_buffer_alloc(seam_device *device, size_t size, seam_flags flags, seam_buffer **out)
{
    SM_TRY(sm_buffer_check_request(__func__, device, SM_ORIGIN_ALLOCATED, size, flags, out));
    return sm_buffer_create(
        device, (sm_source){.origin = SM_ORIGIN_ALLOCATED, .size = size, .flags = flags}, out);
}

seam_status seam_buffer_wrap(seam_device *device, void *data, size_t size, seam_flags flags,
                             seam_buffer **out)
{
    SM_TRY(sm_buffer_check_request(__func__, device, SM_ORIGIN_WRAPPED, size, flags, out));
    if (!data && size > 0)
        return sm_fail(SEAM_ERROR_INVALID,
                       "seam_buffer_wrap: `data` is NULL, but the size is %zu. "
                       "Use seam_buffer_alloc for new memory.",
                       size);
    if (size > UINTPTR_MAX - (uintptr_t)data)
        return sm_fail(SEAM_ERROR_OUT_OF_RANGE,
                       "seam_buffer_wrap: %zu bytes at %p run past the "
                       "end of the address space.",
                       size, data);
    sm_source source = {.origin = SM_ORIGIN_WRAPPED, .data = data, .size = size, .flags = flags};
    return sm_buffer_create(device, source, out);
}

static seam_status adopt_memory(seam_buffer *buffer, sm_memory_adopter adopt, const void *native)
{
    sm_driver *driver = buffer->device->driver;
    sm_memory *memory;
    SM_TRY(sm_pool_new_foreign(&buffer->block));
    SM_TRY(adopt(driver, native, &memory));
    buffer->block->memory = memory;
    buffer->size = memory->size;
    buffer->has_alias = true;
    buffer->plan = (sm_plan){SM_BY_DEVICE_MEMORY, SEAM_REASON_ADOPTED};
    seam_binding binding = {0};
    if (!memory->is_image)
        driver->api->memory_binding(driver, (sm_place){memory, 0}, &binding);
    buffer->skew = (size_t)binding.address;
    if (memory->kind == SM_MEMORY_DEVICE)
        return SEAM_OK;

    if (!memory->host && !(buffer->flags & SEAM_MANUAL))
        return sm_fail(SEAM_ERROR_INVALID, "this native buffer has no fixed host address. Adopt "
                                           "it with SEAM_MANUAL, and use seam_host_access.");
    SM_TRY(sm_registry_check_free(buffer->device, memory->host, memory->host ? memory->size : 0));
    buffer->host = memory->host;
    if (memory->kind == SM_MEMORY_MANAGED) {
        buffer->plan.mechanism = SM_BY_MIRROR;
        return sm_coherence_begin(buffer);
    }
    buffer->plan.mechanism = SM_BY_DRIVER_MEMORY;
    unsigned char *data;
    return buffer->host ? sm_view_open(buffer, SEAM_ACCESS_WRITE, &data) : SEAM_OK;
}

seam_status sm_buffer_adopt(seam_device *device, sm_memory_adopter adopt, const void *native,
                            seam_flags flags, seam_buffer **out)
{
    SM_TRY(sm_buffer_check_request("adopting a buffer", device, SM_ORIGIN_ADOPTED, 0, flags, out));
    seam_buffer *buffer;
    SM_TRY(new_buffer(device, &(sm_source){.origin = SM_ORIGIN_ADOPTED, .flags = flags}, &buffer));
    sm_device_lock(device);
    return publish(buffer, adopt_memory(buffer, adopt, native), out);
}
