// Any pointer, offset and length works, and touches its own bytes alone.
#include "harness/arrays.h"
#include "harness/rig.h"

// Each offset and length has 32 bytes of its own, so that one wait covers them all.
enum {
    OFFSETS = 8,
    LENGTHS = 9,
    CELL = 32,
    CELLS_SIZE = OFFSETS * LENGTHS * CELL
};

static void odd_copies(void)
{
    unsigned char want[CELLS_SIZE], *bytes = pattern(CELL);
    memset(want, 0xee, sizeof want);
    seam_buffer *from = make(CELL, bytes), *to = make(sizeof want, want);
    for (size_t cell = 0; cell < OFFSETS * LENGTHS; cell++) {
        size_t at = cell * CELL + cell % OFFSETS, length = 1 + cell / OFFSETS, source = cell % 5;
        OK(seam_copy(seam_range(to, at, length), seam_range(from, source, length)));
        memcpy(want + at, bytes + source, length);
    }
    finish();
    CHECK_BYTES(peek(seam_all(to)), want, sizeof want);
    CHECK_BYTES(device_view(seam_all(to)), want, sizeof want);
}

static void odd_fills(void)
{
    unsigned char want[CELLS_SIZE];
    memset(want, 0xee, sizeof want);
    seam_buffer *to = make(sizeof want, want);
    for (size_t cell = 0; cell < OFFSETS * LENGTHS; cell++) {
        size_t at = cell * CELL + cell % OFFSETS, length = 1 + cell / OFFSETS;
        unsigned char byte = (unsigned char)cell;
        OK(seam_fill(seam_range(to, at, length), &byte, 1));
        memset(want + at, byte, length);
    }
    finish();
    CHECK_BYTES(peek(seam_all(to)), want, sizeof want);
    CHECK_BYTES(device_view(seam_all(to)), want, sizeof want);
}

static void fill_patterns(void)
{
    static const size_t lengths[] = {2, 3, 4, 8, 12, 16, 20, 129};
    unsigned char want[COUNT(lengths) * KIB] = {0}, unit[129];
    seam_buffer *to = make(sizeof want, NULL);
    for (size_t i = 0; i < COUNT(lengths); i++) {
        size_t length = lengths[i], at = i * KIB + i % 4;
        write_pattern(unit, length);
        OK(seam_fill(seam_range(to, at, 7 * length), unit, length));
        for (size_t repeat = 0; repeat < 7; repeat++)
            memcpy(want + at + repeat * length, unit, length);
        memset(unit, 0xff, sizeof unit);
    }
    finish();
    CHECK_BYTES(peek(seam_all(to)), want, sizeof want);
}

static void copy_within_a_buffer(void)
{
    unsigned char *want = pattern(3000);
    seam_buffer *buffer = make(3000, want);
    OK(seam_copy(seam_range(buffer, 1001, 1001), seam_range(buffer, 0, 1001)));
    OK(seam_copy(seam_range(buffer, 0, 512), seam_range(buffer, 2048, 512)));
    OK(seam_copy(seam_all(buffer), seam_all(buffer)));
    finish();
    memcpy(want + 1001, want, 1001);
    memcpy(want, want + 2048, 512);
    CHECK_BYTES(peek(seam_all(buffer)), want, 3000);
}

static void odd_pointers(void)
{
    unsigned char *pages = guarded_pages(page), *want = pattern(page);
    memcpy(pages, want, page);
    // The last ends where the guard page begins.
    const size_t starts[] = {1, 2, 4, 7, 16, 64, page - 25 * WORD};
    for (size_t i = 0; i < COUNT(starts); i++) {
        note("at byte %zu", starts[i]);
        seam_buffer *buffer = wrap(device, pages + starts[i], 25 * WORD, current->flags);
        poke(seam_all(buffer), words(25, 1, 1));
        add_to(seam_all(buffer), 1);
        release(buffer);
        memcpy(want + starts[i], words(25, 2, 1), 25 * WORD);
        CHECK_BYTES(pages, want, page);
    }
}

// A store to the neighbouring pages would fault, even one of the bytes that they hold already.
static void no_store_outside_a_written_span(void)
{
    size_t count = page / WORD;
    unsigned char *pages = guarded_pages(5 * page);
    write_pattern(pages, 5 * page);
    seam_buffer *buffer = wrap(device, pages, 5 * page, current->flags);
    // Intel's and AMD's drivers lose the device if pages that they hold become read-only.
    bool is_held =
        (current->flags & SEAM_PIN) || seam_buffer_placement(buffer) == SEAM_PLACED_SHARED;
    bool protects = !is_held || !(runs_on("opencl") || runs_on("vulkan"));
    for (size_t i = 0; i < 5 && protects; i += 2)
        CHECK(protect_pages(pages + i * page, page, true));
    fill_words(seam_range(buffer, page, page), 1);
    add(seam_range(buffer, page, page), seam_range(buffer, 3 * page, page), 1);
    release(buffer);
    CHECK_WORDS(pages + page, count, 1, 0);
    CHECK_WORDS(pages + 3 * page, count, 2, 0);
    for (size_t i = 0; i < 5; i += 2)
        CHECK_BYTES(pages + i * page, pattern(5 * page) + i * page, page);
}

// The host writes the bytes around two buffers while work on both is under way.
static void neighbours_in_a_page(void)
{
    unsigned char *bytes = guarded_pages(page), *want = pattern(page);
    memcpy(bytes, want, page);
    seam_buffer *left = wrap(device, bytes + 64, 192, current->flags);
    seam_buffer *right = wrap(device, bytes + 256, 101, current->flags);
    for (unsigned char round = 1; round <= 3; round++) {
        OK(seam_fill(seam_range(right, 1, 100), &round, 1));
        OK(seam_submit(device, NULL));
        want[63] = bytes[63] = want[357] = bytes[357] = want[255] = round;
        poke(seam_range(left, 191, 1), &round);
        OK(seam_copy(seam_range(left, 0, 3), seam_range(left, 189, 3)));
        finish();
        memset(want + 257, round, 100);
        memcpy(want + 64, want + 253, 3);
        peek(seam_all(left));
        peek(seam_all(right));
        CHECK_BYTES(bytes, want, page);
    }
    release(left);
    CHECK_BYTES(device_view(seam_all(right)), want + 256, 101);
}

static void overlap(void)
{
    seam_buffer *second;
    unsigned char *pages = guarded_pages(3 * page);
    write_pattern(pages, 3 * page);
    seam_buffer *first = wrap(device, pages + page, page, current->flags);
    REFUSED(seam_buffer_wrap(device, pages, 2 * page, current->flags, &second), SEAM_ERROR_OVERLAP,
            "");
    REFUSED(seam_buffer_wrap(device, pages + 2 * page - 1, 2, 0, &second), SEAM_ERROR_OVERLAP, "");
    CHECK_BYTES(device_view(seam_all(first)), pages + page, page);
    seam_buffer *elsewhere = wrap(second_device(), pages, 3 * page, SEAM_MIRROR);
    CHECK_BYTES(device_view(seam_all(elsewhere)), pattern(3 * page), 3 * page);
    release(elsewhere);
    release(first);
    wrap(device, pages, 2 * page, current->flags);
}

static void stack_variable(void)
{
    uint32_t local = 41;
    add_kernel(device);
    seam_buffer *buffer = wrap(device, &local, sizeof local, current->flags);
    seam_arg arg = seam_writes(seam_all(buffer));
    seam_status queued = try_add(arg, arg, 1, 1);
    release(buffer);
    OK(queued);
    CHECK_EQ(local, 42);
}

static void read_only_pages(void)
{
    unsigned char *pages = guarded_pages(2 * page);
    memcpy(pages, words(2 * page / WORD, 3, 0), 2 * page);
    CHECK(protect_pages(pages, 2 * page, true));
    seam_buffer *sum = queue_sum(seam_all(wrap(device, pages, 2 * page, current->flags)));
    finish();
    CHECK_EQ(total(sum), 3 * (2 * page / WORD));
}

static void nothing(void)
{
    unsigned char *want = pattern(16);
    seam_buffer *empty = make(0, NULL), *full = make(16, want);
    seam_span end = seam_range(full, 16, 0);
    if (current->wrapped)
        wrap(device, NULL, 0, current->flags);
    start_counting();
    CHECK_EQ(seam_buffer_size(empty), 0);
    OK(seam_copy(end, seam_all(empty)));
    OK(seam_copy(seam_all(empty), end));
    OK(seam_fill(end, "x", 1));
    OK(try_add(seam_reads(end), seam_writes(seam_all(empty)), 0, 1));
    queue_ramp(end, seam_grid2(0, 5));
    REFUSED(seam_fill(seam_range(full, 17, 0), "x", 1), SEAM_ERROR_OUT_OF_RANGE, "17");

    // This grid runs, with nothing to do.
    add_values none = {0};
    seam_arg args[] = {seam_reads(seam_all(empty)), seam_writes(end),
                       seam_value(&none, sizeof none)};
    OK(seam_dispatch(add_kernel(device), seam_grid1(1), args, COUNT(args)));
    finish();
    CHECK_EQ(uploaded() + downloaded(), 0);
    CHECK_BYTES(peek(seam_all(full)), want, 16);
}

static void empty_grid_overwrites_nothing(void)
{
    seam_buffer *buffer = make_words(64, 1, 1);
    queue_ramp(seam_all(buffer), seam_grid2(0, 5));
    finish();
    CHECK_WORDS(peek(seam_all(buffer)), 64, 1, 1);
}

static void host_alloc(void)
{
    size_t size = 3 * page + 8;
    void *data = seam_host_alloc(size);
    CHECK(data);
    defer(seam_host_free, data);
    CHECK_EQ((uintptr_t)data % page, 0);
    CHECK_WORDS(data, size / WORD, 0, 0);
    seam_buffer *buffer = wrap(device, data, size, 0);
    add_to(seam_all(buffer), 4);
    finish();
    CHECK_WORDS(data, size / WORD, 4, 0);
    // Whatever its size, it is at least as good as a whole page.
    if (seam_buffer_placement(wrap(device, guarded_pages(page), page, 0)) == SEAM_PLACED_SHARED)
        CHECK_EQ(seam_buffer_placement(buffer), SEAM_PLACED_SHARED);
    CHECK(!seam_host_alloc(SIZE_MAX - 8));
    seam_host_free(NULL);
}

static void find(void)
{
    seam_span span;
    seam_buffer *buffer = make(1000, NULL);
    const unsigned char *data = seam_buffer_data(buffer);
    OK(seam_buffer_find(device, data + 10, 990, &span));
    CHECK(span.buffer == buffer && span.offset == 10 && span.size == 990);
    REFUSED(seam_buffer_find(device, data + 10, 991, &span), SEAM_ERROR_OUT_OF_RANGE, "991");
    REFUSED(seam_buffer_find(device, &span, 1, &span), SEAM_ERROR_NOT_FOUND, "");
    REFUSED(seam_buffer_find(second_device(), data, 1, &span), SEAM_ERROR_NOT_FOUND, "");
    CHECK(seam_buffer_find(device, data + 10, SIZE_MAX, &span) != SEAM_OK);
    release(buffer);
    REFUSED(seam_buffer_find(device, data, 1, &span), SEAM_ERROR_NOT_FOUND, "");
}

static const test_case cases[] = {
    CASE(odd_copies, WRITABLE),
    CASE(odd_fills, WRITABLE),
    CASE(fill_patterns, WRITABLE),
    CASE(copy_within_a_buffer, WRITABLE),
    CASE(odd_pointers, WRAPPED | WRITABLE),
    CASE(no_store_outside_a_written_span, WRAPPED | WRITABLE | MIRRORED),
    CASE(neighbours_in_a_page, WRAPPED | WRITABLE),
    CASE(overlap, WRAPPED),
    CASE(stack_variable, WRAPPED | WRITABLE),
    CASE(read_only_pages, WRAPPED | UNWRITABLE),
    CASE(nothing, WRITABLE),
    CASE(empty_grid_overwrites_nothing, WRITABLE),
    CASE(host_alloc, ONCE),
    CASE(find, PLAIN),
};
TOPIC(addresses, cases);
