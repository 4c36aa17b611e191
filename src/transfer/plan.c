// Cutting ranges into loads.
#include "transfer/plan.h"

// The rest of a staging block is room for a gather table.
#define LARGEST_LOAD (SM_STAGING_BLOCK - 32 * SM_KIB)
// Below this, a further submission costs more than the overlap gains.
#define SMALLEST_LOAD SM_MIB
// With this many loads, copying and sending overlap for most of a transfer.
#define LOADS_WANTED 8

bool sm_route_takes(sm_route_filter filter, size_t alignment, sm_range range)
{
    if (filter == SM_ROUTE_SHORT)
        return sm_range_size(range) < SM_SHORT_RANGE;
    return filter == SM_ROUTE_ALL || !sm_is_aligned(range.begin | range.end, alignment);
}

sm_survey sm_route_survey(const sm_engine *engine, const sm_ranges *set, sm_range window)
{
    sm_survey survey = {0};
    sm_range parts[64];
    for (size_t count; (count = sm_ranges_take(set, &window, parts, SM_COUNT(parts))) > 0;) {
        survey.ranges += count;
        for (size_t i = 0; i < count; i++) {
            size_t size = sm_range_size(parts[i]);
            survey.bytes += size;
            if (sm_route_takes(SM_ROUTE_SHORT, 1, parts[i])) {
                survey.short_bytes += size;
                survey.short_ranges++;
            }
            if (sm_route_takes(SM_ROUTE_ODD, engine->driver->facts.copy_alignment, parts[i]))
                survey.odd_bytes += size;
        }
    }
    return survey;
}

void sm_route_start(sm_route *route, const sm_engine *engine, const sm_ranges *set, sm_range window,
                    sm_route_filter filter, size_t bytes)
{
    route->set = set;
    route->window = window;
    route->filter = filter;
    route->alignment = engine->driver->facts.copy_alignment;
    route->reach = sm_engine_reach(engine);
    size_t share = sm_round_up(bytes / LOADS_WANTED, 4 * SM_KIB);
    route->load_size = SM_MIN(SM_MAX(share, SMALLEST_LOAD), LARGEST_LOAD);
    route->next = route->count = 0;
}

// What is left of the range in hand, or NULL at the end.
static sm_range *current(sm_route *route)
{
    for (;;) {
        if (route->next < route->count)
            return &route->parts[route->next];
        size_t found =
            sm_ranges_take(route->set, &route->window, route->parts, SM_COUNT(route->parts));
        if (found == 0)
            return NULL;
        route->next = route->count = 0;
        for (size_t i = 0; i < found; i++)
            if (sm_route_takes(route->filter, route->alignment, route->parts[i]))
                route->parts[route->count++] = route->parts[i];
    }
}

bool sm_route_next(sm_route *route, sm_load *load)
{
    load->count = load->size = 0;
    for (sm_range *part; load->count < SM_LOAD_RUNS && (part = current(route));) {
        size_t at = sm_round_up(load->size, 16) + part->begin % 16;
        if (at >= route->load_size)
            break;
        size_t size = SM_MIN(sm_range_size(*part), route->load_size - at);
        if (load->count > 0 && part->begin + size - load->runs[0].offset > route->reach)
            break;
        load->runs[load->count++] = (sm_run){part->begin, (uint32_t)at, (uint32_t)size};
        load->size = at + size;
        part->begin += size;
        if (part->begin == part->end)
            route->next++;
    }
    return load->count > 0;
}
