// The jobs in which new input goes up, a kernel maps it and the output comes down: frames and
// tiles. Each way has its runs in one stretch, since a GPU is slow to switch between two APIs'
// contexts.
#include "bench.h"
#include "text.h"

#include <stdio.h>
#include <stdlib.h>

enum {
    TILES = 32,
    MOST_FRAMES = 100,       // for each repeat
    FRAME_BYTES = 128 << 20, // for each repeat, at most
};

typedef struct mapping {
    bench *run;
    size_t size;
    unsigned tiles, runs;
    peer_memory host[2];     // by direction
    seam_buffer *buffers[2]; // over `host`, for memseam
    rig *raw;                // instead of those, for a reference
} mapping;

static bool map_by_memseam(const mapping *m)
{
    size_t tile = m->size / m->tiles;
    job work = add_job(tile);
    bool ok = true;
    for (size_t at = 0; ok && at < m->size; at += tile) {
        seam_span from = seam_range(m->buffers[UP], at, tile);
        seam_span to = seam_range(m->buffers[DOWN], at, tile);
        ok = dispatch_job(m->run, &work, seam_overwrites(to), seam_reads(from)) &&
             (m->tiles == 1 || succeeded(seam_prefetch(to, SEAM_TO_HOST)));
    }
    return ok && succeeded(seam_finish(m->run->device));
}

static bool map_by_hand(const mapping *m)
{
    const peer *api = m->raw->api;
    peer_memory *device = &m->raw->device;
    size_t tile = m->size / m->tiles;
    if (m->tiles > 1 && m->host[UP].handle && api->pipeline)
        return api->pipeline(device, m->host, tile, m->tiles);
    job work = add_job(tile);
    bool ok = true;
    for (size_t at = 0; ok && at < m->size; at += tile) {
        peer_memory from = peer_part(&m->host[UP], at), to = peer_part(&m->host[DOWN], at);
        ok = api->copy(UP, device, &from, tile) && api->launch(&work, device, device) &&
             api->copy(DOWN, device, &to, tile);
    }
    return api->wait() && ok;
}

static bool map_new_input(void *context, timing *out)
{
    const mapping *m = context;
    const seam_device *device = m->raw ? NULL : m->run->device;
    data output = {m->host[DOWN].host, m->size, data_fill(m->host[UP].host, m->size).sum};
    data_expect_adds(&output, 1);
    timing start = timing_start(device);
    bool ok = m->raw ? map_by_hand(m) : map_by_memseam(m);
    *out = timing_stop(device, start);
    return ok && data_check(&output);
}

// Wraps the host memory, or allocates buffers if there is none.
static bool measure_own(mapping m, timing *out)
{
    seam_device *device = m.run->device;
    bool ok = true;
    for (direction way = UP; ok && way <= DOWN; way++) {
        void *memory = m.host[way].host;
        ok = succeeded(memory ? seam_buffer_wrap(device, memory, m.size, 0, &m.buffers[way])
                              : seam_buffer_alloc(device, m.size, 0, &m.buffers[way]));
        if (ok)
            m.host[way].host = seam_buffer_data(m.buffers[way]);
    }
    ok = ok && measure((trial){map_new_input, &m}, m.runs, out);
    for (direction way = UP; way <= DOWN; way++)
        ok = succeeded(seam_buffer_release(m.buffers[way])) && ok;
    return ok;
}

static bool measure_plain(mapping m, timing *out)
{
    m.raw = &m.run->raw;
    return !m.raw->api || measure((trial){map_new_input, &m}, plain_runs(m.runs, m.size), out);
}

// Pinning is slow, so input of the whole size lies in the memory that other rows use too.
static bool measure_tuned(mapping m, timing *out)
{
    rig *link = m.raw = m.run->link;
    if (!link->api)
        return true;
    bool whole = m.size == link->device.size;
    peer_memory input = {0}, output = {0};
    bool ok = (whole ? rig_pin(link) : link->api->allocate(m.size, true, &input)) &&
              link->api->allocate(m.size, true, &output);
    m.host[UP] = whole ? link->pinned : input;
    m.host[DOWN] = output;
    ok = ok && measure((trial){map_new_input, &m}, m.runs, out);
    if (whole && link->pinned.host)
        link->pinned_data.sum = data_checksum(&link->pinned_data, 1);
    rig_release(link, &input);
    rig_release(link, &output);
    return ok;
}

// The input is the front of the heap, whose checksum is then out of date.
static void measure_from_malloc(mapping m, row *result)
{
    m.host[UP].host = m.run->heap.words;
    m.host[DOWN].host = malloc(m.size);
    if (!m.host[DOWN].host)
        fail("the host has no memory left");
    else if (measure_own(m, &result->own) && measure_plain(m, &result->other))
        measure_tuned(m, &result->tuned);
    free(m.host[DOWN].host);
}

void bench_frames_job(bench *run)
{
    static const size_t sizes[] = {4 << 10, 64 << 10, 256 << 10, 1 << 20, 8 << 20, 32 << 20};
    for (size_t i = 0; i < COUNT_OF(sizes) && sizes[i] <= run->heap.size; i++) {
        char name[48];
        snprintf(name, sizeof name, "frames, %s", size_text(sizes[i]).text);
        row result = new_job_row(run, name, sizes[i]);
        size_t bytes = run->heap.size / 2 < FRAME_BYTES ? run->heap.size / 2 : FRAME_BYTES;
        size_t frames = bytes / sizes[i] < MOST_FRAMES ? bytes / sizes[i] + 1 : MOST_FRAMES;
        mapping m = {
            .run = run, .size = sizes[i], .tiles = 1, .runs = (unsigned)frames * run->repeats};
        measure_from_malloc(m, &result);
        finish_row(run, &result);
    }
    run->heap.sum = data_checksum(&run->heap, 1);
}

void bench_tiles_job(bench *run)
{
    mapping m = {.run = run, .size = run->heap.size, .tiles = TILES, .runs = run->repeats};
    row from_malloc = new_job_row(run, "tiles, malloc", m.size);
    measure_from_malloc(m, &from_malloc);
    run->heap.sum = data_checksum(&run->heap, 1);
    finish_row(run, &from_malloc);

    row allocated = new_job_row(run, "tiles, allocated", m.size);
    allocated.other = from_malloc.other;
    allocated.tuned = from_malloc.tuned;
    measure_own(m, &allocated.own);
    finish_row(run, &allocated);
}
