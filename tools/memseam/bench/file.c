// Loading a cached file onto the device, against read and a plain copy: the group file.
#include "bench.h"
#include "harness/system.h"
#include "machine.h"
#include "scratch_file.h"

typedef struct loading {
    subject on; // its host words are the heap's, which the file holds too
    int fd;
} loading;

static bool move_file(const loading *l, bool writing)
{
    const data *host = l->on.host;
    int code =
        writing ? sm_file_write(sm_file_of_descriptor(l->fd), host->words, host->size, 0) : 0;
    if (code != 0)
        return fail("cannot write a file in TMPDIR: %s", sm_os_error_text(code));
    return writing || read_at(l->fd, host->words, host->size, 0) ||
           fail("cannot read a file in TMPDIR");
}

static bool load(loading *l, const job *work)
{
    seam_device *device = l->on.run->device;
    return succeeded(seam_buffer_load_fd(device, l->fd, 0, SEAM_TO_END, 0, &l->on.buffer)) &&
           queue_sum(&l->on, work) && succeeded(seam_finish(device));
}

// The kernel reads every word, or a device that shares would never touch the file.
static bool timed_load(void *context, timing *out)
{
    loading *l = context;
    job work = sum_job(l->on.host->size, 1);
    timing start = timing_start(l->on.run->device);
    bool ok = load(l, &work);
    *out = timing_stop(l->on.run->device, start);
    ok = ok && check_sums(&l->on, &work);
    return release_subject(&l->on) && ok;
}

static bool read_and_copy(void *context, timing *out)
{
    const loading *l = context;
    rig *raw = &l->on.run->raw;
    const data *host = l->on.host;
    job work = sum_job(host->size, 1);
    timing start = timing_start(NULL);
    bool ok = move_file(l, false) &&
              raw->api->copy(UP, &raw->device, &(peer_memory){.host = host->words}, host->size) &&
              raw->api->launch(&work, &raw->sums, &raw->device) && raw->api->wait();
    *out = timing_stop(NULL, start);
    return ok && rig_check_sums(raw, &work, host);
}

// Trimming first keeps the pool and the staging ring from hiding what a load takes.
static bool measure_growth(loading *l, uint64_t *out)
{
    job work = sum_job(l->on.host->size, 1);
    uint64_t before, after;
    if (!succeeded(seam_device_trim(l->on.run->device)) || !anonymous_bytes(&before) ||
        !load(l, &work) || !anonymous_bytes(&after))
        return false;
    *out = after > before ? after - before : 0;
    return check_sums(&l->on, &work);
}

void bench_file(bench *run)
{
    loading l = {{run, NULL, &run->heap}, open_scratch_file()};
    bool written = l.fd >= 0 && move_file(&l, true);

    row result = new_row(run, UNIT_RATE, "read and a plain copy", "load and read on the device");
    trial plain = {run->raw.api ? read_and_copy : NULL, &l};
    if (written)
        measure_beside_plain((trial){timed_load, &l}, plain, run->repeats, &result);
    finish_row(run, &result);

    if (written) {
        result = new_row(run, UNIT_MEBIBYTES, NULL, "anonymous memory added");
        measure_growth(&l, &result.bytes);
        release_subject(&l.on);
        finish_row(run, &result);
        cold_file_row(run, l.fd, (trial){timed_load, &l});
    }
    if (l.fd >= 0)
        close_file(l.fd);
}
