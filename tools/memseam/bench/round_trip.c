// Round trips of malloc memory at each size, against the plain calls: the group round-trip.
#include "bench.h"
#include "os/pages.h"
#include "text.h"

#include <stdlib.h>

enum {
    SMALLEST = 4096,
    MOST_EXTRA_RUNS = 33, // times the repeats, for small sizes
    BEYOND = 4            // the last row has this many times the heap's size
};

// It uses the memory that memseam has wrapped, as the host may between two waits.
static bool plain_round_trip(void *context, timing *out)
{
    const subject *on = context;
    rig *raw = &on->run->raw;
    size_t size = on->host->size;
    timing start = timing_start(NULL);
    data_edit_samples(on->host);
    bool ok = true;
    // A size beyond the heap's passes through the device's memory in parts.
    for (size_t done = 0, part; ok && done < size; done += part) {
        part = size < raw->device.size ? size : raw->device.size;
        peer_memory host = {.host = (char *)on->host->words + done};
        job work = add_job(part);
        ok = raw->api->copy(UP, &raw->device, &host, part) &&
             raw->api->launch(&work, &raw->device, &raw->device) &&
             raw->api->copy(DOWN, &raw->device, &host, part);
    }
    ok = ok && raw->api->wait();
    *out = timing_stop(NULL, start);
    data_expect_adds(on->host, 1);
    return ok && data_check(on->host);
}

static unsigned runs_for(const bench *run, size_t size)
{
    size_t factor = 1 + run->heap.size / 256 / size;
    return run->repeats * (factor < MOST_EXTRA_RUNS ? (unsigned)factor : MOST_EXTRA_RUNS);
}

static void round_trip_row(bench *run, size_t size, const char *suffix)
{
    row result =
        new_row(run, UNIT_MICROSECONDS, "plain calls", "%s%s", size_text(size).text, suffix);
    result.bytes = size;
    data part = data_front(&run->heap, size);
    subject on = {run, NULL, &part};
    trial plain = {run->raw.api ? plain_round_trip : NULL, &on};
    if (wrap_subject(&on, 0))
        measure_beside_plain((trial){round_trip, &on}, plain, runs_for(run, size), &result);
    release_subject(&on);
    finish_row(run, &result);
}

void round_trip_rows(bench *run, const char *suffix)
{
    for (uint64_t size = SMALLEST; size < run->heap.size; size *= 4)
        round_trip_row(run, (size_t)size, suffix);
    round_trip_row(run, run->heap.size, suffix);
    run->heap.sum = data_checksum(&run->heap, 1);
}

// ---- Beyond the heap's size --------------------------------------------------------------------

// Memory in as few buffers as a kernel can take: Vulkan binds less than 4 GiB.
typedef struct large {
    subject whole; // with no buffer
    size_t count;
    seam_buffer *buffers[BEYOND];
} large;

static bool large_round_trip(void *context, timing *out)
{
    const large *l = context;
    const bench *run = l->whole.run;
    data *host = l->whole.host;
    job work = add_job(host->size / l->count);
    timing start = timing_start(run->device);
    data_edit_samples(host);
    bool ok = true;
    for (size_t i = 0; ok && i < l->count; i++)
        ok = dispatch_job(run, &work, seam_writes(seam_all(l->buffers[i])),
                          seam_reads(seam_all(l->buffers[i])));
    ok = ok && succeeded(seam_finish(run->device));
    *out = timing_stop(run->device, start);
    data_expect_adds(host, 1);
    return ok && data_check(host);
}

// The row before this one has warmed the plain calls up.
static void measure_large(large *l, row *result)
{
    bench *run = l->whole.run;
    size_t part = l->whole.host->size / l->count;
    bool ok = true;
    for (size_t i = 0; ok && i < l->count; i++)
        ok = succeeded(seam_buffer_wrap(run->device, (char *)l->whole.host->words + i * part, part,
                                        0, &l->buffers[i]));
    if (ok && measure((trial){large_round_trip, l}, run->repeats, &result->own) && run->raw.api)
        measure_mean((trial){plain_round_trip, &l->whole}, 0,
                     plain_runs(run->repeats, l->whole.host->size), &result->other);
    for (size_t i = 0; i < l->count; i++)
        succeeded(seam_buffer_release(l->buffers[i]));
}

static bool has_room(const bench *run, uint64_t size)
{
    uint64_t device = seam_device_limit(run->device, SEAM_LIMIT_MEMORY);
    uint64_t host = sm_physical_memory();
    return size <= SIZE_MAX && size <= host / 4 && (!device || size <= device / 2);
}

static void large_row(bench *run, uint64_t size)
{
    data host;
    large l = {{run, NULL, &host}, 1, {NULL}};
    while (size / l.count > seam_device_limit(run->device, SEAM_LIMIT_BINDING_SIZE))
        l.count *= 2;
    row result = new_row(run, UNIT_MICROSECONDS, "plain calls", "%s%s", size_text(size).text,
                         l.count > 1 ? ", in parts" : "");
    result.bytes = size;
    void *memory = has_room(run, size) ? malloc((size_t)size) : NULL;
    if (memory) {
        host = data_fill(memory, (size_t)size);
        measure_large(&l, &result);
    } else {
        skip("the host or the device has too little memory");
    }
    finish_row(run, &result);
    free(memory);
}

void bench_round_trip(bench *run)
{
    round_trip_rows(run, "");
    if ((uint64_t)BEYOND * run->heap.size <= LARGEST_JOB)
        large_row(run, (uint64_t)BEYOND * run->heap.size);
}
