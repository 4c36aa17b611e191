// Time and memory grow no faster than the job.
#include "harness/support.h"

// ---- Time --------------------------------------------------------------------------------------

// Microseconds to allocate and release a buffer: the least of several tries.
static double allocation_cost(seam_device *on, size_t size, seam_flags flags)
{
    enum {
        TRIES = 4,
        EACH = 2
    };
    double least = 1e9;
    for (int i = 0; i < TRIES; i++) {
        double began = thread_microseconds();
        for (int j = 0; j < EACH; j++)
            release(alloc(on, size, flags));
        double cost = (thread_microseconds() - began) / EACH;
        least = cost < least ? cost : least;
        OK(seam_finish(on));
    }
    return least;
}

// A search that grows with the crowd takes a hundred times longer, or more.
static void check_no_dearer(double crowded, double alone)
{
    CHECK_AT_MOST((uint64_t)crowded, (uint64_t)(8 * alone) + 40);
}

typedef struct crowd {
    size_t count;
    seam_buffer *buffers[];
} crowd;

static void release_crowd(void *object)
{
    for (crowd *all = object; all->count;)
        seam_buffer_release(all->buffers[--all->count]);
}

// A device that cannot have so many at once says so.
static crowd *allocate_crowd(seam_device *on, size_t count, seam_flags flags)
{
    crowd *all = heap(sizeof *all + count * sizeof(seam_buffer *));
    all->count = 0;
    defer(release_crowd, all);
    for (; all->count < count; all->count++) {
        seam_status status = seam_buffer_alloc(on, 256, flags, &all->buffers[all->count]);
        if (status == SEAM_ERROR_LIMIT)
            skip_case("%s", seam_last_error());
        OK(status);
    }
    return all;
}

// The pool is the same code on every device, and a driver needs seconds for such a crowd.
static void need_time_for_a_crowd(void)
{
    if (options.size == SIZE_QUICK && !runs_on("cpu"))
        skip_case("a quick run has no time for tens of thousands of calls to a driver");
}

enum {
    SIZES = 8 * 10
};

// Eight to each power of two, from 256 bytes on.
static size_t nth_size(size_t n)
{
    return (8 + n % 8) << (5 + n / 8);
}

static void allocation_after_many_releases(void)
{
    need_time_for_a_crowd();
    seam_device *on = fresh_device();
    double alone[SIZES];
    for (size_t i = 0; i < COUNT(alone); i++)
        alone[i] = allocation_cost(on, nth_size(i), SEAM_MIRROR);
    OK(seam_device_trim(on));
    crowd *all = allocate_crowd(on, runs_on("cpu") ? 20000 : 4000, SEAM_MIRROR);
    for (size_t i = 0; i < all->count; i++)
        CHECK(seam_buffer_data(all->buffers[i]));
    release_crowd(all);
    for (size_t i = 0; i < COUNT(alone); i++) {
        size_t size = nth_size(i);
        note("%zu bytes", size);
        check_no_dearer(allocation_cost(on, size, SEAM_MIRROR), alone[i]);
    }
}

// ---- Scratch memory ----------------------------------------------------------------------------

#define SCRATCH_BYTES (256 * KIB)

static seam_span odd, counts;

static void misaligned_dispatch(void)
{
    OK(try_add(seam_reads(odd), seam_writes(odd), 1, 1));
}

static void misaligned_indirect(void)
{
    addition one = adding(seam_reads(odd), seam_writes(odd), 1);
    OK(seam_dispatch_indirect(add_kernel(device), counts, seam_grid1(1), one.args, 3));
}

static void sort_keys(void)
{
    OK(seam_sort(seam_range(odd.buffer, 0, SCRATCH_BYTES), counts));
}

// Commands run one after another, so one's scratch memory serves the next.
static void check_scratch_is_shared(void (*command)(void), uint32_t adds)
{
    enum {
        COMMANDS = 24
    };
    odd = seam_range(alloc(device, SCRATCH_BYTES + WORD, SEAM_DEVICE_ONLY), 1, SCRATCH_BYTES);
    counts = seam_all(wrap(device, words(1, 1, 0), WORD, 0));
    command();
    finish();
    uint64_t queued = stat_of(SEAM_STAT_DEVICE_BYTES);
    seam_recording *recording = begin_recording();
    for (int i = 0; i < COMMANDS; i++)
        command();
    OK(seam_record_end(recording));
    OK(seam_replay(recording));
    CHECK_AT_MOST(stat_of(SEAM_STAT_DEVICE_BYTES), queued + COMMANDS / 3 * SCRATCH_BYTES);
    CHECK_WORDS(device_view(seam_range(odd.buffer, 1, WORD)), 1, adds * (COMMANDS + 1), 0);
}

static void trim(void)
{
    finish();
    OK(seam_device_trim(device));
}

static void recorded_dispatches_share_scratch(void)
{
    trim();
    check_scratch_is_shared(misaligned_dispatch, 1);
    trim();
    check_scratch_is_shared(misaligned_indirect, 1);
}

static void recorded_sorts_share_scratch(void)
{
    if (options.size == SIZE_QUICK && !runs_on("cpu"))
        skip_case("a quick run has no time for two dozen sorts");
    trim();
    check_scratch_is_shared(sort_keys, 0);
}

// ---- Commands in flight ------------------------------------------------------------------------

// Queueing waits once 10,240 commands are in flight, so what came well before that many has ended.
static void replays_count_as_their_commands(void)
{
    enum {
        COMMANDS = 1024,
        REPLAYS = 13
    };
    need_time_for_a_crowd();
    seam_span word = seam_all(alloc(device, WORD, SEAM_DEVICE_ONLY));
    seam_recording *recording = begin_recording();
    for (int i = 0; i < COMMANDS; i++)
        add_to(word, 1);
    OK(seam_record_end(recording));
    OK(seam_replay(recording));
    finish();
    seam_ticket early = keep_busy(40);
    for (int i = 0; i < REPLAYS; i++)
        OK(seam_replay(recording));
    CHECK(!is_pending(device, early));
    CHECK_EQ(total(word.buffer), (REPLAYS + 1) * COMMANDS);
}

static const test_case cases[] = {
    CASE(allocation_after_many_releases, ONCE),
    CASE(recorded_dispatches_share_scratch, ONCE),
    CASE(recorded_sorts_share_scratch, ONCE),
    CASE(replays_count_as_their_commands, ONCE),
};
TOPIC(costs, cases);
