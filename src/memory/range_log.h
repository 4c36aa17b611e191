// Lets one thread name ranges of an idle manual mirror without taking the device's lock.
//
// A frame may name thousands of ranges, and edit each right after. Taking a lock waits for the last
// edit's cache miss, so those misses would come one at a time, at four times the cost.
//
// Only the owner writes the notebook, and only work that is being queued reads it. If the two race,
// the owner's access has ended as soon as it began, so the entry that comes too late can be lost.
#ifndef SM_CORE_NOTEBOOK_H
#define SM_CORE_NOTEBOOK_H

#include "base/thread_pool.h"
#include "memory/buffer.h"

#include <stdatomic.h>

#define SM_NOTEBOOK_ENTRIES 1024

typedef struct sm_notebook {
    uintptr_t owner;      // for the buffer's whole life
    _Atomic bool is_open; // the buffer is idle, and nothing is newer on the device
    _Atomic size_t count;
    sm_range entries[SM_NOTEBOOK_ENTRIES];
} sm_notebook;

// Grants write access to a span if that takes no more than noting it. Call it without the lock, on
// any span. The processor overlaps misses across a few hundred instructions, so each one here
// counts.
static inline bool sm_notebook_note(const seam_span *span)
{
    const seam_buffer *buffer = span->buffer;
    sm_notebook *book = buffer ? buffer->notebook : NULL;
    if (!book || book->owner != sm_thread_mark() || !book->is_open)
        return false;
    size_t count = book->count, end = span->offset + span->size;
    if (count == SM_NOTEBOOK_ENTRIES || end < span->offset || end > buffer->size ||
        buffer->has_peers || sm_device_inherited(buffer->device) ||
        buffer->device->engine.timeline.is_lost)
        return false;
    book->entries[count] = (sm_range){span->offset, end};
    atomic_store_explicit(&book->count, count + 1, memory_order_release);
    return true;
}

// The rest need the lock.

// Write access is about to be granted the slow way. Opens a fresh page if the next could be quick.
void sm_notebook_offer(seam_buffer *buffer);

// Moves the entries to `host_newer`. Call it before work is queued on a buffer that has a notebook.
seam_status sm_notebook_close(seam_buffer *buffer);

#endif
