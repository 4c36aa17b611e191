// Several threads on one device.
#include "harness/rig.h"

enum {
    THREADS = 4,
    WORDS = 32
};

// Each thread's waits cover the others' work, at moments that those do not choose.
static void run_frames(size_t thread)
{
    seam_span own = seam_all(make(WORDS * WORD, NULL));
    for (uint32_t frame = 0; frame < sized(5, 25, 2000); frame++) {
        note("thread %zu, frame %u", thread, (unsigned)frame);
        uint32_t first = (uint32_t)thread << 24 | frame << 8;
        poke(own, words(WORDS, first, 1));
        add_to(own, 1);
        add_to(own, 2);
        if (thread % 2 && !(current->flags & SEAM_DEVICE_ONLY))
            OK(seam_host_access(own, SEAM_ACCESS_WRITE, NULL));
        else
            finish();
        CHECK_WORDS(peek(own), WORDS, first + 3, 1);
    }
}

static void buffers_of_their_own(void)
{
    add_kernel(device);
    on_threads(THREADS, run_frames);
}

static seam_buffer *common;
static seam_ticket common_ticket;

static void add_and_wait(size_t thread)
{
    for (size_t round = 0; round < sized(5, 25, 2000); round++) {
        add_to(seam_all(common), 1);
        if ((round + thread) % 2)
            finish();
    }
}

static void one_buffer_for_all(void)
{
    add_kernel(device);
    common = make_words(WORDS, 0, 1);
    on_threads(THREADS, add_and_wait);
    finish();
    CHECK_WORDS(peek(seam_all(common)), WORDS, (uint32_t)(THREADS * sized(5, 25, 2000)), 1);
}

static void wait_and_read(size_t thread)
{
    seam_status status;
    while ((status = seam_wait(device, common_ticket, thread % 2 ? SEAM_FOREVER : 0)) ==
           SEAM_ERROR_TIMEOUT)
        rest();
    OK(status);
    // The end is the last part to land.
    size_t size = seam_buffer_size(common);
    CHECK_WORDS(peek(seam_range(common, size - page, page)), page / WORD, 0x06060606, 0);
}

static void every_waiter_sees_the_bytes(void)
{
    size_t size = sized(MIB, 8 * MIB, 256 * MIB);
    common = make(size, NULL);
    CHECK(seam_buffer_data(common));
    fill_words(seam_all(common), 0x06060606);
    OK(seam_submit(device, &common_ticket));
    on_threads(THREADS, wait_and_read);
}

static void fail_in_own_way(size_t thread)
{
    static const char *const names[THREADS] = {"cpu:north", "cpu:east", "cpu:south", "cpu:west"};
    for (int round = 0; round < 20; round++) {
        seam_device *none;
        CHECK(seam_device_open(names[thread], &none) != SEAM_OK);
        rest();
        CHECK(strstr(seam_last_error(), names[thread] + strlen("cpu:")));
    }
}

static void errors_belong_to_their_thread(void)
{
    on_threads(THREADS, fail_in_own_way);
}

enum {
    RANGES = 2500, // for each thread
    STRIDE = 2 * THREADS
};

static uint32_t edit_round;

// Adds to one word in every STRIDE. A word that is newer on the device must come home first.
static void edit_words(size_t thread)
{
    for (size_t i = 0; i < RANGES; i++) {
        void *data;
        size_t word = i * STRIDE + 2 * thread;
        OK(seam_host_access(seam_range(common, word * WORD, WORD), SEAM_ACCESS_WRITE, &data));
        *(uint32_t *)data += edit_round;
    }
    REFUSED(
        seam_host_access(seam_range(common, seam_buffer_size(common), 1), SEAM_ACCESS_WRITE, NULL),
        SEAM_ERROR_OUT_OF_RANGE, "");
    REFUSED(seam_host_access(seam_range(common, 8, SIZE_MAX), SEAM_ACCESS_WRITE, NULL),
            SEAM_ERROR_OUT_OF_RANGE, "");
}

// A thread that names many ranges stops taking the device's lock for them.
static void thousands_of_manual_ranges(void)
{
    size_t count = RANGES * STRIDE;
    uint32_t *want = words(count, 0, 1);
    common = make_words(count, 0, 1);
    device_view(seam_all(common));
    for (edit_round = 1; edit_round <= 4; edit_round++) {
        size_t threads = edit_round % 2 ? 1 : THREADS;
        if (edit_round == 3)
            add_to(seam_range(common, 0, 64 * WORD), 100);
        if (threads == 1)
            edit_words(0);
        else
            on_threads(THREADS, edit_words);
        for (size_t i = 0; i < count; i++)
            want[i] += (edit_round == 3 && i < 64 ? 100 : 0) +
                       (i % 2 == 0 && i % STRIDE < 2 * threads ? edit_round : 0);
        start_counting();
        CHECK_BYTES(device_view(seam_all(common)), want, count * WORD);
        CHECK_EQ(uploaded(), threads * RANGES * WORD);
        CHECK_BYTES(peek(seam_all(common)), want, count * WORD);
    }
}

static const test_case cases[] = {
    CASE(thousands_of_manual_ranges, MANUAL | MIRRORED),
    CASE(buffers_of_their_own, WRITABLE),
    CASE(one_buffer_for_all, WRITABLE),
    CASE(every_waiter_sees_the_bytes, WRITABLE | PLAIN | MIRRORED),
    CASE(errors_belong_to_their_thread, ONCE),
};
TOPIC(threads, cases);
