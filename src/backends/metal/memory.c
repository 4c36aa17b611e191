// Metal buffers: allocated, laid over the caller's pages, or adopted.
#include "backends/metal/driver.h"
#include "base/error.h"
#include "base/numbers.h"

#include <stdlib.h>

// Takes over one reference to `buffer`.
static seam_status hold(id buffer, sm_memory_kind kind, bool is_ours, sm_memory **out)
{
    sm_metal_memory *memory = calloc(1, sizeof *memory);
    if (!memory) {
        SM_GET(buffer, release);
        return sm_fail_memory("a Metal buffer");
    }
    memory->base.kind = kind;
    memory->base.size = SM_GET(buffer, length);
    memory->base.host = kind == SM_MEMORY_DEVICE ? NULL : SM_GET(buffer, contents);
    memory->buffer = buffer;
    memory->untracked = SM_GET(buffer, hazard_tracking) == MTLHazardTrackingModeUntracked;
    memory->may_alias = !is_ours && kind != SM_MEMORY_DEVICE;
    *out = &memory->base;
    return SEAM_OK;
}

// Metal's own check of the length aborts.
static seam_status check_length(const sm_driver *driver, size_t size)
{
    if (size > driver->facts.max_buffer)
        return sm_fail(SEAM_ERROR_LIMIT, "%zu bytes pass the largest Metal buffer, of %zu bytes.",
                       size, driver->facts.max_buffer);
    return SEAM_OK;
}

seam_status sm_metal_memory_alloc(sm_driver *driver, sm_memory_kind kind, size_t size,
                                  sm_memory **out)
{
    SM_METAL_POOL;
    SM_TRY(check_length(driver, size));
    NSUInteger storage =
        kind == SM_MEMORY_DEVICE ? MTLResourceStorageModePrivate : MTLResourceStorageModeShared;
    id buffer = SM_SEND(sm_metal_driver_of(driver)->device, new_buffer, size, storage);
    if (!buffer)
        return sm_fail(SEAM_ERROR_NO_MEMORY, "Metal has no memory for a buffer of %zu bytes.",
                       size);
    return hold(buffer, kind, true, out);
}

// Both ends must lie on pages. Metal may answer anything else with nil, a crash or a buffer.
seam_status sm_metal_memory_import(sm_driver *driver, sm_memory_kind kind, void *data, size_t size,
                                   bool read_only, sm_memory **out)
{
    (void)read_only;
    SM_METAL_POOL;
    uintptr_t begin = sm_round_down((uintptr_t)data, sm_objc.page_size);
    size_t length = sm_round_up((uintptr_t)data + size, sm_objc.page_size) - begin;
    SM_TRY(check_length(driver, length));
    id buffer = SM_SEND(sm_metal_driver_of(driver)->device, new_buffer_no_copy, (void *)begin,
                        length, MTLResourceStorageModeShared, NULL);
    if (!buffer)
        return sm_fail(SEAM_ERROR_DRIVER,
                       "Metal refused a no-copy buffer over the %zu bytes at %p, which must lie in "
                       "one region of virtual memory.",
                       length, (void *)begin);
    return hold(buffer, kind, false, out);
}

seam_status sm_metal_adopt_memory(sm_driver *driver, const void *native, sm_memory **out)
{
    static const sm_memory_kind kinds[] = {[MTLStorageModeShared] = SM_MEMORY_SHARED,
                                           [MTLStorageModeManaged] = SM_MEMORY_MANAGED,
                                           [MTLStorageModePrivate] = SM_MEMORY_DEVICE};
    SM_METAL_POOL;
    id buffer = (id)native;
    if (!SM_RESPONDS(buffer, contents) || !SM_RESPONDS(buffer, storage_mode))
        return sm_fail(SEAM_ERROR_INVALID, "the object is not an MTLBuffer.");
    SM_TRY(sm_metal_check_device(sm_metal_driver_of(driver)->device, buffer, "buffer"));
    NSUInteger storage = SM_GET(buffer, storage_mode);
    if (storage >= SM_COUNT(kinds))
        return sm_fail(SEAM_ERROR_UNSUPPORTED,
                       "the buffer's storage mode is %lu. Use shared, managed or private storage.",
                       storage);
    return hold(SM_GET(buffer, retain), kinds[storage], false, out);
}

void sm_metal_memory_free(sm_driver *driver, sm_memory *memory)
{
    (void)driver;
    SM_METAL_POOL;
    SM_GET(((sm_metal_memory *)memory)->buffer, release);
    free(memory);
}

void sm_metal_memory_binding(sm_driver *driver, sm_place place, seam_binding *out)
{
    SM_METAL_POOL;
    id buffer = sm_metal_memory_of(place)->buffer;
    out->handle = (uintptr_t)buffer;
    out->offset = place.offset;
    bool has_address =
        sm_metal_driver_of(driver)->follows_pointers && SM_RESPONDS(buffer, gpu_address);
    out->address = has_address ? SM_GET(buffer, gpu_address) + place.offset : 0;
}
