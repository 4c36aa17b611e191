// Whole transfers of a mirror against the link: the groups open, link, upload, download, cores.
#include "bench.h"
#include "cores.h"

static const char *const direction_names[] = {"upload", "download"};

static const struct memory_kind {
    const char *name;
    bool allocated;
    seam_flags flags;
} kinds[] = {
    {"malloc", false, SEAM_MIRROR},
    {"allocated", true, SEAM_MIRROR},
    {"SEAM_PIN", false, SEAM_MIRROR | SEAM_PIN},
};

// The kernel reads only the samples, so the time is the transfer's.
static bool upload(void *context, timing *out)
{
    const subject *on = context;
    seam_device *device = on->run->device;
    job samples = sum_job(on->host->size, SAMPLE_STEP);
    data_edit_samples(on->host);
    timing start = timing_start(device);
    bool ok = queue_sum(on, &samples) && succeeded(seam_finish(device));
    *out = timing_stop(device, start);
    return ok && check_sums(on, &samples);
}

// Waits for the kernels through another buffer, which leaves the result on the device.
static bool change_on_device(const subject *on)
{
    job one_word = sum_job(sizeof(uint32_t), 1);
    seam_span sums = seam_range(on->run->sums, 0, sizeof(uint32_t));
    return queue_add(on) && queue_sum(on, &one_word) &&
           succeeded(seam_host_access(sums, SEAM_ACCESS_READ, NULL));
}

static bool download(void *context, timing *out)
{
    const subject *on = context;
    seam_device *device = on->run->device;
    if (!change_on_device(on))
        return false;
    timing start = timing_start(device);
    bool ok = succeeded(seam_finish(device));
    *out = timing_stop(device, start);
    if (ok && out->moved < (double)on->host->size)
        return fail("only %.0f bytes moved while the clock ran", out->moved);
    return ok && data_check(on->host);
}

bool measure_transfer(subject *on, direction way, timing *out)
{
    timing took;
    bool ok = measure((trial){way == UP ? upload : download, on}, on->run->repeats, &took) &&
              (way == DOWN || check_device(on));
    if (ok)
        *out = took;
    return ok;
}

static bool allocate_subject(subject *on, seam_flags flags)
{
    bench *run = on->run;
    if (!run->allocated) {
        if (!succeeded(seam_buffer_alloc(run->device, run->heap.size, flags, &run->allocated)))
            return false;
        run->allocated_data = data_fill(seam_buffer_data(run->allocated), run->heap.size);
    }
    *on = (subject){run, run->allocated, &run->allocated_data};
    return true;
}

static void transfer_row(bench *run, const struct memory_kind *kind, direction way, row result)
{
    subject on = {run, NULL, &run->heap};
    bool ok = kind->allocated ? allocate_subject(&on, kind->flags) : wrap_subject(&on, kind->flags);
    ok = ok && measure_transfer(&on, way, &result.own) &&
         rig_pinned_copy(run->link, way, run->repeats, &result.other);
    bool kept = kind->allocated && ok && way == UP;
    if (kind->allocated && !kept)
        run->allocated = NULL;
    if (!kept)
        release_subject(&on);
    finish_row(run, &result);
}

static void transfer_rows(bench *run, direction way)
{
    for (size_t i = 0; i < COUNT_OF(kinds); i++)
        transfer_row(run, &kinds[i], way, new_row(run, UNIT_RATE, "the link", "%s", kinds[i].name));
    row held = new_row(run, UNIT_MEBIBYTES, NULL, "staging memory held");
    held.bytes = seam_device_stat(run->device, SEAM_STAT_STAGING_BYTES);
    finish_row(run, &held);
}

void bench_upload(bench *run)
{
    transfer_rows(run, UP);
}

void bench_download(bench *run)
{
    transfer_rows(run, DOWN);
}

// The copy threads are as many as the library would choose in a process that began so confined.
static void confined_row(bench *run, direction way, unsigned cores)
{
    row result = new_row(run, UNIT_RATE, "the link", "%s, %u cores", direction_names[way], cores);
    timing link; // measured now, if it is not known yet, so that it has all the cores
    if (rig_pinned_copy(run->link, way, run->repeats, &link) && confine_to_cores(cores) &&
        succeeded(seam_device_set(run->device, SEAM_SETTING_COPY_THREADS, cores)))
        transfer_row(run, &kinds[0], way, result);
    else
        finish_row(run, &result);
    end_confinement();
}

void bench_confined_transfers(bench *run)
{
    uint64_t before = seam_device_get(run->device, SEAM_SETTING_COPY_THREADS);
    for (direction way = UP; way <= DOWN; way++)
        for (unsigned cores = 2; cores <= 8; cores *= 2)
            confined_row(run, way, cores);
    seam_device_set(run->device, SEAM_SETTING_COPY_THREADS, before);
}

void bench_confined_round_trips(bench *run)
{
    uint64_t before = seam_device_get(run->device, SEAM_SETTING_COPY_THREADS);
    row refused = new_row(run, UNIT_MICROSECONDS, NULL, "round trips, 2 cores");
    if (confine_to_cores(2) &&
        succeeded(seam_device_set(run->device, SEAM_SETTING_COPY_THREADS, 2)))
        round_trip_rows(run, " round trip, 2 cores");
    else
        finish_row(run, &refused);
    end_confinement();
    seam_device_set(run->device, SEAM_SETTING_COPY_THREADS, before);
}

static void raw_row(bench *run, direction way, bool pinned)
{
    row result = new_row(run, UNIT_RATE, "the link", "%s %s", pinned ? "pinned" : "plain",
                         direction_names[way]);
    if (!run->raw.api)
        skip("there is no raw API beside this device");
    else if (pinned ? rig_pinned_copy(&run->raw, way, run->repeats, &result.own)
                    : rig_plain_copy(&run->raw, way, &run->heap,
                                     plain_runs(run->repeats, run->heap.size), &result.own))
        rig_pinned_copy(run->link, way, run->repeats, &result.other);
    finish_row(run, &result);
}

void bench_link(bench *run)
{
    raw_row(run, UP, true);
    raw_row(run, DOWN, true);
    raw_row(run, UP, false);
    raw_row(run, DOWN, false);
}

static void setup_row(bench *run, const char *name, timing took)
{
    row result = new_row(run, UNIT_MILLISECONDS, NULL, "%s", name);
    result.bytes = 0;
    result.own = took;
    finish_row(run, &result);
}

void bench_open(bench *run)
{
    setup_row(run, "open the device", run->opening);
    setup_row(run, "create two kernels", run->compiling);

    row result = new_row(run, UNIT_MILLISECONDS, "the second upload", "wrap and first upload");
    subject on = {run, NULL, &run->heap};
    timing start = timing_start(run->device);
    bool wrapped = wrap_subject(&on, SEAM_MIRROR);
    timing wrapping = timing_stop(run->device, start), first, second;
    if (wrapped && upload(&on, &first) && upload(&on, &second) && check_device(&on)) {
        timing_add(&first, wrapping, 1);
        result.own = first;
        result.other = second;
    }
    release_subject(&on);
    finish_row(run, &result);
    first_sparse_upload_row(run);
}
