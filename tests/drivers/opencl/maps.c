// Map and unmap. PoCL never sees either: it gets a marker where the memory is shared, and a read
// or a write where the real driver would copy.
#include "model.h"

#include <stdlib.h>
#include <sys/mman.h>

void mapping_add(const struct mapping *mapping)
{
    struct memory *root = mapping->through->root;
    struct mapping *added = record_new(sizeof *added);
    *added = *mapping;
    pthread_mutex_lock(&records_lock);
    for (const struct mapping *m = root->mappings; m && !root->is_image; m = m->next)
        if ((m->writes || profile->maps_exclude) && added->writes &&
            overlap(m->range, added->range))
            broken("write-maps", "a mapping for writing overlaps another in memory object %p",
                   root->object.handle);
    added->next = root->mappings;
    root->mappings = added;
    pthread_mutex_unlock(&records_lock);
}

bool mapping_take(struct memory *memory, const void *pointer, struct mapping *out)
{
    pthread_mutex_lock(&records_lock);
    struct mapping **link = &memory->root->mappings;
    while (*link && ((*link)->through != memory || (*link)->pointer != pointer))
        link = &(*link)->next;
    struct mapping *found = *link;
    if (found) {
        *out = *found;
        *link = found->next;
    }
    pthread_mutex_unlock(&records_lock);
    free(found);
    return found != NULL;
}

void *map_finish(struct command *c, const struct mapping *mapping, cl_int *status)
{
    if (command_end(c) != CL_SUCCESS) {
        if (mapping->view)
            munmap(mapping->view, mapping->view_size);
        return refuse(c->status, status);
    }
    mapping_add(mapping);
    if (status)
        *status = CL_SUCCESS;
    return mapping->pointer;
}

static void choose_address(struct mapping *m)
{
    const struct memory *root = m->through->root;
    if (root->host) {
        m->pointer = root->host + m->range.start;
        return;
    }
    struct range pages = whole_pages(m->range);
    m->view_size = pages.size;
    m->view = root->copied ? pages_new(pages.size, false)
                           : pages_alias(root->device + pages.start, pages.size);
    m->pointer = m->view + (m->range.start - pages.start);
}

// Until its first use, a copied buffer's only bytes are the host's.
static bool must_copy(const struct memory *root)
{
    pthread_mutex_lock(&records_lock);
    bool copy = root->copied && !root->unfilled;
    pthread_mutex_unlock(&records_lock);
    return copy;
}

// Drivers leave host memory that is read-only alone: nothing can have changed the device's copy.
static bool is_constant(const struct memory *root)
{
    return root->borrowed && (root->flags & CL_MEM_READ_ONLY) &&
           page_access(root->host, root->range.size) == PAGES_READ_ONLY;
}

static void *map_buffer(cl_command_queue queue, cl_mem buffer, cl_bool blocking, cl_map_flags flags,
                        size_t offset, size_t size, WAIT_PARAMETERS, cl_int *status)
{
    struct command c = COMMAND("clEnqueueMapBuffer");
    c.blocking = blocking;
    c.maps = true;
    bool writes = flags != CL_MAP_READ, discards = flags & CL_MAP_WRITE_INVALIDATE_REGION;
    struct memory *memory = command_transfers(&c, buffer, writes);
    if (!memory)
        return refuse(c.status, status);
    if (!size || offset > memory->range.size || size > memory->range.size - offset ||
        (discards && flags != CL_MAP_WRITE_INVALIDATE_REGION))
        return refuse(CL_INVALID_VALUE, status);
    if (memory->root->unmappable || memory->is_image)
        return refuse(CL_INVALID_OPERATION, status);
    if (flags & CL_MAP_READ)
        command_needs_host_access(&c, memory, false);
    if (writes)
        command_needs_host_access(&c, memory, true);

    struct mapping m = {
        .through = memory, .range = {memory->range.start + offset, size}, .writes = writes};
    choose_address(&m);
    if (command_begin(&c)) {
        if (must_copy(memory->root) && !discards && !is_constant(memory->root))
            c.status = pocl.clEnqueueReadBuffer(queue, buffer, CL_FALSE, offset, size, m.pointer,
                                                wait_count, waits, &c.event);
        else
            command_mark(&c);
    }
    return map_finish(&c, &m, status);
}

static void write_back(struct command *c, cl_mem handle, const struct mapping *m)
{
    if (!m->writes || !must_copy(m->through->root))
        command_mark(c);
    else if (m->through->is_image)
        c->status = pocl.clEnqueueWriteImage(c->handle, handle, CL_FALSE, m->origin, m->region,
                                             m->row_pitch, m->slice_pitch, m->pointer,
                                             c->wait_count, c->waits, &c->event);
    else
        c->status = pocl.clEnqueueWriteBuffer(
            c->handle, handle, CL_FALSE, m->range.start - m->through->range.start, m->range.size,
            m->pointer, c->wait_count, c->waits, &c->event);
}

static cl_int unmap(cl_command_queue queue, cl_mem handle, void *pointer, WAIT_PARAMETERS)
{
    struct command c = COMMAND("clEnqueueUnmapMemObject");
    struct memory *memory = command_transfers(&c, handle, false);
    struct mapping m;
    if (!memory)
        return c.status;
    c.use_count = 0; // the map has answered for the order
    if (!mapping_take(memory, pointer, &m))
        broken("not-mapped", "%p is no mapping of memory object %p", pointer, (void *)handle);
    if (command_begin(&c))
        write_back(&c, handle, &m);
    if (c.status != CL_SUCCESS) {
        mapping_add(&m);
        return command_end(&c);
    }
    if (m.view)
        pages_revoke_after(c.event, m.view, m.view_size);
    pthread_mutex_lock(&records_lock);
    if (m.writes && memory == memory->root)
        memory->unmaps.count[c.queue->lane] = c.clock.count[c.queue->lane];
    pthread_mutex_unlock(&records_lock);
    return command_end(&c);
}

void install_maps(cl_icd_dispatch *table)
{
    table->clEnqueueMapBuffer = map_buffer;
    table->clEnqueueUnmapMemObject = unmap;
}
