// The range set against a bitmap. Its source is included so that its allocations can be refused.
#include "unit.h"

#include <stdbool.h>
#include <stdlib.h>
#include <time.h>

static bool out_of_memory;

static void *fallible_realloc(void *block, size_t size)
{
    return out_of_memory ? NULL : realloc(block, size);
}

#define realloc fallible_realloc
#include "base/ranges.c" // NOLINT(bugprone-suspicious-include)
#undef realloc

enum {
    SPACE = 20000
};

typedef struct pair {
    sm_ranges set;
    bool bits[SPACE];
    uint64_t seed;
} pair;

static void check_window(const pair *both, sm_range window)
{
    size_t at = window.begin, count = 0, bytes = 0;
    sm_range parts[7], left = window;
    for (size_t taken; (taken = sm_ranges_take(&both->set, &left, parts, SM_COUNT(parts)));) {
        for (size_t i = 0; i < taken; i++, count++) {
            while (at < window.end && !both->bits[at])
                at++;
            assert_int_equal(parts[i].begin, at);
            while (at < window.end && both->bits[at])
                at++, bytes++;
            assert_int_equal(parts[i].end, at);
            assert_true(parts[i].begin < parts[i].end);
        }
    }
    assert_null(memchr(both->bits + at, true, window.end - at));
    if (sm_range_size(window) == SPACE) {
        assert_int_equal(both->set.count, count);
        assert_int_equal(both->set.bytes, bytes);
    }
}

// Mostly a few bytes or none, and now and then enough to span several leaves.
static sm_range random_range(pair *both)
{
    size_t begin = random_below(&both->seed, SPACE);
    size_t size = random_below(&both->seed, random_below(&both->seed, 700) ? 4 : SPACE / 3);
    return (sm_range){begin, SM_MIN(begin + size, SPACE)};
}

static bool change(pair *both, size_t percent_added)
{
    sm_range range = random_range(both);
    bool add = random_below(&both->seed, 100) < percent_added;
    bool done = (add ? sm_ranges_add : sm_ranges_remove)(&both->set, range);
    if (done)
        memset(both->bits + range.begin, add, sm_range_size(range));
    return done;
}

static void agrees_with_a_bitmap(void **state)
{
    (void)state;
    pair both = {.seed = 1};
    size_t most = 0;
    for (size_t round = 0; round < 1200; round++) {
        for (int i = 0; i < 300; i++)
            assert_true(change(&both, round / 100 % 3 * 45 + 5));
        check_window(&both, (sm_range){0, SPACE});
        check_window(&both, random_range(&both));
        assert_true(both.set.last_leaf <= both.set.count / (LEAF_SIZE / 4));
        most = SM_MAX(most, both.set.count);
        if (round % 170 == 169) {
            sm_range range = random_range(&both);
            sm_ranges_reset(&both.set, range);
            memset(both.bits, false, SPACE);
            memset(both.bits + range.begin, true, sm_range_size(range));
        }
    }
    assert_true(most > 8 * LEAF_SIZE);
    sm_ranges_free(&both.set);
}

static void reserved_changes_succeed_and_refused_ones_change_nothing(void **state)
{
    (void)state;
    size_t refused = 0;
    for (uint64_t seed = 0; seed < 100; seed++) {
        pair both = {.seed = seed};
        for (size_t limit = 4; limit < 2000; limit *= 4) {
            size_t changes = random_below(&both.seed, limit);
            assert_true(sm_ranges_reserve(&both.set, changes));
            out_of_memory = true;
            while (changes--)
                assert_true(change(&both, 80));
            for (size_t i = 0; i < limit; i++)
                refused += !change(&both, 80);
            out_of_memory = false;
            check_window(&both, (sm_range){0, SPACE});
        }
        assert_false(sm_ranges_reserve(&both.set, SIZE_MAX));
        sm_ranges_free(&both.set);
    }
    assert_true(refused > 0);
}

static void a_small_set_needs_no_memory_and_can_move(void **state)
{
    (void)state;
    sm_ranges set = {0};
    out_of_memory = true;
    assert_true(sm_ranges_add(&set, (sm_range){0, SIZE_MAX}));
    assert_true(sm_ranges_remove(&set, (sm_range){10, 20}));
    assert_true(sm_ranges_reserve(&set, 1));
    out_of_memory = false;

    sm_ranges moved = set;
    memset(&set, 0xff, sizeof set);
    sm_range window = {5, SIZE_MAX}, part = {0};
    assert_true(sm_ranges_next(&moved, &window, &part));
    assert_true(part.begin == 5 && part.end == 10);
    assert_true(sm_ranges_next(&moved, &window, &part));
    assert_true(part.begin == 20 && part.end == SIZE_MAX);
    assert_false(sm_ranges_next(&moved, &window, &part));
    sm_ranges_free(&moved);
}

static double nanoseconds_per_insert(size_t count, size_t repeats)
{
    clock_t start = clock();
    for (uint64_t seed = 0; seed < repeats; seed++) {
        sm_ranges set = {0};
        uint64_t numbers = seed;
        for (size_t i = 0; i < count; i++) {
            size_t begin = 2 * random_below(&numbers, (size_t)1 << 30);
            sm_ranges_add(&set, (sm_range){begin, begin + 1});
        }
        assert_true(set.count > count - count / 100);
        sm_ranges_free(&set);
    }
    return (double)(clock() - start) / CLOCKS_PER_SEC * 1e9 / (double)(count * repeats);
}

// One sorted array would be several hundred times slower for each insert.
static void a_million_scattered_ranges_take_near_linear_time(void **state)
{
    (void)state;
    double few = nanoseconds_per_insert(3000, 50), many = nanoseconds_per_insert(1000000, 1);
    print_message("%.0f ns for each of 3,000 inserts, %.0f ns for each of 1,000,000\n", few, many);
    assert_true(many < 50 * few);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(agrees_with_a_bitmap),
        cmocka_unit_test(reserved_changes_succeed_and_refused_ones_change_nothing),
        cmocka_unit_test(a_small_set_needs_no_memory_and_can_move),
        cmocka_unit_test(a_million_scattered_ranges_take_near_linear_time),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
