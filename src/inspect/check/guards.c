// Queues a trial's kernels, and brings their tallies to the host.
#include "inspect/check/guards.h"

#include "inspect/check/results.h"
#include "kernels/builtin.h"
#include "queue/encoder.h"

#include <stdio.h>
#include <stdlib.h>

#define DOCKET_BYTES SM_MIB
#define GROUP_BYTES (4 * SM_KIB) // that a group of either kernel takes in one step
#define MOST_GROUPS 4096

// One run of a trial, whose tallies are on their way.
typedef struct sm_hearing {
    struct sm_hearing *next;
    sm_trial *trial;
    uint64_t serial;
    size_t at; // in the docket
} sm_hearing;

seam_status sm_court_prepare(sm_court *court, sm_engine *engine)
{
    SM_TRY(sm_builtin_compile(engine, &court->stamp, &sm_stamp_kernel));
    SM_TRY(sm_builtin_compile(engine, &court->compare, &sm_compare_kernel));
    if (court->docket)
        return SEAM_OK;
    sm_memory *memory;
    SM_TRY(engine->driver->api->memory_alloc(engine->driver, SM_MEMORY_STAGING, DOCKET_BYTES,
                                             &memory));
    court->docket = memory;
    return SEAM_OK;
}

static void dismiss_first(sm_court *court)
{
    sm_hearing *hearing = court->first;
    court->first = hearing->next;
    sm_trial_drop(hearing->trial);
    free(hearing);
    if (!court->first)
        court->docket_used = 0;
}

void sm_court_destroy(sm_court *court, sm_engine *engine)
{
    sm_driver *driver = engine->driver;
    while (court->first)
        dismiss_first(court);
    if (court->stamp.program)
        driver->api->program_free(driver, court->stamp.program);
    if (court->compare.program)
        driver->api->program_free(driver, court->compare.program);
    if (court->docket)
        driver->api->memory_free(driver, court->docket);
}

seam_status sm_trial_create(const char *caller, size_t capacity, sm_trial **out)
{
    sm_trial *trial = calloc(1, sizeof *trial + capacity * sizeof *trial->suspects);
    if (!trial)
        return sm_fail_memory("check mode");
    trial->users = 1;
    snprintf(trial->caller, sizeof trial->caller, "%s", caller);
    *out = trial;
    return SEAM_OK;
}

void sm_trial_drop(sm_trial *trial)
{
    if (trial && --trial->users == 0)
        free(trial);
}

// ---- What is examined --------------------------------------------------------------------------

// The bytes of the suspect's scratch memory that a charge is about, which may be none.
static sm_range bytes_of(const sm_suspect *suspect, sm_charge charge)
{
    sm_range span = {suspect->copy.offset, suspect->copy.offset + sm_range_size(suspect->range)};
    sm_range none = {0, 0};
    switch (charge) {
    case SM_CHARGE_BEFORE:
        return suspect->in_place ? none : (sm_range){0, span.begin};
    case SM_CHARGE_READ:
        return suspect->writes ? none : span;
    case SM_CHARGE_UNWRITTEN:
        return suspect->reads ? none : span;
    default:
        return suspect->in_place ? none : (sm_range){span.end, span.end + SM_GUARD_BYTES};
    }
}

// Takes from `rest` as much as one kernel can reach. Each such part has a tally of its own.
static bool next_part(const sm_engine *engine, sm_range *rest, sm_range *part)
{
    *part = (sm_range){rest->begin, SM_MIN(rest->end, rest->begin + sm_engine_reach(engine))};
    rest->begin = part->end;
    return part->begin < part->end;
}

size_t sm_trial_tally_bytes(const sm_trial *trial, const sm_engine *engine)
{
    size_t parts = 0;
    for (size_t i = 0; i < trial->count; i++)
        for (int charge = 0; charge < SM_CHARGE_COUNT; charge++)
            parts += sm_divide_up(sm_range_size(bytes_of(&trial->suspects[i], charge)),
                                  sm_engine_reach(engine));
    return parts * sizeof(sm_tally);
}

// Binds a part, and tells both kernels where in the binding it lies.
static sm_operand bind_part(const sm_engine *engine, const sm_suspect *suspect, sm_range part,
                            sm_stamp_values *values)
{
    sm_operand operand = sm_engine_bind(engine, (sm_place){suspect->copy.memory, part.begin},
                                        sm_range_size(part), false, &values->begin);
    values->end = values->begin + (uint32_t)sm_range_size(part);
    values->seed = suspect->seed + (uint32_t)operand.place.offset;
    return operand;
}

static size_t groups_for(sm_range part)
{
    return SM_MIN(sm_divide_up(sm_range_size(part), GROUP_BYTES), MOST_GROUPS);
}

// ---- On the device -----------------------------------------------------------------------------

static seam_status stamp(sm_court *court, sm_engine *engine, const sm_suspect *suspect,
                         sm_range rest)
{
    for (sm_range part; next_part(engine, &rest, &part);) {
        sm_stamp_values values;
        sm_operand operands[] = {bind_part(engine, suspect, part, &values),
                                 sm_value_operand(&values, sizeof values)};
        operands[0].writes = true;
        SM_TRY(sm_builtin_launch(engine, &court->stamp, &sm_stamp_kernel, groups_for(part),
                                 operands, SM_COUNT(operands)));
    }
    return SEAM_OK;
}

seam_status sm_trial_before(sm_court *court, sm_engine *engine, sm_trial *trial)
{
    for (sm_suspect *suspect = trial->suspects; suspect < trial->suspects + trial->count;
         suspect++) {
        suspect->seed = (uint32_t)sm_scramble(++court->seeds);
        for (int charge = 0; charge < SM_CHARGE_COUNT; charge++)
            if (charge != SM_CHARGE_READ)
                SM_TRY(stamp(court, engine, suspect, bytes_of(suspect, charge)));
        if (suspect->original)
            SM_TRY(sm_engine_copy(engine, SM_LANE_WORK,
                                  (sm_place){suspect->original, suspect->copy.offset},
                                  suspect->home, sm_range_size(suspect->range)));
    }
    return SEAM_OK;
}

static seam_status compare(sm_court *court, sm_engine *engine, const sm_suspect *suspect,
                           sm_charge charge, sm_operand tallies, uint32_t *tally_at)
{
    sm_range rest = bytes_of(suspect, charge);
    for (sm_range part; next_part(engine, &rest, &part); *tally_at += sizeof(sm_tally)) {
        sm_compare_values values = {.mode = charge == SM_CHARGE_READ        ? SM_COMPARE_REFERENCE
                                            : charge == SM_CHARGE_UNWRITTEN ? SM_COMPARE_KEPT
                                                                            : SM_COMPARE_PATTERN,
                                    .tally_at = *tally_at};
        sm_operand seen = bind_part(engine, suspect, part, &values.where);
        sm_operand operands[] = {tallies, seen, seen, sm_value_operand(&values, sizeof values)};
        if (charge == SM_CHARGE_READ)
            operands[2].place.memory = suspect->original;
        SM_TRY(sm_builtin_launch(engine, &court->compare, &sm_compare_kernel, groups_for(part),
                                 operands, SM_COUNT(operands)));
    }
    return SEAM_OK;
}

seam_status sm_trial_after(sm_court *court, sm_engine *engine, const sm_trial *trial)
{
    size_t size = sm_trial_tally_bytes(trial, engine);
    SM_TRY(sm_engine_run(engine, &(sm_command){.kind = SM_COMMAND_FILL,
                                               .to = trial->tallies,
                                               .size = size,
                                               .word = UINT32_MAX}));
    uint32_t tally_at = 0;
    for (size_t i = 0; i < trial->count; i++) {
        const sm_suspect *suspect = &trial->suspects[i];
        if (suspect->in_place)
            SM_TRY(sm_engine_copy(engine, SM_LANE_WORK, suspect->copy, suspect->home,
                                  sm_range_size(suspect->range)));
        for (int charge = 0; charge < SM_CHARGE_COUNT; charge++)
            SM_TRY(compare(court, engine, suspect, charge,
                           sm_memory_operand(trial->tallies, size, true), &tally_at));
    }
    return SEAM_OK;
}

// ---- On the host -------------------------------------------------------------------------------

seam_status sm_trial_hear(sm_court *court, sm_engine *engine, sm_findings *findings,
                          sm_trial *trial)
{
    sm_timeline *timeline = &engine->timeline;
    size_t size = sm_trial_tally_bytes(trial, engine);
    if (court->docket_used + size > DOCKET_BYTES)
        SM_TRY(sm_timeline_wait(timeline, SM_LANE_WORK, court->last->serial, SEAM_FOREVER, NULL));
    sm_court_judge(court, engine, findings);

    size_t at = court->docket_used;
    SM_TRY(
        sm_engine_copy(engine, SM_LANE_WORK, (sm_place){court->docket, at}, trial->tallies, size));
    sm_hearing *hearing = malloc(sizeof *hearing);
    if (!hearing)
        return sm_fail_memory("check mode");
    *hearing = (sm_hearing){NULL, trial, sm_timeline_latest(timeline, SM_LANE_WORK), at};
    trial->users++;
    *(court->first ? &court->last->next : &court->first) = hearing;
    court->last = hearing;
    court->docket_used += size;
    return SEAM_OK;
}

static sm_damage damage_of(sm_tally_row row, size_t start)
{
    return (sm_damage){{start + row.begin, start + (uint32_t)~row.not_end},
                       (uint32_t)(row.count_less_one + 1)};
}

static void judge(sm_court *court, const sm_engine *engine, sm_findings *findings,
                  const sm_hearing *hearing)
{
    const sm_trial *trial = hearing->trial;
    const sm_tally *tally = (const void *)(court->docket->host + hearing->at);
    for (size_t i = 0; i < trial->count; i++) {
        const sm_suspect *suspect = &trial->suspects[i];
        for (int charge = 0; charge < SM_CHARGE_COUNT; charge++) {
            sm_range rest = bytes_of(suspect, charge);
            if (sm_range_size(rest) == 0)
                continue;
            sm_evidence evidence = {0};
            for (sm_range part; next_part(engine, &rest, &part); tally++) {
                sm_damage_add(&evidence.bytes, damage_of(tally->bytes, part.begin));
                sm_damage_add(&evidence.words, damage_of(tally->words, part.begin));
            }
            sm_verdict(court, findings, trial, suspect, charge, &evidence);
        }
    }
}

void sm_court_judge(sm_court *court, sm_engine *engine, sm_findings *findings)
{
    const sm_timeline *timeline = &engine->timeline;
    while (court->first && court->first->serial <= timeline->lanes[SM_LANE_WORK].reached) {
        if (timeline->lost.status == SEAM_OK)
            judge(court, engine, findings, court->first);
        dismiss_first(court);
    }
}
