// Memory that the device uses in place: the group shared.
#include "bench.h"
#include "machine.h"
#include "os/pages.h"

#include <stdlib.h>
#include <string.h>

enum {
    FRAMES = 5 // for each repeat
};

static bool zero_copy_frame(void *context, timing *out)
{
    rig *raw = context;
    job work = add_job(raw->pinned.size);
    timing start = timing_start(NULL);
    data_edit_samples(&raw->pinned_data);
    bool ok = raw->api->launch(&work, &raw->pinned, &raw->pinned) && raw->api->wait();
    *out = timing_stop(NULL, start);
    raw->pinned_data.words = raw->pinned.host;
    data_expect_adds(&raw->pinned_data, 1);
    return ok && data_check(&raw->pinned_data);
}

static bool measure_frames(subject *on, row *result)
{
    bench *run = on->run;
    trial by_hand = {run->raw.api ? zero_copy_frame : NULL, &run->raw};
    if (!wrap_subject(on, 0))
        return false;
    if (seam_buffer_placement(on->buffer) != SEAM_PLACED_SHARED)
        return skip("this device mirrors host memory");
    return (!run->raw.api || rig_pin(&run->raw)) &&
           measure_pair((trial){round_trip, on}, by_hand, FRAMES * run->repeats, &result->own,
                        &result->other);
}

// Some drivers put off their work until a kernel uses the memory, so one reads the samples.
static bool share(void *context, timing *out)
{
    subject *on = context;
    seam_device *device = on->run->device;
    job samples = sum_job(on->host->size, SAMPLE_STEP);
    data_edit_samples(on->host);
    timing start = timing_start(device);
    seam_status status =
        seam_buffer_wrap(device, on->host->words, on->host->size, SEAM_IN_PLACE, &on->buffer);
    if (status == SEAM_ERROR_NOT_SHARED)
        return skip("this device cannot use the caller's memory in place");
    bool ok = succeeded(status) && queue_sum(on, &samples) && succeeded(seam_finish(device)) &&
              release_subject(on);
    *out = timing_stop(device, start);
    return ok && check_sums(on, &samples);
}

static bool copy(void *context, timing *out)
{
    const subject *on = context;
    data *heap = &on->run->heap;
    timing start = timing_start(NULL);
    memcpy(heap->words, on->host->words, heap->size);
    *out = timing_stop(NULL, start);
    heap->sum = on->host->sum;
    return true;
}

static bool measure_sharing(subject *on, row *result)
{
    return measure_beside_plain((trial){share, on}, (trial){copy, on}, on->run->repeats, result);
}

static void shared_row(bench *run, data *host, bool (*measure_row)(subject *, row *), row result)
{
    subject on = {run, NULL, host};
    if (!host->words)
        fail("the host has no memory left");
    else if (!measure_row(&on, &result) && !problem_is_skip())
        host->sum = data_checksum(host, 1);
    release_subject(&on);
    finish_row(run, &result);
}

void bench_shared(bench *run)
{
    void *memory = sm_aligned_alloc(run->heap.size, host_page_size());
    data host = memory ? data_fill(memory, run->heap.size) : (data){0};
    shared_row(run, &host, measure_frames,
               new_row(run, UNIT_MILLISECONDS, "hand-written zero copy", "a frame"));
    shared_row(run, &host, measure_sharing,
               new_row(run, UNIT_MILLISECONDS, "memcpy", "wrap in place, use, release"));
    sm_aligned_free(memory);
}
