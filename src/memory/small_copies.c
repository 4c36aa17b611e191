// The arrays' own mirrors are passed by, so their bytes stay newer on the host.
#include "memory/small_copies.h"

#include "memory/coherence.h"
#include "memory/downloads.h"
#include "memory/holds.h"
#include "memory/mirror.h"
#include "memory/refusal.h"
#include "transfer/upload.h"

#define LARGEST_COPY SM_MIB
// The first copies of a run go the usual way, which leaves their sources on the device.
#define SHORTEST_RUN 8
#define MOST_COPIES 1024

typedef struct sm_small_copies {
    seam_buffer *to; // NULL while none has been put off
    size_t count, use_count;
    bool is_sending;
    sm_host_part parts[MOST_COPIES];
    seam_buffer *sources[MOST_COPIES];
    sm_use uses[MOST_COPIES]; // of `to`, with neighbours joined

    // Of the last that were sent: their memory, their batch, the work that they had to follow, and
    // their end.
    const sm_block *sent_to;
    uint64_t sent_in, followed;
    size_t sent_up_to;
} sm_small_copies;

// Copies that only go on where the last ones ended need not wait for those.
static uint64_t must_follow(const sm_small_copies *copies)
{
    const seam_buffer *to = copies->to;
    uint64_t last = SM_MAX(to->block->busy, sm_coherence_last_batch(to));
    if (!to->device->driver->facts.lanes_share_memory)
        return sm_downloads_under_way(to) ? sm_device_latest(to->device) + 1 : last;
    bool goes_on = to->block == copies->sent_to && last == copies->sent_in &&
                   copies->parts[0].offset >= copies->sent_up_to;
    return goes_on ? copies->followed : last;
}

static seam_status upload(sm_small_copies *copies)
{
    seam_buffer *to = copies->to;
    seam_device *device = to->device;
    bool needs_preparing;
    SM_TRY(sm_coherence_inquire(copies->uses, copies->use_count, &needs_preparing));
    SM_TRY(sm_coherence_prepare(copies->uses, copies->use_count));
    sm_mirror mirror = {.buffer = to,
                        .device = to->block->memory,
                        .host = {.file = -1, .parts = copies->parts, .part_count = copies->count},
                        .ready = copies->followed = must_follow(copies)};
    sm_refusal_mark mark = sm_refusal_mark_now(device);
    sm_ranges set = {0};
    sm_transfer_event event = {to, .is_upload = true};
    seam_status status = SEAM_OK;
    for (size_t i = 0; i < copies->use_count && status == SEAM_OK; i++)
        if (!sm_ranges_add(&set, copies->uses[i].range))
            status = sm_fail_memory("a buffer's ranges");
    if (status == SEAM_OK)
        status = sm_upload(&device->engine, &mirror, &set, sm_buffer_whole(to), &event.moved);
    sm_ranges_free(&set);
    SM_TRY(status);
    sm_mirror_count(&event);
    sm_coherence_commit(copies->uses, copies->use_count);
    // With a batch of their own, any later work on the buffer has a later one.
    sm_timeline_command(&device->timeline, SM_LANE_WORK, SEAM_OK);
    sm_refusal_note_work(device, copies->uses, copies->use_count, mark, false);
    sm_coherence_record_use(to, true);
    if (sm_timeline_refused_since(&device->timeline, SM_LANE_UP, mark.uploads))
        sm_refusal_lose_results(to);
    for (size_t i = 0; i < copies->count; i++)
        sm_coherence_record_use(copies->sources[i], false);
    copies->sent_to = to->block;
    copies->sent_in = sm_device_latest(device);
    copies->sent_up_to = copies->uses[copies->use_count - 1].range.end;
    return sm_timeline_signal(&device->timeline, SM_LANE_WORK);
}

void sm_small_copies_send(seam_device *device)
{
    sm_small_copies *copies = device->memory.small_copies;
    while (copies && copies->is_sending)
        sm_lock_wait(&device->timeline.lock, SEAM_FOREVER);
    if (!copies || !copies->to)
        return;
    copies->is_sending = true;
    sm_buffer_wait_and_claim(copies->to);
    if (sm_timeline_is_lost(&device->timeline) || upload(copies) != SEAM_OK)
        sm_timeline_lose(&device->timeline);
    for (size_t i = 0; i < copies->count; i++)
        copies->sources[i]->holds.is_batched = false;
    copies->to->holds.is_batched = copies->is_sending = false;
    sm_buffer_unclaim(copies->to);
    copies->to = NULL;
    copies->count = copies->use_count = 0;
}

void sm_small_copies_end_run(seam_device *device)
{
    device->memory.small_copy_run = 0;
    sm_small_copies_send(device);
}

static bool is_plain(const seam_buffer *buffer)
{
    return !buffer->has_alias && !buffer->registration.has_peers && !sm_buffer_is_held(buffer) &&
           !buffer->holds.claimant;
}

// Observers are told of each buffer's own transfers, so a device that has any is left out. So is a
// destination with a range log, whose host access takes no lock and would overtake the copies.
static bool suits(seam_span to, seam_span from)
{
    const seam_buffer *source = from.buffer;
    const seam_device *device = source->device;
    return from.size <= LARGEST_COPY && source->origin == SM_ORIGIN_WRAPPED &&
           sm_buffer_is_mirror(source) &&
           !(source->flags & (SEAM_TRACK | SEAM_MANUAL | SEAM_CONSTANT | SEAM_PIN)) &&
           sm_buffer_is_idle(source) && !source->holds.is_batched && !to.buffer->coherence.log &&
           source != to.buffer && to.buffer->block->memory->kind == SM_MEMORY_DEVICE &&
           is_plain(source) && is_plain(to.buffer) && !device->observers &&
           !sm_timeline_is_lost(&device->timeline);
}

// The first upload of a run is short, so that the link starts early. Each later one is up to three
// times all those before it, since the copy threads idle between two.
static bool continues(const sm_small_copies *copies, seam_span to)
{
    size_t most = 3 * to.buffer->device->memory.small_copy_run / 4;
    return !copies->to || (copies->to == to.buffer && copies->count < SM_MIN(most, MOST_COPIES) &&
                           copies->uses[copies->use_count - 1].range.end <= to.offset);
}

bool sm_small_copies_add(seam_span to, seam_span from)
{
    seam_device *device = to.buffer->device;
    sm_device_memory *memory = &device->memory;
    if (!suits(to, from) || ++memory->small_copy_run <= SHORTEST_RUN)
        return false;
    if (!memory->small_copies && !(memory->small_copies = calloc(1, sizeof *memory->small_copies)))
        return false;
    sm_small_copies *copies = memory->small_copies;
    if (!copies->is_sending && !continues(copies, to))
        sm_small_copies_send(device);
    if (copies->is_sending || !continues(copies, to) || !suits(to, from))
        return false;

    sm_use *last = copies->to ? &copies->uses[copies->use_count - 1] : NULL;
    if (last && last->range.end == to.offset)
        last->range.end += to.size;
    else
        copies->uses[copies->use_count++] = (sm_use){to.buffer, sm_span_range(to), .writes = true};
    copies->parts[copies->count] =
        (sm_host_part){to.offset, to.size, from.buffer->host + from.offset};
    copies->sources[copies->count++] = from.buffer;
    copies->to = to.buffer;
    to.buffer->holds.is_batched = from.buffer->holds.is_batched = true;
    return true;
}
