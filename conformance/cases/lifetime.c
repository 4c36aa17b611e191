// Memory and handles live as long as work needs them, and no longer.
#include "harness/rig.h"

#if defined(__GLIBC__) && __GLIBC__ * 100 + __GLIBC_MINOR__ >= 233
#include <malloc.h>
#define HAVE_MALLINFO2
#endif

static void source_freed_early(void)
{
    seam_buffer *results = alloc(device, 3 * sizeof(float), 0);
    for (size_t k = 0; k < 3; k++) {
        keep_busy(1);
        float value = (float)k + 1;
        seam_buffer *source = make(sizeof value, &value);
        OK(seam_copy(seam_range(results, k * sizeof value, sizeof value), seam_all(source)));
        void *data = current->wrapped ? seam_buffer_data(source) : NULL;
        release(source);
        if (data)
            memset(data, 0xff, sizeof value);
        else
            make_words(1, 0xffffffff, 0); // may be given the same memory
    }
    finish();
    CHECK_BYTES(peek(seam_all(results)), ((float[]){1, 2, 3}), 3 * sizeof(float));
}

static void source_overwritten(void)
{
    void *last;
    size_t count = sized(3000, 1000000, 1000000);
    seam_buffer *ones = make_words(count, 1, 0);
    keep_busy(1);
    seam_buffer *before = queue_sum(seam_all(ones));
    OK(seam_host_access(seam_range(ones, (count - 1) * WORD, WORD), SEAM_ACCESS_WRITE, &last));
    memset(last, 0, WORD);
    seam_buffer *after = queue_sum(seam_all(ones));
    finish();
    CHECK_EQ(total(before), count);
    CHECK_EQ(total(after), count - 1);
}

static void release_brings_results_home(void)
{
    seam_buffer *buffer = make_words(1500, 0, 1);
    const void *data = seam_buffer_data(buffer);
    keep_busy(1);
    add_to(seam_all(buffer), 7);
    release(buffer);
    CHECK_WORDS(data, 1500, 7, 1);
}

typedef struct witness {
    const uint32_t *data;
    int calls;
    seam_status status;
    uint32_t seen;
    seam_status reentry;
} witness;

// Static, because a case that fails early leaves its callback pending.
static witness released;

static void on_release(void *user, seam_status status)
{
    witness *record = user;
    record->calls++;
    record->status = status;
    record->seen = *record->data;
    record->reentry = seam_finish(device);
}

static void release_with_callback(seam_buffer *buffer)
{
    released = (witness){.data = seam_buffer_data(buffer)};
    forget(buffer);
    OK(seam_buffer_release_async(buffer, on_release, &released));
}

static void check_callback_saw(uint32_t word)
{
    CHECK_EQ(released.calls, 1);
    CHECK_EQ(released.status, SEAM_OK);
    CHECK_EQ(released.reentry, SEAM_OK);
    CHECK_EQ(released.seen, word);
}

static void callback_follows_the_results(void)
{
    seam_buffer *buffer = make_words(1024, 41, 0);
    seam_ticket earlier = keep_busy(1);
    add_to(seam_all(buffer), 1);
    release_with_callback(buffer);
    int calls_at_once = released.calls;
    OK(seam_wait(device, earlier, SEAM_FOREVER));
    finish();
    CHECK_EQ(calls_at_once, 0);
    check_callback_saw(42);
    finish();
    CHECK_EQ(released.calls, 1);
}

static void callback_is_at_once_when_idle(void)
{
    seam_buffer *buffer = make_words(16, 41, 0);
    add_to(seam_all(buffer), 1);
    finish();
    release_with_callback(buffer);
    int calls_at_once = released.calls;
    finish();
    CHECK_EQ(calls_at_once, 1);
    check_callback_saw(42);
}

static void callback_runs_at_close(void)
{
    uint32_t *data = words(16, 0, 0);
    seam_device *own = fresh_device();
    seam_buffer *buffer = wrap(own, data, 16 * WORD, SEAM_MIRROR);
    fill_words(seam_all(buffer), 0x42424242);
    release_with_callback(buffer);
    forget(own);
    seam_device_close(own);
    check_callback_saw(0x42424242);
}

static void release_kernel(void *kernel)
{
    seam_kernel_release(kernel);
}

static void device_closed_first(void)
{
    uint32_t *data = words(16, 0, 1), count = 16;
    add_values values = {count, 5};
    seam_device *own = fresh_device();
    seam_kernel_desc desc = add_desc();
    seam_kernel *kernel;
    OK(seam_kernel_create(own, &desc, &kernel));
    defer(release_kernel, kernel);
    seam_buffer *middle = alloc(own, 16 * WORD, SEAM_DEVICE_ONLY);
    seam_buffer *ends = wrap(own, data, 16 * WORD, SEAM_MIRROR);
    seam_arg args[] = {seam_reads(seam_all(ends)), seam_overwrites(seam_all(middle)),
                       seam_value(&values, sizeof values)};
    OK(seam_dispatch(kernel, seam_grid1(count), args, COUNT(args)));
    OK(seam_copy(seam_all(ends), seam_all(middle)));
    forget(own);
    seam_device_close(own);
    CHECK_WORDS(data, count, 5, 1);

    OK(seam_dispatch(kernel, seam_grid1(count), args, COUNT(args)));
    forget(kernel);
    seam_kernel_release(kernel);
    OK(seam_copy(seam_all(ends), seam_all(middle)));
    release(middle);
    release(ends);
    CHECK_WORDS(data, count, 10, 1);
}

static uint64_t heap_bytes(void)
{
#ifdef HAVE_MALLINFO2
    return mallinfo2().uordblks;
#else
    return 0;
#endif
}

static void fill_and_wait(seam_buffer *buffer, size_t rounds)
{
    for (size_t round = 0; round < rounds; round++) {
        fill_words(seam_all(buffer), (uint32_t)round % 256 * 0x01010101);
        finish();
    }
}

// A driver's caches stop growing in the end. A leak grows in every stretch.
static bool heap_levels_off(seam_buffer *buffer)
{
    for (int stretch = 0; stretch < 20; stretch++) {
        uint64_t before = heap_bytes();
        fill_and_wait(buffer, 250);
        if (heap_bytes() < before + 250 * 8)
            return true;
    }
    return false;
}

static void fill_in_a_loop(size_t thread)
{
    (void)thread;
    size_t rounds = sized(100, 2000, 100000);
    seam_buffer *buffer = alloc(device, sized(4000, 40000, 4000000), 0);
    CHECK(seam_buffer_data(buffer));
    CHECK(heap_levels_off(buffer));
    uint64_t heap = heap_bytes(), descriptors = count_open_files();
    uint64_t held = seam_device_stat(device, SEAM_STAT_DEVICE_BYTES);
    uint64_t staging = seam_device_stat(device, SEAM_STAT_STAGING_BYTES);
    fill_and_wait(buffer, rounds);
    CHECK_AT_MOST(heap_bytes(), heap + 256 * KIB);
    CHECK_AT_MOST(count_open_files(), descriptors);
    CHECK_AT_MOST(seam_device_stat(device, SEAM_STAT_DEVICE_BYTES), held);
    CHECK_AT_MOST(seam_device_stat(device, SEAM_STAT_STAGING_BYTES), staging);
    CHECK_WORDS(peek(seam_all(buffer)), 1000, (uint32_t)(rounds - 1) % 256 * 0x01010101, 0);
}

static void leak_in_a_loop(void)
{
    on_threads(1, fill_in_a_loop);
}

static void growing_sizes(void)
{
    size_t unit = sized(4 * KIB, 64 * KIB, MIB);
    seam_device *own = fresh_device();
    OK(seam_device_set(own, SEAM_SETTING_POOL_BYTES, 256 * unit));
    CHECK_EQ(seam_device_get(own, SEAM_SETTING_POOL_BYTES), 256 * unit);
    uint64_t baseline = seam_device_stat(own, SEAM_STAT_DEVICE_BYTES);
    for (size_t units = 1; units <= 200; units++) {
        seam_buffer *buffer = alloc(own, units * unit, SEAM_DEVICE_ONLY);
        CHECK_BETWEEN(seam_device_stat(own, SEAM_STAT_DEVICE_BYTES) - baseline, units * unit,
                      (456 + 25) * unit);
        release(buffer);
        OK(seam_finish(own));
        CHECK_AT_MOST(seam_device_stat(own, SEAM_STAT_POOLED_BYTES), 256 * unit);
    }
    OK(seam_device_trim(own));
    CHECK_EQ(seam_device_stat(own, SEAM_STAT_DEVICE_BYTES), baseline);
    CHECK_EQ(seam_device_stat(own, SEAM_STAT_POOLED_BYTES), 0);
    CHECK_EQ(seam_device_stat(own, SEAM_STAT_STAGING_BYTES), 0);
}

static void rounding(void)
{
    size_t size = sized(4 * KIB, 32 * KIB, 512 * KIB) * 259;
    OK(seam_device_trim(device));
    uint64_t baseline = seam_device_stat(device, SEAM_STAT_DEVICE_BYTES);
    for (int i = 0; i < 8; i++)
        alloc(device, size, SEAM_DEVICE_ONLY);
    CHECK_BETWEEN(seam_device_stat(device, SEAM_STAT_DEVICE_BYTES) - baseline, 8 * size,
                  8 * size + size / 8 + 2 * MIB);
}

// A large upload runs beside queued work, and the pool may hand it memory that the work still uses.
static void upload_waits_for_the_last_owner(void)
{
    size_t size = 2 * MIB;
    unsigned char *bytes = pattern(size);
    seam_buffer *sink = alloc(device, size, SEAM_DEVICE_ONLY);
    OK(seam_device_trim(device));
    for (int round = 0; round < 2; round++) {
        seam_buffer *earlier = alloc(device, size, SEAM_DEVICE_ONLY);
        keep_busy(50);
        fill_words(seam_all(earlier), 0);
        OK(seam_submit(device, NULL));
        release(earlier);
        seam_buffer *later = wrap(device, bytes, size, SEAM_MIRROR);
        OK(seam_copy(seam_all(sink), seam_all(later)));
        release(later);
        CHECK_BYTES(peek(seam_all(sink)), bytes, size);
    }
}

static void trim_spares_queued_work(void)
{
    seam_buffer *buffer = make_words(2048, 0, 1);
    seam_buffer *passing = alloc(device, 2048 * WORD, SEAM_DEVICE_ONLY);
    keep_busy(1);
    add(seam_all(buffer), seam_all(passing), 1);
    add(seam_all(passing), seam_all(buffer), 1);
    release(passing);
    OK(seam_device_trim(device));
    finish();
    CHECK_WORDS(peek(seam_all(buffer)), 2048, 2, 1);
}

static const test_case cases[] = {
    CASE(source_freed_early, ANY),
    CASE(source_overwritten, EDITABLE | HOSTED),
    CASE(release_brings_results_home, WRAPPED | WRITABLE),
    CASE(callback_follows_the_results, WRAPPED | WRITABLE),
    CASE(callback_is_at_once_when_idle, WRAPPED | WRITABLE),
    CASE(callback_runs_at_close, ONCE),
    CASE(device_closed_first, ONCE),
    CASE(leak_in_a_loop, ONCE),
    CASE(growing_sizes, ONCE),
    CASE(rounding, ONCE),
    CASE(upload_waits_for_the_last_owner, ONCE),
    CASE(trim_spares_queued_work, ALLOCATED | WRITABLE),
};
TOPIC(lifetime, cases);
