// Starting a transfer before it is needed.
#include "memory/create.h"
#include "memory/downloads.h"
#include "work/queue.h"

typedef struct prefetch {
    sm_work work;
    sm_range to_host; // empty for the other way
} prefetch;

static seam_status need_host(sm_work *work)
{
    return sm_buffer_ensure_host(work->uses->buffer);
}

// Any work that reads a span has it uploaded first, so that way needs nothing more.
static seam_status encode(sm_work *work, sm_encoder *encoder)
{
    const prefetch *job = SM_CONTAINER(work, prefetch, work);
    seam_buffer *buffer = work->uses->buffer;
    // The work of a scope has no place on the timeline yet for the copies to follow.
    if (encoder->rehearses || work->external || !sm_buffer_is_mirror(buffer) ||
        !sm_ranges_touch(&buffer->coherence.device_newer, job->to_host))
        return SEAM_OK;
    return sm_downloads_start(buffer, job->to_host, SM_BESIDE_WORK);
}

seam_status seam_prefetch(seam_span span, seam_side side)
{
    SM_TRY(sm_span_check(span, __func__));
    if (side != SEAM_TO_HOST && side != SEAM_TO_DEVICE)
        return sm_fail(SEAM_ERROR_INVALID,
                       "seam_prefetch: the side is %d. Give SEAM_TO_HOST or SEAM_TO_DEVICE.", side);
    if (side == SEAM_TO_HOST && seam_buffer_placement(span.buffer) == SEAM_PLACED_DEVICE)
        return sm_fail(SEAM_ERROR_INVALID,
                       "seam_prefetch: %s is on the device alone. Copy it to another buffer with "
                       "seam_copy.",
                       sm_buffer_name_unlocked(span.buffer).text);
    sm_use use;
    prefetch job = {.to_host = {0, 0}};
    sm_work_init(&job.work, span.buffer->device, NULL, &use, encode);
    SM_TRY(sm_work_add(&job.work, __func__, SEAM_ARG_READS, span));
    if (span.size == 0)
        return SEAM_OK;
    if (side == SEAM_TO_HOST) {
        job.to_host = use.range;
        job.work.reserve = need_host;
        job.work.may_pause = true;
        use.range.end = use.range.begin; // so that nothing is uploaded for it
    }
    SM_TRY(sm_work_queue(&job.work));
    return seam_submit(span.buffer->device, NULL);
}
