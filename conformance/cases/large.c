// Sizes beyond the staging ring, beyond 32 bits, and beyond the device.
#include "harness/rig.h"

#include <inttypes.h>
#include <stdio.h>

// Far faster than a loop over bytes: the pattern repeats, so it is compared with itself.
static void check_pattern(const unsigned char *bytes, size_t size)
{
    CHECK_BYTES(bytes, pattern(251), 251);
    CHECK_BYTES(bytes + 251, bytes, size - 251);
}

static void round_trip(size_t size, seam_flags flags)
{
    unsigned char *from = guarded_pages(size + 1) + 1, *to = guarded_pages(size);
    write_pattern(from, size);
    seam_buffer *source = wrap(device, from, size, flags), *target = wrap(device, to, size, flags);
    start_counting();
    OK(seam_copy(seam_all(target), seam_all(source)));
    finish();
    check_pattern(to, size);
    CHECK_EQ(uploaded(), size);
    CHECK_EQ(downloaded(), size);
    CHECK_AT_MOST(seam_device_stat(device, SEAM_STAT_STAGING_BYTES), 256 * MIB);
}

static size_t beyond_the_ring(void)
{
    size_t size = sized(9 * MIB, 150 * MIB, 600 * MIB) + 13;
    uint64_t most = seam_device_limit(device, SEAM_LIMIT_BUFFER_SIZE) - 4 * page;
    return size < most ? size : (size_t)most;
}

static void staged_round_trip(void)
{
    round_trip(beyond_the_ring(), SEAM_MIRROR);
}

static void pinned_round_trip(void)
{
    round_trip(beyond_the_ring() / 4, SEAM_MIRROR | SEAM_PIN);
}

static void check_limit_is_named(seam_status status)
{
    char limit[24];
    snprintf(limit, sizeof limit, "%" PRIu64, seam_device_limit(device, SEAM_LIMIT_BUFFER_SIZE));
    check_status(SITE("a buffer above the limit"), status, SEAM_ERROR_LIMIT, limit);
}

static size_t past_the_limit(void)
{
    uint64_t limit = seam_device_limit(device, SEAM_LIMIT_BUFFER_SIZE);
    if (limit > (SIZE_MAX > UINT32_MAX ? (uint64_t)1 << 40 : SIZE_MAX / 3))
        skip_case("the device's largest buffer is near the size of the address space");
    return (size_t)limit + 1;
}

#define PAST_THE_LIMIT(call) (plant_stale_error(), note("%s", #call), check_limit_is_named(call))

// The wrapped memory faults when it is touched, so the refusal must come first.
static void device_limit(void)
{
    size_t size = past_the_limit();
    uint64_t taken = seam_device_stat(device, SEAM_STAT_DEVICE_BYTES);
    seam_buffer *made;
    if (current->wrapped) {
        char *data = map_file(-1, size + page, MAPPED_RESERVED);
        PAST_THE_LIMIT(seam_buffer_wrap(device, data + current->skew, size, current->flags, &made));
    } else {
        PAST_THE_LIMIT(seam_buffer_alloc(device, size, current->flags, &made));
        PAST_THE_LIMIT(seam_buffer_alloc(device, SIZE_MAX, current->flags, &made));
    }
    CHECK(!made);
    CHECK_AT_MOST(seam_device_stat(device, SEAM_STAT_DEVICE_BYTES), taken);
}

static void a_file_past_the_limit(void)
{
    size_t size = past_the_limit();
    temp_file *file = make_file("head", 4);
    // All but its first bytes are a hole, which takes no room.
    if (!resize_file(file->fd, size))
        skip_case("a file of %zu bytes cannot be made here", size);
    seam_buffer *made;
    PAST_THE_LIMIT(seam_buffer_load(device, file->path, 0, SEAM_TO_END, 0, &made));
    PAST_THE_LIMIT(seam_buffer_load(device, file->path, 0, size, SEAM_MIRROR, &made));
    PAST_THE_LIMIT(seam_buffer_load_fd(device, file->fd, 0, SEAM_TO_END, 0, &made));
    PAST_THE_LIMIT(seam_buffer_import_dmabuf(device, file->fd, size, 0, &made));
    note("a part of the file");
    keep(seam_buffer_load(device, file->path, 0, 4, 0, &made), &made);
    seam_span sum = seam_all(queue_sum(seam_all(made)));
    finish();
    CHECK_BYTES(peek(sum), "head", 4);
}

static unsigned char *huge_bytes;
static size_t huge_size;

static void use_huge_buffer(void)
{
    size_t size = huge_size, far = ((size_t)1 << 31) * 2 + 8;
    unsigned char *data = huge_bytes;
    seam_buffer *buffer;
    note("%zu bytes", size);
    seam_status status = seam_buffer_wrap(device, data, size, SEAM_MIRROR, &buffer);
    if (size > seam_device_limit(device, SEAM_LIMIT_BUFFER_SIZE)) {
        check_limit_is_named(status);
        return;
    }
    keep(status, &buffer);
    write_pattern(data, size);
    seam_span all = seam_all(buffer), tail = seam_range(buffer, size - page, page);
    seam_arg arg = seam_writes(all);
    seam_binding binding;
    seam_scope *scope;
    // A scope makes the whole buffer go up and come down, at any binding size.
    OK(seam_native_begin(device, &arg, 1, &binding, &scope));
    OK(seam_native_end(scope));
    unsigned char *want = pattern(page + 251) + tail.offset % 251;
    CHECK_BYTES(device_view(tail), want, page);
    finish();
    check_pattern(data, size);

    fill_words(all, 0x01020304);
    if (far < size)
        fill_words(seam_range(buffer, far, WORD), 77);
    finish();
    if (far < size) {
        CHECK_WORDS(data + far, 1, 77, 0);
        memcpy(data + far, data, WORD);
    }
    CHECK_WORDS(data, 3, 0x01020304, 0);
    CHECK_BYTES(data + WORD, data, size - WORD);
}

static void four_gibibytes(void)
{
    const uint64_t four = (uint64_t)4 << 30, sizes[] = {four - 4, four, four + page};
    if (options.size != SIZE_HEAVY || SIZE_MAX == UINT32_MAX || sm_physical_memory() < 3 * four)
        skip_case("this takes --heavy, 64 bits and a machine with 12 GiB of memory");
    if (seam_device_limit(device, SEAM_LIMIT_BUFFER_SIZE) < sizes[0])
        skip_case("the device's largest buffer is below 4 GiB");
    huge_bytes = guarded_pages((size_t)four + page);
    for (size_t i = 0; i < COUNT(sizes); i++) {
        huge_size = (size_t)sizes[i];
        verdict result = attempt(use_huge_buffer);
        OK(seam_device_trim(device));
        if (result.outcome != PASSED)
            check_failed(SITE("at"), "%s", result.message);
    }
}

static const test_case cases[] = {
    CASE(staged_round_trip, ONCE),     CASE(pinned_round_trip, ONCE), CASE(device_limit, ANY),
    CASE(a_file_past_the_limit, ONCE), CASE(four_gibibytes, ONCE),
};
TOPIC(large, cases);
