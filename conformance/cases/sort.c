// Sorting, against qsort.
#include "harness/arrays.h"

typedef struct trial {
    size_t capacity;
    uint32_t count, mask, bits; // a key is random within `mask`, and has `bits` set
    size_t lead;                // words before the keys
} trial;

static int compare(const void *a, const void *b)
{
    uint32_t left = *(const uint32_t *)a, right = *(const uint32_t *)b;
    return (left > right) - (left < right);
}

static size_t drop_repeats(uint32_t *keys, size_t count)
{
    size_t kept = 0;
    for (size_t i = 0; i < count; i++)
        if (kept == 0 || keys[i] != keys[kept - 1])
            keys[kept++] = keys[i];
    return kept;
}

static void check_sort(trial t, bool unique)
{
    note("%u of %zu keys, mask %x, unique %d", t.count, t.capacity, t.mask, unique);
    // The count lies behind the keys, in the same buffer.
    size_t total = t.lead + t.capacity + 1;
    array data = new_array(total, unique ? SEAM_MIRROR : 0);
    uint64_t state = total;
    for (size_t i = 0; i < total; i++) {
        state = state * 6364136223846793005U + 1442695040888963407U;
        uint32_t key = i % 97 == 5 ? UINT32_MAX : i % 97 == 6 ? 0 : (uint32_t)(state >> 32);
        data.at[i] = (key & t.mask) | t.bits;
    }
    data.at[total - 1] = t.count;
    uint32_t *want = memcpy(heap(total * 4), data.at, total * 4);
    size_t counted = t.count < t.capacity ? t.count : t.capacity, kept = counted;
    qsort(want + t.lead, counted, 4, compare);
    if (unique) {
        kept = drop_repeats(want + t.lead, counted);
        want[total - 1] = (uint32_t)kept;
    }

    OK((unique ? seam_sort_unique : seam_sort)(seam_range(data.buffer, t.lead * 4, t.capacity * 4),
                                               seam_range(data.buffer, (total - 1) * 4, 4)));
    OK(seam_finish(device));
    CHECK_BYTES(data.at, want, (t.lead + kept) * 4);
    size_t rest = t.lead + counted;
    CHECK_BYTES(data.at + rest, want + rest, (total - rest) * 4);
}

static void check_both(trial t)
{
    check_sort(t, false);
    check_sort(t, true);
}

static void few_keys(void)
{
    check_both((trial){0, 5, UINT32_MAX, 0, 0});
    check_both((trial){9, 0, UINT32_MAX, 0, 0});
    check_both((trial){1, 1, UINT32_MAX, 0, 0});
    check_both((trial){200, 77, UINT32_MAX, 0, 3});
}

static void keys_around_the_end_of_a_tile(void)
{
    for (uint32_t count = 1919; count <= 1921; count++)
        check_sort((trial){4000, count, 0x80010307, 0, 0}, count != 1920);
}

static void equal_keys(void)
{
    check_both((trial){4001, 4001, 0, UINT32_MAX, 0});
    check_sort((trial){4001, 3999, 0, 0, 0}, true);
}

static void a_count_above_the_length_is_clamped(void)
{
    check_both((trial){333, UINT32_MAX, 0xFF0000FF, 0, 1});
}

static void many_keys(void)
{
    uint32_t count = (uint32_t)sized(100003, 100003, 16777259);
    check_sort((trial){count, count, UINT32_MAX, 0, 0}, false);
    check_sort((trial){count, count - 1234, 0xC1830F0F, 0, 0}, true);
}

static void bad_spans_are_refused(void)
{
    array data = new_array(8, 0), count = new_array(1, 0);
    REFUSED(seam_sort(seam_range(data.buffer, 0, 7), count.all), SEAM_ERROR_INVALID, "7 bytes");
    REFUSED(seam_sort(count.all, data.all), SEAM_ERROR_INVALID, "count 32");
    REFUSED(seam_sort(data.all, seam_range(data.buffer, 4, 4)), SEAM_ERROR_OVERLAP, "overlap");
    REFUSED(seam_sort_unique(count.all, count.all), SEAM_ERROR_OVERLAP, "count");
}

static const test_case cases[] = {
    CASE(few_keys, ONCE),   CASE(keys_around_the_end_of_a_tile, ONCE),
    CASE(equal_keys, ONCE), CASE(a_count_above_the_length_is_clamped, ONCE),
    CASE(many_keys, ONCE),  CASE(bad_spans_are_refused, ONCE),
};
TOPIC(sort, cases);
