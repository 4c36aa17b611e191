// Threads that meet on one buffer, on one recording's buffers, or on the same bytes of two devices.
#include "harness/support.h"

#include <stdatomic.h>

enum {
    LENGTH = 64 // words
};

// ---- A replay and a release --------------------------------------------------------------------

static struct {
    seam_recording *recording;
    seam_buffer *buffer;
    uint32_t *data, at_release; // NULL for an allocated buffer
    atomic_uint replays;
    atomic_bool ended;
    unsigned head_start; // replays before the release
    bool async;
} duel;

// Each is a batch of its own, so that the later ones wait for the device.
static void replay_until_refused(void)
{
    seam_status status;
    while ((status = seam_replay(duel.recording)) == SEAM_OK) {
        duel.replays++;
        OK(seam_submit(device, NULL));
    }
    check_status(SITE("the last replay"), status, SEAM_ERROR_INVALID, "");
}

static void take_result(void *unused, seam_status status)
{
    (void)unused;
    if (duel.data && status == SEAM_OK) {
        duel.at_release = duel.data[LENGTH - 1];
        memset(duel.data, 0, LENGTH * WORD);
    }
}

static void replay_or_release(size_t thread)
{
    if (thread == 0) {
        verdict result = attempt(replay_until_refused);
        duel.ended = true;
        if (result.outcome != PASSED)
            check_failed(SITE("replaying"), "%s", result.message);
        return;
    }
    // The replays stand still when they wait for the device.
    for (unsigned seen = UINT32_MAX; !duel.ended && duel.replays < duel.head_start;) {
        if (seen == duel.replays && seen > 8)
            break;
        seen = duel.replays;
        rest();
    }
    if (duel.async)
        OK(seam_buffer_release_async(duel.buffer, take_result, NULL));
    else
        take_result(NULL, seam_buffer_release(duel.buffer));
}

// Each replay comes wholly before the release, or is refused.
static void replay_meets_release(void)
{
    for (unsigned round = 0; round < sized(2, 8, 64); round++) {
        note("round %u", round);
        memset(&duel, 0, sizeof duel);
        duel.async = (round + finish_turn) % 2;
        duel.head_start = round % 2 ? 1 : 100;
        duel.buffer = make(LENGTH * WORD, NULL);
        duel.data = current->wrapped ? seam_buffer_data(duel.buffer) : NULL;
        seam_buffer *counter = alloc(device, WORD, 0);
        duel.recording = begin_recording();
        add_to(seam_all(duel.buffer), 1);
        add_to(seam_all(counter), 1);
        OK(seam_record_end(duel.recording));
        keep_busy(round % 2 ? 0 : 3);
        forget(duel.buffer);
        on_threads(2, replay_or_release);
        OK(seam_finish(device));
        CHECK_EQ(total(counter), duel.replays);
        if (duel.data) {
            CHECK_EQ(duel.at_release, duel.replays);
            CHECK_WORDS(duel.data, LENGTH, 0, 0);
        }
    }
}

// ---- Recordings belong to one thread -----------------------------------------------------------

static seam_recording *abandoned[4];
static seam_buffer *targets[4];

static void begin_and_exit(size_t thread)
{
    OK(seam_record_begin(device, &abandoned[thread]));
    fill_words(seam_all(targets[thread]), 1);
}

static void work_as_usual(size_t thread)
{
    add_to(seam_all(targets[thread]), 7);
    OK(seam_finish(device));
    CHECK_EQ(total(targets[thread]), 7);
    seam_recording *own = begin_recording();
    add_to(seam_all(targets[thread]), 1);
    OK(seam_record_end(own));
    OK(seam_replay(own));
    OK(seam_finish(device));
    CHECK_EQ(total(targets[thread]), 8);
}

static void release_abandoned(void *unused)
{
    (void)unused;
    for (size_t i = 0; i < COUNT(abandoned); i++) {
        seam_recording_release(abandoned[i]);
        abandoned[i] = NULL;
    }
}

// The C library gives a new thread the stack, and so the identity, of one that has ended.
static void new_thread_inherits_no_recording(void)
{
    add_kernel(device);
    for (size_t i = 0; i < COUNT(targets); i++)
        targets[i] = alloc(device, WORD, 0);
    defer(release_abandoned, NULL);
    on_threads(COUNT(targets), begin_and_exit);
    on_threads(COUNT(targets), work_as_usual);
}

// ---- One buffer --------------------------------------------------------------------------------

static seam_span common;

static void read_the_result(size_t thread)
{
    void *data;
    if (thread % 2)
        OK(seam_finish(device));
    OK(seam_host_access(common, SEAM_ACCESS_READ, &data));
    CHECK_WORDS((char *)data + common.size - page, page / WORD, 7, 0);
    CHECK_WORDS(data, common.size / WORD, 7, 0);
}

// No thread may return while another still copies the bytes home.
static void readers_meet_in_one_download(void)
{
    common = seam_all(make(sized(2 * MIB, 8 * MIB, 64 * MIB), NULL));
    fill_words(common, 7);
    on_threads(4, read_the_result);
}

static void use_the_end(size_t thread)
{
    seam_span end = seam_range(common.buffer, common.size - page, page);
    seam_buffer *out = alloc(device, common.size, SEAM_DEVICE_ONLY);
    if (thread % 2)
        OK(seam_copy(seam_all(out), common));
    CHECK_WORDS(device_view(end), page / WORD, (uint32_t)(end.offset / WORD), 1);
    if (thread == 0)
        OK(seam_device_trim(device));
}

// No thread's work may start while another still uploads its bytes.
static void users_meet_in_one_upload(void)
{
    common = seam_all(make_words(sized(2 * MIB, 8 * MIB, 64 * MIB) / WORD, 0, 1));
    on_threads(4, use_the_end);
}

static void release_or_finish(size_t thread)
{
    if (thread > 0) {
        OK(seam_finish(device));
        return;
    }
    void *data = seam_buffer_data(common.buffer);
    rest();
    OK(seam_buffer_release(common.buffer));
    CHECK_WORDS((char *)data + common.size - page, page / WORD, 7, 0);
    memset(data, 0, common.size);
}

static void release_meets_a_download(void)
{
    common = seam_all(make(sized(2 * MIB, 8 * MIB, 64 * MIB), NULL));
    const void *data = seam_buffer_data(common.buffer);
    fill_words(common, 7);
    forget(common.buffer);
    on_threads(3, release_or_finish);
    CHECK_WORDS(data, common.size / WORD, 0, 0);
}

// ---- The same bytes on two devices -------------------------------------------------------------

static seam_span views[2][2]; // by device, and then by array

static uint32_t rounds(void)
{
    return (uint32_t)sized(12, 60, 2000);
}

static void add_in_every_way(size_t thread)
{
    seam_span span = views[thread % 2][0];
    seam_device *on = seam_buffer_device(span.buffer);
    seam_recording *recording;
    OK(seam_record_begin(on, &recording));
    seam_status status = try_add(seam_reads(span), seam_writes(span), span.size / WORD, 1);
    status |= seam_record_end(recording);
    for (uint32_t round = 0; round < rounds() && status == SEAM_OK; round++) {
        status = round % 3 ? try_add(seam_reads(span), seam_writes(span), span.size / WORD, 1)
                           : seam_replay(recording);
        if (round % 2 && status == SEAM_OK)
            status = seam_finish(on);
    }
    seam_recording_release(recording);
    OK(status);
}

static void finish_both(void)
{
    OK(seam_finish(second_device()));
    finish();
}

static void no_update_is_lost(void)
{
    size_t count = sized(256, 4096, 4096);
    views[0][0] = seam_all(make_words(count, 0, 1));
    views[1][0] = seam_all(
        wrap(second_device(), seam_buffer_data(views[0][0].buffer), count * WORD, SEAM_MIRROR));
    add_kernel(device);
    add_kernel(second_device());
    on_threads(3, add_in_every_way);
    finish_both();
    CHECK_WORDS(peek(views[0][0]), count, 3 * rounds(), 1);
    CHECK_WORDS(device_view(views[1][0]), count, 3 * rounds(), 1);
}

static void add_one_to_the_other(size_t thread)
{
    for (uint32_t round = 0; round < rounds(); round++) {
        add(views[thread][thread], views[thread][!thread], 1);
        add_to(views[thread][thread], 0);
    }
}

// Each call needs both arrays from the other device, and the threads name them in opposite orders.
// Whatever the order of the calls, an array's words stay equally far apart.
static void opposite_orders(void)
{
    for (size_t i = 0; i < 2; i++) {
        uint32_t *data = words(LENGTH, 0, 1);
        views[0][i] = seam_all(wrap(device, data, LENGTH * WORD, SEAM_MIRROR));
        views[1][i] = seam_all(wrap(second_device(), data, LENGTH * WORD, i ? SEAM_MIRROR : 0));
    }
    add_kernel(device);
    add_kernel(second_device());
    on_threads(2, add_one_to_the_other);
    finish_both();
    uint32_t a = total(views[0][0].buffer), b = total(views[0][1].buffer);
    CHECK(a == b + 1 || b == a + 1);
    CHECK_BETWEEN(a > b ? a : b, 2, 2 * rounds());
    CHECK_WORDS(peek(views[0][0]), LENGTH, a, 1);
    CHECK_WORDS(peek(views[0][1]), LENGTH, b, 1);
}

static void add_through_new_buffers(size_t thread)
{
    void *data = seam_buffer_data(views[0][0].buffer);
    for (uint32_t round = 0; round < rounds(); round++) {
        if (thread == 0) {
            add_to(views[0][0], 1);
            OK(seam_finish(device));
        } else {
            seam_buffer *passing = wrap(second_device(), data, LENGTH * WORD, SEAM_MIRROR);
            add_to(seam_all(passing), 1);
            release(passing);
        }
    }
}

static void second_buffer_comes_and_goes(void)
{
    views[0][0] = seam_all(make_words(LENGTH, 0, 1));
    add_kernel(device);
    add_kernel(second_device());
    on_threads(2, add_through_new_buffers);
    finish();
    CHECK_WORDS(peek(views[0][0]), LENGTH, 2 * rounds(), 1);
}

// ---- One dma-buf, imported twice ---------------------------------------------------------------

// The second import is shorter. There are eight ways: on one device or two, and each mirrored or
// not.
static void import_twice(size_t way)
{
    seam_buffer *made;
    int fd = make_dmabuf(2 * page);
    if (fd < 0)
        skip_case("this system has no dma-bufs");
    note("on %s, mirrored %zu and %zu", way & 4 ? "two devices" : "one device", way & 1,
         way >> 1 & 1);
    for (size_t i = 0; i < 2; i++) {
        seam_device *on = i && (way & 4) ? second_device() : device;
        seam_flags flags = way >> i & 1 ? SEAM_MIRROR : 0;
        keep(seam_buffer_import_dmabuf(on, fd, (2 - i) * page, flags, &made), &made);
        views[i][0] = seam_range(made, 0, LENGTH * WORD);
        add_kernel(on);
    }
}

static void imports_are_ordered(void)
{
    for (size_t way = 0; way < 8; way++) {
        import_twice(way);
        fill_words(views[0][0], 7);
        CHECK_WORDS(device_view(views[1][0]), LENGTH, 7, 0);
        for (size_t turn = 0; turn < 4; turn++)
            add_to(views[turn % 2][0], 1);
        release(views[1][0].buffer);
        CHECK_WORDS(device_view(views[0][0]), LENGTH, 11, 0);
    }
}

static void imports_on_two_threads(void)
{
    for (size_t way = 1; way < 8; way += 2) {
        import_twice(way);
        on_threads(2, add_in_every_way);
        finish_both();
        CHECK_WORDS(peek(views[0][0]), LENGTH, 2 * rounds(), 0);
    }
}

static void imports_in_one_call(void)
{
    for (size_t way = 0; way < 4; way++) {
        import_twice(way);
        seam_span first = views[0][0], second = views[1][0];
        seam_span shifted = seam_range(second.buffer, WORD, second.size);
        statistics before = statistics_of(device);
        REFUSED(seam_copy(first, shifted), SEAM_ERROR_OVERLAP, "");
        REFUSED(try_add(seam_reads(first), seam_writes(second), LENGTH, 1), SEAM_ERROR_OVERLAP, "");
        check_no_effect(device, &before);
    }
}

// A replay is one piece of work, so nothing could order the two inside it.
static void imports_in_one_recording(void)
{
    for (size_t way = 0; way < 4; way++) {
        import_twice(way);
        seam_span first = views[0][0], second = views[1][0];
        seam_span out = seam_all(alloc(device, first.size, SEAM_DEVICE_ONLY));
        seam_span apart = seam_range(first.buffer, page, WORD);
        seam_recording *recording = begin_recording();
        OK(seam_copy(out, second));
        REFUSED(seam_fill(first, "\1\1\1\1", WORD), SEAM_ERROR_OVERLAP, "two imports");
        OK(seam_copy(out, first));
        fill_words(apart, 7);
        OK(seam_record_end(recording));
        OK(seam_replay(recording));
        CHECK_WORDS(device_view(apart), 1, 7, 0);
        CHECK_WORDS(device_view(first), LENGTH, 0, 0);

        recording = begin_recording();
        fill_words(first, 7);
        REFUSED(seam_copy(out, second), SEAM_ERROR_OVERLAP, "two imports");
        OK(seam_record_end(recording));
    }
}

static const test_case cases[] = {
    CASE(replay_meets_release, WRITABLE),
    CASE(new_thread_inherits_no_recording, ONCE),
    CASE(readers_meet_in_one_download, WRITABLE | MIRRORED),
    CASE(users_meet_in_one_upload, WRAPPED | MIRRORED),
    CASE(release_meets_a_download, WRAPPED | WRITABLE | MIRRORED),
    CASE(no_update_is_lost, WRAPPED | WRITABLE),
    CASE(opposite_orders, ONCE),
    CASE(second_buffer_comes_and_goes, WRAPPED | WRITABLE | PLAIN),
    CASE(imports_are_ordered, ONCE),
    CASE(imports_on_two_threads, ONCE),
    CASE(imports_in_one_call, ONCE),
    CASE(imports_in_one_recording, ONCE),
};
TOPIC(races, cases);
