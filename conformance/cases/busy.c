// Programs that never go idle: what they release is freed once its own work has ended.
#include "harness/support.h"

enum {
    IN_FLIGHT = 3,
    FRAMES = 24, // in a round
    ROUNDS = 4
};

#define FRAME_BYTES (256 * KIB)

// ---- The frame loop ----------------------------------------------------------------------------

// Each frame ends by writing its number to a mark of its own.
static struct {
    uint32_t frames;
    seam_ticket tickets[IN_FLIGHT];
    seam_buffer *marks[IN_FLIGHT];
    seam_span source, sink, filler;
    const temp_file *file;
    uint32_t lent, returned; // wrapped buffers, and their callbacks
} loop;

static void by_ticket(size_t slot)
{
    OK(seam_wait(device, loop.tickets[slot], SEAM_FOREVER));
}

static void by_polling(size_t slot)
{
    poll_until_covered(device, loop.tickets[slot]);
}

static void by_host_access(size_t slot)
{
    OK(seam_host_access(seam_all(loop.marks[slot]), SEAM_ACCESS_READ, NULL));
}

static void by_release(size_t slot)
{
    void *data = seam_buffer_data(loop.marks[slot]);
    release(loop.marks[slot]);
    loop.marks[slot] = wrap(device, data, WORD, SEAM_MIRROR);
}

static const struct way {
    const char *name;
    void (*await)(size_t slot);
} ways[] = {{"a ticket", by_ticket},
            {"polling", by_polling},
            {"host access", by_host_access},
            {"a release", by_release}};

// Callbacks must not outlive what they write to, however a case ends.
static void finish_quietly(void *on)
{
    seam_finish(on);
}

static void restore_pool(void *bytes)
{
    seam_device_set(device, SEAM_SETTING_POOL_BYTES, (uintptr_t)bytes);
}

// The pool may keep released memory up to its limit, so that is made small.
static void begin_loop(void)
{
    memset(&loop, 0, sizeof loop);
    defer(restore_pool, (void *)(uintptr_t)seam_device_get(device, SEAM_SETTING_POOL_BYTES));
    OK(seam_device_set(device, SEAM_SETTING_POOL_BYTES, FRAME_BYTES));
    for (size_t i = 0; i < IN_FLIGHT; i++)
        loop.marks[i] = wrap(device, words(1, 0, 0), WORD, SEAM_MIRROR);
    loop.source = seam_all(alloc(device, FRAME_BYTES, SEAM_DEVICE_ONLY));
    loop.sink = seam_all(alloc(device, FRAME_BYTES, SEAM_DEVICE_ONLY));
    loop.filler = seam_all(alloc(device, WORD, SEAM_DEVICE_ONLY));
    poke(loop.source, pattern(FRAME_BYTES));
    finish();
    OK(seam_device_trim(device));
    defer(finish_quietly, device);
}

// The filler is queued and not submitted, so the device has work however fast it is.
static void run_frames(void (*frame)(void), const struct way *way, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        size_t slot = loop.frames % IN_FLIGHT;
        if (loop.frames >= IN_FLIGHT) {
            way->await(slot);
            CHECK_EQ(total(loop.marks[slot]), loop.frames - IN_FLIGHT);
            CHECK_AT_MOST(loop.lent - loop.returned, IN_FLIGHT - 1);
        }
        frame();
        fill_words(seam_all(loop.marks[slot]), loop.frames++);
        OK(seam_submit(device, &loop.tickets[slot]));
        fill_words(loop.filler, 0);
    }
}

// A leak grows the process in every round, and a driver's caches do so only at first.
static void check_levels_off(void (*frame)(void), const struct way *way)
{
    uint64_t growth = UINT64_MAX, allowed = FRAMES * FRAME_BYTES / 2;
    for (size_t round = 0; round < ROUNDS && growth > allowed; round++) {
        uint64_t before = resident_bytes();
        run_frames(frame, way, FRAMES);
        uint64_t after = resident_bytes();
        growth = after > before ? after - before : 0;
    }
    CHECK_AT_MOST(growth, allowed);
}

// `frame` copies the source to the sink through something that it makes and releases.
static void check_bounded(void (*frame)(void))
{
    begin_loop();
    statistics idle = statistics_of(device);
    uint64_t in_flight = 4 * (IN_FLIGHT + 1) * FRAME_BYTES;
    for (const struct way *way = ways; way < ways + COUNT(ways); way++) {
        note("waiting by %s", way->name);
        run_frames(frame, way, 2 * IN_FLIGHT);
        size_t descriptors = count_descriptors();
        check_levels_off(frame, way);
        CHECK_AT_MOST(stat_of(SEAM_STAT_DEVICE_BYTES), idle.of[SEAM_STAT_DEVICE_BYTES] + in_flight);
        CHECK_AT_MOST(stat_of(SEAM_STAT_PINNED_BYTES), idle.of[SEAM_STAT_PINNED_BYTES] + in_flight);
        CHECK_AT_MOST(stat_of(SEAM_STAT_BUFFERS), idle.of[SEAM_STAT_BUFFERS] + IN_FLIGHT);
        CHECK_AT_MOST(count_descriptors(), descriptors + FRAMES / 2);
        if (loop.file)
            CHECK_AT_MOST(count_mappings(name_of(loop.file)), 2 * IN_FLIGHT);
    }
    CHECK_BYTES(device_view(loop.sink), pattern(FRAME_BYTES), FRAME_BYTES);
    finish();
    CHECK_EQ(loop.returned, loop.lent);
}

// ---- What frames make and release --------------------------------------------------------------

static void pass_through(seam_buffer *buffer)
{
    seam_span span = seam_range(buffer, 0, FRAME_BYTES);
    OK(seam_copy(span, loop.source));
    OK(seam_copy(loop.sink, span));
}

static void image_frame(void)
{
    seam_image *image = create_word_image(device, FRAME_BYTES / WORD);
    OK(seam_copy_to_image(seam_image_all(image), loop.source, layout_of(image)));
    OK(seam_copy_from_image(loop.sink, layout_of(image), seam_image_all(image)));
    OK(seam_image_release(image));
}

static void images_come_and_go(void)
{
    check_bounded(image_frame);
}

// No frame has the size of the one before it, and every third one has a host copy in use.
static void allocation_frame(void)
{
    static const seam_flags flags[] = {SEAM_DEVICE_ONLY, 0, SEAM_MIRROR};
    seam_buffer *buffer =
        alloc(device, FRAME_BYTES + loop.frames % 16 * 8 * KIB, flags[loop.frames % COUNT(flags)]);
    if (!(seam_buffer_flags(buffer) & SEAM_DEVICE_ONLY))
        CHECK(seam_buffer_data(buffer));
    pass_through(buffer);
    release(buffer);
}

static void allocations_come_and_go(void)
{
    check_bounded(allocation_frame);
}

static void file_frame(void)
{
    seam_buffer *loaded;
    if (!loop.file) {
        loop.file = make_file(pattern(FRAME_BYTES), FRAME_BYTES);
        backdate(loop.file);
    }
    OK(seam_buffer_load(device, loop.file->path, 0, SEAM_TO_END, loop.frames % 2 ? SEAM_MIRROR : 0,
                        &loaded));
    seam_status copied = seam_copy(loop.sink, seam_all(loaded));
    OK(seam_buffer_release(loaded));
    OK(copied);
}

static void files_come_and_go(void)
{
    check_bounded(file_frame);
}

// A last byte that has not come home leaves the buffer uncounted.
static void take_back(void *data, seam_status status)
{
    const unsigned char *bytes = data;
    loop.returned += status == SEAM_OK && bytes[FRAME_BYTES - 1] == (FRAME_BYTES - 1) % 251;
    seam_host_free(data);
}

static void wrapped_frame(void)
{
    static const seam_flags flags[] = {0, SEAM_MIRROR, SEAM_MIRROR | SEAM_PIN,
                                       SEAM_MIRROR | SEAM_TRACK};
    void *data = seam_host_alloc(FRAME_BYTES);
    CHECK(data);
    seam_buffer *buffer = wrap(device, data, FRAME_BYTES, flags[loop.frames % COUNT(flags)]);
    pass_through(buffer);
    forget(buffer);
    loop.lent++;
    OK(seam_buffer_release_async(buffer, take_back, data));
}

static void wrapped_memory_comes_and_goes(void)
{
    check_bounded(wrapped_frame);
}

// The misaligned span makes the recording hold scratch memory of a frame's size.
static void recording_frame(void)
{
    seam_recording *recording = begin_recording();
    seam_span odd = seam_range(loop.sink.buffer, 1, FRAME_BYTES - 1);
    OK(try_add(seam_reads(odd), seam_writes(odd), 1, 1));
    OK(seam_copy(loop.sink, loop.source));
    OK(seam_record_end(recording));
    OK(seam_replay(recording));
    forget(recording);
    seam_recording_release(recording);
}

static void recordings_come_and_go(void)
{
    check_bounded(recording_frame);
}

static void kernel_frame(void)
{
    seam_kernel_desc desc = add_desc();
    seam_kernel *kernel = new_kernel(&desc);
    addition one = adding(seam_reads(loop.filler), seam_writes(loop.filler), 1);
    OK(seam_dispatch(kernel, one.grid, one.args, COUNT(one.args)));
    forget(kernel);
    seam_kernel_release(kernel);
}

static void kernels_come_and_go(void)
{
    if (runs_on("cpu"))
        skip_case("a kernel of the CPU device is too small to show in the process's size");
    if (options.size == SIZE_QUICK)
        skip_case("a quick run has no time to compile a kernel for each frame");
    begin_loop();
    run_frames(kernel_frame, &ways[0], 2 * IN_FLIGHT);
    check_levels_off(kernel_frame, &ways[0]);
}

// Queueing keeps at most 40 batches in flight, so it learns of finished work by itself.
static void no_wait_at_all(void)
{
    begin_loop();
    uint64_t idle = stat_of(SEAM_STAT_DEVICE_BYTES);
    for (loop.frames = 0; loop.frames < 160; loop.frames++) {
        (loop.frames % 2 ? image_frame : allocation_frame)();
        OK(seam_submit(device, NULL));
    }
    CHECK_AT_MOST(stat_of(SEAM_STAT_DEVICE_BYTES), idle + 100 * FRAME_BYTES);
}

// ---- Counting ----------------------------------------------------------------------------------

static uint64_t bytes_in_use(void)
{
    return stat_of(SEAM_STAT_DEVICE_BYTES) - stat_of(SEAM_STAT_POOLED_BYTES);
}

static void image_is_counted_until_freed(void)
{
    measure_speed();
    begin_loop();
    for (const struct way *way = ways; way < ways + COUNT(ways); way++) {
        note("waiting by %s", way->name);
        finish();
        OK(seam_device_trim(device));
        seam_image *image = word_image(FRAME_BYTES / WORD);
        seam_ticket earlier = keep_busy(2);
        OK(seam_copy_to_image(seam_image_all(image), loop.source, layout_of(image)));
        fill_words(seam_all(loop.marks[0]), 1);
        uint64_t with_image = bytes_in_use();
        CHECK_BETWEEN(with_image, 3 * FRAME_BYTES, UINT64_MAX); // the source and the sink too
        forget(image);
        OK(seam_image_release(image));
        uint64_t after_release = stat_of(SEAM_STAT_DEVICE_BYTES);
        if (is_pending(device, earlier))
            CHECK_BETWEEN(after_release, with_image, UINT64_MAX);
        OK(seam_submit(device, &loop.tickets[0]));
        fill_words(loop.filler, 0);
        way->await(0);
        CHECK_AT_MOST(bytes_in_use(), with_image - FRAME_BYTES / 2);
    }
}

static const test_case cases[] = {
    CASE(images_come_and_go, ONCE),     CASE(allocations_come_and_go, ONCE),
    CASE(files_come_and_go, ONCE),      CASE(wrapped_memory_comes_and_goes, ONCE),
    CASE(recordings_come_and_go, ONCE), CASE(kernels_come_and_go, ONCE),
    CASE(no_wait_at_all, ONCE),         CASE(image_is_counted_until_freed, ONCE),
};
TOPIC(busy, cases);
