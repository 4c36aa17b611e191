// Copies between two devices, which are ordered on both.
#include "harness/support.h"

// Past this size the library reuses the buffers that a copy passes through.
#define MANY_PIECES (33 * MIB)

static const void *read_back(seam_span span)
{
    OK(seam_finish(seam_buffer_device(span.buffer)));
    return peek(span);
}

static void ordered_on_both(void)
{
    static const seam_flags ways[] = {0, SEAM_MIRROR, SEAM_MIRROR | SEAM_MANUAL, SEAM_DEVICE_ONLY};
    seam_span ours = seam_all(make_words(64, 0, 1));
    for (uint32_t i = 0; i < COUNT(ways); i++) {
        note("the other has flags 0x%x", (unsigned)ways[i]);
        seam_span theirs = seam_all(alloc(second_device(), 64 * WORD, ways[i]));
        fill_words(theirs, 1000);
        add_to(ours, 1);
        OK(seam_copy(theirs, ours));
        fill_words(ours, 2000);
        add_to(theirs, 1);
        OK(seam_copy(ours, theirs));
        fill_words(theirs, 3000);
        CHECK_WORDS(read_back(ours), 64, 2 * i + 2, 1);
        CHECK_WORDS(read_back(theirs), 64, 3000, 0);
    }
}

static void the_hosts_bytes_skip_the_source_device(void)
{
    seam_buffer *ours = make(page, pattern(page));
    seam_span theirs = seam_range(alloc(second_device(), page, SEAM_DEVICE_ONLY), 3, page - 10);
    start_counting();
    OK(seam_copy(theirs, seam_range(ours, 5, theirs.size)));
    CHECK_EQ(uploaded() + downloaded(), 0);
    CHECK_BYTES(read_back(theirs), pattern(page) + 5, theirs.size);
}

static void large_copy_crosses_each_link_once(void)
{
    size_t size = sized(MIB, MANY_PIECES, 256 * MIB) + 3;
    unsigned char *want = pattern(size);
    seam_span ours = seam_all(alloc(device, size, SEAM_DEVICE_ONLY));
    seam_span theirs = seam_range(alloc(second_device(), size + 4, SEAM_DEVICE_ONLY), 4, size);
    poke(ours, want);
    start_counting();
    uint64_t before = seam_device_stat(second_device(), SEAM_STAT_BYTES_UPLOADED);
    OK(seam_copy(theirs, ours));
    CHECK_EQ(uploaded(), 0);
    CHECK_AT_MOST(downloaded(), size);
    CHECK_AT_MOST(seam_device_stat(second_device(), SEAM_STAT_BYTES_UPLOADED) - before, size);
    CHECK_BYTES(read_back(theirs), want, size);
}

static void between_two_views_of_one_array(void)
{
    seam_buffer *ours = make_words(128, 0, 1);
    seam_buffer *theirs = wrap(second_device(), seam_buffer_data(ours), 512, SEAM_MIRROR);
    add_to(seam_all(ours), 1);
    REFUSED(seam_copy(seam_range(theirs, 4, 256), seam_range(ours, 0, 256)), SEAM_ERROR_OVERLAP,
            "4 apart");
    OK(seam_copy(seam_all(theirs), seam_all(ours)));
    OK(seam_copy(seam_range(theirs, 256, 256), seam_range(ours, 0, 256)));
    OK(seam_finish(second_device()));
    const unsigned char *bytes = read_back(seam_all(ours));
    CHECK_WORDS(bytes, 64, 1, 1);
    CHECK_WORDS(bytes + 256, 64, 1, 1);
}

static void refusals_have_no_effect(void)
{
    seam_span ours = seam_all(wrap(device, words(64, 0, 1), 256, SEAM_MIRROR));
    seam_span theirs = seam_all(wrap(second_device(), words(64, 100, 1), 256, SEAM_MIRROR));
    seam_span constant = seam_all(alloc(second_device(), 256, SEAM_CONSTANT));
    seam_arg writes = seam_writes(ours);
    seam_binding binding;
    seam_scope *scope;
    OK(seam_native_begin(device, &writes, 1, &binding, &scope));
    statistics here = statistics_of(device), there = statistics_of(second_device());
    seam_status busy[] = {seam_copy(theirs, ours), seam_copy(ours, theirs)};
    statistics after = statistics_of(device);
    OK(seam_native_end(scope));
    CHECK(busy[0] == SEAM_ERROR_BUSY && busy[1] == SEAM_ERROR_BUSY);
    CHECK_BYTES(&after, &here, sizeof here);
    here = statistics_of(device);
    REFUSED(seam_copy(constant, ours), SEAM_ERROR_READ_ONLY, "SEAM_CONSTANT");
    REFUSED(seam_copy(theirs, seam_range(ours.buffer, 0, 4)), SEAM_ERROR_INVALID, "seam_range");
    seam_recording *recording = begin_recording();
    REFUSED(seam_copy(theirs, ours), SEAM_ERROR_BUSY, "recorded");
    REFUSED(seam_copy(ours, theirs), SEAM_ERROR_BUSY, "recorded");
    OK(seam_record_end(recording));
    check_no_effect(device, &here);
    check_no_effect(second_device(), &there);
    CHECK_WORDS(read_back(ours), 64, 0, 1);
    CHECK_WORDS(read_back(theirs), 64, 100, 1);
}

// Most of the file is on its device already, so the first pieces alone would not show the change.
static void a_changed_file_refuses_the_whole_copy(void)
{
    size_t size = sized(2 * page, MANY_PIECES, MANY_PIECES);
    temp_file *file = make_file("x", 1);
    CHECK(resize_file(file->fd, size));
    backdate(file);
    seam_buffer *loaded;
    keep(seam_buffer_load_fd(device, file->fd, 0, size, SEAM_MIRROR, &loaded), &loaded);
    seam_buffer *theirs = alloc(fresh_device(), size, SEAM_DEVICE_ONLY);
    OK(seam_prefetch(seam_range(loaded, 0, size - page), SEAM_TO_DEVICE));
    CHECK(write_at(file->fd, "y", 1, 0));
    REFUSED(seam_copy(seam_all(theirs), seam_all(loaded)), SEAM_ERROR_FILE, name_of(file));
    CHECK_WORDS(read_back(seam_range(theirs, 0, WORD)), 1, 0, 0);
}

static void copy_on_thread(size_t index)
{
    seam_device *devices[] = {device, second_device()};
    seam_span from = seam_all(alloc(devices[index % 2], 64 * KIB, SEAM_DEVICE_ONLY));
    seam_span to = seam_all(alloc(devices[1 - index % 2], 64 * KIB, SEAM_MIRROR));
    for (uint32_t round = 0; round < sized(3, 30, 1000); round++) {
        fill_words(from, round + 1000 * (uint32_t)index);
        OK(seam_copy(to, from));
        CHECK_WORDS(read_back(to), 16 * KIB, round + 1000 * (uint32_t)index, 0);
    }
}

static void both_ways_on_four_threads(void)
{
    second_device();
    on_threads(4, copy_on_thread);
}

static const test_case cases[] = {
    CASE(ordered_on_both, WRITABLE),
    CASE(the_hosts_bytes_skip_the_source_device, HOSTED),
    CASE(large_copy_crosses_each_link_once, ONCE),
    CASE(between_two_views_of_one_array, WRAPPED | WRITABLE),
    CASE(refusals_have_no_effect, ONCE),
    CASE(a_changed_file_refuses_the_whole_copy, ONCE),
    CASE(both_ways_on_four_threads, ONCE),
};
TOPIC(cross_copies, cases);
