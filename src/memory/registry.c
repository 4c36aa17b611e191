// One treap of disjoint address ranges for each device. Its priorities are hashed addresses.
#include "memory/registry.h"

#include "os/process.h"

static sm_link devices = {&devices, &devices};

static sm_range addresses(const seam_buffer *buffer)
{
    return (sm_range){(uintptr_t)buffer->host, (uintptr_t)buffer->host + buffer->size};
}

static uint64_t priority(const seam_buffer *buffer)
{
    uint64_t bits = (uintptr_t)buffer->host * UINT64_C(0x9E3779B97F4A7C15);
    return (bits ^ (bits >> 32)) * UINT64_C(0xD6E8FEB86659FD93);
}

// The device's lowest buffer that holds any of `wanted`.
static seam_buffer *first_within(const seam_device *device, sm_range wanted)
{
    seam_buffer *found = NULL;
    for (seam_buffer *node = device->by_address; node;) {
        if (addresses(node).end <= wanted.begin) {
            node = node->higher;
        } else {
            found = node;
            node = node->lower;
        }
    }
    return found && sm_range_size(sm_range_common(addresses(found), wanted)) > 0 ? found : NULL;
}

static seam_buffer **child_towards(seam_buffer *node, const seam_buffer *buffer)
{
    return addresses(buffer).begin < addresses(node).begin ? &node->lower : &node->higher;
}

static void insert(seam_buffer **root, seam_buffer *buffer)
{
    while (*root && priority(*root) > priority(buffer))
        root = child_towards(*root, buffer);
    // What hung here is split into the new node's two sides.
    seam_buffer *rest = *root, **lower = &buffer->lower, **higher = &buffer->higher;
    while (rest) {
        seam_buffer ***side = addresses(rest).begin < addresses(buffer).begin ? &lower : &higher;
        **side = rest;
        *side = child_towards(rest, buffer);
        rest = **side;
    }
    *lower = *higher = NULL;
    *root = buffer;
}

static void erase(seam_buffer **root, seam_buffer *buffer)
{
    while (*root != buffer)
        root = child_towards(*root, buffer);
    seam_buffer *lower = buffer->lower, *higher = buffer->higher;
    while (lower && higher) {
        seam_buffer **next = priority(lower) > priority(higher) ? &lower : &higher;
        *root = *next;
        root = child_towards(*next, buffer);
        *next = *root;
    }
    *root = lower ? lower : higher;
}

void sm_registry_add_device(seam_device *device)
{
    sm_process_enter(SM_LOCK_REGISTRY);
    sm_list_append(&devices, &device->in_registry);
    sm_process_leave(SM_LOCK_REGISTRY);
}

void sm_registry_remove_device(seam_device *device)
{
    sm_process_enter(SM_LOCK_REGISTRY);
    sm_list_remove(&device->in_registry);
    sm_process_leave(SM_LOCK_REGISTRY);
}

// A device's tree changes only under its own lock as well, so holding that is enough to read it.
seam_status sm_registry_check_free(seam_device *device, const void *data, size_t size)
{
    seam_buffer *other = first_within(device, (sm_range){(uintptr_t)data, (uintptr_t)data + size});
    if (!other)
        return SEAM_OK;
    return sm_fail(SEAM_ERROR_OVERLAP,
                   "the %zu bytes at %p overlap %s at %p on this device. Use spans of one buffer "
                   "(see seam_buffer_find), or release that one first.",
                   size, data, sm_buffer_name(other).text, (void *)other->host);
}

bool sm_registry_page_in_use(seam_device *device, const void *data, size_t size)
{
    size_t page = sm_page_size();
    sm_range pages = {sm_round_down((uintptr_t)data, page),
                      sm_round_up((uintptr_t)data + size, page)};
    for (seam_buffer *other; (other = first_within(device, pages));) {
        if (other->plan.mechanism == SM_BY_IMPORT)
            return true;
        pages.begin = addresses(other).end;
    }
    return false;
}

static bool is_other(const seam_device *device, const seam_buffer *buffer)
{
    return device != buffer->device && !sm_device_inherited(device);
}

void sm_registry_add(seam_buffer *buffer)
{
    sm_process_enter(SM_LOCK_REGISTRY);
    insert(&buffer->device->by_address, buffer);
    buffer->registered = true;
    SM_LIST_EACH (link, &devices) {
        seam_device *device = SM_CONTAINER(link, seam_device, in_registry);
        sm_range rest = addresses(buffer);
        for (seam_buffer *peer; is_other(device, buffer) && (peer = first_within(device, rest));) {
            peer->has_peers = buffer->has_peers = true;
            rest.begin = addresses(peer).end;
        }
    }
    sm_process_leave(SM_LOCK_REGISTRY);
}

void sm_registry_remove(seam_buffer *buffer)
{
    if (!buffer->registered)
        return;
    sm_process_enter(SM_LOCK_REGISTRY);
    erase(&buffer->device->by_address, buffer);
    buffer->registered = false;
    sm_process_leave(SM_LOCK_REGISTRY);
}

seam_buffer *sm_registry_next_peer(const seam_buffer *buffer, sm_range range,
                                   sm_peer_cursor *cursor, sm_range *common)
{
    sm_process_enter(SM_LOCK_REGISTRY);
    uintptr_t start = addresses(buffer).begin;
    sm_range wanted = {start + range.begin, start + range.end};
    // Devices are taken in the order of their addresses, which holds however the list changes.
    seam_buffer *peer = NULL;
    SM_LIST_EACH (link, &devices) {
        seam_device *device = SM_CONTAINER(link, seam_device, in_registry);
        if (!is_other(device, buffer) || (uintptr_t)device < cursor->device ||
            (peer && (uintptr_t)device > (uintptr_t)peer->device))
            continue;
        sm_range rest = wanted;
        if ((uintptr_t)device == cursor->device)
            rest.begin = cursor->address;
        seam_buffer *found = first_within(device, rest);
        peer = found ? found : peer;
    }
    if (peer) {
        peer->users++;
        sm_range own = addresses(peer), both = sm_range_common(own, wanted);
        *common = (sm_range){both.begin - own.begin, both.end - own.begin};
        *cursor = (sm_peer_cursor){(uintptr_t)peer->device, both.end};
    }
    sm_process_leave(SM_LOCK_REGISTRY);
    return peer;
}

seam_status seam_buffer_find(seam_device *device, const void *data, size_t size, seam_span *out)
{
    if (!out)
        return sm_fail(SEAM_ERROR_INVALID, "seam_buffer_find: `out` is NULL.");
    *out = (seam_span){0};
    SM_TRY(sm_device_check(device, "seam_buffer_find"));
    uintptr_t start = (uintptr_t)data;
    sm_device_lock(device);
    seam_buffer *buffer = first_within(device, (sm_range){start, start + 1});
    if (!buffer && size == 0) // the end of a buffer is a place in it too
        buffer = first_within(device, (sm_range){start - 1, start});
    seam_status status = SEAM_OK;
    if (!buffer || buffer->released)
        status = sm_fail(SEAM_ERROR_NOT_FOUND,
                         "no buffer of this device holds the address %p. "
                         "Wrap that memory first.",
                         data);
    else if (size > addresses(buffer).end - start)
        status = sm_fail(SEAM_ERROR_OUT_OF_RANGE,
                         "the %zu bytes at %p run past the end of %s, "
                         "which has %zu from there.",
                         size, data, sm_buffer_name(buffer).text,
                         (size_t)(addresses(buffer).end - start));
    else
        *out = (seam_span){buffer, start - addresses(buffer).begin, size};
    sm_device_unlock(device);
    return status;
}
