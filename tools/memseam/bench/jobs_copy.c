// The jobs that are one large copy: up with few threads, and down into untouched memory.
#include "bench.h"
#include "harness/system.h"

static void upload_row(bench *run, const char *name, unsigned threads)
{
    row result = new_job_row(run, name, run->heap.size);
    subject on = {run, NULL, &run->heap};
    bool ok = succeeded(seam_device_set(run->device, SEAM_SETTING_COPY_THREADS, threads)) &&
              wrap_subject(&on, SEAM_MIRROR) && measure_transfer(&on, UP, &result.own);
    if (release_subject(&on) && ok &&
        rig_plain_copy(&run->raw, UP, &run->heap, plain_runs(run->repeats, run->heap.size),
                       &result.other))
        rig_pinned_copy(run->link, UP, run->repeats, &result.tuned);
    finish_row(run, &result);
}

void bench_upload_job(bench *run)
{
    uint64_t before = seam_device_get(run->device, SEAM_SETTING_COPY_THREADS);
    upload_row(run, "upload, 1 thread", 1);
    upload_row(run, "upload, 4 threads", 4);
    seam_device_set(run->device, SEAM_SETTING_COPY_THREADS, before);
}

// Puts the heap's words in a device-only buffer, and checks them there.
static bool make_source(subject *source)
{
    subject heap = *source;
    bool ok = succeeded(seam_buffer_alloc(source->run->device, source->host->size, SEAM_DEVICE_ONLY,
                                          &source->buffer)) &&
              wrap_subject(&heap, 0) &&
              succeeded(seam_copy(seam_all(source->buffer), seam_all(heap.buffer)));
    return release_subject(&heap) && ok && check_device(source);
}

// A source with no buffer stands for the raw API's device memory. The pages come from the system,
// as malloc's do for large sizes, because for small ones malloc would return touched memory.
static bool download_to_new_pages(void *context, timing *out)
{
    const subject *source = context;
    bench *run = source->run;
    data fresh = *source->host;
    mapping pages = map_pages(MAPPED_ANONYMOUS, -1, fresh.size);
    if (!(fresh.words = pages.start))
        return fail("the host has no memory left");
    subject to = {run, NULL, &fresh};
    peer_memory plain = {.host = fresh.words};
    timing start = timing_start(run->device);
    bool ok = source->buffer
                  ? wrap_subject(&to, SEAM_MIRROR) &&
                        succeeded(seam_copy(seam_all(to.buffer), seam_all(source->buffer))) &&
                        succeeded(seam_finish(run->device))
                  : run->raw.api->copy(DOWN, &run->raw.device, &plain, fresh.size) &&
                        run->raw.api->wait();
    *out = timing_stop(run->device, start);
    ok = ok && data_check(&fresh);
    ok = release_subject(&to) && ok;
    unmap_pages(&pages);
    return ok;
}

// The upload warms the plain calls up.
static bool measure_plain_download(bench *run, timing *out)
{
    rig *raw = &run->raw;
    subject source = {run, NULL, &run->heap};
    peer_memory heap = {.host = run->heap.words};
    return !raw->api ||
           (raw->api->copy(UP, &raw->device, &heap, run->heap.size) && raw->api->wait() &&
            measure_mean((trial){download_to_new_pages, &source}, 0,
                         plain_runs(run->repeats, run->heap.size), out));
}

void bench_download_job(bench *run)
{
    row result = new_job_row(run, "download, untouched", run->heap.size);
    subject source = {run, NULL, &run->heap};
    if (make_source(&source) &&
        measure((trial){download_to_new_pages, &source}, run->repeats, &result.own) &&
        measure_plain_download(run, &result.other))
        rig_pinned_copy(run->link, DOWN, run->repeats, &result.tuned);
    release_subject(&source);
    finish_row(run, &result);
}
