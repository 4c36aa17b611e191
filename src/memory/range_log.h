// Lets one thread name ranges of an idle manual mirror without taking the device's lock.
//
// A frame may name thousands of ranges, and edit each right after. Taking a lock waits for the last
// edit's cache miss, so those misses would come one at a time, at four times the cost.
//
// Only the owner writes the log, and only work that is being queued reads it. If the two race, the
// owner's access has ended as soon as it began, so the entry that comes too late can be lost.
#ifndef SM_MEMORY_RANGE_LOG_H
#define SM_MEMORY_RANGE_LOG_H

#include "memory/buffer.h"

#include <stdatomic.h>

#define SM_RANGE_LOG_ENTRIES 1024

typedef struct sm_range_log {
    uintptr_t owner;      // for the buffer's whole life
    _Atomic bool is_open; // the buffer is idle, and nothing is newer on the device
    _Atomic size_t count;
    sm_range entries[SM_RANGE_LOG_ENTRIES];
} sm_range_log;

// Grants write access to a span if that takes no more than logging it. Call it without the lock, on
// any span. The processor overlaps misses across a few hundred instructions, so each one here
// counts.
static inline bool sm_range_log_add(const seam_span *span)
{
    const seam_buffer *buffer = span->buffer;
    sm_range_log *log = buffer ? buffer->coherence.log : NULL;
    if (!log || log->owner != sm_thread_mark() || !log->is_open)
        return false;
    size_t count = log->count, end = span->offset + span->size;
    if (count == SM_RANGE_LOG_ENTRIES || end < span->offset || end > buffer->size ||
        buffer->registration.has_peers || sm_device_inherited(buffer->device) ||
        sm_timeline_is_lost(&buffer->device->timeline))
        return false;
    log->entries[count] = (sm_range){span->offset, end};
    atomic_store_explicit(&log->count, count + 1, memory_order_release);
    return true;
}

// The rest need the lock.

// Write access has been granted the slow way. Opens an empty log if the next could be quick.
void sm_range_log_offer(seam_buffer *buffer);

// Moves the entries to `set`, before work is queued on the buffer.
seam_status sm_range_log_close(sm_range_log *log, sm_ranges *set);

#endif
