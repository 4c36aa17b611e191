// No hidden copies: what each flag promises about the bytes that cross to and from the device.
#include "harness/rig.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static void chain_moves_once(void)
{
    size_t size = sized(512, 2 * page, 2 * page);
    seam_buffer *buffer = make_words(size / WORD, 0, 1);
    start_counting();
    for (int pass = 0; pass < 3; pass++)
        add_to(seam_all(buffer), 1);
    finish();
    finish();
    CHECK_WORDS(peek(seam_all(buffer)), size / WORD, 3, 1);
    size_t moved = seam_buffer_placement(buffer) == SEAM_PLACED_SHARED ? 0 : size;
    CHECK_EQ(uploaded(), moved);
    CHECK_EQ(downloaded(), moved);
}

static void unasked_allocation_moves_nothing(void)
{
    seam_buffer *buffer = make(page, NULL);
    start_counting();
    for (int frame = 0; frame < 3; frame++) {
        add_to(seam_all(buffer), 1);
        finish();
    }
    CHECK_EQ(uploaded() + downloaded(), 0);
    CHECK_WORDS(peek(seam_all(buffer)), page / WORD, 3, 0);
}

static void only_the_spans_move(void)
{
    seam_buffer *buffer = make_words(64 * page / WORD, 1, 0);
    start_counting();
    add(seam_range(buffer, 8 * page, page), seam_range(buffer, 40 * page, page), 1);
    finish();
    CHECK_WORDS(peek(seam_range(buffer, 40 * page, page)), page / WORD, 2, 0);
    CHECK_EQ(uploaded(), page);
    CHECK_EQ(downloaded(), page);
}

// Has the device read all of the buffer, and waits.
static void read_on_device(seam_buffer *buffer, seam_buffer *sink)
{
    start_counting();
    OK(seam_copy(seam_all(sink), seam_all(buffer)));
    finish();
}

static void reading_downloads_nothing(void)
{
    seam_buffer *buffer = make_words(page, 1, 1), *sink = alloc(device, 4 * page, SEAM_DEVICE_ONLY);
    read_on_device(buffer, sink);
    CHECK_WORDS(peek(seam_all(buffer)), page, 1, 1);
    CHECK_EQ(downloaded(), 0);
}

static void constant_is_uploaded_once(void)
{
    seam_buffer *buffer = wrap(device, pattern(page), page, SEAM_CONSTANT | SEAM_MIRROR);
    seam_buffer *sink = alloc(device, page, SEAM_DEVICE_ONLY);
    for (int frame = 0; frame < 3; frame++) {
        read_on_device(buffer, sink);
        CHECK_EQ(uploaded(), frame ? 0 : page);
    }
    CHECK_BYTES(peek(seam_all(sink)), pattern(page), page);
}

// How many pages Linux has moved to other frames, in any process.
static unsigned long long pages_migrated(void)
{
    static const char name[] = "pgmigrate_success ";
    unsigned long long count = 0;
    FILE *file = fopen("/proc/vmstat", "r");
    if (!file)
        return 0;
    for (char line[128]; fgets(line, sizeof line, file);)
        if (strncmp(line, name, sizeof name - 1) == 0)
            count = strtoull(line + sizeof name - 1, NULL, 10);
    fclose(file);
    return count;
}

static unsigned long long migrated_before;

static void need_tracking(void)
{
    migrated_before = pages_migrated();
    if (seam_tracking_problem())
        skip_case("%s", seam_tracking_problem());
}

// The partial pages at both ends are always sent. So may a page be that Linux is moving.
static void check_tracked_upload(size_t edits)
{
    size_t sent = uploaded(), most = (edits + (current->skew ? 2 : 0)) * page;
    if (sent > most && sent <= most + 32 * page && pages_migrated() != migrated_before)
        skip_case("the system moved pages meanwhile, and those can look written");
    CHECK_BETWEEN(sent, edits, most);
}

static void tracked_edits_move_little(void)
{
    need_tracking();
    size_t size = 256 * page;
    unsigned char *want = pattern(size);
    seam_buffer *buffer = make(size, want), *sink = alloc(device, size, SEAM_DEVICE_ONLY);
    read_on_device(buffer, sink);
    for (size_t edits = 0; edits < 4; edits++) {
        for (size_t i = 0; i < edits; i++) {
            size_t at = (10 + 70 * i + edits) * page + 5;
            want[at]++;
            poke(seam_range(buffer, at, 1), &want[at]);
        }
        read_on_device(buffer, sink);
        check_tracked_upload(edits);
    }
    CHECK_BYTES(peek(seam_all(sink)), want, size);
}

static void results_do_not_look_host_written(void)
{
    need_tracking();
    size_t size = 64 * page;
    unsigned char *want = (unsigned char *)words(size / WORD, 0x07070707, 0);
    seam_buffer *buffer = make(size, NULL), *sink = alloc(device, size, SEAM_DEVICE_ONLY);
    CHECK(seam_buffer_data(buffer));
    read_on_device(buffer, sink);
    for (int frame = 0; frame < 3; frame++) {
        fill_words(seam_all(buffer), 0x07070707);
        finish();
        CHECK_BYTES(peek(seam_all(buffer)), want, size);
        read_on_device(buffer, sink);
        check_tracked_upload(0);
    }
    want[9 * page] = 1;
    poke(seam_range(buffer, 9 * page, 1), "\1");
    read_on_device(buffer, sink);
    CHECK_BYTES(peek(seam_all(sink)), want, size);
}

static void manual_moves_what_is_named(void)
{
    size_t size = 64 * page;
    seam_buffer *buffer = make_words(size / WORD, 1, 0);
    seam_buffer *sink = alloc(device, size, SEAM_DEVICE_ONLY);
    read_on_device(buffer, sink);
    read_on_device(buffer, sink);
    fill_words(seam_all(buffer), 0x02020202);
    finish();
    CHECK_EQ(uploaded() + downloaded(), 0);
    for (int again = 0; again < 2; again++)
        CHECK_WORDS(peek(seam_range(buffer, 400, 40)), 10, 0x02020202, 0);
    CHECK_EQ(downloaded(), 40);
    poke(seam_range(buffer, 400, 40), words(10, 3, 0));
    read_on_device(buffer, sink);
    CHECK_EQ(uploaded(), 40);
}

// Between the ranges only the device has the right bytes, so an upload that merges them is wrong.
static void scattered_manual_ranges(void)
{
    size_t size = sized(64 * KIB, MIB, 64 * MIB), named = 0;
    unsigned char *want = (unsigned char *)words(size / WORD, 0x55555555, 0), *edit = pattern(300);
    seam_buffer *buffer = make(size, NULL);
    fill_words(seam_all(buffer), 0x55555555);
    finish();
    start_counting();
    for (size_t i = 0, at = 1; at + 64 < size; i++, at += 67 + i * i % (size / 64)) {
        size_t length = 1 + i % 61;
        memcpy(want + at, edit + i % 200, length);
        poke(seam_range(buffer, at, length), want + at);
        named += length;
    }
    CHECK_BYTES(device_view(seam_all(buffer)), want, size);
    CHECK_AT_MOST(uploaded(), named);
    CHECK_BYTES(peek(seam_all(buffer)), want, size);
}

static void scattered_results(void)
{
    size_t size = 64 * KIB;
    unsigned char *want = pattern(size);
    seam_buffer *buffer = make(size, want);
    for (size_t i = 0, at = 3; at + 64 < size; i++, at += 701) {
        OK(seam_fill(seam_range(buffer, at, 1 + i % 61), "\xff", 1));
        memset(want + at, 0xff, 1 + i % 61);
    }
    finish();
    CHECK_BYTES(peek(seam_all(buffer)), want, size);
}

static uint64_t pinned_bytes(seam_device *on)
{
    return seam_device_stat(on, SEAM_STAT_PINNED_BYTES);
}

// Memory that goes up without staging must have been pinned. Check mode stages that too.
static void check_pinned_figure(seam_buffer *buffer)
{
    seam_device *own = seam_buffer_device(buffer);
    size_t size = seam_buffer_size(buffer);
    seam_buffer *sink = alloc(own, size, SEAM_DEVICE_ONLY);
    memset(seam_buffer_data(buffer), 1, size);
    OK(seam_copy(seam_all(sink), seam_all(buffer)));
    OK(seam_finish(own));
    CHECK_EQ(seam_device_stat(own, SEAM_STAT_BYTES_UPLOADED), size);
    if (seam_device_stat(own, SEAM_STAT_BYTES_STAGED) == 0 || pinned_bytes(own) != 0)
        CHECK_EQ(pinned_bytes(own), size);
    release(buffer);
    OK(seam_device_trim(own));
    CHECK_EQ(pinned_bytes(own), 0);
}

static void pinned_allocations_are_counted(void)
{
    seam_device *own = fresh_device();
    wrap(own, guarded_pages(MIB), MIB, SEAM_MIRROR);
    CHECK_EQ(pinned_bytes(own), 0);
    check_pinned_figure(alloc(own, 2 * MIB, SEAM_MIRROR));
}

static void pinned_arrays_are_counted(void)
{
    check_pinned_figure(wrap(fresh_device(), guarded_pages(MIB), MIB, SEAM_MIRROR | SEAM_PIN));
}

static const test_case cases[] = {
    CASE(chain_moves_once, WRITABLE | HOSTED),
    CASE(unasked_allocation_moves_nothing, ALLOCATED | WRITABLE),
    CASE(only_the_spans_move, MIRRORED | WRITABLE),
    CASE(reading_downloads_nothing, HOSTED),
    CASE(constant_is_uploaded_once, ONCE),
    CASE(tracked_edits_move_little, TRACKED | MIRRORED),
    CASE(results_do_not_look_host_written, TRACKED | MIRRORED),
    CASE(manual_moves_what_is_named, MANUAL | MIRRORED),
    CASE(scattered_manual_ranges, MANUAL),
    CASE(scattered_results, WRITABLE),
    CASE(pinned_allocations_are_counted, ONCE),
    CASE(pinned_arrays_are_counted, ONCE),
};
TOPIC(movement, cases);
