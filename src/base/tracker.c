// The process's write tracker. One rule keeps it right: a written page is either not armed, or in
// the `pending` set of every region that holds it. So whoever arms a page tells all those regions,
// under the one lock, and anyone may disarm a page at any time.
//
// Only the whole pages inside a region are watched. Ranges are addresses, except in the interface.
#include "base/tracker.h"

#include "base/environment.h"
#include "base/interval_tree.h"
#include "base/numbers.h"
#include "base/tracker_zone.h"
#include "os/pages.h"
#include "os/process.h"
#include "os/write_watch.h"

#include <stdlib.h>

// A region may split its mapping in three, and once a process has 65,530 mappings its own mmap and
// malloc begin to fail.
#define MOST_REGIONS 10000

struct sm_region {
    sm_interval entry; // its whole pages, if it has any
    sm_range bytes;
    sm_ranges pending; // written and armed again since the last collect
    uint64_t frame;    // collects so far
    size_t resting;
    unsigned epoch;
    sm_zone zones[];
};

static struct {
    unsigned epoch; // counts the times it was started: once in each process
    unsigned generation;
    long pid;
    const char *problem;
    sm_write_watch watch;
    sm_interval *index;
    size_t indexed;
} tracker;

// Returns whether this process has started the tracker. Inherited descriptors would scan the
// parent's memory and erase its bits. The process id gives away a fork that ran no handlers.
static bool enter(void)
{
    sm_process_enter(SM_LOCK_TRACKER);
    return tracker.generation == sm_process_generation() && tracker.pid == sm_process_id();
}

static void leave(void)
{
    sm_process_leave(SM_LOCK_TRACKER);
}

// Returns false for a region that a parent process made.
static bool enter_for(const sm_region *region)
{
    return enter() && region->epoch == tracker.epoch;
}

// A child does not close what it inherited, as it may have reused the numbers by now.
static void start(void)
{
    bool off = sm_environment_is_off("MEMSEAM_TRACKING");
    tracker.epoch++;
    tracker.generation = sm_process_generation();
    tracker.pid = sm_process_id();
    tracker.index = NULL;
    tracker.indexed = 0;
    tracker.problem =
        off ? "MEMSEAM_TRACKING=0 turns write tracking off" : sm_write_watch_open(&tracker.watch);
}

const char *sm_tracker_problem(void)
{
    if (!enter())
        start();
    const char *problem = tracker.problem;
    leave();
    return problem;
}

// ---- Zones

static sm_range whole_pages(sm_range bytes)
{
    size_t page = sm_page_size();
    return sm_range_common(
        bytes, (sm_range){sm_round_up(bytes.begin, page), sm_round_down(bytes.end, page)});
}

static size_t zone_count(sm_range pages)
{
    return sm_divide_up(sm_range_size(pages), SM_ZONE_SIZE);
}

static sm_range zone_pages(const sm_region *region, size_t zone)
{
    size_t begin = region->entry.range.begin + zone * SM_ZONE_SIZE;
    return (sm_range){begin, begin + SM_MIN(SM_ZONE_SIZE, region->entry.range.end - begin)};
}

// Puts into `out` the parts of a zone that it keeps armed in this frame. Samples lie one in each
// quarter and move every frame, so that no pattern of writes stays hidden from them.
static size_t armed_parts(const sm_region *region, size_t zone, sm_range out[SM_ZONE_SAMPLES])
{
    sm_range pages = out[0] = zone_pages(region, zone);
    if (region->zones[zone].state != SM_ZONE_SAMPLING)
        return region->zones[zone].state == SM_ZONE_WATCHED;

    size_t page = sm_page_size(), choices = sm_range_size(pages) / page / SM_ZONE_SAMPLES;
    uint64_t seed = sm_scramble(region->frame) + (uintptr_t)&region->zones[zone];
    for (size_t i = 0; i < SM_ZONE_SAMPLES; i++) {
        size_t begin = pages.begin + (i * choices + sm_scramble(seed + i) % choices) * page;
        out[i] = (sm_range){begin, begin + page};
    }
    return SM_ZONE_SAMPLES;
}

// Applies `action` to the armed pages inside `window`, in runs that are as long as they can be.
// Returns whether it always succeeded.
static bool each_armed(const sm_region *region, sm_range window, bool (*action)(sm_range pages))
{
    window = sm_range_common(window, region->entry.range);
    if (sm_range_size(window) == 0)
        return true;
    bool ok = true;
    sm_range run = {0}, parts[SM_ZONE_SAMPLES];
    size_t origin = region->entry.range.begin, end = zone_count((sm_range){origin, window.end});
    for (size_t zone = (window.begin - origin) / SM_ZONE_SIZE; zone < end; zone++) {
        for (size_t i = 0, count = armed_parts(region, zone, parts); i < count; i++) {
            sm_range part = sm_range_common(parts[i], window);
            if (part.begin != run.end) {
                ok &= sm_range_size(run) == 0 || action(run);
                run.begin = part.begin;
            }
            run.end = part.end;
        }
    }
    return (sm_range_size(run) == 0 || action(run)) && ok;
}

// ---- Scanning

static void note_written(void *except, sm_interval *entry, sm_range common)
{
    sm_region *region = SM_CONTAINER(entry, sm_region, entry);
    if (region != except && !sm_ranges_add(&region->pending, common))
        sm_ranges_reset(&region->pending, entry->range);
}

// Tells every region that holds these bytes, but for `except`, that they were written.
static void announce(void *except, sm_range bytes)
{
    sm_interval_visit(tracker.index, bytes, note_written, except);
}

static void announce_pages(void *context, sm_page_run pages)
{
    (void)context;
    announce(NULL, (sm_range){pages.begin, pages.end});
}

static sm_page_run as_run(sm_range pages)
{
    return (sm_page_run){pages.begin, pages.end};
}

// A scan fails where a new mapping has taken the place of the one that was enrolled.
static bool scan(sm_range pages)
{
    if (sm_write_watch_scan(&tracker.watch, as_run(pages), announce_pages, NULL))
        return true;
    announce(NULL, pages);
    return !sm_write_watch_enrol(&tracker.watch, as_run(pages)) &&
           sm_write_watch_scan(&tracker.watch, as_run(pages), announce_pages, NULL);
}

static bool arm(sm_range pages)
{
    sm_write_watch_set_armed(&tracker.watch, as_run(pages), true);
    return true;
}

static bool disarm(sm_range pages)
{
    sm_write_watch_set_armed(&tracker.watch, as_run(pages), false);
    return true;
}

// Counts from `pending`, because another region's scan may have been the one to find the writes.
static size_t armed_pages_written(const sm_region *region, size_t zone)
{
    size_t bytes = 0;
    sm_range parts[SM_ZONE_SAMPLES], found[64];
    for (size_t i = 0, count = armed_parts(region, zone, parts); i < count; i++)
        for (size_t n; (n = sm_ranges_take(&region->pending, &parts[i], found, SM_COUNT(found)));)
            while (n > 0)
                bytes += sm_range_size(found[--n]);
    return sm_divide_up(bytes, sm_page_size());
}

// Ends a zone's frame, once its armed pages have been scanned.
static bool advance_zone(sm_region *region, size_t index)
{
    sm_zone *zone = &region->zones[index];
    sm_range pages = zone_pages(region, index);
    bool was_watched = zone->state == SM_ZONE_WATCHED;
    sm_zone_advance(zone, sm_range_size(pages) / sm_page_size(),
                    armed_pages_written(region, index));
    if (!was_watched)
        note_written(NULL, &region->entry, pages);
    if (!sm_zone_rests(zone))
        return was_watched || scan(pages);
    region->resting += sm_range_size(pages);
    return !was_watched || disarm(pages);
}

// Completes `pending`, and arms what the next frame needs.
static bool advance(sm_region *region)
{
    bool ok = each_armed(region, region->entry.range, scan);
    size_t zones = zone_count(region->entry.range);
    region->resting = 0;
    for (size_t zone = 0; zone < zones; zone++)
        ok &= advance_zone(region, zone);

    // A scan arms the fresh samples, so that regions which share them lose nothing.
    region->frame++;
    for (size_t zone = 0; zone < zones; zone++)
        if (region->zones[zone].state == SM_ZONE_SAMPLING)
            ok &= each_armed(region, zone_pages(region, zone), scan);
    return ok;
}

static bool add_offsets(sm_ranges *written, const sm_region *region, sm_range bytes)
{
    size_t origin = region->bytes.begin;
    return sm_ranges_add(written, (sm_range){bytes.begin - origin, bytes.end - origin});
}

// The partial pages at both ends are not watched: they hold other people's bytes.
static bool hand_over(const sm_region *region, sm_ranges *written)
{
    sm_range pages = region->entry.range, found[64];
    if (sm_range_size(pages) == 0)
        return add_offsets(written, region, region->bytes);
    bool ok = add_offsets(written, region, (sm_range){region->bytes.begin, pages.begin});
    for (size_t count; (count = sm_ranges_take(&region->pending, &pages, found, SM_COUNT(found)));)
        for (size_t i = 0; i < count; i++)
            ok &= add_offsets(written, region, found[i]);
    return ok && add_offsets(written, region, (sm_range){pages.end, region->bytes.end});
}

bool sm_tracker_collect(sm_region *region, sm_ranges *written)
{
    bool ok = enter_for(region) && advance(region) && hand_over(region, written);
    sm_ranges_reset(&region->pending, (sm_range){0});
    leave();
    return ok;
}

size_t sm_tracker_resting(const sm_region *region)
{
    return region->resting;
}

// ---- The library's own stores

static sm_range addresses_of(const sm_region *region, sm_range offsets)
{
    size_t origin = region->bytes.begin;
    return (sm_range){origin + offsets.begin, origin + offsets.end};
}

// A page that the store covers only in part stays armed, as its other bytes may be written too.
void sm_tracker_begin_store(sm_region *region, sm_range range)
{
    sm_range pages = whole_pages(addresses_of(region, range));
    if (enter_for(region)) {
        each_armed(region, pages, scan);
        each_armed(region, pages, disarm);
    }
    leave();
}

// The others are told outright, since a store by DMA leaves no trace in the page table.
void sm_tracker_end_store(sm_region *region, sm_range range)
{
    sm_range bytes = addresses_of(region, range);
    if (enter_for(region)) {
        announce(region, bytes);
        each_armed(region, whole_pages(bytes), arm);
    }
    leave();
}

// ---- Regions

static const char *admit(sm_region *region)
{
    region->epoch = tracker.epoch;
    if (tracker.problem || sm_range_size(region->entry.range) == 0)
        return tracker.problem;
    if (tracker.indexed == MOST_REGIONS)
        return "10,000 buffers are tracked already, and more could use up the process's mappings";
    const char *problem = sm_write_watch_enrol(&tracker.watch, as_run(region->entry.range));
    if (!problem) {
        tracker.index = sm_interval_insert(tracker.index, &region->entry);
        tracker.indexed++;
    }
    return problem;
}

sm_region *sm_tracker_watch(void *data, size_t size, const char **problem)
{
    sm_range bytes = {(uintptr_t)data, (uintptr_t)data + size}, pages = whole_pages(bytes);
    sm_region *region = calloc(1, sizeof *region + zone_count(pages) * sizeof(sm_zone));
    if (!region) {
        *problem = "no memory was left to track it";
        return NULL;
    }
    region->bytes = bytes;
    region->entry.range = pages;

    if (!enter())
        start();
    *problem = admit(region);
    leave();
    if (!*problem)
        return region;
    free(region);
    return NULL;
}

// Withdraws the pages of `*left` that come before another region's, and skips those.
static void withdraw_before(void *context, sm_interval *other, sm_range kept)
{
    (void)other;
    sm_range *left = context;
    if (left->begin < kept.begin)
        sm_write_watch_withdraw(&tracker.watch, (sm_page_run){left->begin, kept.begin});
    left->begin = SM_MAX(left->begin, kept.end);
}

void sm_tracker_unwatch(sm_region *region)
{
    if (!region)
        return;
    sm_range left = region->entry.range;
    if (enter_for(region) && sm_range_size(left) > 0) {
        tracker.index = sm_interval_remove(tracker.index, &region->entry);
        tracker.indexed--;
        sm_interval_visit(tracker.index, left, withdraw_before, &left);
        if (sm_range_size(left) > 0)
            sm_write_watch_withdraw(&tracker.watch, as_run(left));
    }
    leave();
    sm_ranges_free(&region->pending);
    free(region);
}
