// Chooses the bytes that an operation works on.
#include "operations.h"

enum {
    TRIES = 8
};

bool pieces_overlap(piece a, piece b)
{
    return a.region == b.region && a.offset < b.offset + b.size && b.offset < a.offset + a.size;
}

static size_t pick_offset(world *w, const region *r, size_t size)
{
    const size_t multiples[] = {1, 4, 256, page};
    size_t offset = pick(w, r->size - size + 1);
    return offset - offset % multiples[pick(w, COUNT(multiples))];
}

// Faults show when several operations meet on the same bytes, so those are often picked again.
piece pick_piece(world *w, size_t most)
{
    if (!w->focus.region || !pick(w, 3)) {
        region *r = w->focus.region = &w->regions[pick(w, REGIONS)];
        const size_t bounds[] = {40, 2 * page, r->size, 4 * r->size};
        w->focus.size = smaller(pick(w, bounds[pick(w, COUNT(bounds))]), r->size);
        w->focus.offset = pick_offset(w, r, w->focus.size);
    }
    piece p = {w->focus.region, pick(w, DEVICES), w->focus.offset, smaller(w->focus.size, most)};
    if (!p.region->views[p.on].buffer)
        p.on = !p.on;
    if (!pick(w, 4))
        p.offset += pick(w, w->focus.size - p.size + 1);
    return p;
}

bool pick_target(world *w, size_t on, size_t most, piece *out)
{
    for (int tries = 0; tries < TRIES; tries++) {
        *out = pick_piece(w, most);
        if ((on == EITHER_DEVICE || on == out->on) && is_writable(*out))
            return true;
    }
    return false;
}

bool pick_exactly(world *w, size_t on, size_t size, piece *out)
{
    for (int tries = 0; tries < TRIES; tries++) {
        bool near = w->focus.region && !pick(w, 3);
        region *r = near ? w->focus.region : &w->regions[pick(w, REGIONS)];
        if (!r->views[on].buffer || r->size < size)
            continue;
        size_t offset =
            near && pick(w, 2) ? smaller(w->focus.offset, r->size - size) : pick_offset(w, r, size);
        *out = (piece){r, on, offset, size};
        return true;
    }
    return false;
}

// Work on one device takes host access on the other, so the program need not wait for that one.
void will_use(world *w, piece p, bool writes)
{
    if (!p.region)
        return;
    if (pick(w, 2))
        settle(w, p.region, !p.on, writes);
    view *v = &p.region->views[p.on];
    v->last_use = w->timelines[p.on].queued + 1;
    if (writes)
        v->last_write = v->last_use;
}
