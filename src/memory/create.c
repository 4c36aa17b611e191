// Carries out a placement, and falls back to a mirror where the driver refuses.
#include "memory/create.h"

#include "memory/coherence.h"
#include "memory/dispose.h"
#include "memory/explain.h"
#include "memory/holds.h"
#include "memory/host_alloc.h"
#include "memory/mapping.h"
#include "memory/registry.h"
#include "os/write_watch.h"

#include <string.h>

// Asking the system about a smaller mapping would cost more than a copy of it.
#define WORTH_ASKING (64 * SM_KIB)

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
    SM_CLEAR_OUT(caller, out, NULL);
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

// From here on the lock is held, and the new buffer is claimed, since peers can find it early.

static seam_status new_buffer(seam_device *device, const sm_source *source, seam_buffer **out)
{
    bool has_handle = source->origin == SM_ORIGIN_HANDLE;
    seam_buffer *buffer = *out = malloc(sizeof *buffer + has_handle * sizeof(sm_imported));
    if (!buffer)
        return sm_fail_memory("a buffer's records");
    *buffer = (seam_buffer){.device = device, .users = 1};
    buffer->size = source->size;
    buffer->flags = source->flags;
    buffer->origin = source->origin;
    buffer->host = source->data;
    buffer->from = source->from;
    if (has_handle)
        *buffer->imported = (sm_imported){.handle = source->handle};
    sm_list_init(&buffer->in_device);
    sm_list_init(&buffer->from.in_file);
    sm_list_init(&buffer->holds.scopes);
    sm_list_init(&buffer->ending.link);
    sm_list_init(&buffer->outcome.link);
    sm_coherence_init(buffer);
    sm_buffer_claim(buffer, buffer);
    return SEAM_OK;
}

static void keep_refusal(seam_buffer *buffer, const char *why)
{
    if (!buffer->refusal)
        buffer->refusal = strdup(why);
}

static void zero(seam_device *device, unsigned char *data, size_t size)
{
    sm_device_unlock(device);
    memset(data, 0, size);
    sm_device_lock(device);
}

// Gives a new borrowed block the driver's memory for `size` bytes at `data`.
static seam_status import(const seam_buffer *buffer, sm_memory_kind kind, void *data, size_t size,
                          sm_block *block)
{
    sm_driver *driver = buffer->device->driver;
    bool read_only = sm_flags_read_only(buffer->flags);
    sm_memory *memory;
    sm_device_unlock(buffer->device);
    sm_write_watch_lift(data, read_only ? 0 : size);
    seam_status status =
        buffer->placement.mechanism == SM_BY_HANDLE
            ? driver->api->memory_import_handle(driver, &buffer->imported->handle, data, size,
                                                read_only, &memory)
            : driver->api->memory_import(driver, kind, data, size, read_only, &memory);
    sm_device_lock(buffer->device);
    block->memory = status == SEAM_OK ? memory : NULL;
    return status;
}

// ---- Shared ------------------------------------------------------------------------------------

static seam_status share_allocated(seam_buffer *buffer)
{
    bool imported = buffer->placement.mechanism == SM_BY_IMPORT;
    SM_TRY(sm_pool_take(&buffer->device->pool, imported ? SM_BLOCK_IMPORTED : SM_BLOCK_SHARED,
                        buffer->size, &buffer->block));
    buffer->host = buffer->block->host;
    unsigned char *data;
    SM_TRY(sm_mapping_open(buffer, SEAM_ACCESS_WRITE, SEAM_FOREVER, &data));
    if (!buffer->block->zeroed)
        zero(buffer->device, data, buffer->size);
    return SEAM_OK;
}

static seam_status share_borrowed(seam_buffer *buffer)
{
    const sm_sharing *sharing = &buffer->device->driver->facts.sharing;
    size_t size = buffer->size;
    if (buffer->placement.mechanism != SM_BY_HANDLE) {
        bool by_pages = sharing->import == SM_IMPORT_PAGES;
        buffer->base = by_pages ? (uintptr_t)buffer->host % sharing->granule : 0;
        size =
            sm_round_up(buffer->base + size, by_pages ? sharing->granule : sharing->size_multiple);
    }
    SM_TRY(sm_block_create(SM_BLOCK_BORROWED, &buffer->block));
    SM_TRY(import(buffer, SM_MEMORY_SHARED, buffer->host - buffer->base, size, buffer->block));
    seam_access access = buffer->origin == SM_ORIGIN_LOADED ? SEAM_ACCESS_READ : SEAM_ACCESS_WRITE;
    return sm_mapping_open(buffer, access, SEAM_FOREVER, NULL);
}

// Any refusal leaves a mirror's placement, and the driver's words.
static void try_to_share(seam_buffer *buffer)
{
    bool allocated = buffer->origin == SM_ORIGIN_ALLOCATED;
    if ((allocated ? share_allocated(buffer) : share_borrowed(buffer)) == SEAM_OK) {
        buffer->skew = (uintptr_t)buffer->host;
        return;
    }
    keep_refusal(buffer, seam_last_error());
    sm_pool_free(&buffer->device->pool, buffer->block);
    buffer->block = NULL;
    buffer->base = 0;
    if (allocated)
        buffer->host = NULL;
    buffer->placement = (sm_placement){SM_BY_MIRROR, SEAM_REASON_IMPORT_REFUSED};
}

// ---- Mirrored ----------------------------------------------------------------------------------

static seam_status pin(seam_buffer *buffer, bool is_private_file)
{
    const sm_facts *facts = &buffer->device->driver->facts;
    if (!facts->pins || !sm_is_aligned((uintptr_t)buffer->host, facts->copy_alignment))
        return SEAM_OK;
    if (is_private_file) {
        keep_refusal(buffer, "locking a private mapping of a file would copy its pages.");
        return SEAM_OK;
    }
    if (!sm_can_pin(facts, buffer->flags)) {
        keep_refusal(buffer, "this driver faults pinned pages in for writing again and again, "
                             "which defeats tracking, and fails if they are read-only.");
        return SEAM_OK;
    }
    SM_TRY(sm_block_create(SM_BLOCK_BORROWED, &buffer->host_block));
    if (import(buffer, SM_MEMORY_PINNED, buffer->host, buffer->size, buffer->host_block) != SEAM_OK)
        keep_refusal(buffer, seam_last_error());
    else
        sm_pool_count_pinned(&buffer->device->pool, buffer->host_block, buffer->size);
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
        zero(buffer->device, block->host, buffer->size);
    buffer->host_block = block;
    buffer->host = block->host;
    sm_coherence_begin(buffer);
    sm_registry_add(buffer);
    return SEAM_OK;
}

// A buffer is registered only once its host side is complete.
static seam_status ensure_host(seam_buffer *buffer, bool catches_up)
{
    if (buffer->registration.is_listed && !(catches_up && sm_coherence_is_behind(buffer)))
        return SEAM_OK;
    sm_buffer_wait_and_claim(buffer);
    seam_status status = sm_buffer_need_host(buffer);
    if (status == SEAM_OK && catches_up)
        status = sm_coherence_catch_up(buffer);
    sm_buffer_unclaim(buffer);
    return status;
}

seam_status sm_buffer_ensure_host(seam_buffer *buffer)
{
    return ensure_host(buffer, false);
}

void *seam_buffer_data(seam_buffer *buffer)
{
    if (sm_span_check(seam_all(buffer), "seam_buffer_data") != SEAM_OK)
        return NULL;
    void *data = NULL;
    sm_device_lock(buffer->device);
    if (buffer->placement.mechanism == SM_BY_DEVICE_MEMORY)
        sm_error_set("%s is on the device alone. Copy it to another buffer with seam_copy.",
                     sm_buffer_name(buffer).text);
    else if ((buffer->flags & SEAM_MANUAL) && buffer->origin == SM_ORIGIN_ALLOCATED)
        sm_error_set("%s was allocated with SEAM_MANUAL, so it has no fixed address. Use "
                     "seam_host_access.",
                     sm_buffer_name(buffer).text);
    else if (ensure_host(buffer, true) == SEAM_OK && !(data = buffer->host))
        sm_error_set("%s has no fixed host address.", sm_buffer_name(buffer).text);
    sm_device_unlock(buffer->device);
    return data;
}

// ---- Either ------------------------------------------------------------------------------------

static seam_status place(seam_buffer *buffer, bool is_private_file)
{
    seam_device *device = buffer->device;
    const sm_facts *facts = &device->driver->facts;
    SM_TRY(sm_timeline_status(&device->timeline));
    SM_TRY(sm_registry_check_free(device, buffer->host, buffer->size));
    size_t multiple = facts->sharing.size_multiple;
    sm_request request = {
        .origin = buffer->origin,
        .address = (uintptr_t)buffer->host,
        .size = buffer->size,
        .flags = buffer->flags,
        .has_room = buffer->origin == SM_ORIGIN_WRAPPED && !sm_is_aligned(buffer->size, multiple) &&
                    sm_host_alloc_has_room(buffer->host, buffer->size, multiple),
        .page_in_use = buffer->host && facts->sharing.exclusive_pages &&
                       sm_registry_page_in_use(device, buffer->host, buffer->size),
        .imports_handle = buffer->origin == SM_ORIGIN_HANDLE &&
                          facts->handle_kinds & 1u << buffer->imported->handle.kind,
        .is_private_file = is_private_file,
        .checked = device->checker,
    };
    buffer->placement = sm_choose_placement(facts, &request);
    if (buffer->size == 0)
        return SEAM_OK;
    sm_registry_add(buffer);

    if (sm_placement_of(buffer->placement.mechanism) == SEAM_PLACED_SHARED)
        try_to_share(buffer);
    if (buffer->block)
        return SEAM_OK;
    if (buffer->flags & SEAM_IN_PLACE)
        return sm_fail_not_shared(buffer);

    SM_TRY(sm_pool_take(&device->pool, SM_BLOCK_DEVICE, buffer->size, &buffer->block));
    if (!buffer->host) {
        sm_coherence_needs_zero(buffer);
        return SEAM_OK;
    }
    if (buffer->flags & SEAM_PIN)
        SM_TRY(pin(buffer, is_private_file));
    sm_coherence_begin(buffer);
    return SEAM_OK;
}

// Ends the making of a buffer, and the hold of the device's lock.
static seam_status publish(seam_buffer *buffer, seam_status status, seam_buffer **out)
{
    seam_device *device = buffer->device;
    sm_failure failure;
    sm_failure_start(&failure, status);
    if (status == SEAM_OK) {
        sm_registry_add(buffer);
        sm_list_append(&device->memory.buffers, &buffer->in_device);
        device->memory.buffer_count++;
        device->users++;
        SM_OBSERVE(device, buffer_created, buffer);
        *out = buffer;
    } else {
        sm_buffer_dispose(buffer);
    }
    sm_buffer_unclaim(buffer);
    sm_device_unlock(device);
    if (status != SEAM_OK)
        sm_buffer_drop(buffer);
    return sm_failure_raise(&failure);
}

static bool locking_would_copy(const sm_facts *facts, const sm_source *source)
{
    bool locks = facts->sharing.unified || (source->flags & (SEAM_IN_PLACE | SEAM_PIN));
    return source->origin == SM_ORIGIN_WRAPPED && source->size >= WORTH_ASKING && locks &&
           facts->sharing.locks_pages && sm_pages_are_private_file(source->data, source->size);
}

seam_status sm_buffer_create(seam_device *device, sm_source source, seam_buffer **out)
{
    bool is_private_file = locking_would_copy(&device->driver->facts, &source);
    seam_buffer *buffer;
    sm_device_lock(device);
    if (new_buffer(device, &source, &buffer) == SEAM_OK)
        return publish(buffer, place(buffer, is_private_file), out);
    sm_backing_free(device, &source.from,
                    source.origin == SM_ORIGIN_HANDLE ? &source.handle : NULL);
    sm_device_unlock(device);
    return SEAM_ERROR_NO_MEMORY;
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

// ---- Adopted -----------------------------------------------------------------------------------

static seam_status adopt_memory(seam_buffer *buffer, sm_memory_adopter adopt, const void *native)
{
    sm_driver *driver = buffer->device->driver;
    sm_memory *memory;
    SM_TRY(sm_block_create(SM_BLOCK_BORROWED, &buffer->block));
    sm_device_unlock(buffer->device);
    seam_status status = adopt(driver, native, &memory);
    sm_device_lock(buffer->device);
    SM_TRY(status);
    buffer->block->memory = memory;
    buffer->size = memory->size;
    buffer->has_alias = true;
    buffer->placement = (sm_placement){SM_BY_DEVICE_MEMORY, SEAM_REASON_ADOPTED};
    seam_binding binding = {0};
    if (!memory->is_image)
        driver->api->memory_binding(driver, (sm_place){memory, 0}, &binding);
    buffer->skew = (size_t)binding.address;
    if (memory->kind == SM_MEMORY_DEVICE)
        return SEAM_OK;

    if (!memory->host && !(buffer->flags & SEAM_MANUAL))
        return sm_fail(SEAM_ERROR_INVALID, "this native buffer has no fixed host address. Adopt "
                                           "it with SEAM_MANUAL, and use seam_host_access.");
    SM_TRY(sm_registry_check_free(buffer->device, memory->host, memory->size));
    buffer->host = memory->host;
    bool managed = memory->kind == SM_MEMORY_MANAGED;
    buffer->placement.mechanism = managed ? SM_BY_MIRROR : SM_BY_DRIVER_MEMORY;
    sm_registry_add(buffer);
    if (managed)
        sm_coherence_begin(buffer);
    return buffer->host ? sm_mapping_open(buffer, SEAM_ACCESS_WRITE, SEAM_FOREVER, NULL) : SEAM_OK;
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

void sm_buffer_own_image(seam_buffer *buffer, size_t bytes)
{
    buffer->origin = SM_ORIGIN_ALLOCATED;
    sm_pool_count_image(&buffer->device->pool, buffer->block, bytes);
}
