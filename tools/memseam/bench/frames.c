// Frames that edit some pages and then read everything on the device, against the same frames with
// a whole pinned upload: the groups tracked and manual.
#include "bench.h"
#include "machine.h"

#include <stdlib.h>

enum {
    CYCLE = 6,
    WARM_FRAMES = 4
};

// The share of pages that each frame edits. It repeats after `length` frames.
typedef struct density {
    const char *name;
    unsigned frames; // for each repeat
    unsigned length;
    double shares[CYCLE];
} density;

static const density densities[] = {
    {"0.1%", 10, 1, {0.001}}, {"1%", 10, 1, {0.01}},
    {"5%", 4, 1, {0.05}},     {"10%", 4, 1, {0.1}},
    {"100%", 4, 1, {1}},      {"changing", CYCLE, CYCLE, {0.001, 0.01, 1, 0.001, 0.1, 0.05}},
};

static const struct memory_kind {
    const char *name;
    seam_flags flags;
} kinds[] = {{"SEAM_PIN", SEAM_PIN}, {"malloc", 0}};

typedef struct frames {
    subject on;
    const density *edited;
    bool declares_first; // all of a frame's ranges, rather than each before its edit
    unsigned next;       // frame
    uint32_t *edits;     // the words that this frame edits
    size_t count;
} frames;

static size_t page_count(const bench *run)
{
    return run->heap.size / host_page_size();
}

// Choosing is no part of the frame; editing is.
static void choose_next(frames *f)
{
    size_t pages = page_count(f->on.run);
    f->count = (size_t)((double)pages * f->edited->shares[f->next++ % f->edited->length]);
    if (f->count == 0)
        f->count = 1;
    choose_edits(pages, f->count, f->edits);
}

static bool edit(const frames *f, data *host)
{
    for (size_t i = 0; i < f->count; i++)
        data_edit(host, f->edits[i]);
    return true;
}

static bool declare_and_edit(const frames *f)
{
    size_t page = host_page_size();
    for (size_t i = 0; i < f->count; i++) {
        size_t offset = f->edits[i] * sizeof(uint32_t) & ~(page - 1);
        seam_span span = seam_range(f->on.buffer, offset, page);
        if (!succeeded(seam_host_access(span, SEAM_ACCESS_WRITE, NULL)))
            return false;
        if (!f->declares_first)
            data_edit(f->on.host, f->edits[i]);
    }
    return !f->declares_first || edit(f, f->on.host);
}

static bool frame(void *context, timing *out)
{
    frames *f = context;
    seam_device *device = f->on.run->device;
    bool manual = seam_buffer_flags(f->on.buffer) & SEAM_MANUAL;
    job work = sum_job(f->on.host->size, 1);
    choose_next(f);
    timing start = timing_start(device);
    bool ok = (manual ? declare_and_edit(f) : edit(f, f->on.host)) && queue_sum(&f->on, &work) &&
              succeeded(seam_finish(device));
    *out = timing_stop(device, start);
    return ok && check_sums(&f->on, &work);
}

static bool whole_upload_frame(void *context, timing *out)
{
    frames *f = context;
    rig *link = f->on.run->link;
    job work = sum_job(link->pinned.size, 1);
    choose_next(f);
    timing start = timing_start(NULL);
    bool ok = edit(f, &link->pinned_data) &&
              link->api->copy(UP, &link->device, &link->pinned, link->pinned.size) &&
              link->api->launch(&work, &link->sums, &link->device) && link->api->wait();
    *out = timing_stop(NULL, start);
    return ok && rig_check_sums(link, &work, &link->pinned_data);
}

static bool measure_reference(frames *f, timing *known)
{
    bench *run = f->on.run;
    trial one = {whole_upload_frame, f};
    if (!run->link->api || known->seconds > 0)
        return true;
    return rig_pin(run->link) && (f->edited->length > 1 ? measure_mean(one, 1, CYCLE, known)
                                                        : measure(one, run->repeats, known));
}

// The tracker learns each buffer's habits and now and then tests them anew, at a cost. So each row
// has a buffer of its own, and gives a mean over many frames.
static bool measure_frames(frames *f, seam_flags flags, timing *out)
{
    return wrap_subject(&f->on, flags | SEAM_MIRROR) &&
           measure_mean((trial){frame, f}, WARM_FRAMES, f->edited->frames * f->on.run->repeats,
                        out);
}

static void density_rows(bench *run, const density *edited, seam_flags flags, bool declares_first)
{
    frames f = {.on = {run, NULL, &run->heap},
                .edited = edited,
                .declares_first = declares_first,
                .edits = calloc(page_count(run), sizeof *f.edits)};
    timing reference = {0};
    for (size_t i = 0; i < COUNT_OF(kinds); i++) {
        row result = new_row(run, UNIT_MILLISECONDS, "whole pinned upload", "%s, %s", edited->name,
                             kinds[i].name);
        result.series = kinds[i].name;
        result.share = edited->length == 1 ? edited->shares[0] : 0;
        if (!f.edits)
            fail("the host has no memory left");
        else if (measure_frames(&f, flags | kinds[i].flags, &result.own))
            measure_reference(&f, &reference);
        result.other = reference;
        release_subject(&f.on);
        finish_row(run, &result);
    }
    free(f.edits);
}

void first_sparse_upload_row(bench *run)
{
    row result = new_row(run, UNIT_MILLISECONDS, "the second one", "first sparse upload");
    frames f = {.on = {run, NULL, &run->heap},
                .edited = &(density){"1%", 1, 1, {0.01}},
                .declares_first = true,
                .edits = calloc(page_count(run), sizeof *f.edits)};
    timing first;
    if (!f.edits)
        fail("the host has no memory left");
    else if (wrap_subject(&f.on, SEAM_MANUAL | SEAM_MIRROR) && check_device(&f.on) &&
             frame(&f, &first) && frame(&f, &result.other))
        result.own = first;
    release_subject(&f.on);
    finish_row(run, &result);
    free(f.edits);
}

void bench_tracked(bench *run)
{
    data heap = run->heap;
    void *watchable = NULL;
#ifdef _WIN32 // which cannot track the memory of malloc
    if ((watchable = seam_host_alloc(heap.size)))
        run->heap = data_fill(watchable, heap.size);
#endif
    for (size_t i = 0; i < COUNT_OF(densities); i++)
        density_rows(run, &densities[i], SEAM_TRACK, false);
    if (watchable)
        run->heap = heap;
    seam_host_free(watchable);
}

void bench_manual(bench *run)
{
    density_rows(run, &(density){"1%", 10, 1, {0.01}}, SEAM_MANUAL, false);
    density_rows(run, &(density){"1%, declared first", 10, 1, {0.01}}, SEAM_MANUAL, true);
}
