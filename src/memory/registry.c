// Two interval trees for the process: one of addresses, and one of the objects behind handles.
#include "memory/registry.h"

#include "os/clock.h"

// Guarded by SM_LOCK_REGISTRY.
static sm_interval *by_address, *by_object;

static sm_range addresses(const void *data, size_t size)
{
    return (sm_range){(uintptr_t)data, (uintptr_t)data + size};
}

static seam_buffer *buffer_at(sm_interval *entry)
{
    return SM_CONTAINER(entry, seam_buffer, registration.by_address);
}

// ---- The buffers of one device -----------------------------------------------------------------

typedef struct search {
    const seam_device *device;
    bool imports_only;
    seam_buffer *found; // the lowest
} search;

static void consider(void *context, sm_interval *entry, sm_range common)
{
    (void)common;
    search *wanted = context;
    seam_buffer *buffer = buffer_at(entry);
    if (!wanted->found && buffer->device == wanted->device &&
        (!wanted->imports_only || buffer->placement.mechanism == SM_BY_IMPORT))
        wanted->found = buffer;
}

// The device's lock keeps the result listed.
static seam_buffer *find(const seam_device *device, sm_range range, bool imports_only)
{
    search wanted = {device, imports_only, NULL};
    sm_process_enter(SM_LOCK_REGISTRY);
    sm_interval_visit(by_address, range, consider, &wanted);
    sm_process_leave(SM_LOCK_REGISTRY);
    return wanted.found;
}

seam_status sm_registry_check_free(seam_device *device, const void *data, size_t size)
{
    seam_buffer *other = data ? find(device, addresses(data, size), false) : NULL;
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
    return find(device, pages, true);
}

seam_status seam_buffer_find(seam_device *device, const void *data, size_t size, seam_span *out)
{
    SM_CLEAR_OUT(__func__, out, (seam_span){0});
    SM_TRY(sm_device_check(device, "seam_buffer_find"));
    uintptr_t start = (uintptr_t)data;
    sm_device_lock(device);
    seam_buffer *buffer = find(device, (sm_range){start, start + 1}, false);
    if (!buffer && size == 0) // the end of a buffer is a place in it too
        buffer = find(device, (sm_range){start - 1, start}, false);
    seam_status status = SEAM_OK;
    size_t offset = buffer ? start - (uintptr_t)buffer->host : 0;
    // One that is still being made is not among the device's buffers.
    if (!buffer || buffer->ending.released || sm_list_empty(&buffer->in_device))
        status = sm_fail(SEAM_ERROR_NOT_FOUND,
                         "no buffer of this device holds the address %p. "
                         "Wrap that memory first.",
                         data);
    else if (size > buffer->size - offset)
        status = sm_fail(SEAM_ERROR_OUT_OF_RANGE,
                         "the %zu bytes at %p run past the end of %s, "
                         "which has %zu from there.",
                         size, data, sm_buffer_name(buffer).text, buffer->size - offset);
    else
        *out = (seam_span){buffer, offset, size};
    sm_device_unlock(device);
    return status;
}

// ---- Peers -------------------------------------------------------------------------------------

typedef struct visit {
    void (*function)(struct visit *self, sm_peer peer);
    const seam_buffer *buffer;
    sm_range range;
    size_t count;
    sm_peer *list;
} visit;

static void visit_by_address(void *context, sm_interval *entry, sm_range common)
{
    visit *self = context;
    seam_buffer *peer = buffer_at(entry);
    size_t start = entry->range.begin;
    if (peer->device != self->buffer->device && !sm_device_inherited(peer->device))
        self->function(self, (sm_peer){peer, {common.begin - start, common.end - start}});
}

// Every import of a handle starts at the object's first byte.
static void visit_by_object(void *context, sm_interval *entry, sm_range common)
{
    visit *self = context;
    seam_buffer *peer =
        SM_CONTAINER(SM_CONTAINER(entry, sm_imported, by_object), seam_buffer, imported);
    common = sm_range_common(self->range, sm_buffer_whole(peer));
    if (peer != self->buffer && !sm_device_inherited(peer->device) && sm_range_size(common) > 0)
        self->function(self, (sm_peer){peer, common});
}

// Call it with the registry's lock.
static void visit_peers(visit *self)
{
    const seam_buffer *buffer = self->buffer;
    sm_interval_visit(by_address,
                      addresses(buffer->host + self->range.begin, sm_range_size(self->range)),
                      visit_by_address, self);
    if (buffer->from.object)
        sm_interval_visit(by_object, buffer->imported->by_object.range, visit_by_object, self);
}

static void mark_peer(visit *self, sm_peer peer)
{
    peer.buffer->registration.has_peers = true;
    self->count++;
}

void sm_registry_add(seam_buffer *buffer)
{
    sm_registration *entry = &buffer->registration;
    if (!buffer->host || buffer->size == 0 || entry->is_listed)
        return;
    entry->by_address.range = addresses(buffer->host, buffer->size);
    if (buffer->from.object)
        buffer->imported->by_object.range =
            (sm_range){buffer->from.object, buffer->from.object + 1};
    visit peers = {mark_peer, buffer, .range = sm_buffer_whole(buffer)};
    sm_process_enter(SM_LOCK_REGISTRY);
    visit_peers(&peers);
    entry->has_peers = peers.count > 0;
    by_address = sm_interval_insert(by_address, &entry->by_address);
    if (buffer->from.object)
        by_object = sm_interval_insert(by_object, &buffer->imported->by_object);
    entry->is_listed = true;
    sm_process_leave(SM_LOCK_REGISTRY);
}

void sm_registry_remove(seam_buffer *buffer)
{
    sm_registration *entry = &buffer->registration;
    if (!entry->is_listed)
        return;
    sm_process_enter(SM_LOCK_REGISTRY);
    by_address = sm_interval_remove(by_address, &entry->by_address);
    if (buffer->from.object)
        by_object = sm_interval_remove(by_object, &buffer->imported->by_object);
    entry->is_listed = false;
    sm_process_leave(SM_LOCK_REGISTRY);
}

static void list_peer(visit *self, sm_peer peer)
{
    if (self->list) {
        self->list[self->count] = peer;
        peer.buffer->users++;
        peer.buffer->device->users++;
    }
    self->count++;
}

seam_status sm_registry_peers(const seam_buffer *buffer, sm_range range, sm_peer **out,
                              size_t *count)
{
    visit peers = {list_peer, buffer, .range = range};
    sm_process_enter(SM_LOCK_REGISTRY);
    visit_peers(&peers);
    bool any = peers.count > 0;
    if (any && (peers.list = malloc(peers.count * sizeof *peers.list))) {
        peers.count = 0;
        visit_peers(&peers);
    }
    sm_process_leave(SM_LOCK_REGISTRY);
    *out = peers.list;
    *count = peers.count;
    return any && !peers.list ? sm_fail_memory("a buffer's peers") : SEAM_OK;
}

static void count_writers(visit *self, sm_peer peer)
{
    self->count += peer.buffer->registration.writers;
}

static void count_users(visit *self, sm_peer peer)
{
    self->count += peer.buffer->registration.writers + peer.buffer->registration.readers;
}

static unsigned *counter_of(const sm_use *use)
{
    sm_registration *entry = &use->buffer->registration;
    return use->writes ? &entry->writers : &entry->readers;
}

// Buffers are brought home whole, so any use of a peer counts, wherever in it that lies.
static bool try_to_enter(sm_use *uses, size_t count)
{
    size_t others = 0;
    sm_process_enter(SM_LOCK_REGISTRY);
    for (const sm_use *use = uses; use < uses + count && others == 0; use++) {
        visit peers = {use->writes ? count_users : count_writers, use->buffer,
                       .range = sm_buffer_whole(use->buffer)};
        if (use->buffer->registration.has_peers)
            visit_peers(&peers);
        others += peers.count;
    }
    for (sm_use *use = uses; use < uses + count && others == 0; use++)
        if ((use->is_ordered = use->buffer->registration.has_peers))
            ++*counter_of(use);
    sm_process_leave(SM_LOCK_REGISTRY);
    return others == 0;
}

// It polls, since a condition that other threads wait on would not survive a fork.
void sm_registry_enter(sm_use *uses, size_t count)
{
    for (uint64_t start = sm_now_ns(); !try_to_enter(uses, count);)
        sm_poll_pause(start, SEAM_FOREVER);
}

void sm_registry_leave(sm_use *uses, size_t count)
{
    sm_process_enter(SM_LOCK_REGISTRY);
    for (sm_use *use = uses; use < uses + count; use++) {
        *counter_of(use) -= use->is_ordered;
        use->is_ordered = false;
    }
    sm_process_leave(SM_LOCK_REGISTRY);
}
