// A buffer is placed as its flags ask, and says how and why.
#include "harness/rig.h"

static void flags_are_obeyed(void)
{
    seam_buffer *buffer = make(2 * page, NULL);
    seam_placement placement = seam_buffer_placement(buffer);
    if (current->flags & SEAM_MIRROR)
        CHECK_EQ(placement, SEAM_PLACED_MIRRORED);
    else if (current->flags & SEAM_IN_PLACE)
        CHECK_EQ(placement, SEAM_PLACED_SHARED);
    else if (current->flags & SEAM_DEVICE_ONLY)
        CHECK_EQ(placement, SEAM_PLACED_DEVICE);
    else
        CHECK_BETWEEN(placement, SEAM_PLACED_SHARED, SEAM_PLACED_MIRRORED);
    if (current->flags & (SEAM_MIRROR | SEAM_DEVICE_ONLY))
        CHECK_EQ(seam_buffer_reason(buffer), SEAM_REASON_REQUESTED);
    CHECK(seam_buffer_reason(buffer) != 0);
    CHECK(strstr(seam_buffer_explain(buffer), seam_placement_name(placement)));
    CHECK_EQ(seam_buffer_flags(buffer), current->flags);
    CHECK_EQ(seam_buffer_size(buffer), 2 * page);
    CHECK(seam_buffer_device(buffer) == device);
    CHECK_EQ(seam_device_stat(device, SEAM_STAT_BUFFERS), 1);
}

static void aligned_pages(void)
{
    size_t size = 4 * page;
    unsigned char *data = guarded_pages(size);
    seam_buffer *buffer = wrap(device, data, size, 0);
    note("%.150s", seam_buffer_explain(buffer));
    if (options.placement)
        CHECK_EQ(seam_buffer_placement(buffer), options.placement);
    start_counting();
    add_to(seam_all(buffer), 3);
    finish();
    CHECK_WORDS(data, size / WORD, 3, 0);
    size_t moved = seam_buffer_placement(buffer) == SEAM_PLACED_SHARED ? 0 : size;
    CHECK_EQ(uploaded(), moved);
    CHECK_EQ(downloaded(), moved);
    CHECK_EQ(realigned(), 0);
}

// What is shared by default can be demanded, and what is refused is mirrored by default.
static void in_place_or_the_reason(void)
{
    static const size_t skews[] = {0, 1, 4, 64};
    unsigned char *data = guarded_pages(2 * page);
    for (size_t i = 0; i < COUNT(skews); i++) {
        seam_buffer *buffer = wrap(device, data + skews[i], page, 0);
        bool shared = seam_buffer_placement(buffer) == SEAM_PLACED_SHARED;
        release(buffer);
        plant_stale_error();
        seam_status status =
            seam_buffer_wrap(device, data + skews[i], page, SEAM_IN_PLACE, &buffer);
        if (status != SEAM_OK && !shared) {
            check_status(SITE("SEAM_IN_PLACE"), status, SEAM_ERROR_NOT_SHARED, "SEAM_IN_PLACE");
            continue;
        }
        CHECK_EQ(seam_buffer_placement(keep(status, &buffer)), SEAM_PLACED_SHARED);
        release(buffer);
    }
}

static void limits_are_usable(void)
{
    uint64_t alignment = seam_device_limit(device, SEAM_LIMIT_BINDING_ALIGNMENT);
    CHECK(alignment && !(alignment & (alignment - 1)));
    CHECK_BETWEEN(seam_device_limit(device, SEAM_LIMIT_BINDING_SIZE), MIB,
                  seam_device_limit(device, SEAM_LIMIT_BUFFER_SIZE));
    CHECK(seam_device_limit(device, SEAM_LIMIT_ARGUMENTS) >= 4);
    CHECK(seam_device_limit(device, SEAM_LIMIT_VALUE_BYTES) >= 128);
    CHECK(seam_device_limit(device, SEAM_LIMIT_GROUP_THREADS) >= 64);
    for (seam_limit axis = SEAM_LIMIT_GROUPS_X; axis <= SEAM_LIMIT_GROUPS_Z; axis++)
        CHECK(seam_device_limit(device, axis) >= 65535);
}

static const test_case cases[] = {
    CASE(flags_are_obeyed, ANY),
    CASE(aligned_pages, ONCE),
    CASE(in_place_or_the_reason, ONCE),
    CASE(limits_are_usable, ONCE),
};
TOPIC(placement, cases);
