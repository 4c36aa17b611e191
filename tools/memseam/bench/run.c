// `memseam bench`: reads the options, sets the device and its peers up, and runs the groups.
#include "bench.h"
#include "machine.h"
#include "text.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const char help[] =
    "Usage: memseam bench [OPTION]...\n\n"
    "Measures memseam beside the raw API, on random data, and checks the bytes.\n\n"
    "  --only LIST     the groups or parts to run, with commas (default: all)\n"
    "  --size BYTES    whole MiB, up to 4GiB (default: 1GiB, or 16MiB on a software device)\n"
    "  --threads N     copy threads (default: the library's choice)\n"
    "  --repeats N     runs behind each median (default: 3)\n"
    "  --device WHICH  such as cuda or opencl:1 (default: MEMSEAM_DEVICE, else the best)\n"
    "  --json          print JSON\n\n"
    "Groups:";

// "open" must see the first transfer. Tracking splits the heap's huge pages, so it follows the
// other transfers. What a run that is cut off can best spare comes last. A group with no function
// stands for the parts that follow it.
static const struct {
    const char *name, *summary;
    void (*run)(bench *);
} groups[] = {
    {"open", "opening the device, and the first transfer", bench_open},
    {"link", "the raw API's own copies", bench_link},
    {"upload", "a whole mirror goes to the device", bench_upload},
    {"download", "a whole mirror comes home", bench_download},
    {"jobs", "everyday jobs, beside the plain calls and tuned code on pinned memory", NULL},
    {"jobs/frames", "a new frame goes up, a kernel maps it, the result comes down",
     bench_frames_job},
    {"jobs/tiles", "the whole size goes in and out, in 32 tiles", bench_tiles_job},
    {"jobs/arrays", "many small arrays are gathered on the device", bench_arrays_job},
    {"jobs/upload", "an upload with one copy thread, and with four", bench_upload_job},
    {"jobs/download", "a download into memory that was never touched", bench_download_job},
    {"jobs/latency", "a small round trip beside another thread's uploads", bench_latency_job},
    {"jobs/solver", "100 steps, with a wait and a 4-byte read after each", bench_solver_job},
    {"cores", "malloc memory, with the process confined to a few cores", NULL},
    {"cores/whole", "whole transfers on 2, 4 and 8 cores", bench_confined_transfers},
    {"cores/trips", "round trips of each size on 2 cores", bench_confined_round_trips},
    {"round-trip", "edit, upload, change every word, download", bench_round_trip},
    {"stream", "triple-buffered frames, up and down at once", bench_stream},
    {"dispatch", "a small kernel whose buffer is up to date", bench_dispatch},
    {"manual", "declare and edit some pages, then read all on the device", bench_manual},
    {"tracked", "edit some pages, then read all on the device", bench_tracked},
    {"shared", "memory that the device uses in place", bench_shared},
    {"replay", "a recorded chain of small kernels", bench_replay},
    {"pool", "device memory that is reused", bench_pool},
    {"convert", "layouts change on the device; bytes read and written", bench_convert},
    {"file", "a file goes to the device", bench_file},
    {"sort", "sort-unique of random keys that stay on the device", bench_sort},
};

#define MIB (UINT64_C(1) << 20)

typedef struct settings {
    common_options common;
    unsigned groups;  // a bit for each
    size_t size;      // 0 for the default
    unsigned threads; // 0 for the default
    unsigned repeats;
} settings;

static bool parse_bench_size(const char *text, size_t *out)
{
    if (!parse_size("--size", text, out))
        return false;
    return (*out && *out % MIB == 0 && *out <= LARGEST_JOB) ||
           complain("--size takes whole MiB from 1MiB to 4GiB, not \"%s\"", text);
}

static bool parse_settings(char **words, settings *out)
{
    const char *names[COUNT_OF(groups)];
    for (size_t i = 0; i < COUNT_OF(groups); i++)
        names[i] = groups[i].name;
    const char *only = NULL, *size = NULL, *threads = NULL, *repeats = "3";
    const option options[] = {
        {"--only", &only}, {"--size", &size}, {"--threads", &threads}, {"--repeats", &repeats}};
    *out = (settings){.groups = ~0U};
    return parse_options(words, options, COUNT_OF(options), &out->common) &&
           (!only || parse_choices("--only", only, names, COUNT_OF(names), &out->groups)) &&
           (!size || parse_bench_size(size, &out->size)) &&
           (!threads || parse_count("--threads", threads, 64, &out->threads)) &&
           parse_count("--repeats", repeats, 1000, &out->repeats);
}

static bool is_software(const seam_device *device)
{
    size_t count;
    seam_device_entry *entries = list_devices(&count);
    bool software = false;
    for (size_t i = 0; i < count; i++)
        if (entry_describes(&entries[i], device))
            software = entries[i].kind == SEAM_DEVICE_KIND_SOFTWARE;
    free(entries);
    return software;
}

static size_t default_size(const seam_device *device)
{
    uint64_t memory = seam_device_limit(device, SEAM_LIMIT_MEMORY);
    uint64_t binding = seam_device_limit(device, SEAM_LIMIT_BINDING_SIZE);
    size_t size = is_software(device) ? 16 * MIB : 1024 * MIB;
    // The peers and the pool hold buffers of this size too.
    while (size > MIB && (size > binding || (memory && size > memory / 6)))
        size /= 2;
    return size;
}

static bool open_device(bench *run, const settings *asked)
{
    timing start = timing_start(NULL);
    if (!succeeded(seam_device_open(asked->common.device, &run->device)))
        return false;
    run->opening = timing_stop(NULL, start);

    start = timing_start(NULL);
    for (kernel_id id = 0; id < KERNEL_COUNT; id++)
        if (!succeeded(seam_kernel_create(run->device, kernel_desc(id), &run->kernels[id])))
            return false;
    run->compiling = timing_stop(NULL, start);

    return succeeded(seam_buffer_alloc(run->device, SUMS_SIZE, SEAM_MANUAL, &run->sums)) &&
           (!asked->threads ||
            succeeded(seam_device_set(run->device, SEAM_SETTING_COPY_THREADS, asked->threads)));
}

static bool make_heap(bench *run, size_t size)
{
    uint64_t binding = seam_device_limit(run->device, SEAM_LIMIT_BINDING_SIZE);
    if (size > binding)
        return fail("a kernel on this device takes at most %s, not %s. Lower --size",
                    size_text(binding).text, size_text(size).text);
    void *memory = malloc(size);
    if (!memory)
        return fail("the host has no room for %s. Lower --size", size_text(size).text);
    run->heap = data_fill(memory, size);
    return true;
}

// Leaves a problem if the device's own API has a peer that does not work.
static void open_peers(bench *run)
{
    const char *name = seam_device_name(run->device);
    const peer *own = find_peer(seam_device_api(run->device)), *cuda = find_peer("cuda");
    if (own && cuda && cuda != own && !rig_open(&run->cuda, cuda, name, run->heap.size))
        forget_problem(); // most GPUs have no CUDA
    if (own)
        rig_open(&run->raw, own, name, run->heap.size);
    run->link = run->cuda.api ? &run->cuda : &run->raw;
}

static void run_groups(bench *run, unsigned chosen)
{
    const peer *link = run->link->api;
    report_begin(&run->report,
                 &(heading){run->device, link ? link->api : NULL, run->heap.size, run->repeats});
    if (problem()) {
        row result = new_row(run, UNIT_MILLISECONDS, NULL, "open the raw API");
        report_group(&run->report, "raw", "the rows below go without its figures");
        finish_row(run, &result);
    }
    for (size_t i = 0, group = 0; i < COUNT_OF(groups); i++) {
        if (!strchr(groups[i].name, '/'))
            group = i;
        if (!groups[i].run || !((chosen >> i | chosen >> group) & 1))
            continue;
        if (run->report.group != groups[group].name)
            report_group(&run->report, groups[group].name, groups[group].summary);
        groups[i].run(run);
    }
    report_end(&run->report);
}

static void close_all(bench *run)
{
    rig_close(&run->raw);
    rig_close(&run->cuda);
    seam_buffer_release(run->allocated);
    seam_buffer_release(run->sums);
    for (size_t i = 0; i < COUNT_OF(run->kernels); i++)
        seam_kernel_release(run->kernels[i]);
    seam_device_close(run->device);
    free(run->heap.words);
}

int bench_command(char **words)
{
    settings asked;
    if (!parse_settings(words, &asked))
        return EXIT_USAGE;
    if (asked.common.help) {
        puts(help);
        for (size_t i = 0; i < COUNT_OF(groups); i++)
            printf("  %-15s %s\n", groups[i].name, groups[i].summary);
        return EXIT_SUCCESS;
    }
    bench run = {.repeats = asked.repeats, .report.json = asked.common.json};
    bool ready = open_device(&run, &asked) &&
                 make_heap(&run, asked.size ? asked.size : default_size(run.device));
    if (ready) {
        open_peers(&run);
        run_groups(&run, asked.groups);
    } else {
        complain("%s", problem());
    }
    close_all(&run);
    return ready && run.report.failures == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}
