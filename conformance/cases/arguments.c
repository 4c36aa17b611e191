// How spans, values and grids reach a kernel: aliasing, alignment and rounding.
#include "harness/rig.h"

static void identical_spans_share_a_binding(void)
{
    // The second offset needs scratch memory, where two copies would lose the write.
    for (size_t offset = 0; offset < 2; offset++) {
        seam_span span = seam_range(make(512, NULL), offset, 25 * WORD);
        // The binding is read if either argument says so.
        const seam_arg pairs[][2] = {{seam_reads(span), seam_overwrites(span)},
                                     {seam_overwrites(span), seam_writes(span)},
                                     {seam_writes(span), seam_writes(span)}};
        for (uint32_t i = 0; i < COUNT(pairs); i++) {
            poke(span, words(25, 100 * i, 1));
            OK(try_add(pairs[i][0], pairs[i][1], 25, 1));
            finish();
            CHECK_WORDS(peek(span), 25, 100 * i + 1, 1);
        }
    }
}

static void other_overlaps_are_refused(void)
{
    seam_buffer *buffer = make_words(256, 0, 1);
    seam_span low = seam_range(buffer, 0, 512), high = seam_range(buffer, 508, 512);
    REFUSED(try_add(seam_reads(low), seam_writes(high), 1, 1), SEAM_ERROR_OVERLAP, "508");
    REFUSED(try_add(seam_reads(seam_all(buffer)), seam_overwrites(low), 1, 1), SEAM_ERROR_OVERLAP,
            "");
    REFUSED(seam_copy(high, low), SEAM_ERROR_OVERLAP, "");
    add(low, seam_range(buffer, 512, 512), 128);
    finish();
    CHECK_WORDS(peek(seam_all(buffer)), 256, 0, 1);
}

static void misaligned_spans(void)
{
    static const size_t offsets[] = {1, 2, 3, 4, 8, 16, 36, 64, 132};
    size_t cell = 512, size = COUNT(offsets) * cell;
    unsigned char *want = pattern(size);
    seam_buffer *buffer = make(size, want);
    seam_buffer *passing = alloc(device, cell, SEAM_DEVICE_ONLY);
    for (size_t i = 0; i < COUNT(offsets); i++)
        poke(seam_range(buffer, i * cell + offsets[i], 20 * WORD), words(20, 0, 1));
    start_counting();
    for (size_t i = 0; i < COUNT(offsets); i++) {
        seam_span span = seam_range(buffer, i * cell + offsets[i], 30 * WORD);
        seam_span other = seam_range(passing, offsets[COUNT(offsets) - 1 - i], 30 * WORD);
        // The last ten words of each span are bound, and not written.
        OK(try_add(seam_reads(span), seam_writes(other), 20, 5));
        OK(try_add(seam_reads(other), seam_writes(span), 20, 5));
        memcpy(want + span.offset, words(20, 10, 1), 20 * WORD);
    }
    finish();
    CHECK(realigned() > 0);
    CHECK_BYTES(peek(seam_all(buffer)), want, size);
}

static void aligned_spans_need_no_scratch(void)
{
    size_t step = (size_t)seam_device_limit(device, SEAM_LIMIT_BINDING_ALIGNMENT);
    step = step < 64 ? 64 : step;
    seam_buffer *buffer = make(4 * step, NULL);
    start_counting();
    add(seam_range(buffer, step, 64), seam_range(buffer, 3 * step, 64), 9);
    finish();
    // Some OpenCL drivers bind at no offset at all, and the buffer must then say so.
    CHECK_EQ(realigned() > 0, strstr(seam_buffer_explain(buffer), "only at its start") != NULL);
    CHECK_WORDS(peek(seam_range(buffer, 3 * step, 64)), 16, 9, 0);
}

static void values_are_copied_at_once(void)
{
    seam_span span = seam_all(make_words(8, 0, 1));
    add_values values = {8, 3};
    seam_arg args[] = {seam_reads(span), seam_writes(span), seam_value(&values, sizeof values)};
    memset(&values, 0xff, sizeof values);
    uint64_t dispatches = seam_device_stat(device, SEAM_STAT_DISPATCHES);
    OK(seam_dispatch(add_kernel(device), seam_grid1(8), args, COUNT(args)));
    memset(args, 0xff, sizeof args);
    finish();
    CHECK_WORDS(peek(span), 8, 3, 1);
    CHECK_EQ(seam_device_stat(device, SEAM_STAT_DISPATCHES), dispatches + 1);
}

static void grids_cover_every_thread(void)
{
    const seam_grid grids[] = {seam_grid1(1),     seam_grid1(63),      seam_grid1(1025),
                               seam_grid2(65, 3), seam_grid3(3, 5, 7), seam_grid3(1, 1, 9)};
    for (size_t i = 0; i < COUNT(grids); i++) {
        size_t count = grids[i].x * grids[i].y * grids[i].z;
        note("%zu x %zu x %zu", grids[i].x, grids[i].y, grids[i].z);
        seam_buffer *buffer = make_words(count, 0xffffffff, 0);
        queue_ramp(seam_all(buffer), grids[i]);
        finish();
        CHECK_WORDS(peek(seam_all(buffer)), count, 0, 1);
    }
}

static const test_case cases[] = {
    CASE(identical_spans_share_a_binding, WRITABLE),
    CASE(other_overlaps_are_refused, WRITABLE),
    CASE(misaligned_spans, WRITABLE),
    CASE(aligned_spans_need_no_scratch, ALLOCATED | WRITABLE),
    CASE(values_are_copied_at_once, ONCE),
    CASE(grids_cover_every_thread, ONCE),
};
TOPIC(arguments, cases);
