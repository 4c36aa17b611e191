// Makes, waits for and releases the buffers of a random program.
#include "operations.h"

_Thread_local bool is_queueing;

// SplitMix64, so that a seed means the same program everywhere.
size_t pick(world *w, size_t bound)
{
    uint64_t z = w->random += 0x9e3779b97f4a7c15;
    z = (z ^ z >> 30) * 0xbf58476d1ce4e5b9;
    z = (z ^ z >> 27) * 0x94d049bb133111eb;
    return (size_t)((z ^ z >> 31) % bound);
}

void scramble(world *w, unsigned char *bytes, size_t size)
{
    size_t first = pick(w, 256), stride = 1 + 2 * pick(w, 128);
    for (size_t i = 0; i < size; i++)
        bytes[i] = (unsigned char)(first + i * stride + i / 256);
}

void submit(world *w, size_t on)
{
    timeline *t = &w->timelines[on];
    memmove(&t->recent[1], &t->recent[0], (TICKETS - 1) * sizeof t->recent[0]);
    // Not every device has a clock.
    seam_ticket *ticket = &t->recent[0].ticket;
    seam_status status = pick(w, 8) ? SEAM_ERROR_UNSUPPORTED : seam_submit_timed(t->device, ticket);
    OK(status == SEAM_ERROR_UNSUPPORTED ? seam_submit(t->device, ticket) : status);
    t->recent[0].work = t->queued;
}

void await_ticket(seam_device *on, seam_ticket ticket, uint64_t timeout_ns)
{
    seam_status status;
    while ((status = seam_wait(on, ticket, timeout_ns)) == SEAM_ERROR_TIMEOUT)
        sm_thread_yield();
    OK(status);
}

void cover(world *w, size_t on, uint64_t work)
{
    timeline *t = &w->timelines[on];
    // Work may have been announced and then refused.
    work = work < t->queued ? work : t->queued;
    if (work <= t->covered)
        return;
    if (!w->never_idle && !pick(w, 4)) {
        OK(seam_finish(t->device));
        t->covered = t->queued;
        return;
    }
    if (t->recent[0].work < work)
        submit(w, on);
    size_t oldest = TICKETS - 1;
    while (t->recent[oldest].work < work)
        oldest--;
    stay_busy(w, on);
    await_ticket(t->device, t->recent[oldest].ticket,
                 pick(w, 3) ? SEAM_FOREVER : pick(w, 2) * 50000);
    t->covered = t->recent[oldest].work;
}

void settle(world *w, const region *r, size_t on, bool for_writing)
{
    const view *v = &r->views[on];
    if (v->buffer)
        cover(w, on, for_writing ? v->last_use : v->last_write);
}

static seam_flags pick_flags(world *w, bool wrapped)
{
    static const seam_flags places[] = {
        0, 0, SEAM_MIRROR, SEAM_MIRROR, SEAM_MIRROR, SEAM_IN_PLACE, SEAM_DEVICE_ONLY};
    static const seam_flags promises[] = {
        0,          0,           0,           SEAM_TRACK,  SEAM_TRACK,
        SEAM_TRACK, SEAM_MANUAL, SEAM_MANUAL, SEAM_MANUAL, SEAM_READ_ONLY};
    seam_flags flags = places[pick(w, COUNT(places) - wrapped)];
    if (flags & SEAM_DEVICE_ONLY)
        return flags;
    flags |= promises[pick(w, COUNT(promises))];
    return wrapped && !pick(w, 4) ? flags | SEAM_PIN : flags;
}

static seam_status create(const world *w, const region *r, seam_device *on, view *v)
{
    if (r->imported)
        return seam_buffer_import_dmabuf(on, w->dmabuf, r->size, v->flags, &v->buffer);
    return r->host ? seam_buffer_wrap(on, r->host, r->size, v->flags, &v->buffer)
                   : seam_buffer_alloc(on, r->size, v->flags, &v->buffer);
}

static void open_view(world *w, region *r, size_t on, seam_flags flags)
{
    view *v = &r->views[on];
    *v = (view){.flags = r->imported ? flags & ~(seam_flags)SEAM_PIN : flags};
    seam_status status = create(w, r, w->timelines[on].device, v);
    if (status == SEAM_ERROR_NOT_SHARED && (flags & SEAM_IN_PLACE)) {
        v->flags &= ~(seam_flags)SEAM_IN_PLACE;
        status = create(w, r, w->timelines[on].device, v);
    }
    keep(status, &v->buffer);
}

static void count_release(void *context, seam_status status)
{
    ((world *)context)->released += status == SEAM_OK ? 1 : 100;
}

// Another thread's wait may be the one that runs the callback, and it may not have got there yet.
static void release_later(world *w, seam_buffer *buffer)
{
    seam_device *on = seam_buffer_device(buffer);
    w->released = 0;
    forget(buffer);
    OK(seam_buffer_release_async(buffer, count_release, w));
    OK(seam_finish(on));
    for (double limit = now_ms() + 30000; !w->released && now_ms() < limit;)
        sm_thread_yield();
    CHECK_EQ((uint64_t)w->released, 1);
}

static void close_view(world *w, region *r, size_t on)
{
    view *v = &r->views[on];
    if (!v->buffer)
        return;
    script *recorded = &w->timelines[on].script;
    for (const step *s = recorded->steps; s < recorded->steps + recorded->count; s++)
        recorded->playable &= s->to.region != r && s->from.region != r && s->count.region != r;
    if (r->host && !w->never_idle && !pick(w, 3))
        release_later(w, v->buffer);
    else
        release(v->buffer);
    v->buffer = NULL;
}

static void close_region(world *w, region *r)
{
    size_t first = pick(w, DEVICES);
    close_view(w, r, first);
    close_view(w, r, !first);
    if (r->host)
        CHECK_BYTES(r->host, r->truth, r->size);
}

static void load_region(world *w, region *r, size_t on)
{
    view *v = &r->views[on];
    r->size = smaller(r->size, w->file_size);
    size_t offset = pick(w, 2) ? pick(w, w->file_size - r->size + 1) : 0;
    memcpy(r->truth, w->file_truth + offset, r->size);
    v->flags = SEAM_CONSTANT;
    keep(seam_buffer_load_fd(w->timelines[on].device, w->file->fd, offset, r->size,
                             pick(w, 2) ? SEAM_MIRROR : 0, &v->buffer),
         &v->buffer);
}

static void write_first_contents(world *w, region *r, const view *v)
{
    void *data;
    OK(seam_host_access(seam_all(v->buffer), SEAM_ACCESS_WRITE, &data));
    scramble(w, r->truth, r->size);
    memcpy(data, r->truth, r->size);
}

void renew(world *w, region *r, bool imported)
{
    close_region(w, r);
    w->focus.region = NULL;
    size_t index = (size_t)(r - w->regions), begin = index * w->slot, end = begin + w->slot;
    size_t start = begin + (pick(w, 2) ? pick(w, 70) : page - begin % page);
    size_t room = end - start;
    size_t some = pick(w, room);
    const size_t sizes[] = {1 + some % 300, 1 + some, room, room / page * page};
    bool wrapped = imported || pick(w, 3);
    *r = (region){.size = sizes[pick(w, COUNT(sizes))], .imported = imported};
    // The truth of a region that is not in the arena lies behind the arena's.
    r->truth = w->arena_truth + (wrapped && !r->imported ? start : REGIONS * w->slot + begin);
    if (wrapped) {
        r->host = r->imported ? w->dmabuf_bytes : w->arena + start;
        scramble(w, r->truth, r->size);
        memcpy(r->host, r->truth, r->size);
    } else {
        memset(r->truth, 0, r->size);
    }
    size_t on = !pick(w, 4);
    if (!wrapped && !pick(w, 10)) {
        load_region(w, r, on);
        return;
    }
    seam_flags flags = pick_flags(w, wrapped);
    if (!pick(w, 12))
        flags = (flags & (SEAM_MIRROR | SEAM_PIN)) | SEAM_CONSTANT;
    open_view(w, r, on, flags);
    if (!wrapped && (flags & SEAM_CONSTANT))
        write_first_contents(w, r, &r->views[on]);
}

void toggle_view(world *w, region *r)
{
    if (r->views[0].buffer && r->views[1].buffer) {
        close_view(w, r, pick(w, DEVICES));
    } else if (r->host) {
        size_t has = r->views[1].buffer != NULL;
        seam_flags constant = r->views[has].flags & SEAM_CONSTANT;
        settle(w, r, has, true);
        open_view(w, r, !has, constant ? r->views[has].flags : pick_flags(w, true));
    }
}

static void free_world(void *object)
{
    world *w = object;
    for (size_t i = 0; i < PICTURES; i++)
        seam_image_release(w->pictures[i].image);
    withdraw_contest(w);
    seam_recording_release(w->contest.recording);
    for (timeline *t = w->timelines; t < w->timelines + DEVICES; t++) {
        seam_recording_release(t->script.recording);
        seam_kernel_release(t->own_adder);
    }
    // After a failure, callbacks may still be due.
    for (loan *l = w->loans; l < w->loans + LOANS; l++) {
        if (l->data)
            seam_finish(w->timelines[l->on].device);
        for (double limit = now_ms() + 1000; l->data && !l->calls && now_ms() < limit;)
            sm_thread_yield();
        free(l->data);
    }
    free(w->contest.word);
    free(w);
}

world *world_create(stage *on, uint64_t seed, size_t pages, bool never_idle)
{
    world *w = calloc(1, sizeof *w);
    CHECK(w);
    defer(free_world, w);
    w->random = seed;
    w->stage = on;
    w->slot = pages * page + 100;
    w->never_idle = never_idle;
    w->contest.word = malloc(WORD);
    CHECK(w->contest.word);
    for (size_t i = 0; i < DEVICES; i++) {
        w->timelines[i].device = on->devices[i];
        w->timelines[i].filler = alloc(on->devices[i], WORD, SEAM_DEVICE_ONLY);
    }
    w->arena = guarded_pages(REGIONS * w->slot);
    w->arena_truth = guarded_pages(2 * REGIONS * w->slot);
    w->spare = guarded_pages(w->slot);
    w->file_size = 8 * page + 100;
    w->file_truth = pattern(w->file_size);
    w->file = make_file(w->file_truth, w->file_size);
    w->clip = make_file(w->file_truth, w->file_size);
    w->draft = make_file(NULL, 0);
    backdate(w->file);
    backdate(w->clip);
    w->dmabuf = make_dmabuf(w->slot);
    if (w->dmabuf >= 0)
        w->dmabuf_bytes = map_file(w->dmabuf, w->slot, MAPPED_SHARED);
    for (size_t i = 0; i < REGIONS; i++)
        renew(w, &w->regions[i], false);
    return w;
}

void world_end(world *w)
{
    end_contest(w);
    for (size_t i = 0; i < REGIONS; i++)
        close_region(w, &w->regions[i]);
    end_frames(w);
    CHECK_BYTES(w->arena, w->arena_truth, REGIONS * w->slot);
}
