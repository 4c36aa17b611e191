// The same bytes wrapped on two devices: work on one is host access for the other.
#include "harness/rig.h"

static void take_turns(seam_buffer *ours, seam_buffer *theirs, size_t count)
{
    for (uint32_t turn = 0; turn < 4; turn++) {
        seam_buffer *buffer = turn % 2 ? theirs : ours;
        add_to(seam_all(buffer), 1);
        OK(seam_finish(seam_buffer_device(buffer)));
    }
    CHECK_WORDS(peek(seam_all(theirs)), count, 4, 1);
    CHECK_WORDS(peek(seam_all(ours)), count, 4, 1);
}

static void writes_reach_the_other(void)
{
    size_t count = sized(256, 2 * page, 2 * page) / WORD;
    const seam_flags ways[] = {current->flags, 0, SEAM_MIRROR | SEAM_TRACK,
                               SEAM_MIRROR | SEAM_MANUAL};
    for (size_t i = 0; i < COUNT(ways); i++) {
        note("the other has flags 0x%x", (unsigned)ways[i]);
        seam_buffer *ours = make_words(count, 0, 1);
        seam_buffer *theirs = wrap(second_device(), seam_buffer_data(ours), count * WORD, ways[i]);
        take_turns(ours, theirs, count);
    }
}

static void host_writes_reach_both(void)
{
    size_t size = 32 * page;
    unsigned char *want = pattern(size);
    seam_buffer *ours = make(size, want);
    seam_buffer *theirs = wrap(second_device(), seam_buffer_data(ours), size, current->flags);
    for (size_t round = 0; round < 3; round++) {
        size_t at = (3 + round) * page;
        want[at]++;
        poke(seam_range(ours, at, 1), &want[at]);
        if (current->flags & SEAM_MANUAL)
            poke(seam_range(theirs, at, 1), &want[at]);
        CHECK_BYTES(device_view(seam_all(ours)), want, size);
        CHECK_BYTES(device_view(seam_all(theirs)), want, size);
        finish();
        OK(seam_finish(second_device()));
    }
}

static void ranges_that_overlap_in_part(void)
{
    unsigned char *pages = guarded_pages(4 * page), *want = pattern(4 * page);
    memcpy(pages, want, 4 * page);
    seam_buffer *ours = wrap(device, pages, 3 * page, current->flags);
    seam_buffer *theirs = wrap(second_device(), pages + page, 3 * page, current->flags);
    CHECK_BYTES(device_view(seam_all(theirs)), want + page, 3 * page);
    OK(seam_finish(second_device()));
    OK(seam_fill(seam_range(ours, page - 4, page + 8), "\1", 1));
    memset(want + page - 4, 1, page + 8);
    release(ours);
    CHECK_BYTES(device_view(seam_all(theirs)), want + page, 3 * page);
}

static void both_read_at_once(void)
{
    seam_buffer *ours = make_words(256, 0, 1);
    seam_buffer *theirs = wrap(second_device(), seam_buffer_data(ours), 1024, current->flags);
    seam_buffer *here = alloc(device, 1024, 0), *there = alloc(second_device(), 1024, 0);
    add(seam_all(ours), seam_all(here), 1);
    add(seam_all(theirs), seam_all(there), 2);
    OK(seam_submit(device, NULL));
    OK(seam_finish(second_device()));
    finish();
    CHECK_WORDS(peek(seam_all(here)), 256, 1, 1);
    CHECK_WORDS(peek(seam_all(there)), 256, 2, 1);
}

static const test_case cases[] = {
    CASE(writes_reach_the_other, WRAPPED | WRITABLE),
    CASE(host_writes_reach_both, WRAPPED | EDITABLE),
    CASE(ranges_that_overlap_in_part, WRAPPED | WRITABLE),
    CASE(both_read_at_once, WRAPPED),
};
TOPIC(two_devices, cases);
