// Frames in flight, and the things that a program makes and releases while they are.
#include "operations.h"

// Another thread's call may have found that some work has ended, and still be freeing what it used.
#define OTHERS_FREEING 8

// ---- Frames ------------------------------------------------------------------------------------

void stay_busy(world *w, size_t on)
{
    if (w->never_idle)
        fill_words(seam_all(w->timelines[on].filler), 0);
}

// Another thread's wait may have taken a callback, and not yet have run it.
static void check_returned(world *w, size_t on, uint64_t frames)
{
    for (loan *l = w->loans; l < w->loans + LOANS; l++) {
        if (!l->data || l->on != on || l->frame >= frames)
            continue;
        for (double limit = now_ms() + 30000; !w->stage->alone && !l->calls && now_ms() < limit;)
            sm_thread_yield();
        CHECK_EQ(l->calls, 1);
        CHECK(!l->in_queueing);
        OK(l->status);
        CHECK_BYTES(l->data, l->truth, l->size);
        free(l->data);
        l->data = NULL;
    }
}

static void await_frame(world *w, size_t on, size_t slot)
{
    timeline *t = &w->timelines[on];
    const frame *f = &t->in_flight[slot];
    size_t way = pick(w, 3);
    stay_busy(w, on);
    if (way == 0) {
        OK(seam_host_access(seam_all(f->mark), SEAM_ACCESS_WRITE, NULL));
    } else {
        await_ticket(t->device, f->ticket, way == 1 ? 0 : SEAM_FOREVER);
        t->covered = f->work > t->covered ? f->work : t->covered;
    }
    CHECK_EQ(total(f->mark), (uint32_t)(t->frames - FRAMES));
    check_returned(w, on, t->frames - FRAMES + 1);
    t->ended_loads = f->loads;
}

// Ends a frame, once the oldest of those in flight has ended.
bool do_frame(world *w)
{
    size_t on = !pick(w, 4);
    timeline *t = &w->timelines[on];
    frame *f = &t->in_flight[t->frames % FRAMES];
    if (t->frames >= FRAMES)
        await_frame(w, on, t->frames % FRAMES);
    else
        f->mark = alloc(t->device, WORD, pick(w, 2) ? SEAM_MIRROR : 0);
    fill_words(seam_all(f->mark), (uint32_t)t->frames++);
    submit(w, on);
    f->ticket = t->recent[0].ticket;
    f->work = t->queued;
    f->loads = t->loads;
    return true;
}

void end_frames(world *w)
{
    for (size_t on = 0; on < DEVICES; on++) {
        OK(seam_finish(w->timelines[on].device));
        check_returned(w, on, UINT64_MAX);
    }
}

// ---- Things that last for one copy -------------------------------------------------------------

static bool pick_copy(world *w, size_t most, size_t multiple, piece *to, piece *from)
{
    if (!pick_target(w, EITHER_DEVICE, most, to))
        return false;
    to->size -= to->size % multiple;
    if (!to->size || !pick_exactly(w, to->on, to->size, from))
        return false;
    will_use(w, *from, false);
    will_use(w, *to, true);
    return true;
}

static void copied(world *w, piece to, const unsigned char *bytes)
{
    memmove(truth_of(to), bytes, to.size);
    w->timelines[to.on].queued++;
}

static void copy_through(seam_buffer *passing, piece to, piece from)
{
    OK(seam_copy(seam_range(passing, 0, from.size), span_of(from)));
    OK(seam_copy(span_of(to), seam_range(passing, 0, from.size)));
}

bool do_passing_buffer(world *w)
{
    static const seam_flags flags[] = {0, SEAM_MIRROR, SEAM_DEVICE_ONLY};
    piece to, from;
    if (!pick_copy(w, SIZE_MAX, 1, &to, &from))
        return false;
    seam_buffer *passing =
        alloc(w->timelines[to.on].device, to.size + pick(w, page), flags[pick(w, COUNT(flags))]);
    if (seam_buffer_flags(passing) != SEAM_DEVICE_ONLY && pick(w, 2))
        CHECK(seam_buffer_data(passing));
    copy_through(passing, to, from);
    release(passing);
    copied(w, to, truth_of(from));
    return true;
}

bool do_passing_image(world *w)
{
    seam_image *image;
    piece to, from;
    if (!has_all_operations() || !pick_copy(w, 4 * KIB, WORD, &to, &from))
        return false;
    seam_device *on = w->timelines[to.on].device;
    seam_image_desc desc = {.format = SEAM_FORMAT_RGBA8, .width = to.size / WORD, .height = 8};
    seam_status status = seam_image_create(on, &desc, &image);
    if (status == SEAM_ERROR_UNSUPPORTED)
        return false;
    OK(status);
    seam_region row = seam_image_rect(image, 0, pick(w, desc.height), desc.width, 1);
    seam_layout layout = seam_format_layout(desc.format, desc.width, 1);
    status = seam_copy_to_image(row, span_of(from), layout);
    status = status ? status : seam_copy_from_image(span_of(to), layout, row);
    OK(seam_image_release(image));
    OK(status);
    copied(w, to, truth_of(from));
    return true;
}

static void give_back(void *object, seam_status status)
{
    loan *l = object;
    l->status = status;
    l->in_queueing |= is_queueing;
    l->calls++;
}

// The callback is due by the time that the frame has been waited for.
bool do_passing_loan(world *w)
{
    loan *l = &w->loans[pick(w, LOANS)];
    piece to, from;
    if (l->data || !pick_copy(w, 4 * page, 1, &to, &from))
        return false;
    timeline *t = &w->timelines[to.on];
    *l = (loan){.data = calloc(2, to.size), .size = to.size, .on = to.on, .frame = t->frames};
    CHECK(l->data);
    l->truth = memcpy(l->data + l->size, truth_of(from), l->size);
    seam_buffer *passing = wrap(t->device, l->data, l->size, pick(w, 2) ? SEAM_MIRROR : 0);
    copy_through(passing, to, from);
    forget(passing);
    OK(seam_buffer_release_async(passing, give_back, l));
    copied(w, to, l->truth);
    return true;
}

static bool pick_file_target(world *w, piece *to)
{
    if (!pick_target(w, EITHER_DEVICE, w->file_size, to) || !to->size)
        return false;
    will_use(w, *to, true);
    return true;
}

static seam_buffer *load_for(world *w, const temp_file *file, size_t offset, piece to)
{
    seam_buffer *loaded;
    return keep(seam_buffer_load(w->timelines[to.on].device, file->path, offset, to.size,
                                 pick(w, 2) ? SEAM_MIRROR : 0, &loaded),
                &loaded);
}

bool do_passing_file(world *w)
{
    piece to;
    if (!pick_file_target(w, &to))
        return false;
    size_t offset = pick(w, 2) ? 0 : pick(w, w->file_size - to.size + 1);
    seam_buffer *loaded = load_for(w, w->clip, offset, to);
    OK(seam_copy(span_of(to), seam_all(loaded)));
    release(loaded);
    copied(w, to, w->file_truth + offset);
    w->timelines[to.on].loads++;
    return true;
}

static void spoil(world *w, const temp_file *file, size_t size)
{
    if (pick(w, 2))
        CHECK(resize_file(file->fd, pick(w, size)) ||
              ON_WINDOWS); // which keeps a loaded file whole
    else
        CHECK(write_at(file->fd, w->file_truth, size, 0));
}

// The file is cut or rewritten before the copy, or after the release.
bool do_changing_file(world *w)
{
    piece to;
    if (!pick_file_target(w, &to))
        return false;
    scramble(w, w->spare, to.size);
    CHECK(write_at(w->draft->fd, w->spare, to.size, 0));
    backdate(w->draft);
    seam_buffer *loaded = load_for(w, w->draft, 0, to);
    bool early = pick(w, 2);
    if (early)
        spoil(w, w->draft, to.size);
    seam_status status = seam_copy(span_of(to), seam_all(loaded));
    if (status == SEAM_OK)
        copied(w, to, w->spare);
    else if (early)
        check_status(SITE("the copy"), status, SEAM_ERROR_FILE, name_of(w->draft));
    else
        OK(status);
    release(loaded);
    spoil(w, w->draft, to.size);
    return true;
}

// Queued work and recordings keep the old one. A driver's compiler is slow, so there it is rare.
bool do_new_kernel(world *w)
{
    timeline *t = &w->timelines[pick(w, DEVICES)];
    seam_kernel_desc desc = add_desc();
    if (strcmp(seam_device_api(t->device), "cpu") != 0 && (!has_all_operations() || pick(w, 64)))
        return false;
    seam_kernel_release(t->own_adder);
    t->own_adder = NULL;
    OK(seam_kernel_create(t->device, &desc, &t->own_adder));
    return true;
}

// The file stays mapped at most for the frames in flight.
bool do_census(world *w)
{
    size_t live = 0;
    for (const timeline *t = w->timelines; t < w->timelines + DEVICES; t++)
        live += t->loads - t->ended_loads;
    if (!w->stage->alone)
        live += OTHERS_FREEING;
    CHECK_AT_MOST(count_mappings(name_of(w->clip)), live);
    return true;
}
