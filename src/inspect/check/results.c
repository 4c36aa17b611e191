// A changed byte is proof. A byte that still holds the pattern is not, as the kernel may have
// written that very value. So those count only once chance is ruled out.
#include "inspect/check/results.h"

#include "kernels/builtin.h"

#include <inttypes.h>

// A correct kernel would have to run for centuries to show evidence that is this unlikely.
#define IMPOSSIBLE 1e-15

typedef struct result {
    sm_link link;
    sm_guards *guards;
    sm_stage stage;
    uint64_t first, serial; // the batches that it may depend on
} result;

// ---- Judging -----------------------------------------------------------------------------------

// The chance that `count` given words all match, times the `ways` of choosing them.
static double chance_of(double ways, uint64_t count)
{
    for (; count > 0 && ways > IMPOSSIBLE; count--)
        ways *= 0x1p-32;
    return ways;
}

// The chance that some such words of the span match.
static double chance_anywhere(sm_range span, sm_damage words)
{
    double all = (double)sm_range_size(span) / 4, scattered = 1;
    if (sm_range_size(words.range) == 4 * words.count) {
        bool at_an_end = words.range.begin == span.begin || span.end - words.range.end < 4;
        return chance_of(at_an_end ? 2 : all, words.count);
    }
    for (uint64_t i = 1; i <= words.count && scattered > IMPOSSIBLE; i++)
        scattered *= all * 0x1p-32 / (double)i;
    return scattered;
}

// The same words, under another pattern, are further evidence.
static bool words_are_proof(sm_check *check, uint64_t key, uint32_t seed, sm_range span,
                            sm_damage words)
{
    if (words.count == 0)
        return false;
    sm_sighting *last = &check->sightings[key % SM_COUNT(check->sightings)];
    if (last->key != key || last->words.count != words.count ||
        last->words.range.begin != words.range.begin || last->words.range.end != words.range.end)
        *last = (sm_sighting){key, words, seed, chance_anywhere(span, words)};
    else if (last->seed != seed)
        *last = (sm_sighting){key, words, seed, chance_of(last->chance, 1)};
    return last->chance <= IMPOSSIBLE;
}

// One byte in 256 matches by chance. This wants nine standard deviations more, and some to spare.
static bool bytes_are_proof(sm_range span, sm_damage bytes)
{
    double expected = (double)sm_range_size(span) / 256;
    double excess = (double)bytes.count - expected - 16;
    return excess > 0 && excess * excess > 81 * expected;
}

// `bytes` and `words` are offsets in the span's scratch memory.
static void tell(sm_check *check, const sm_guards *guards, const sm_guarded_span *span,
                 sm_test test, sm_damage bytes, sm_damage words)
{
    sm_range own = {span->copy.offset, span->copy.offset + sm_range_size(span->range)};
    if (test == SM_TEST_OVERWRITE) {
        if (words_are_proof(check, sm_key_with(span->argument, guards->caller), span->seed, own,
                            words))
            bytes = (sm_damage){words.range, 4 * words.count};
        else if (bytes_are_proof(own, bytes))
            bytes.count -= (sm_range_size(own) - bytes.count) / 255;
        else
            return;
    }
    if (bytes.count == 0)
        return;

    static const struct {
        const char *deed, *declared, *remedy;
    } says[] = {
        [SM_TEST_BEFORE] = {"wrote", "outside its span, before",
                            "Check the kernel's indices, or pass a larger span."},
        [SM_TEST_READ] = {"wrote", "but seam_reads declares that it only reads",
                          "Pass it with seam_writes."},
        [SM_TEST_OVERWRITE] = {"left unwritten", "but seam_overwrites promises to write all of",
                               "Write every byte, or pass it with seam_writes."},
        [SM_TEST_AFTER] = {"wrote", "outside its span, past the end of",
                           "Compare the grid's x, y and z with the span. A grid may be rounded up "
                           "to whole groups, so check the bounds in the kernel."},
    };
    uint64_t key = sm_key_with(sm_scramble(sm_scramble(span->buffer_id) + test), guards->caller);
    int64_t shift = (int64_t)span->range.begin - (int64_t)own.begin;
    sm_find(&check->findings, key,
            "%s, argument %zu: the kernel %s bytes %" PRId64 " to %" PRId64 " of %s (%" PRIu64
            " of them), %s bytes %zu to %zu. %s",
            guards->caller, span->argument, says[test].deed, (int64_t)bytes.range.begin + shift,
            (int64_t)bytes.range.end + shift, span->buffer.text, bytes.count, says[test].declared,
            span->range.begin, span->range.end, says[test].remedy);
}

static sm_damage damage_of(sm_tally_row row, size_t start)
{
    return (sm_damage){{start + row.begin, start + (uint32_t)~row.not_end},
                       (uint32_t)(row.count_less_one + 1)};
}

static void judge(sm_check *check, const sm_guards *guards, const sm_tally *tally)
{
    for (const sm_guarded_span *span = guards->spans; span < guards->spans + guards->count;
         span++) {
        for (int test = 0; test < SM_TEST_COUNT; test++) {
            sm_damage bytes = {0}, words = {0};
            for (sm_range rest = sm_test_bytes(span, test), part;
                 sm_test_next_part(guards, &rest, &part); tally++) {
                sm_damage_add(&bytes, damage_of(tally->bytes, part.begin));
                sm_damage_add(&words, damage_of(tally->words, part.begin));
            }
            tell(check, guards, span, test, bytes, words);
        }
    }
}

void sm_results_judge(sm_check *check)
{
    seam_device *device = check->device;
    for (sm_link *link = check->results.next; link != &check->results;) {
        result *oldest = SM_CONTAINER(link, result, link);
        if (!sm_device_has_reached(device, oldest->serial))
            return;
        link = link->next;
        if (!sm_timeline_is_lost(&device->timeline) &&
            !sm_timeline_refused_since(&device->timeline, SM_LANE_WORK, oldest->first) &&
            sm_stage_sync(device->driver, oldest->stage, SEAM_ACCESS_READ) == SEAM_OK)
            judge(check, oldest->guards, (const void *)oldest->stage.host);
        sm_staging_give(&device->engine.staging, oldest->stage, SM_LANE_WORK, 0);
        sm_guards_drop(oldest->guards);
        sm_list_remove(&oldest->link);
        free(oldest);
    }
    sm_list_remove(&check->holder.link);
}

// ---- Fetching ----------------------------------------------------------------------------------

static void evict(sm_staging_holder *holder)
{
    sm_check *check = SM_CONTAINER(holder, sm_check, holder);
    sm_timeline_drain(&check->device->timeline);
    sm_results_judge(check);
}

void sm_results_init(sm_check *check)
{
    sm_list_init(&check->results);
    sm_list_init(&check->holder.link);
    check->holder.evict = evict;
}

static seam_status fetch(sm_check *check, sm_guards *guards, result *made)
{
    seam_device *device = check->device;
    sm_staging *staging = &device->engine.staging;
    sm_encoder encoder = sm_device_encoder(device);
    SM_TRY(sm_staging_take(staging, guards->tally_bytes, SEAM_FOREVER, &made->stage));
    seam_status status = sm_encode_copy(
        &encoder, made->stage.place, (sm_place){guards->tallies->memory, 0}, guards->tally_bytes);
    made->serial = sm_device_latest(device);
    made->first = sm_timeline_reached(&device->timeline, SM_LANE_WORK) + 1;
    if (status != SEAM_OK) {
        sm_staging_give(staging, made->stage, SM_LANE_WORK, made->serial);
        return status;
    }
    made->guards = guards;
    guards->users++;
    sm_list_init(&made->link);
    sm_list_append(&check->results, &made->link);
    sm_staging_park(staging, &check->holder);
    return SEAM_OK;
}

void sm_results_fetch(sm_guarded_launch *launch)
{
    sm_guards *guards = sm_guards_of(launch);
    sm_check *check = sm_check_of(guards->device);
    result *made = malloc(sizeof *made);
    seam_status status = made ? fetch(check, guards, made) : sm_fail_memory("check mode");
    if (status == SEAM_OK)
        return;
    free(made);
    if (status != SEAM_ERROR_DEVICE_LOST)
        sm_findings_gap(&check->findings, guards->caller);
}
