// Advice rests on what was seen: a sum of each page tells which uploads were not needed.
#include "inspect/report/buffer_costs.h"

#include "base/numbers.h"
#include "base/tracker_zone.h"
#include "os/pages.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define PAGE (4 * SM_KIB)
// Staging runs beside the link and costs mostly CPU time, so a staged byte weighs less.
#define STAGED_PER_MOVED 8
#define LEAST_TRACKED_PAGES 16
// Host access rounds its span out, so less than this comes whole in any case.
#define LEAST_DIVISIBLE (128 * SM_KIB)

void sm_buffer_costs_free(sm_buffer_costs *costs)
{
    if (costs)
        free(costs->sums);
    free(costs);
}

// Four strands keep the multiplier busy. Never 0.
static uint64_t sum_of(const unsigned char *bytes, sm_range piece)
{
    uint64_t strands[4] = {piece.begin, piece.end, 2, 3}, words[4];
    for (size_t at = piece.begin; at < piece.end; at += sizeof words) {
        if (piece.end - at >= sizeof words) {
            memcpy(words, bytes + at, sizeof words);
        } else {
            memset(words, 0, sizeof words);
            memcpy(words, bytes + at, piece.end - at);
        }
        for (size_t i = 0; i < 4; i++)
            strands[i] = (strands[i] ^ strands[i] >> 29 ^ words[i]) * UINT64_C(0x9E3779B97F4A7C15);
    }
    uint64_t sum = 0;
    for (size_t i = 0; i < 4; i++)
        sum = sm_scramble(sum + strands[i]);
    return sum | 1;
}

void sm_buffer_costs_compare(sm_buffer_costs *costs, const unsigned char *host, size_t size,
                             const sm_ranges *set, sm_range window, bool upwards)
{
    if (!costs->sums && !(costs->sums = calloc(sm_divide_up(size, PAGE), sizeof *costs->sums)))
        return;
    for (sm_range part; sm_ranges_next(set, &window, &part);) {
        for (size_t at = part.begin; at < part.end; at = sm_round_down(at + PAGE, PAGE)) {
            sm_range piece = {at, SM_MIN(sm_round_down(at + PAGE, PAGE), part.end)};
            uint64_t sum = sum_of(host, piece), *last = &costs->sums[at / PAGE];
            if (upwards && *last)
                *(sum == *last ? &costs->totals.resent : &costs->totals.edited) +=
                    sm_range_size(piece);
            else if (upwards && costs->has_returned)
                costs->totals.late += sm_range_size(piece);
            *last = sum;
        }
    }
}

// ---- Words -------------------------------------------------------------------------------------

static sm_figure figure(uint64_t value, uint64_t step, const char *const *units, size_t count)
{
    sm_figure out;
    uint64_t scale = 1;
    size_t unit = 0;
    for (; unit + 1 < count && value / scale >= 1000; unit++)
        scale *= step;
    uint64_t hundredths = (uint64_t)((double)value / (double)scale * 100 + 0.5);
    if (unit == 0 || hundredths >= 10000)
        snprintf(out.text, sizeof out.text, "%" PRIu64 " %s", (hundredths + 50) / 100, units[unit]);
    else
        snprintf(out.text, sizeof out.text, "%u.%02u %s", (unsigned)(hundredths / 100),
                 (unsigned)(hundredths % 100), units[unit]);
    return out;
}

sm_figure sm_figure_bytes(uint64_t bytes)
{
    static const char *const units[] = {"B", "KiB", "MiB", "GiB", "TiB"};
    return figure(bytes, 1024, units, SM_COUNT(units));
}

sm_figure sm_figure_time(uint64_t ns)
{
    static const char *const units[] = {"us", "ms", "s"};
    return figure(ns / 1000, 1000, units, SM_COUNT(units));
}

// ---- Advice ------------------------------------------------------------------------------------

typedef struct option {
    uint64_t weight, bytes;
    const char *change, *saving;
} option;

// The partial pages at the ends are always uploaded, and so is a zone that is written densely.
static bool suits_tracking(const sm_identity *buffer, const sm_costs *costs)
{
    double share = (double)costs->edited / (double)(costs->resent + costs->edited + 1);
    size_t pages = buffer->size / sm_page_size();
    return pages >= LEAST_TRACKED_PAGES && share < 0.2 &&
           !sm_zone_is_dense(pages, (size_t)(share * (double)pages + 0.5));
}

static option fewer_uploads(const sm_identity *buffer, const sm_costs *costs)
{
    const char *change = "SEAM_MANUAL, naming only what the host edits,";
    if (costs->edited == 0 && costs->late == 0 && costs->writes == 0)
        change = "SEAM_CONSTANT, as nothing ever changed it,";
    else if (buffer->flags & SEAM_MANUAL)
        change = "naming only what is edited in seam_host_access";
    else if (buffer->could_track && !(buffer->flags & SEAM_TRACK) && suits_tracking(buffer, costs))
        change = "SEAM_TRACK";
    return (option){costs->resent, costs->resent, change, "of uploads"};
}

// Waits hand back results that the host never edits, so they go down and up again at every step.
static option fewer_waits(const sm_identity *buffer, const sm_costs *costs)
{
    uint64_t unasked = costs->down - costs->asked, last = costs->buffers * buffer->size;
    bool only_paces = unasked > last && costs->edited == 0 && !(buffer->flags & SEAM_MANUAL);
    uint64_t bytes = only_paces && costs->resent > 0 ? costs->resent + unasked - last : 0;
    return (option){bytes, bytes,
                    "seam_drain between steps, with seam_host_access for what is read,",
                    "of transfers at most"};
}

// Nobody can tell whether the host read them, so anything surer comes first.
static option fewer_downloads(const sm_identity *buffer, const sm_costs *costs)
{
    uint64_t once = costs->buffers * buffer->size, unasked = costs->down - costs->asked;
    const char *saving = "of downloads at most";
    if (costs->asked > once && costs->edited > costs->asked / 2 && costs->resent == 0)
        return (option){1, costs->asked,
                        "SEAM_ACCESS_OVERWRITE, if the host replaces what it asks for,", saving};
    if (unasked > once)
        return (option){1, unasked, "seam_drain or SEAM_MANUAL, if the host skips results,",
                        saving};
    return (option){costs->asked > once && buffer->size >= LEAST_DIVISIBLE, costs->asked,
                    "a smaller span in seam_host_access, if the host skips results,", saving};
}

static option earlier_downloads(const sm_costs *costs)
{
    bool all_come = costs->in_parts > 0 && costs->down >= costs->in_parts;
    return (option){all_come && costs->prefetches == 0 ? 2 : 0, costs->in_parts,
                    "seam_prefetch after each part", "of downloads after the last kernel at most"};
}

sm_advice sm_advise(const sm_identity *buffer, const sm_costs *costs)
{
    uint64_t moved = costs->up + costs->down;
    bool reused = moved > 2 * costs->buffers * buffer->size;
    bool over_link =
        buffer->placement == SEAM_PLACED_SHARED && buffer->reason == SEAM_REASON_REQUESTED;
    uint64_t reread = (costs->uses - SM_MIN(costs->uses, 2 * costs->buffers)) * buffer->size;
    const option options[] = {
        {buffer->could_share ? moved : 0, moved, "memory from seam_buffer_alloc, which is shared,",
         "of transfers"},
        fewer_uploads(buffer, costs),
        fewer_waits(buffer, costs),
        {costs->realigned, costs->realigned, "aligning its spans to SEAM_LIMIT_BINDING_ALIGNMENT",
         "of copies on the device"},
        {buffer->could_pin && reused ? costs->staged / STAGED_PER_MOVED : 0, costs->staged,
         "SEAM_PIN", "of copies by the CPU"},
        {over_link ? reread : 0, reread, "dropping SEAM_IN_PLACE",
         "of reads over the link at most"},
        fewer_downloads(buffer, costs),
        earlier_downloads(costs),
    };
    const option *best = options;
    for (const option *other = options; other < options + SM_COUNT(options); other++)
        best = other->weight > best->weight ? other : best;
    sm_advice advice = {"none"};
    if (best->weight > 0)
        snprintf(advice.text, sizeof advice.text, "%s would save %s %s", best->change,
                 sm_figure_bytes(best->bytes).text, best->saving);
    return advice;
}
