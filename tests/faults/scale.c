// Ten times the job may cost about ten times the CPU time, never a hundred. It prints the cost of
// each buffer or range at both sizes. With --full those are 100,000 buffers and 1,000,000 ranges.
#include "../unit/unit.h"

#include <memseam/memseam.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#define OK(call) assert_int_equal(call, SEAM_OK)
// Caches and a busy machine account for a few times; a quadratic cost would give ten.
#define TOLERANCE 5
#define STRIDE 32
#define MOST_TRACKED 10000 // buffers in a process

typedef struct job {
    const char *name;
    void (*run)(seam_device *device, size_t count, seam_flags flags);
    seam_flags flags;
    size_t count; // the larger, with --full
} job;

static bool full;

// Visits every index below a power of ten once, far apart.
static size_t scattered(size_t i, size_t count)
{
    return (size_t)((uint64_t)i * 618033 % count);
}

static void use_and_release(seam_device *device, seam_buffer **buffers, size_t count)
{
    for (uint32_t i = 0; i < count; i++)
        OK(seam_copy(seam_range(buffers[i], 0, 16), seam_range(buffers[i], 16, 16)));
    OK(seam_finish(device));
    // A wait must not look at the buffers that are idle.
    for (size_t i = 0; i < count; i += 50) {
        void *data;
        OK(seam_fill(seam_range(buffers[i], 0, 16), "x", 1));
        OK(seam_finish(device));
        OK(seam_host_access(seam_all(buffers[i]), SEAM_ACCESS_READ, &data));
        assert_int_equal(*(char *)data, 'x');
    }
    for (size_t i = 0; i < count; i++)
        OK(seam_buffer_release(buffers[scattered(i, count)]));
}

static void allocated_buffers(seam_device *device, size_t count, seam_flags flags)
{
    seam_buffer **buffers = calloc(count, sizeof(seam_buffer *));
    for (size_t i = 0; i < count; i++)
        OK(seam_buffer_alloc(device, 64 + i % 8 * 256, flags, &buffers[i]));
    use_and_release(device, buffers, count);
    free(buffers);
}

static void wrapped_buffers(seam_device *device, size_t count, seam_flags flags)
{
    seam_buffer **buffers = calloc(count, sizeof(seam_buffer *));
    unsigned char *data = seam_host_alloc(count * 1024);
    for (size_t i = 0; i < count; i++)
        OK(seam_buffer_wrap(device, data + i * 1024, 512, flags, &buffers[i]));
    use_and_release(device, buffers, count);
    seam_host_free(data);
    free(buffers);
}

// Only whole pages are tracked. Each buffer has two, of which the host then writes one.
static void tracked_buffers(seam_device *device, size_t count, seam_flags flags)
{
    size_t page = (size_t)sysconf(_SC_PAGESIZE);
    seam_buffer **buffers = calloc(count, sizeof(seam_buffer *)), *sink;
    unsigned char *data = seam_host_alloc(count * 3 * page);
    OK(seam_buffer_alloc(device, 2 * page, SEAM_DEVICE_ONLY, &sink));
    for (size_t i = 0; i < count; i++)
        OK(seam_buffer_wrap(device, data + i * 3 * page, 2 * page, flags, &buffers[i]));
    for (int frame = 0; frame < 2; frame++) {
        for (size_t i = 0; i < count; i++) {
            data[i * 3 * page]++;
            OK(seam_copy(seam_all(sink), seam_all(buffers[i])));
        }
        OK(seam_finish(device));
    }
    assert_int_equal(seam_device_stat(device, SEAM_STAT_BYTES_UPLOADED), count * 3 * page);
    use_and_release(device, buffers, count);
    OK(seam_buffer_release(sink));
    seam_host_free(data);
    free(buffers);
}

// One recording fills each of them, and is replayed once.
static void recorded_buffers(seam_device *device, size_t count, seam_flags flags)
{
    seam_buffer **buffers = calloc(count, sizeof(seam_buffer *));
    for (size_t i = 0; i < count; i++)
        OK(seam_buffer_alloc(device, 64, flags, &buffers[i]));
    seam_recording *recording;
    OK(seam_record_begin(device, &recording));
    for (size_t i = 0; i < count; i++)
        OK(seam_fill(seam_all(buffers[i]), "x", 1));
    OK(seam_record_end(recording));
    OK(seam_replay(recording));
    seam_recording_release(recording);
    OK(seam_finish(device));
    for (size_t i = 0; i < count; i++) {
        assert_int_equal(*(char *)seam_buffer_data(buffers[i]), 'x');
        OK(seam_buffer_release(buffers[i]));
    }
    free(buffers);
}

// The host writes that many separate words, and then the device does.
static void manual_ranges(seam_device *device, size_t count, seam_flags flags)
{
    seam_buffer *from, *to;
    OK(seam_buffer_alloc(device, count * STRIDE, flags, &from));
    OK(seam_buffer_alloc(device, count * STRIDE, flags, &to));
    void *data;
    for (size_t i = 0; i < count; i++) {
        size_t at = scattered(i, count);
        OK(seam_host_access(seam_range(from, at * STRIDE, 4), SEAM_ACCESS_WRITE, &data));
        *(uint32_t *)data = (uint32_t)at;
    }
    OK(seam_copy(seam_all(to), seam_all(from)));
    OK(seam_host_access(seam_all(to), SEAM_ACCESS_READ, &data));
    for (size_t i = 0; i < count; i++)
        OK(seam_fill(seam_range(to, scattered(i, count) * STRIDE + 4, 4), "\1", 1));
    OK(seam_host_access(seam_all(to), SEAM_ACCESS_READ, &data));
    for (size_t i = 0; i < count; i++) {
        uint32_t want[3] = {(uint32_t)i, 0x01010101, 0};
        assert_memory_equal((char *)data + i * STRIDE, want, sizeof want);
    }
    OK(seam_buffer_release(from));
    OK(seam_buffer_release(to));
}

static double microseconds_each(const job *chosen, size_t count)
{
    seam_device *device;
    OK(seam_device_open(NULL, &device));
    clock_t start = clock();
    chosen->run(device, count, chosen->flags);
    seam_device_close(device);
    return (double)(clock() - start) * 1e6 / CLOCKS_PER_SEC / (double)count;
}

static void measure(void **state)
{
    const job *chosen = *state;
    size_t count = full ? chosen->count : chosen->count / 10;
    if (chosen->flags & SEAM_TRACK) {
        if (seam_tracking_problem())
            skip();
        count = count < MOST_TRACKED ? count : MOST_TRACKED;
    }
    double few = microseconds_each(chosen, count / 10), many = microseconds_each(chosen, count);
    print_message("%s: %.2f us each of %zu, %.2f us each of %zu\n", chosen->name, few, count / 10,
                  many, count);
    assert_true(many < TOLERANCE * few);
}

int main(int count, char **arguments)
{
    static job jobs[] = {
        {"allocated buffers", allocated_buffers, 0, 100000},
        {"allocated mirrors", allocated_buffers, SEAM_MIRROR, 100000},
        {"wrapped buffers", wrapped_buffers, 0, 100000},
        {"wrapped mirrors", wrapped_buffers, SEAM_MIRROR, 100000},
        {"tracked mirrors", tracked_buffers, SEAM_MIRROR | SEAM_TRACK, 100000},
        {"recorded mirrors", recorded_buffers, SEAM_MIRROR, 100000},
        {"manual ranges", manual_ranges, SEAM_MIRROR | SEAM_MANUAL, 1000000},
    };
    struct CMUnitTest tests[sizeof jobs / sizeof *jobs];
    for (size_t i = 0; i < sizeof jobs / sizeof *jobs; i++)
        tests[i] = (struct CMUnitTest){jobs[i].name, measure, .initial_state = &jobs[i]};
    full = count > 1 && strcmp(arguments[1], "--full") == 0;
    if (count > 1 + full)
        cmocka_set_test_filter(arguments[1 + full]);
    return cmocka_run_group_tests(tests, NULL, NULL);
}
