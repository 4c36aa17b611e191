// An indirect grid drops no thread, and an empty one changes no byte.
#include "harness/support.h"

enum {
    LENGTH = 64 // words
};

static seam_status launch(seam_span counts, seam_grid most, seam_arg from, seam_arg to)
{
    addition one = adding(from, to, 1);
    return seam_dispatch_indirect(add_kernel(device), counts, most, one.args, COUNT(one.args));
}

static seam_span counts_of(uint32_t x, uint32_t y, uint32_t z)
{
    seam_span counts = seam_all(alloc(device, 3 * WORD, 0));
    poke(counts, (uint32_t[]){x, y, z});
    return counts;
}

static seam_grid along(size_t axis, size_t threads)
{
    return seam_grid3(axis == 0 ? threads : 1, axis == 1 ? threads : 1, axis == 2 ? threads : 1);
}

static void most_past_the_limit_is_refused(void)
{
    seam_span span = seam_all(make(WORD, NULL)), counts = counts_of(1, 1, 1);
    uint32_t accepted = 0;
    add_kernel(device);
    for (size_t axis = 0; axis < 3; axis++) {
        note("axis %zu", axis);
        size_t past = past_the_grid(device, axis, axis ? 1 : add_desc().group[0]);
        if (!past)
            continue;
        seam_arg from = seam_reads(span), to = seam_writes(span);
        statistics before = statistics_of(device);
        REFUSED(launch(counts, along(axis, past), from, to), SEAM_ERROR_LIMIT, "");
        REFUSED(launch(counts, along(axis, SIZE_MAX), from, to), SEAM_ERROR_LIMIT, "");
        check_no_effect(device, &before);
        seam_recording *recording = begin_recording();
        REFUSED(launch(counts, along(axis, past), from, to), SEAM_ERROR_LIMIT, "");
        OK(seam_record_end(recording));
        // Metal also limits the threads on an axis, to 32 bits.
        OK(launch(counts, along(axis, past < INT32_MAX ? past - 1 : INT32_MAX), from, to));
        accepted++;
    }
    if (!accepted)
        skip_case("no grid is too large for this device");
    finish();
    CHECK_EQ(total(span.buffer), accepted);
}

// Lavapipe's limit is 65,535 groups, as on many GPUs.
static void every_thread_runs_up_to_the_limit(void)
{
    size_t count = past_the_grid(device, 0, add_desc().group[0]) - 1;
    if (count > 4 * MIB)
        skip_case("this device's widest grid is too large to try");
    seam_span span = seam_all(alloc(device, count * WORD, 0));
    OK(launch(counts_of(UINT32_MAX, 1, 1), seam_grid1(count), seam_reads(span), seam_writes(span)));
    finish();
    CHECK_WORDS(peek(span), count, 1, 0);
}

// Leaves memory in the pool for a mirror or a scratch copy to reuse.
static void litter_the_pool(size_t size)
{
    seam_buffer *litter = alloc(device, size, SEAM_DEVICE_ONLY);
    fill_words(seam_all(litter), 0xbad);
    release(litter);
}

// The old bytes are the host's or the device's, the span is aligned or not, and the 0 is on any
// axis.
static void count_of_zero_keeps_the_bytes(void)
{
    seam_arg from = seam_reads(seam_all(alloc(device, LENGTH * WORD, SEAM_DEVICE_ONLY)));
    for (uint32_t way = 0; way < 4; way++) {
        note("way %u", (unsigned)way);
        size_t axis = (way + finish_turn) % 3;
        seam_span counts = counts_of(axis == 0 ? 0 : LENGTH, axis != 1, axis != 2);
        litter_the_pool(LENGTH * WORD);
        litter_the_pool((LENGTH + 1) * WORD);
        seam_span all = seam_all(make_words(LENGTH + 1, 0, 1));
        if (way / 2)
            add_to(all, 1);
        OK(launch(counts, seam_grid1(LENGTH), from,
                  seam_overwrites(seam_range(all.buffer, way % 2, LENGTH * WORD))));
        finish();
        CHECK_WORDS(peek(all), LENGTH + 1, way / 2, 1);
    }
}

static void empty_most_keeps_the_bytes(void)
{
    seam_arg from = seam_reads(seam_all(alloc(device, LENGTH * WORD, SEAM_DEVICE_ONLY)));
    litter_the_pool(LENGTH * WORD);
    seam_span span = seam_all(make_words(LENGTH, 0, 1));
    OK(launch(counts_of(LENGTH, 1, 1), seam_grid1(0), from, seam_overwrites(span)));
    CHECK_WORDS(device_view(span), LENGTH, 0, 1);
}

// A replay uploads only what it reads before it writes, and here the write may not happen.
static void replays_that_run_or_not(void)
{
    seam_span from = seam_all(alloc(device, LENGTH * WORD, SEAM_DEVICE_ONLY));
    seam_span copy = seam_all(alloc(device, LENGTH * WORD, 0)), counts = counts_of(0, 1, 1);
    seam_span span = seam_all(make(LENGTH * WORD, NULL));
    seam_recording *recording = begin_recording();
    OK(try_add(seam_reads(from), seam_overwrites(span), 0, 1));
    OK(launch(counts, seam_grid1(LENGTH), seam_reads(from), seam_overwrites(span)));
    OK(seam_copy(copy, span));
    OK(seam_record_end(recording));
    for (uint32_t round = 0; round < 3; round++) {
        note("round %u", (unsigned)round);
        bool runs = round % 2;
        poke(seam_range(counts.buffer, 0, WORD), &(uint32_t){runs ? LENGTH : 0});
        poke(span, words(LENGTH, 10 + round, 0));
        OK(seam_replay(recording));
        finish();
        CHECK_WORDS(peek(span), LENGTH, runs ? 1 : 10 + round, 0);
        CHECK_WORDS(peek(copy), LENGTH, runs ? 1 : 10 + round, 0);
    }
}

static const test_case cases[] = {
    CASE(most_past_the_limit_is_refused, ONCE),    CASE(every_thread_runs_up_to_the_limit, ONCE),
    CASE(count_of_zero_keeps_the_bytes, WRITABLE), CASE(empty_most_keeps_the_bytes, WRITABLE),
    CASE(replays_that_run_or_not, WRITABLE),
};
TOPIC(grids, cases);
