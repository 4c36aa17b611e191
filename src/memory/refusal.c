// What depends on refused work.
#include "memory/refusal.h"

#include "memory/holds.h"

#define CAUSE                                                                                     \
    "the system refused to run work, as iOS does while an app is in the background, and any "     \
    "work that used its results has failed too. The device still works: write the buffers again " \
    "and repeat the work."

_Static_assert(SM_PENDING_LISTS <= 64, "each unfinished batch needs a bit");

// ---- Sets of batches ---------------------------------------------------------------------------

static sm_batch_set batches_between(uint64_t first, uint64_t last)
{
    return (sm_batch_set){last,
                          last - first >= 63 ? UINT64_MAX : (UINT64_C(2) << (last - first)) - 1};
}

// Batches that drop out of the set finished long ago.
static uint64_t bits_as_of(sm_batch_set set, uint64_t last)
{
    return last - set.last < 64 ? set.bits << (last - set.last) : 0;
}

static sm_batch_set join(sm_batch_set a, sm_batch_set b)
{
    uint64_t last = SM_MAX(a.last, b.last);
    return (sm_batch_set){last, bits_as_of(a, last) | bits_as_of(b, last)};
}

static bool meet(sm_batch_set a, sm_batch_set b)
{
    uint64_t last = SM_MAX(a.last, b.last);
    return (bits_as_of(a, last) & bits_as_of(b, last)) != 0;
}

static uint64_t open_batch(const seam_device *device)
{
    return sm_timeline_signalled(&device->timeline, SM_LANE_WORK) + 1;
}

// ---- Failing -----------------------------------------------------------------------------------

static void fail_batch(seam_device *device, uint64_t serial)
{
    if (sm_ranges_add(&device->refusals.failed, (sm_range){serial, serial + 1}))
        return;
    sm_error_set("no host memory is left to record refused work.");
    sm_timeline_lose(&device->timeline);
}

// Whether the host may read and write the buffer with no call.
static bool is_open_to_host(const seam_buffer *buffer)
{
    return buffer->placement.mechanism != SM_BY_DEVICE_MEMORY && !(buffer->flags & SEAM_MANUAL);
}

static void spoil(seam_buffer *buffer)
{
    sm_outcome *state = &buffer->outcome;
    state->is_spoiled = state->is_stale = true;
    state->is_known = false;
    state->thread_to_tell = is_open_to_host(buffer) ? state->writer : 0;
    sm_list_append(&buffer->device->refusals.to_tell, &state->link);
}

void sm_refusal_lose_results(seam_buffer *buffer)
{
    sm_device_refusals *refusals = &buffer->device->refusals;
    uint64_t serial = SM_MAX(buffer->coherence.last_write, 1);
    spoil(buffer);
    fail_batch(buffer->device, serial);
    refusals->told = SM_MIN(refusals->told, serial - 1);
}

void sm_refusal_forget(seam_buffer *buffer)
{
    buffer->outcome.is_spoiled = false;
}

static void on_refused(sm_timeline *timeline, uint64_t first, uint64_t last)
{
    seam_device *device = SM_CONTAINER(timeline, seam_device, timeline);
    sm_batch_set refused = batches_between(first, last);
    for (const sm_batch_set *needs = device->refusals.needs;
         needs < device->refusals.needs + SM_PENDING_LISTS; needs++)
        if (meet(*needs, refused))
            fail_batch(device, needs->last);
    SM_LIST_EACH (link, &device->memory.buffers) {
        seam_buffer *buffer = SM_CONTAINER(link, seam_buffer, in_device);
        buffer->outcome.is_stale |= meet(buffer->outcome.transfers, refused);
        if (meet(buffer->outcome.results, refused))
            spoil(buffer);
    }
}

void sm_refusals_init(seam_device *device)
{
    sm_list_init(&device->refusals.to_tell);
    device->timeline.refused = on_refused;
}

void sm_refusals_destroy(seam_device *device)
{
    sm_ranges_free(&device->refusals.failed);
}

// ---- Following ---------------------------------------------------------------------------------

void sm_refusal_note_transfer(seam_buffer *buffer, sm_refusal_mark mark)
{
    seam_device *device = buffer->device;
    sm_outcome *state = &buffer->outcome;
    state->transfers = join(state->transfers, batches_between(mark.work, open_batch(device)));
    state->is_stale |= sm_timeline_refused_since(&device->timeline, SM_LANE_WORK, mark.work) ||
                       sm_timeline_refused_since(&device->timeline, SM_LANE_UP, mark.uploads);
}

// The open batch holds work that needs these batches, or that has failed already.
static void note_batch(seam_device *device, sm_batch_set needs, bool has_failed)
{
    uint64_t serial = open_batch(device);
    sm_batch_set *kept = &device->refusals.needs[serial % SM_PENDING_LISTS];
    *kept = join(kept->last == serial ? *kept : (sm_batch_set){serial, 0}, needs);
    if (has_failed)
        fail_batch(device, serial);
}

static bool replaces_all(const sm_use *use)
{
    return !use->reads && sm_range_size(use->range) == use->buffer->size;
}

// Whether a program that knows of the failure is putting new bytes in the buffer, or may have.
static bool renews(const sm_use *use)
{
    const sm_outcome *state = &use->buffer->outcome;
    return state->is_known && !state->is_stale && (use->writes || is_open_to_host(use->buffer));
}

void sm_refusal_note_work(seam_device *device, const sm_use *uses, size_t count,
                          sm_refusal_mark mark, bool is_held)
{
    sm_batch_set own = is_held ? (sm_batch_set){0} : batches_between(mark.work, open_batch(device));
    sm_batch_set needs = own;
    bool fails = !is_held && sm_timeline_refused_since(&device->timeline, SM_LANE_WORK, mark.work);
    for (const sm_use *use = uses; use < uses + count; use++) {
        sm_outcome *state = &use->buffer->outcome;
        if (replaces_all(use) || renews(use))
            state->is_spoiled = false;
        if (replaces_all(use)) {
            state->results = state->transfers = (sm_batch_set){0};
            state->is_stale = false;
        }
        fails |= state->is_spoiled || state->is_stale;
        needs = join(needs, join(state->results, state->transfers));
        if (use->buffer->aligned.count > 0) // the work may have filled one of those copies
            state->transfers = join(state->transfers, own);
    }
    for (const sm_use *use = uses; use < uses + count; use++) {
        if (!use->writes)
            continue;
        use->buffer->outcome.results = needs;
        use->buffer->outcome.writer = sm_thread_id();
        if (fails)
            spoil(use->buffer);
    }
    if (!is_held)
        note_batch(device, needs, fails);
}

void sm_refusal_note_scope(seam_device *device, const sm_link *holds, uint64_t first, uint64_t last)
{
    sm_batch_set own = batches_between(first, last), needs = own;
    bool was_refused = sm_timeline_refused_since(&device->timeline, SM_LANE_WORK, first);
    bool fails = was_refused;
    SM_LIST_EACH (link, holds) {
        const sm_hold *hold = SM_CONTAINER(link, sm_hold, in_scope);
        sm_outcome *state = &hold->buffer->outcome;
        if (hold->buffer->aligned.count > 0)
            state->transfers = join(state->transfers, own);
        if (!hold->writes)
            continue;
        state->results = join(state->results, own);
        needs = join(needs, state->results);
        if (was_refused)
            spoil(hold->buffer);
        fails |= state->is_spoiled;
    }
    note_batch(device, needs, fails);
}

// ---- Telling -----------------------------------------------------------------------------------

// A thread that reads its results with no call must hear of their failure from a wait of its own,
// whichever thread heard first.
static bool has_news(const seam_device *device, uint64_t serial)
{
    SM_LIST_EACH (link, &device->refusals.to_tell) {
        const seam_buffer *buffer = SM_CONTAINER(link, seam_buffer, outcome.link);
        if (buffer->outcome.thread_to_tell == sm_thread_id() &&
            buffer->coherence.last_write <= serial && !sm_buffer_is_held(buffer))
            return true;
    }
    return false;
}

static void make_known(seam_device *device, bool by_a_wait)
{
    sm_link *to_tell = &device->refusals.to_tell;
    for (sm_link *link = to_tell->next; link != to_tell;) {
        sm_outcome *state = SM_CONTAINER(link, sm_outcome, link);
        link = link->next;
        state->is_known = true;
        if (by_a_wait && state->thread_to_tell == sm_thread_id())
            state->thread_to_tell = 0;
        if (!state->thread_to_tell)
            sm_list_remove(&state->link);
    }
}

seam_status sm_refusal_check_wait(seam_device *device, uint64_t serial, bool is_ticket)
{
    sm_device_refusals *refusals = &device->refusals;
    uint64_t first = is_ticket ? SM_MIN(refusals->told + 1, serial) : refusals->told + 1;
    bool fails =
        first <= serial && sm_ranges_touch(&refusals->failed, (sm_range){first, serial + 1});
    refusals->told = SM_MAX(refusals->told, serial);
    if (!fails && !has_news(device, serial))
        return SEAM_OK;
    make_known(device, true);
    return sm_fail(SEAM_ERROR_NOT_PERMITTED, CAUSE);
}

static seam_status refuse_buffer(const seam_buffer *buffer)
{
    return sm_fail(SEAM_ERROR_NOT_PERMITTED, "%s lacks its results: " CAUSE,
                   sm_buffer_name(buffer).text);
}

seam_status sm_refusal_check_access(seam_buffer *buffer, sm_range range, seam_access access)
{
    seam_device *device = buffer->device;
    sm_outcome *state = &buffer->outcome;
    bool is_all = access == SEAM_ACCESS_OVERWRITE && sm_range_size(range) == buffer->size;
    if (is_all || (state->is_known && access != SEAM_ACCESS_READ))
        state->is_spoiled = false;
    if (!state->is_spoiled)
        return SEAM_OK;
    if (state->thread_to_tell == sm_thread_id())
        state->thread_to_tell = 0;
    if (!state->is_known)
        device->refusals.told = SM_MAX(device->refusals.told, buffer->coherence.last_write);
    make_known(device, false);
    return refuse_buffer(buffer);
}

seam_status sm_refusal_check_release(const seam_buffer *buffer)
{
    const sm_outcome *state = &buffer->outcome;
    bool is_news = !state->is_known || state->thread_to_tell;
    return state->is_spoiled && is_news ? refuse_buffer(buffer) : SEAM_OK;
}
