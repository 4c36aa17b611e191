// What the host does: it reads, writes, waits, and makes and drops buffers.
#include "operations.h"

unsigned char *permit(world *w, piece p, seam_access access)
{
    void *data = NULL;
    // A dma-buf's producer writes through a mapping of its own, as an import's may be read-only.
    bool produces = p.region->imported && access != SEAM_ACCESS_READ;
    bool waits[DEVICES];
    for (size_t on = 0; on < DEVICES; on++) {
        waits[on] = !(p.region->views[on].flags & SEAM_MANUAL) && pick(w, 3);
        if (waits[on])
            settle(w, p.region, on, access != SEAM_ACCESS_READ);
    }
    for (p.on = 0; p.on < DEVICES; p.on++) {
        seam_span span = span_of(p);
        if (span.buffer && waits[p.on])
            data = (unsigned char *)seam_buffer_data(span.buffer) + p.offset;
        else if (span.buffer)
            OK(seam_host_access(span, access, produces ? NULL : &data));
    }
    return produces ? p.region->host + p.offset : data;
}

static const unsigned char *read_on_device(world *w, piece p)
{
    timeline *t = &w->timelines[p.on];
    seam_buffer *through = wrap(t->device, w->spare, p.size, SEAM_MIRROR);
    will_use(w, p, false);
    OK(seam_copy(seam_all(through), span_of(p)));
    t->queued++;
    release(through);
    return w->spare;
}

bool do_read(world *w)
{
    piece p = pick_piece(w, SIZE_MAX);
    if ((flags_of(p) & SEAM_DEVICE_ONLY) || !pick(w, 4))
        CHECK_BYTES(read_on_device(w, p), truth_of(p), p.size);
    else
        CHECK_BYTES(permit(w, p, SEAM_ACCESS_READ), truth_of(p), p.size);
    return true;
}

void store(world *w, piece p, unsigned char *data, size_t size)
{
    scramble(w, truth_of(p), size);
    if (size)
        memcpy(data, truth_of(p), size);
}

bool do_write(world *w)
{
    piece p = pick_piece(w, pick(w, 4) ? 64 : SIZE_MAX);
    if (flags_of(p) & (SEAM_DEVICE_ONLY | SEAM_CONSTANT))
        return false;
    if (!pick(w, 3)) {
        store(w, p, permit(w, p, SEAM_ACCESS_OVERWRITE), p.size);
        return true;
    }
    unsigned char *data = permit(w, p, SEAM_ACCESS_WRITE);
    CHECK_BYTES(data, truth_of(p), p.size);
    store(w, p, data, pick(w, 2) ? p.size : p.size / 2);
    return true;
}

// The bytes are unspecified afterwards, so the host and the device write them all, in a few parts.
bool do_discard(world *w)
{
    piece p;
    if (!pick_target(w, EITHER_DEVICE, SIZE_MAX, &p) ||
        p.region->size > sized(2 * page, SIZE_MAX, SIZE_MAX))
        return false;
    OK(seam_buffer_discard(span_of(p).buffer));
    for (p.offset = 0; p.offset < p.region->size; p.offset += p.size) {
        p.size = p.region->size - p.offset;
        p.size = pick(w, 2) ? p.size : 1 + pick(w, p.size);
        if (!(flags_of(p) & SEAM_DEVICE_ONLY) && pick(w, 2)) {
            store(w, p, permit(w, p, SEAM_ACCESS_WRITE), p.size);
        } else {
            step fill = fill_step(w, p);
            queue_step(w, &fill);
        }
    }
    return true;
}

bool do_submit(world *w)
{
    submit(w, pick(w, DEVICES));
    return true;
}

bool do_wait(world *w)
{
    size_t on = pick(w, DEVICES);
    uint64_t work = w->timelines[on].recent[pick(w, TICKETS)].work;
    bool needed = work > w->timelines[on].covered;
    cover(w, on, work);
    return needed;
}

// The outcome depends on timing, so the program does not rely on it.
bool do_poll(world *w)
{
    const timeline *t = &w->timelines[pick(w, DEVICES)];
    seam_status status = seam_wait(t->device, t->recent[pick(w, TICKETS)].ticket, 0);
    if (status != SEAM_ERROR_TIMEOUT)
        OK(status);
    return true;
}

bool do_renew(world *w)
{
    renew(w, &w->regions[pick(w, REGIONS)], false);
    return true;
}

// On both devices, since two imports of one dma-buf are the point.
bool do_import(world *w)
{
    if (w->dmabuf < 0)
        return false;
    renew(w, &w->regions[0], true);
    toggle_view(w, &w->regions[0]);
    return true;
}

bool do_toggle_view(world *w)
{
    region *r = &w->regions[pick(w, REGIONS)];
    toggle_view(w, r);
    return r->host != NULL;
}

bool do_trim(world *w)
{
    OK(seam_device_trim(w->timelines[pick(w, DEVICES)].device));
    return true;
}
