// The job in which many small arrays, each from its own malloc, end up side by side on the device.
#include "bench.h"

#include <stdlib.h>
#include <string.h>

enum {
    ARRAY_SIZE = 128 << 10
};

typedef struct array {
    void *memory;
    seam_buffer *buffer;
} array;

typedef struct gathering {
    subject all; // the device-only buffer, and the words that it should get
    array *arrays;
    size_t count;
    rig *raw;                  // for a reference
    const peer_memory *pinned; // where that is one copy of all the words
} gathering;

static bool make_arrays(gathering *g)
{
    g->arrays = calloc(g->count, sizeof *g->arrays);
    if (!g->arrays)
        return fail("the host has no memory left");
    for (size_t i = 0; i < g->count; i++) {
        g->arrays[i].memory = malloc(ARRAY_SIZE);
        if (!g->arrays[i].memory)
            return fail("the host has no memory left");
        memcpy(g->arrays[i].memory, (char *)g->all.host->words + i * ARRAY_SIZE, ARRAY_SIZE);
    }
    return true;
}

static bool gather(void *context, timing *out)
{
    const gathering *g = context;
    seam_device *device = g->all.run->device;
    const uint32_t zero = 0;
    bool ok = succeeded(seam_fill(seam_all(g->all.buffer), &zero, sizeof zero)) &&
              succeeded(seam_finish(device));
    timing start = timing_start(device);
    for (array *a = g->arrays; ok && a < g->arrays + g->count; a++)
        ok = succeeded(seam_buffer_wrap(device, a->memory, ARRAY_SIZE, 0, &a->buffer));
    for (size_t i = 0; ok && i < g->count; i++)
        ok = succeeded(seam_copy(seam_range(g->all.buffer, i * ARRAY_SIZE, ARRAY_SIZE),
                                 seam_all(g->arrays[i].buffer)));
    ok = ok && succeeded(seam_finish(device));
    for (array *a = g->arrays; a < g->arrays + g->count; a++) {
        ok = succeeded(seam_buffer_release(a->buffer)) && ok;
        a->buffer = NULL;
    }
    *out = timing_stop(device, start);
    return ok && check_device(&g->all);
}

static bool gather_by_hand(void *context, timing *out)
{
    const gathering *g = context;
    const peer *api = g->raw->api;
    peer_memory *device = &g->raw->device;
    timing start = timing_start(NULL);
    bool ok = !g->pinned || api->copy(UP, device, g->pinned, g->all.host->size);
    for (size_t i = 0; ok && !g->pinned && i < g->count; i++) {
        peer_memory place = peer_part(device, i * ARRAY_SIZE);
        ok = api->copy(UP, &place, &(peer_memory){.host = g->arrays[i].memory}, ARRAY_SIZE);
    }
    ok = api->wait() && ok;
    *out = timing_stop(NULL, start);
    job spoil = add_job(g->all.host->size); // so that these words cannot pass for the next run's
    return ok && rig_check_device(g->raw, device, g->all.host) &&
           api->launch(&spoil, device, device) && api->wait();
}

static void measure_references(gathering g, row *result)
{
    bench *run = g.all.run;
    trial by_hand = {gather_by_hand, &g};
    g.raw = &run->raw;
    if (g.raw->api && !measure(by_hand, run->repeats, &result->other))
        return;
    g.raw = run->link;
    if (!g.raw->api || !rig_pin(g.raw))
        return;
    data words = data_front(&g.raw->pinned_data, g.all.host->size);
    g.all.host = &words;
    g.pinned = &g.raw->pinned;
    measure(by_hand, run->repeats, &result->tuned);
}

void bench_arrays_job(bench *run)
{
    data words = data_front(&run->heap, run->heap.size / 4);
    gathering g = {.all = {run, NULL, &words}, .count = words.size / ARRAY_SIZE};
    row result = new_job_row(run, "arrays of 128 KiB", words.size);
    if (make_arrays(&g) &&
        succeeded(seam_buffer_alloc(run->device, words.size, SEAM_DEVICE_ONLY, &g.all.buffer)) &&
        measure((trial){gather, &g}, run->repeats, &result.own))
        measure_references(g, &result);
    release_subject(&g.all);
    finish_row(run, &result);
    for (size_t i = 0; g.arrays && i < g.count; i++)
        free(g.arrays[i].memory);
    free(g.arrays);
}
