// Host and device see each other's latest bytes.
#include "harness/rig.h"

#define EACH_BYTE 0x01010101u

static void unannounced_write(void)
{
    size_t size = sized(page + 400, 1280 * 720 * 4, 1280 * 720 * 4), edited = 1000003 % size;
    seam_buffer *in = make_words(size / WORD, 200 * EACH_BYTE, 0);
    seam_buffer *out = alloc(device, size, 0);
    unsigned char *want = (unsigned char *)words(size / WORD, 225 * EACH_BYTE, 0);
    add(seam_all(in), seam_all(out), 25 * EACH_BYTE);
    finish();
    CHECK_BYTES(peek(seam_all(out)), want, size);

    poke(seam_range(in, edited, 1), "\7");
    add(seam_all(in), seam_all(out), 25 * EACH_BYTE);
    finish();
    want[edited] = 32;
    CHECK_BYTES(peek(seam_all(out)), want, size);
}

static void first_contents_arrive(void)
{
    size_t count = page / WORD + 3;
    seam_buffer *in = make_words(count, 5, 3), *out = alloc(device, count * WORD, 0);
    add(seam_all(in), seam_all(out), 1);
    finish();
    CHECK_WORDS(peek(seam_all(out)), count, 6, 3);
    CHECK_WORDS(peek(seam_all(in)), count, 5, 3);
}

static void write_through_spans(void)
{
    size_t plane = 64 * 64 * sizeof(uint16_t);
    uint16_t one = 1, two = 2;
    seam_buffer *planes = make(3 * plane, NULL);
    OK(seam_fill(seam_range(planes, 0, plane), &one, sizeof one));
    OK(seam_fill(seam_range(planes, plane, 2 * plane), &two, sizeof two));
    finish();
    CHECK_WORDS(peek(seam_range(planes, 0, plane)), plane / WORD, 0x00010001, 0);
    CHECK_WORDS(peek(seam_range(planes, plane, 2 * plane)), 2 * plane / WORD, 0x00020002, 0);
}

static void sibling_spans(void)
{
    for (size_t first = 0; first < 2; first++) {
        seam_buffer *both = make(2000 * WORD, NULL), *sums[2];
        seam_span halves[] = {seam_range(both, 0, 4000), seam_range(both, 4000, 4000)};
        poke(halves[0], words(1000, 1, 0));
        poke(halves[1], words(1000, 2, 0));
        sums[first] = queue_sum(halves[first]);
        sums[!first] = queue_sum(halves[!first]);
        finish();
        CHECK_EQ(total(sums[0]), 1000);
        CHECK_EQ(total(sums[1]), 2000);
    }
}

static void false_sharing_claim(void)
{
    size_t count = sized(page, MIB, MIB) / WORD;
    seam_buffer *buffer = make_words(count, 1, 0);
    start_counting();
    add_to(seam_all(buffer), 1);
    finish();
    CHECK_WORDS(peek(seam_all(buffer)), count, 2, 0);
    poke(seam_all(buffer), words(count, 10, 0));
    add_to(seam_all(buffer), 1);
    finish();
    CHECK_WORDS(peek(seam_all(buffer)), count, 11, 0);
    if (seam_buffer_placement(buffer) == SEAM_PLACED_SHARED)
        CHECK_EQ(uploaded() + downloaded(), 0);
    else
        CHECK(uploaded() >= 2 * count * WORD && downloaded() >= 2 * count * WORD);
}

static void early_read(void)
{
    void *data;
    seam_buffer *x = make(1000 * WORD, NULL);
    keep_busy((double)sized(3, 10, 100));
    queue_ramp(seam_all(x), seam_grid1(1000));
    OK(seam_host_access(seam_all(x), SEAM_ACCESS_READ, &data));
    CHECK_WORDS(data, 1000, 0, 1);
}

static void write_access_keeps_results(void)
{
    void *data;
    seam_buffer *buffer = make_words(1024, 0, 1);
    add_to(seam_all(buffer), 100);
    OK(seam_host_access(seam_range(buffer, 40, 400), SEAM_ACCESS_WRITE, &data));
    CHECK_WORDS(data, 100, 110, 1);
    memset(data, 0, WORD);
    add_to(seam_all(buffer), 100);
    finish();
    uint32_t *want = words(1024, 200, 1);
    want[10] = 100;
    CHECK_BYTES(peek(seam_all(buffer)), want, 1024 * WORD);
}

// Work that only reads ends the permission to write, and not the one to read.
static void read_access_outlasts_write_access(void)
{
    void *reading, *writing;
    seam_span span = seam_all(make(256, NULL));
    for (uint32_t round = 0; round < 2; round++) {
        OK(seam_host_access(span, SEAM_ACCESS_WRITE, &writing));
        memcpy(writing, words(64, round, 1), 256);
        OK(seam_host_access(span, SEAM_ACCESS_READ, &reading));
        CHECK_WORDS(device_view(span), 64, round, 1);
        CHECK_WORDS(reading, 64, round, 1);
    }
}

static void unwritten_bytes_keep_their_value(void)
{
    seam_buffer *in = alloc(device, 64, 0), *out = make_words(1024, 0, 1);
    OK(try_add(seam_reads(seam_all(in)), seam_writes(seam_all(out)), 16, 9));
    finish();
    CHECK_WORDS(peek(seam_all(out)), 16, 9, 0);
    CHECK_WORDS(peek(seam_range(out, 64, 1008 * WORD)), 1008, 16, 1);
}

// The kernel stores to the pages here, as it does when another library downloads into them.
static void write_by_system_call(void)
{
    size_t size = 8 * page, count = page / WORD;
    temp_file *file = make_file(words(count, 77, 1), page);
    seam_buffer *buffer = make_words(size / WORD, 1, 0);
    for (int warm = 0; warm < 2; warm++) {
        CHECK_WORDS(device_view(seam_all(buffer)), size / WORD, 1, 0);
        finish();
    }
    unsigned char *data = seam_buffer_data(buffer);
    CHECK(read_at(file->fd, data + 3 * page, page, 0));
    CHECK_WORDS(device_view(seam_all(buffer)) + 3 * page, count, 77, 1);
}

// Dense frames may switch tracking off and sparse ones on again. No edit may fall between.
static void dense_and_sparse_frames(void)
{
    size_t size = 64 * page;
    unsigned char *want = pattern(size);
    seam_buffer *buffer = make(size, want);
    for (size_t frame = 0; frame < sized(24, 100, 400); frame++) {
        note("frame %zu", frame);
        size_t stride = frame % 50 < 4 ? page : size;
        for (size_t at = frame * 9973 % stride; at < size; at += stride) {
            want[at]++;
            poke(seam_range(buffer, at, 1), &want[at]);
        }
        CHECK_BYTES(device_view(seam_all(buffer)), want, size);
        finish();
    }
}

static void allocations_start_as_zeros(void)
{
    size_t size = 3 * page + 4;
    seam_buffer *used = make_words(size / WORD, 0xdeadbeef, 0);
    CHECK_WORDS(device_view(seam_all(used)), size / WORD, 0xdeadbeef, 0);
    finish();
    release(used);
    seam_buffer *again = make(size, NULL);
    CHECK_WORDS(device_view(seam_all(again)), size / WORD, 0, 0);
    finish();
    CHECK_WORDS(peek(seam_all(again)), size / WORD, 0, 0);
}

static void address_asked_for_late(void)
{
    seam_buffer *buffer = make(2 * page, NULL);
    fill_words(seam_range(buffer, 0, page), 3);
    finish();
    CHECK_WORDS(peek(seam_range(buffer, 0, page)), page / WORD, 3, 0);
    CHECK_WORDS(peek(seam_range(buffer, page, page)), page / WORD, 0, 0);
    poke(seam_range(buffer, page, page), words(page / WORD, 3, 0));
    CHECK_WORDS(device_view(seam_all(buffer)), 2 * page / WORD, 3, 0);
}

static void address_asked_for_during_work(void)
{
    seam_buffer *buffer = make(page, NULL);
    fill_words(seam_all(buffer), 3);
    OK(seam_submit(device, NULL));
    const void *data = seam_buffer_data(buffer);
    CHECK(data);
    finish();
    CHECK_WORDS(data, page / WORD, 3, 0);
    CHECK(seam_buffer_data(buffer) == data);
}

static const test_case cases[] = {
    CASE(unannounced_write, EDITABLE),
    CASE(first_contents_arrive, ANY),
    CASE(write_through_spans, WRITABLE),
    CASE(sibling_spans, ANY),
    CASE(false_sharing_claim, WRITABLE | HOSTED),
    CASE(early_read, WRITABLE | HOSTED),
    CASE(write_access_keeps_results, WRITABLE | HOSTED),
    CASE(read_access_outlasts_write_access, EDITABLE | HOSTED),
    CASE(unwritten_bytes_keep_their_value, WRITABLE),
    CASE(write_by_system_call, EDITABLE | PLAIN),
    CASE(dense_and_sparse_frames, TRACKED),
    CASE(allocations_start_as_zeros, ALLOCATED),
    CASE(address_asked_for_late, ALLOCATED | WRITABLE),
    CASE(address_asked_for_during_work, ALLOCATED | WRITABLE | PLAIN),
};
TOPIC(stale, cases);
