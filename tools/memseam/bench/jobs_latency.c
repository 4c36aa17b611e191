// The job in which small round trips go on beside another thread's large uploads.
#include "bench.h"
#include "os/clock.h"
#include "os/thread.h"

#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>

enum {
    TRIP_SIZE = 4096,
    PIECE_SIZE = 4 << 20,
    MOST_TRIPS = 4096,
    UPLOADS = 3, // for each repeat
    // Without a pause, the gaps between two uploads would hold most of the trips.
    PAUSE_NS = 500 * 1000
};

typedef struct contention {
    subject large, small;
    rig *raw; // for a reference, which has the memory below instead of buffers
    peer_memory large_host, small_host, small_device;
    atomic_uint uploads;
    atomic_bool stop;
    char error[512]; // the uploading thread's, which may not leave a problem
} contention;

// A small copy may have to wait for the whole of a large one, so the tuned code sends pieces.
static void upload_by_hand(contention *c)
{
    size_t size = c->large.host->size, piece = c->large_host.handle ? PIECE_SIZE : size;
    int code = 0;
    for (size_t at = 0; code == 0 && at < size; at += piece) {
        peer_memory to = peer_part(&c->raw->device, at), from = peer_part(&c->large_host, at);
        code = c->raw->api->upload_beside(&to, &from, size - at < piece ? size - at : piece);
    }
    if (code != 0)
        snprintf(c->error, sizeof c->error, "raw %s gave %d", c->raw->api->api, code);
}

static void upload_once(contention *c)
{
    bench *run = c->large.run;
    data *host = c->large.host;
    host->words[0]++;
    host->sum++;
    if (c->raw) {
        upload_by_hand(c);
        return;
    }
    job samples = sum_job(host->size, SAMPLE_STEP);
    size_t threads = job_threads(&samples);
    seam_arg args[] = {seam_overwrites(seam_range(run->sums, 0, threads * sizeof(uint32_t))),
                       seam_reads(seam_all(c->large.buffer)),
                       seam_value(&samples.values, sizeof samples.values)};
    if (seam_dispatch(run->kernels[KERNEL_SUM], seam_grid1(threads), args, COUNT_OF(args)) !=
            SEAM_OK ||
        seam_finish(run->device) != SEAM_OK)
        snprintf(c->error, sizeof c->error, "%s", seam_last_error());
}

static void *keep_uploading(void *context)
{
    contention *c = context;
    do {
        upload_once(c);
        c->uploads++;
    } while (!c->stop && !c->error[0]);
    c->stop = true;
    return NULL;
}

// Reading the device's statistics could sit out the very delay that this looks for.
static bool small_trip(contention *c, timing *out)
{
    const peer *api = c->raw ? c->raw->api : NULL;
    peer_memory *device = &c->small_device;
    job work = add_job(TRIP_SIZE);
    data_edit_samples(c->small.host);
    timing start = timing_start(NULL);
    bool ok = api ? api->copy(UP, device, &c->small_host, TRIP_SIZE) &&
                        api->launch(&work, device, device) &&
                        api->copy(DOWN, device, &c->small_host, TRIP_SIZE) && api->wait()
                  : queue_add(&c->small) && succeeded(seam_finish(c->small.run->device));
    *out = timing_stop(NULL, start);
    if (api)
        data_expect_adds(c->small.host, 1);
    return ok && data_check(c->small.host);
}

static bool check_last_upload(contention *c)
{
    job samples = sum_job(c->large.host->size, SAMPLE_STEP);
    if (c->error[0])
        return fail("the other thread's upload failed: %s", c->error);
    return c->raw ? rig_check_device(c->raw, &c->raw->device, c->large.host)
                  : check_sums(&c->large, &samples);
}

static bool measure_trips(contention *c, unsigned uploads, timing *out)
{
    timing *trips = calloc(MOST_TRIPS, sizeof *trips);
    if (!trips)
        return fail("the host has no memory left");
    sm_thread thread;
    bool started = small_trip(c, &(timing){0}) && (sm_thread_start(&thread, keep_uploading, c) ||
                                                   fail("a thread cannot be started"));
    bool ok = started;
    size_t count = 0;
    while (ok && (count == 0 || (count < MOST_TRIPS && c->uploads < uploads && !c->stop))) {
        sm_sleep(PAUSE_NS);
        ok = small_trip(c, &trips[count++]);
    }
    c->stop = true;
    if (started)
        sm_thread_join(thread);
    ok = ok && check_last_upload(c);
    if (ok)
        *out = percentile(trips, count, 95);
    free(trips);
    return ok;
}

static bool measure_own(bench *run, data *small, timing *out)
{
    contention c = {.large = {run, NULL, &run->heap}, .small = {run, NULL, small}};
    bool ok = wrap_subject(&c.large, SEAM_MIRROR) && wrap_subject(&c.small, SEAM_MIRROR) &&
              check_device(&c.large) && measure_trips(&c, UPLOADS * run->repeats, out);
    ok = release_subject(&c.large) && ok;
    return release_subject(&c.small) && ok;
}

static bool measure_plain(bench *run, data *small, timing *out)
{
    rig *raw = &run->raw;
    if (!raw->api)
        return true;
    contention c = {.large = {run, NULL, &run->heap},
                    .small = {run, NULL, small},
                    .raw = raw,
                    .large_host.host = run->heap.words,
                    .small_host.host = small->words};
    bool ok = raw->api->allocate(TRIP_SIZE, false, &c.small_device) &&
              measure_trips(&c, plain_runs(run->repeats, run->heap.size), out);
    rig_release(raw, &c.small_device);
    return ok;
}

static bool measure_tuned(bench *run, timing *out)
{
    rig *link = run->link;
    if (!link->api)
        return true;
    data small;
    contention c = {
        .large = {run, NULL, &link->pinned_data}, .small = {run, NULL, &small}, .raw = link};
    bool ok = rig_pin(link) && link->api->allocate(TRIP_SIZE, false, &c.small_device) &&
              link->api->allocate(TRIP_SIZE, true, &c.small_host);
    if (ok) {
        c.large_host = link->pinned;
        small = data_fill(c.small_host.host, TRIP_SIZE);
        ok = measure_trips(&c, UPLOADS * run->repeats, out);
    }
    rig_release(link, &c.small_device);
    rig_release(link, &c.small_host);
    return ok;
}

void bench_latency_job(bench *run)
{
    row result = new_job_row(run, "latency, 95th percentile", TRIP_SIZE);
    uint32_t words[TRIP_SIZE / sizeof(uint32_t)];
    data small = data_fill(words, sizeof words);
    if (measure_own(run, &small, &result.own) && measure_plain(run, &small, &result.other))
        measure_tuned(run, &result.tuned);
    finish_row(run, &result);
}
