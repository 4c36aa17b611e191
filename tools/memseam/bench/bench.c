// The steps that every group takes through memseam.
#include "bench.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

bool dispatch_job(const bench *run, const job *work, seam_arg to, seam_arg from)
{
    seam_arg args[] = {to, from, seam_value(&work->values, sizeof work->values)};
    return succeeded(seam_dispatch(run->kernels[work->kernel], seam_grid1(job_threads(work)), args,
                                   COUNT_OF(args)));
}

static seam_span sums_of(const bench *run, const job *work)
{
    return seam_range(run->sums, 0, job_threads(work) * sizeof(uint32_t));
}

bool queue_sum(const subject *on, const job *work)
{
    return dispatch_job(on->run, work, seam_overwrites(sums_of(on->run, work)),
                        seam_reads(seam_all(on->buffer)));
}

bool queue_add(const subject *on)
{
    job work = add_job(on->host->size);
    seam_span all = seam_all(on->buffer);
    data_expect_adds(on->host, 1);
    return dispatch_job(on->run, &work, seam_writes(all), seam_reads(all));
}

bool check_sums(const subject *on, const job *work)
{
    void *sums;
    return succeeded(seam_host_access(sums_of(on->run, work), SEAM_ACCESS_READ, &sums)) &&
           data_check_sums(on->host, work->values.step, sums, job_threads(work));
}

bool check_device(const subject *on)
{
    job work = sum_job(on->host->size, 1);
    return queue_sum(on, &work) && succeeded(seam_finish(on->run->device)) && check_sums(on, &work);
}

bool round_trip(void *context, timing *out)
{
    const subject *on = context;
    seam_device *device = on->run->device;
    timing start = timing_start(device);
    data_edit_samples(on->host);
    bool ok = queue_add(on) && succeeded(seam_finish(device));
    *out = timing_stop(device, start);
    return ok && data_check(on->host);
}

bool wrap_subject(subject *on, seam_flags flags)
{
    return succeeded(
        seam_buffer_wrap(on->run->device, on->host->words, on->host->size, flags, &on->buffer));
}

bool release_subject(subject *on)
{
    seam_status status = seam_buffer_release(on->buffer);
    on->buffer = NULL;
    return succeeded(status);
}

unsigned plain_runs(unsigned runs, size_t size)
{
    return size < (size_t)512 << 20 ? runs : (runs + 2) / 3;
}

bool measure_beside_plain(trial own, trial plain, unsigned runs, row *result)
{
    unsigned fewer = plain_runs(runs, result->bytes);
    if (fewer == runs)
        return measure_pair(own, plain, runs, &result->own, &result->other);
    return measure(own, runs, &result->own) && measure(plain, fewer, &result->other);
}

row new_row(const bench *run, unit measured_in, const char *reference, const char *format, ...)
{
    row result = {.unit = measured_in, .bytes = run->heap.size, .reference = reference};
    va_list values;
    va_start(values, format);
    vsnprintf(result.name, sizeof result.name, format, values);
    va_end(values);
    return result;
}

row new_job_row(const bench *run, const char *name, size_t bytes)
{
    row result = new_row(run, UNIT_MILLISECONDS, "plain calls", "%s", name);
    bool cuda = run->link->api && strcmp(run->link->api->api, "cuda") == 0;
    result.tuned_name = cuda ? "tuned CUDA" : "pinned calls";
    result.bytes = bytes;
    return result;
}

void finish_row(bench *run, const row *result)
{
    if (problem() && !problem_is_skip()) {
        seam_finish(run->device);
        run->heap.sum = data_checksum(&run->heap, 1);
    }
    report_row(&run->report, result);
}
