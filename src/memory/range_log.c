// Opening and closing notebooks.
#include "memory/range_log.h"

#include <stdlib.h>

// A buffer earns its notebook by having this many ranges at once.
#define WORTH_A_NOTEBOOK 32

seam_status sm_notebook_close(seam_buffer *buffer)
{
    sm_notebook *book = buffer->notebook;
    if (!book->is_open)
        return SEAM_OK;
    size_t count = book->count;
    for (size_t i = 0; i < count; i++)
        if (!sm_ranges_add(&buffer->host_newer, book->entries[i]))
            return sm_fail_memory("a buffer's ranges");
    book->is_open = false;
    return SEAM_OK;
}

// Whether write access to any of its bytes only adds them to `host_newer`.
static bool needs_only_noting(const seam_buffer *buffer)
{
    return (buffer->flags & (SEAM_MANUAL | SEAM_CONSTANT)) == SEAM_MANUAL &&
           (buffer->origin == SM_ORIGIN_ALLOCATED || buffer->origin == SM_ORIGIN_WRAPPED) &&
           sm_buffer_is_mirror(buffer) && sm_buffer_is_idle(buffer) &&
           buffer->device_newer.count == 0 && !buffer->device->inspection.checks;
}

void sm_notebook_offer(seam_buffer *buffer)
{
    sm_notebook *book = buffer->notebook;
    if (!needs_only_noting(buffer) || (!book && buffer->host_newer.count < WORTH_A_NOTEBOOK))
        return;
    if (!book) {
        if (!(book = malloc(sizeof *book)))
            return;
        book->owner = sm_thread_mark();
        atomic_init(&book->is_open, false);
        buffer->notebook = book;
    }
    if (book->owner == sm_thread_mark() && sm_notebook_close(buffer) == SEAM_OK) {
        book->count = 0;
        book->is_open = true;
    }
}
