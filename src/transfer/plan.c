// Cutting ranges into chunks.
#include "transfer/plan.h"

#include "queue/encoder.h"

#include <stdlib.h>

// The rest of a staging block is room for a gather table.
#define LARGEST_CHUNK (SM_STAGING_BLOCK - 32 * SM_KIB)
// Below this, a further submission costs more than the overlap gains.
#define SMALLEST_CHUNK (512 * SM_KIB)
// The same where each chunk of many ranges costs a table and a kernel.
#define SMALLEST_SCATTERED_CHUNK (2 * SM_MIB)
// With this many chunks, copying and sending overlap for most of a transfer.
#define CHUNKS_WANTED 4

bool sm_filter_takes(sm_filter filter, const sm_facts *facts, sm_range range)
{
    if (filter == SM_TAKE_SHORT)
        return sm_range_size(range) < SM_SHORT_RANGE;
    return filter == SM_TAKE_ALL || !sm_is_aligned(range.begin | range.end, facts->copy_alignment);
}

sm_summary sm_summarize(const sm_facts *facts, const sm_ranges *set, sm_range window)
{
    sm_summary summary = {0};
    sm_range parts[64];
    for (size_t count; (count = sm_ranges_take(set, &window, parts, SM_COUNT(parts))) > 0;) {
        summary.ranges += count;
        for (size_t i = 0; i < count; i++) {
            size_t size = sm_range_size(parts[i]);
            summary.bytes += size;
            if (sm_filter_takes(SM_TAKE_SHORT, facts, parts[i])) {
                summary.short_bytes += size;
                summary.short_ranges++;
            }
            if (sm_filter_takes(SM_TAKE_ODD, facts, parts[i]))
                summary.odd_bytes += size;
        }
    }
    return summary;
}

void sm_plan_start(sm_plan *plan, const sm_facts *facts, const sm_ranges *set, sm_range window,
                   sm_filter filter, size_t bytes, size_t ranges)
{
    plan->facts = facts;
    plan->set = set;
    plan->window = bytes > 0 ? window : (sm_range){0, 0};
    plan->filter = filter;
    size_t share = sm_round_up(bytes / CHUNKS_WANTED, 4 * SM_KIB);
    size_t least = ranges > CHUNKS_WANTED ? SMALLEST_SCATTERED_CHUNK : SMALLEST_CHUNK;
    plan->chunk_size = SM_MIN(SM_MAX(share, least), LARGEST_CHUNK);
    plan->chunk_runs = SM_MIN(ranges, SM_CHUNK_RUNS);
    plan->next = plan->count = 0;
}

bool sm_plan_has_more(sm_plan *plan)
{
    while (plan->next == plan->count) {
        size_t found = sm_ranges_take(plan->set, &plan->window, plan->parts, SM_COUNT(plan->parts));
        if (found == 0)
            return false;
        plan->next = plan->count = 0;
        for (size_t i = 0; i < found; i++)
            if (sm_filter_takes(plan->filter, plan->facts, plan->parts[i]))
                plan->parts[plan->count++] = plan->parts[i];
    }
    return true;
}

seam_status sm_plan_next(sm_plan *plan, sm_chunk **out)
{
    sm_chunk *chunk = *out = malloc(sizeof *chunk + plan->chunk_runs * sizeof(sm_run));
    if (!chunk)
        return sm_fail_memory("a transfer");
    *chunk = (sm_chunk){.runs = (sm_run *)(chunk + 1)};
    size_t reach = sm_builtin_reach(plan->facts);
    while (chunk->count < plan->chunk_runs && sm_plan_has_more(plan)) {
        sm_range *part = &plan->parts[plan->next];
        size_t at = sm_round_up(chunk->size, 16) + part->begin % 16;
        if (at >= plan->chunk_size)
            break;
        size_t size = SM_MIN(sm_range_size(*part), plan->chunk_size - at);
        if (chunk->count > 0 && part->begin + size - chunk->runs[0].offset > reach)
            break;
        chunk->runs[chunk->count++] = (sm_run){part->begin, (uint32_t)at, (uint32_t)size};
        chunk->size = at + size;
        part->begin += size;
        if (part->begin == part->end)
            plan->next++;
    }
    return SEAM_OK;
}
