// Drains, prefetches, copies between the devices, and runs of copies from small arrays.
#include "operations.h"

#define ARRAY_BYTES 256

// It covers nothing, so the program goes on as if it had not waited.
bool do_drain(world *w)
{
    seam_device *on = w->timelines[pick(w, DEVICES)].device;
    OK(seam_drain(on));
    return true;
}

bool do_prefetch(world *w)
{
    piece p = pick_piece(w, SIZE_MAX);
    if (!pick(w, 3))
        p = (piece){p.region, p.on, 0, p.region->size};
    bool to_host = !(flags_of(p) & SEAM_DEVICE_ONLY) && pick(w, 3);
    will_use(w, p, false);
    is_queueing = true;
    OK(seam_prefetch(span_of(p), to_host ? SEAM_TO_HOST : SEAM_TO_DEVICE));
    is_queueing = false;
    w->timelines[p.on].queued++;
    return true;
}

bool do_cross_copy(world *w)
{
    step s = {.kind = STEP_COPY};
    if (!pick_target(w, EITHER_DEVICE, SIZE_MAX, &s.to) ||
        !pick_exactly(w, !s.to.on, s.to.size, &s.from))
        return false;
    if (pieces_overlap(s.from, s.to))
        s.from.offset = s.to.offset;
    queue_step(w, &s);
    w->timelines[s.from.on].queued++;
    return true;
}

// The library may put such copies off, and the operations that follow must not be able to tell.
bool do_small_copies(world *w)
{
    piece all;
    if (!pick_target(w, EITHER_DEVICE, SIZE_MAX, &all))
        return false;
    timeline *t = &w->timelines[all.on];
    cover(w, all.on, t->arrays_used);
    size_t offset = all.offset;
    for (size_t i = 0; i < ARRAYS; i++) {
        if (!t->arrays[i])
            t->arrays[i] = wrap(t->device, heap(ARRAY_BYTES), ARRAY_BYTES, SEAM_MIRROR);
        size_t size = smaller(1 + pick(w, ARRAY_BYTES), all.region->size);
        size_t skipped = pick(w, ARRAY_BYTES - size + 1);
        offset += pick(w, 4) ? 0 : pick(w, 40);
        piece to = {all.region, all.on, offset + size > all.region->size ? 0 : offset, size};
        unsigned char *data = (unsigned char *)seam_buffer_data(t->arrays[i]) + skipped;
        will_use(w, to, true);
        store(w, to, data, size);
        OK(seam_copy(span_of(to), seam_range(t->arrays[i], skipped, size)));
        t->arrays_used = ++t->queued;
        offset = to.offset + size;
    }
    w->focus = (piece){all.region, all.on, 0, offset};
    return true;
}
