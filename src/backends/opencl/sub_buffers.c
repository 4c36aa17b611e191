// Sub-buffers, which are OpenCL's only way to bind at an offset. The most recently used are kept.
// Queued commands hold references of their own, so one may be released at any time.
#include "backends/opencl/driver.h"
#include "base/error.h"
#include "base/numbers.h"

// The entry for these bytes, else the one that has been unused for longest.
static sm_cl_sub_buffer *find(sm_cl_driver *cl, const sm_cl_sub_buffer *wanted, bool *found)
{
    sm_cl_sub_buffer *oldest = cl->sub_buffers;
    for (size_t i = 0; i < SM_COUNT(cl->sub_buffers); i++) {
        sm_cl_sub_buffer *entry = &cl->sub_buffers[i];
        *found = entry->memory == wanted->memory && entry->offset == wanted->offset &&
                 entry->size == wanted->size;
        if (*found)
            return entry;
        if (entry->last_use < oldest->last_use)
            oldest = entry;
    }
    return oldest;
}

static seam_status create(sm_cl_sub_buffer *entry)
{
    const sm_cl_memory *memory = entry->memory;
    cl_buffer_region region = {memory->origin + entry->offset, entry->size};
    cl_int code;
    entry->buffer =
        sm_cl.CreateSubBuffer(memory->parent, 0, CL_BUFFER_CREATE_TYPE_REGION, &region, &code);
    return sm_cl_check(code, "create a sub-buffer");
}

// A sub-buffer that is evicted is released under the mutex. Its parent is still held then, so the
// driver frees no memory, and whoever frees the parent next finds no sub-buffer of it alive.
seam_status sm_cl_sub_buffer_get(sm_cl_driver *cl, sm_place place, size_t size, cl_mem *out)
{
    sm_cl_sub_buffer wanted = {
        .memory = sm_cl_memory_of(place.memory), .offset = place.offset, .size = size};
    bool found = false;
    sm_mutex_lock(&cl->lock);
    sm_cl_sub_buffer *entry = find(cl, &wanted, &found);
    seam_status status = found ? SEAM_OK : create(&wanted);
    if (status == SEAM_OK && !found) {
        if (entry->buffer)
            sm_cl.ReleaseMemObject(entry->buffer);
        *entry = wanted;
    }
    entry->last_use = ++cl->sub_buffer_uses;
    *out = entry->buffer;
    sm_mutex_unlock(&cl->lock);
    return status;
}

void sm_cl_sub_buffers_drop(sm_cl_driver *cl, const sm_cl_memory *memory)
{
    cl_mem dropped[SM_COUNT(cl->sub_buffers)];
    size_t count = 0;
    sm_mutex_lock(&cl->lock);
    for (size_t i = 0; i < SM_COUNT(cl->sub_buffers); i++) {
        if (cl->sub_buffers[i].memory == memory) {
            dropped[count++] = cl->sub_buffers[i].buffer;
            cl->sub_buffers[i] = (sm_cl_sub_buffer){0};
        }
    }
    sm_mutex_unlock(&cl->lock);
    while (count > 0)
        sm_cl.ReleaseMemObject(dropped[--count]);
}
