// Each device has a few buffers that its host can reach. While the CPU copies one piece between
// them, the source's device brings the next one out and the destination's takes the last one in.
// Bytes that the host already has do not pass through the source's device.
#include "work/cross_copy.h"

#include "memory/coherence.h"
#include "work/access.h"
#include "work/recording.h"
#include "work/release.h"
#include "work/scope.h"

#define PIECE (8 * SM_MIB)
#define SLOTS 3

typedef struct cross_copy {
    seam_span to, from;
    size_t pieces;
    seam_buffer *out[SLOTS], *in[SLOTS];
    bool is_on_host; // all of the source
    bool has_written;
} cross_copy;

static seam_status check_side(seam_span span, bool writes)
{
    seam_buffer *buffer = span.buffer;
    seam_device *device = buffer->device;
    if (sm_recording_current(device) || sm_scope_current_external(device))
        return sm_fail(SEAM_ERROR_BUSY,
                       "seam_copy: a copy between two devices can be neither recorded nor encoded "
                       "into someone else's command buffer. End that first.");
    SM_TRY(sm_timeline_status(&device->timeline));
    SM_TRY(sm_scopes_allow(buffer, writes, NULL));
    sm_use use = {buffer, sm_span_range(span), .reads = true};
    return buffer->from.file ? sm_coherence_check_file(&use) : SEAM_OK;
}

static seam_status check(seam_span to, seam_span from)
{
    uintptr_t starts[2];
    const seam_span spans[] = {to, from};
    bool one_object = to.buffer->from.object && to.buffer->from.object == from.buffer->from.object;
    for (size_t i = 0; i < 2; i++) {
        seam_buffer *buffer = spans[i].buffer;
        sm_device_lock(buffer->device);
        seam_status status = check_side(spans[i], i == 0);
        starts[i] = one_object     ? 1 + spans[i].offset
                    : buffer->host ? (uintptr_t)buffer->host + spans[i].offset
                                   : 0;
        sm_device_unlock(buffer->device);
        SM_TRY(status);
    }
    size_t distance = SM_MAX(starts[0], starts[1]) - SM_MIN(starts[0], starts[1]);
    if (starts[0] && starts[1] && distance > 0 && distance < to.size)
        return sm_fail(SEAM_ERROR_OVERLAP,
                       "seam_copy: the two spans hold some of the same host bytes, %zu apart. Make "
                       "them identical or disjoint.",
                       distance);
    return SEAM_OK;
}

// A loaded file is left to the upload, since reading its mapping would fault if it were cut.
static bool is_on_host(seam_span span)
{
    const seam_buffer *buffer = span.buffer;
    sm_device_lock(buffer->device);
    bool is_current = buffer->host && buffer->origin != SM_ORIGIN_LOADED &&
                      !buffer->holds.is_batched && !buffer->holds.claimant &&
                      !sm_ranges_touch(&buffer->coherence.device_newer, sm_span_range(span));
    sm_device_unlock(buffer->device);
    return is_current;
}

static seam_span piece_of(seam_span span, size_t index)
{
    size_t done = index * PIECE;
    return seam_range(span.buffer, span.offset + done, SM_MIN(PIECE, span.size - done));
}

static seam_status bring_out(const cross_copy *job, size_t index)
{
    seam_span from = piece_of(job->from, index);
    seam_span out = seam_range(job->out[index % SLOTS], 0, from.size);
    SM_TRY(seam_copy(out, from));
    return seam_prefetch(out, SEAM_TO_HOST);
}

static seam_status take_in(cross_copy *job, size_t index)
{
    seam_span to = piece_of(job->to, index);
    seam_span in = seam_range(job->in[index % SLOTS], 0, to.size);
    seam_span out = job->is_on_host ? piece_of(job->from, index)
                                    : seam_range(job->out[index % SLOTS], 0, to.size);
    unsigned char *source, *target;
    SM_TRY(sm_access_quietly(out, SEAM_ACCESS_READ, &source));
    SM_TRY(sm_access_quietly(in, SEAM_ACCESS_OVERWRITE, &target));
    sm_copy_pool_copy(&to.buffer->device->engine.copy_pool, target, source, (uint32_t)to.size);
    SM_TRY(seam_copy(to, in));
    job->has_written = true;
    return seam_submit(to.buffer->device, NULL);
}

static seam_status make_slot(seam_device *device, size_t size, seam_buffer **out)
{
    unsigned char *data;
    SM_TRY(seam_buffer_alloc(device, size, SEAM_MANUAL, out));
    seam_buffer_set_label(*out, "(a copy between devices)");
    return sm_access_quietly(seam_range(*out, 0, 0), SEAM_ACCESS_READ, &data);
}

static seam_status run(cross_copy *job)
{
    for (size_t i = 0; i < SM_MIN(job->pieces, SLOTS); i++) {
        if (!job->is_on_host)
            SM_TRY(make_slot(job->from.buffer->device, piece_of(job->from, i).size, &job->out[i]));
        SM_TRY(make_slot(job->to.buffer->device, piece_of(job->from, i).size, &job->in[i]));
    }
    for (size_t brought = 0, taken = 0; taken < job->pieces; taken++) {
        for (; !job->is_on_host && brought < SM_MIN(job->pieces, taken + SLOTS); brought++)
            SM_TRY(bring_out(job, brought));
        SM_TRY(take_in(job, taken));
    }
    return SEAM_OK;
}

seam_status sm_cross_copy(seam_span to, seam_span from)
{
    SM_TRY(check(to, from));
    // A peer that is busy must refuse the whole copy, and not a later piece.
    SM_TRY(sm_access_peers(from.buffer, sm_span_range(from), SEAM_ACCESS_READ));
    SM_TRY(sm_access_peers(to.buffer, sm_span_range(to), SEAM_ACCESS_WRITE));
    cross_copy job = {to, from, sm_divide_up(to.size, PIECE), .is_on_host = is_on_host(from)};
    sm_failure failure;
    sm_failure_start(&failure, run(&job));
    // Half of a copy must not pass for all of it or for none.
    if (failure.status != SEAM_OK && job.has_written) {
        sm_device_lock(to.buffer->device);
        sm_failure_start(&failure, sm_timeline_lose(&to.buffer->device->timeline));
        sm_device_unlock(to.buffer->device);
    }
    for (size_t i = 0; i < SLOTS; i++) {
        if (job.out[i])
            sm_release_quietly(job.out[i]);
        if (job.in[i])
            sm_release_quietly(job.in[i]);
    }
    return sm_failure_raise(&failure);
}
