// The write tracker on the running kernel. Skipped where the kernel lacks it.
#include "unit.h"

#include "base/numbers.h"
#include "base/tracker.h"
#include "base/tracker_zone.h"
#include "os/pages.h"
#include "os/write_watch.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#define PAGES 16
#define ALL ((1u << PAGES) - 1)
#define BIT(page_number) (1u << (page_number))

static size_t page;

static unsigned char *map(void *where, size_t size, int flags, int fd)
{
    void *data = mmap(where, size, PROT_READ | PROT_WRITE, flags | (where ? MAP_FIXED : 0), fd, 0);
    assert_true(data != MAP_FAILED);
    return data;
}

static unsigned char *map_private(size_t size)
{
    return map(NULL, size, MAP_PRIVATE | MAP_ANONYMOUS, -1);
}

static size_t collect_bytes(sm_region *region)
{
    sm_ranges written = {0};
    size_t bytes = sm_tracker_collect(region, &written) ? written.bytes : SIZE_MAX;
    sm_ranges_free(&written);
    return bytes;
}

// One bit for each written page of a small region that starts on a page.
static unsigned collect(sm_region *region)
{
    sm_ranges written = {0};
    assert_true(sm_tracker_collect(region, &written));
    unsigned bits = 0;
    for (sm_range window = {0, SIZE_MAX}, part; sm_ranges_next(&written, &window, &part);)
        bits |= BIT(sm_divide_up(part.end, page)) - BIT(part.begin / page);
    sm_ranges_free(&written);
    return bits;
}

// Watches, and takes the first report, which is of everything.
static sm_region *watch(void *data, size_t size)
{
    const char *problem;
    sm_region *region = sm_tracker_watch(data, size, &problem);
    assert_non_null(region);
    assert_int_equal(collect_bytes(region), size);
    return region;
}

// Each test gets PAGES untouched pages, watched.
static unsigned char *data;
static sm_region *region;

static int set_up(void **state)
{
    (void)state;
    data = map_private(PAGES * page);
    region = watch(data, PAGES * page);
    return 0;
}

static int tear_down(void **state)
{
    (void)state;
    sm_tracker_unwatch(region);
    return munmap(data, PAGES * page);
}

#define TEST(name) static void name(__attribute__((unused)) void **state)

TEST(sees_each_store_once_and_no_load)
{
    assert_int_equal(collect(region), 0);
    for (int round = 0; round < 3; round++) {
        data[3 * page] = data[5 * page] + 1;
        data[PAGES * page - 1] = 1;
        assert_int_equal(collect(region), BIT(3) | BIT(PAGES - 1));
        assert_int_equal(collect(region), 0);
    }
    data[5 * page] = 1;
    assert_int_equal(collect(region), BIT(5));
}

TEST(sees_a_system_call_write)
{
    int ends[2];
    assert_int_equal(pipe(ends), 0);
    assert_int_equal(write(ends[1], "ab", 2), 2);
    assert_int_equal(read(ends[0], data + 2 * page - 1, 2), 2);
    assert_int_equal(collect(region), BIT(1) | BIT(2));
    close(ends[0]);
    close(ends[1]);
}

TEST(always_reports_partial_pages)
{
    sm_region *ragged = watch(data + page - 10, 3 * page + 30), *tiny = watch(data + 8, 100);
    assert_int_equal(collect_bytes(ragged), 30);
    data[2 * page] = 1;
    assert_int_equal(collect_bytes(ragged), page + 30);
    assert_int_equal(collect_bytes(tiny), 100);
    sm_tracker_unwatch(ragged);
    sm_tracker_unwatch(tiny);
}

TEST(tracks_the_stack)
{
    size_t size = 2 * page;
    unsigned char frame[3 * size];
    unsigned char *start = frame + (sm_round_up((uintptr_t)frame, page) - (uintptr_t)frame);
    sm_region *local = watch(start, size);
    start[page] = 1;
    assert_int_equal(collect(local), BIT(1));
    sm_tracker_unwatch(local);
}

TEST(tells_every_region_that_shares_a_page)
{
    sm_region *twin = watch(data, PAGES * page);
    data[4 * page] = 1;
    sm_region *part = watch(data + 4 * page, 4 * page);
    data[6 * page] = 1;
    assert_int_equal(collect(twin), BIT(4) | BIT(6));
    sm_tracker_unwatch(twin);
    assert_int_equal(collect(part), BIT(2));
    assert_int_equal(collect(region), BIT(4) | BIT(6));

    sm_tracker_unwatch(region);
    region = NULL;
    data[7 * page] = 1;
    assert_int_equal(collect(part), BIT(3));
    sm_tracker_unwatch(part);
}

TEST(overlapping_regions_agree_with_a_model)
{
    struct {
        sm_region *region;
        unsigned first, count, written;
    } slots[24] = {0};
    uint64_t seed = 1;
    for (int step = 0; step < 5000; step++) {
        size_t written = random_below(&seed, PAGES), i = random_below(&seed, SM_COUNT(slots));
        data[written * page]++;
        for (size_t k = 0; k < SM_COUNT(slots); k++)
            slots[k].written |= BIT(written);
        if (slots[i].region && step % 3) {
            assert_int_equal(collect(slots[i].region),
                             slots[i].written >> slots[i].first & (BIT(slots[i].count) - 1));
        } else {
            sm_tracker_unwatch(slots[i].region);
            slots[i].first = (unsigned)random_below(&seed, PAGES);
            slots[i].count = 1 + (unsigned)random_below(&seed, PAGES - slots[i].first);
            slots[i].region = watch(data + slots[i].first * page, slots[i].count * page);
        }
        slots[i].written = 0;
    }
    for (size_t i = 0; i < SM_COUNT(slots); i++)
        sm_tracker_unwatch(slots[i].region);
}

TEST(hides_its_own_stores_and_nothing_else)
{
    sm_region *twin = watch(data, PAGES * page);
    sm_range stored = {2 * page + 8, 8 * page};
    data[3 * page] = 1;
    sm_tracker_begin_store(region, stored);
    memset(data + stored.begin, 2, 4 * page); // the rest stands for DMA, which touches no page
    data[2 * page] = data[9 * page] = 1;
    sm_tracker_end_store(region, stored);
    data[5 * page] = 1;
    assert_int_equal(collect(region), BIT(2) | BIT(3) | BIT(5) | BIT(9));
    assert_int_equal(collect(twin), (BIT(8) - BIT(2)) | BIT(9));
    sm_tracker_unwatch(twin);
}

// Writes each page once, so a write that is lost is never made good by a later one.
#define RACED_PAGES 2000
static atomic_bool writer_done;

static void *write_pages(void *block)
{
    for (size_t i = 0; i < RACED_PAGES; i++)
        atomic_store((atomic_uchar *)block + i * page, 1);
    writer_done = true;
    return NULL;
}

TEST(loses_no_write_of_another_thread)
{
    // Regions this small never rest, which would hide a loss.
    sm_region *regions[RACED_PAGES / PAGES];
    unsigned char *block = map_private(RACED_PAGES * page), copy[RACED_PAGES] = {0};
    for (size_t i = 0; i < SM_COUNT(regions); i++)
        regions[i] = watch(block + i * PAGES * page, PAGES * page);
    pthread_t writer;
    assert_int_equal(pthread_create(&writer, NULL, write_pages, block), 0);
    for (bool last = false; !last;) {
        last = writer_done;
        for (size_t i = 0; i < SM_COUNT(regions); i++)
            for (size_t k = i * PAGES, bits = collect(regions[i]); bits; k++, bits >>= 1)
                if (bits & 1)
                    copy[k] = atomic_load((atomic_uchar *)block + k * page);
    }
    pthread_join(writer, NULL);
    assert_null(memchr(copy, 0, sizeof copy));
    for (size_t i = 0; i < SM_COUNT(regions); i++)
        sm_tracker_unwatch(regions[i]);
    munmap(block, RACED_PAGES * page);
}

static void passes_in_child(pid_t child, bool (*check)(void))
{
    if (child == 0)
        _exit(check() ? 0 : 1);
    int status;
    assert_int_equal(waitpid(child, &status, 0), child);
    assert_int_equal(status, 0);
}

static bool child_tracks_for_itself(void)
{
    const char *problem;
    bool ok = collect_bytes(region) == SIZE_MAX;
    sm_region *own = sm_tracker_watch(data, PAGES * page, &problem);
    ok &= collect_bytes(region) == SIZE_MAX;
    sm_tracker_begin_store(region, (sm_range){0, PAGES * page});
    sm_tracker_end_store(region, (sm_range){0, PAGES * page});
    sm_tracker_unwatch(region);
    ok &= own && collect_bytes(own) == PAGES * page;
    data[0] = 1;
    return ok && collect_bytes(own) == page;
}

TEST(a_child_leaves_the_parent_alone)
{
    data[7 * page] = 1;
    passes_in_child(fork(), child_tracks_for_itself);
#if defined(__GLIBC__) && __GLIBC_MINOR__ >= 34
    passes_in_child(_Fork(), child_tracks_for_itself); // runs no fork handlers
#endif
    data[8 * page] = 1;
    assert_int_equal(collect(region), BIT(7) | BIT(8));
}

static bool child_obeys_the_switch(void)
{
    const char *problem;
    setenv("MEMSEAM_TRACKING", "0", 1);
    return !sm_tracker_watch(data, page, &problem) && problem == sm_tracker_problem() &&
           strstr(problem, "MEMSEAM_TRACKING");
}

TEST(can_be_turned_off)
{
    passes_in_child(fork(), child_obeys_the_switch);
}

TEST(survives_a_new_mapping)
{
    map(data + 4 * page, page, MAP_PRIVATE | MAP_ANONYMOUS, -1);
    assert_int_equal(collect(region), ALL);
    data[4 * page] = 1;
    assert_int_equal(collect(region), BIT(4));
    map(data + 4 * page, page, MAP_SHARED | MAP_ANONYMOUS, -1);
    assert_int_equal(collect_bytes(region), SIZE_MAX);
    assert_int_equal(collect_bytes(region), SIZE_MAX);
}

TEST(refuses_shared_and_file_mappings)
{
    sm_write_watch watch;
    assert_null(sm_write_watch_open(&watch));
    FILE *file = tmpfile();
    assert_int_equal(ftruncate(fileno(file), (off_t)page), 0);
    const int kinds[] = {MAP_SHARED | MAP_ANONYMOUS, MAP_SHARED, MAP_PRIVATE};
    for (size_t i = 0; i < SM_COUNT(kinds); i++) {
        unsigned char *block = map_private(3 * page);
        map(block + page, page, kinds[i], kinds[i] & MAP_ANONYMOUS ? -1 : fileno(file));
        const char *problem;
        assert_null(sm_tracker_watch(block, 3 * page, &problem));
        assert_non_null(strstr(problem, "private anonymous"));
        size_t start = (uintptr_t)block;
        assert_ptr_equal(sm_write_watch_enrol(&watch, (sm_page_run){start, start + 3 * page}),
                         problem);
        assert_null(sm_write_watch_enrol(&watch, (sm_page_run){start, start + page}));
        assert_null(sm_tracker_watch(block, page, &problem));
        assert_non_null(strstr(problem, "another userfaultfd"));
        munmap(block, 3 * page);
    }
    fclose(file);
}

static void add_size(void *total, sm_page_run pages)
{
    *(size_t *)total += pages.end - pages.begin;
}

static size_t scan_bytes(const sm_write_watch *watch, sm_page_run pages)
{
    size_t total = 0;
    assert_true(sm_write_watch_scan(watch, pages, add_size, &total));
    return total;
}

// With the scan that this kernel needs, and with the one for kernels that hide holes.
TEST(sees_discarded_pages)
{
    sm_write_watch watch;
    assert_null(sm_write_watch_open(&watch));
    for (int round = 0; round < 2; round++, watch.hides_holes = true) {
        sm_pages block;
        assert_true(sm_pages_alloc(8 * SM_MIB, 2 * SM_MIB, &block));
        memset(block.data, 1, 6 * SM_MIB);
        sm_page_run pages = {(uintptr_t)block.data, (uintptr_t)block.data + block.size};
        assert_null(sm_write_watch_enrol(&watch, pages));
        assert_int_equal(scan_bytes(&watch, pages), block.size);
        assert_int_equal(madvise(block.data + page, page, MADV_DONTNEED), 0);
        assert_int_equal(madvise(block.data + 2 * SM_MIB, 2 * SM_MIB, MADV_DONTNEED), 0);
        assert_int_equal(scan_bytes(&watch, pages), 2 * SM_MIB + page);
        assert_int_equal(scan_bytes(&watch, pages), 0);
        sm_pages_free(&block);
    }
}

TEST(stops_short_of_the_limit_on_mappings)
{
    enum {
        TRIED = 12000
    };
    static sm_region *regions[TRIED];
    unsigned char *block = map_private(page * 2 * TRIED);
    const char *problem = NULL;
    size_t count = 0;
    while (count < TRIED &&
           (regions[count] = sm_tracker_watch(block + 2 * count * page, page, &problem)))
        count++;
    assert_int_equal(count + 1, 10000);
    assert_non_null(strstr(problem, "mappings"));
    while (count > 0)
        sm_tracker_unwatch(regions[--count]);
    sm_tracker_unwatch(watch(block, page));
    munmap(block, page * 2 * TRIED);
}

static void write_every(size_t stride, unsigned char *block, size_t size)
{
    for (size_t at = 0; at < size; at += stride * page)
        block[at]++;
}

TEST(a_tiny_region_never_rests)
{
    write_every(1, data, PAGES * page);
    assert_int_equal(collect(region), ALL);
    assert_int_equal(sm_tracker_resting(region), 0);
    assert_int_equal(collect(region), 0);
}

TEST(a_dense_zone_rests_and_wakes)
{
    size_t size = 2 * SM_ZONE_SIZE;
    unsigned char *block = map_private(size);
    sm_region *large = watch(block, size), *twin = watch(block, size);
    for (int frame = 0; frame < 40; frame++) {
        write_every(1, block, SM_ZONE_SIZE);
        block[size - 1]++;
        assert_int_equal(collect_bytes(large), SM_ZONE_SIZE + page);
        assert_int_equal(collect_bytes(twin), SM_ZONE_SIZE + page);
        assert_int_equal(sm_tracker_resting(large), SM_ZONE_SIZE);
    }
    // Results that come home every frame must not keep it resting.
    sm_tracker_unwatch(twin);
    for (int frame = 0; sm_tracker_resting(large) > 0; frame++) {
        assert_true(frame < 60);
        sm_tracker_begin_store(large, (sm_range){0, size});
        write_every(1, block, size);
        sm_tracker_end_store(large, (sm_range){0, size});
        assert_int_equal(collect_bytes(large), SM_ZONE_SIZE);
    }
    write_every(2, block, 4 * page);
    assert_int_equal(collect_bytes(large), 2 * page);
    sm_tracker_unwatch(large);
    munmap(block, size);
}

TEST(reports_more_runs_than_one_call_returns)
{
    size_t size = 4096 * 32 * page;
    unsigned char *block = map_private(size);
    sm_region *large = watch(block, size);
    write_every(32, block, size);
    assert_int_equal(collect_bytes(large), size / 32);
    assert_int_equal(collect_bytes(large), 0);
    sm_tracker_unwatch(large);
    munmap(block, size);
}

#define CASE(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void)
{
    const char *problem = sm_tracker_problem();
    if (problem) {
        printf("No write tracking: %s.\n", problem);
        return strstr(problem, "failed its test") ? EXIT_FAILURE : EXIT_SKIPPED;
    }
    page = sm_page_size();
    const struct CMUnitTest tests[] = {
        CASE(sees_each_store_once_and_no_load),
        CASE(sees_a_system_call_write),
        CASE(always_reports_partial_pages),
        CASE(tracks_the_stack),
        CASE(tells_every_region_that_shares_a_page),
        CASE(overlapping_regions_agree_with_a_model),
        CASE(hides_its_own_stores_and_nothing_else),
        CASE(loses_no_write_of_another_thread),
        CASE(a_child_leaves_the_parent_alone),
        CASE(can_be_turned_off),
        CASE(survives_a_new_mapping),
        CASE(refuses_shared_and_file_mappings),
        CASE(sees_discarded_pages),
        CASE(stops_short_of_the_limit_on_mappings),
        CASE(a_tiny_region_never_rests),
        CASE(a_dense_zone_rests_and_wakes),
        CASE(reports_more_runs_than_one_call_returns),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
