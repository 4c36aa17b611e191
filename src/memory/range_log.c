// Opening and closing range logs.
#include "memory/range_log.h"

// A buffer earns its log by having this many ranges at once.
#define WORTH_A_LOG 32

seam_status sm_range_log_close(sm_range_log *log, sm_ranges *set)
{
    if (!log->is_open)
        return SEAM_OK;
    size_t count = log->count;
    for (size_t i = 0; i < count; i++)
        if (!sm_ranges_add(set, log->entries[i]))
            return sm_fail_memory("a buffer's ranges");
    log->is_open = false;
    return SEAM_OK;
}

// Whether write access to any of its bytes only adds them to `host_newer`.
static bool needs_only_logging(const seam_buffer *buffer)
{
    return (buffer->flags & (SEAM_MANUAL | SEAM_CONSTANT)) == SEAM_MANUAL &&
           (buffer->origin == SM_ORIGIN_ALLOCATED || buffer->origin == SM_ORIGIN_WRAPPED) &&
           sm_buffer_is_idle(buffer) && buffer->coherence.device_newer.count == 0 &&
           !buffer->device->checker;
}

void sm_range_log_offer(seam_buffer *buffer)
{
    sm_coherence *state = &buffer->coherence;
    sm_range_log *log = state->log;
    if (!needs_only_logging(buffer) || (!log && state->host_newer.count < WORTH_A_LOG))
        return;
    if (!log) {
        if (!(log = malloc(sizeof *log)))
            return;
        log->owner = sm_thread_mark();
        atomic_init(&log->is_open, false);
        state->log = log;
    }
    if (log->owner == sm_thread_mark() && sm_range_log_close(log, &state->host_newer) == SEAM_OK) {
        log->count = 0;
        log->is_open = true;
    }
}
