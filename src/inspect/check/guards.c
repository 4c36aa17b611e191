// A span is bound as a guarded copy, unless the kernel may know it by its own address too. Then
// only the promise to read it can be tested.
#include "inspect/check/guards.h"

#include "inspect/check/check.h"
#include "kernels/builtin.h"
#include "work/queue.h"

#include <stdio.h>

#define GROUP_BYTES (4 * SM_KIB) // that a group of either kernel takes in one step
#define MOST_GROUPS 4096

sm_range sm_test_bytes(const sm_guarded_span *span, sm_test test)
{
    sm_range own = {span->copy.offset, span->copy.offset + sm_range_size(span->range)};
    sm_range none = {0, 0};
    switch (test) {
    case SM_TEST_BEFORE:
        return span->in_place ? none : (sm_range){0, own.begin};
    case SM_TEST_READ:
        return span->writes ? none : own;
    case SM_TEST_OVERWRITE:
        return span->reads ? none : own;
    default:
        return span->in_place
                   ? none
                   : (sm_range){own.end + span->padding, own.end + span->padding + SM_GUARD_BYTES};
    }
}

bool sm_test_next_part(const sm_guards *guards, sm_range *rest, sm_range *part)
{
    size_t reach = sm_builtin_reach(&guards->device->driver->facts);
    *part = (sm_range){rest->begin, SM_MIN(rest->end, rest->begin + reach)};
    rest->begin = part->end;
    return part->begin < part->end;
}

// ---- Choosing the spans ------------------------------------------------------------------------

static seam_status take_memory(sm_work *work, sm_guarded_span *span)
{
    const sm_facts *facts = &work->device->driver->facts;
    size_t lead = SM_MAX(SM_GUARD_BYTES, facts->binding_alignment);
    size_t size = lead + sm_range_size(span->range) + span->padding + SM_GUARD_BYTES;
    if (size > facts->max_buffer)
        return sm_fail(SEAM_ERROR_LIMIT, "with guards, a span passes the largest buffer.");
    SM_TRY(sm_work_scratch(work, size, &span->copy));
    if (sm_builtin_misses(span->copy, size))
        return sm_fail(SEAM_ERROR_LIMIT, "on this driver, only spans under 2 GiB can be compared.");
    if (!span->copy.memory->no_offsets)
        span->copy.offset = lead;
    sm_place original = {0};
    if (!span->writes)
        SM_TRY(sm_work_scratch(work, size, &original));
    span->original = original.memory;
    return SEAM_OK;
}

static bool names_use(const sm_work *work, const seam_arg *arg, size_t index)
{
    return arg->kind >= SEAM_ARG_READS && arg->kind <= SEAM_ARG_OVERWRITES &&
           sm_work_find(work, arg->as.span) == index;
}

static seam_status add_span(sm_guards *guards, sm_work *work, const seam_arg *args, size_t count,
                            size_t index)
{
    const sm_use *use = &work->uses[index];
    size_t argument = count;
    bool in_place = use->buffer->has_alias && !use->realigned;
    for (size_t i = count; i-- > 0;) {
        if (names_use(work, &args[i], index)) {
            argument = i;
            in_place |= args[i].options == SEAM_ARG_REACHED;
        }
    }
    if (argument == count || (in_place && use->writes))
        return SEAM_OK;
    sm_guarded_span *span = &guards->spans[guards->count++];
    *span = (sm_guarded_span){.home = sm_buffer_place(use->buffer, use->range.begin),
                              .range = use->range,
                              .reads = use->reads,
                              .writes = use->writes,
                              .padding = use->padding,
                              .in_place = in_place,
                              .use = index,
                              .argument = argument,
                              .buffer_id = use->buffer->id,
                              .buffer = sm_buffer_name(use->buffer),
                              .seed = (uint32_t)sm_scramble(++sm_check_of(work->device)->seeds)};
    SM_TRY(take_memory(work, span));
    for (int test = 0; test < SM_TEST_COUNT; test++)
        for (sm_range rest = sm_test_bytes(span, test), part;
             sm_test_next_part(guards, &rest, &part);)
            guards->tally_bytes += sizeof(sm_tally);
    return SEAM_OK;
}

static seam_status prepare(sm_guards *guards, sm_work *work, const seam_arg *args, size_t count)
{
    seam_device *device = work->device;
    sm_program *program;
    SM_TRY(sm_builtin_get(&device->builtins, &device->timeline, &sm_stamp_kernel, &program));
    SM_TRY(sm_builtin_get(&device->builtins, &device->timeline, &sm_compare_kernel, &program));
    for (size_t i = 0; i < work->count; i++)
        SM_TRY(add_span(guards, work, args, count, i));
    // A replay fetches its tallies only at its end, so they are not shared as scratch memory is.
    return guards->count == 0 ? SEAM_OK
                              : sm_pool_take(&device->pool, SM_BLOCK_DEVICE, guards->tally_bytes,
                                             &guards->tallies);
}

sm_guarded_launch *sm_guards_choose(sm_work *work, const seam_arg *args, size_t count,
                                    sm_place *scratch)
{
    char caller[sizeof((sm_guards *)NULL)->caller];
    snprintf(caller, sizeof caller, "dispatch of \"%s\"", work->name);
    sm_guards *guards = calloc(1, sizeof *guards + work->count * sizeof *guards->spans);
    if (guards) {
        sm_list_init(&guards->launch.in_owner);
        guards->device = work->device;
        guards->users = 1;
        snprintf(guards->caller, sizeof guards->caller, "%s", caller);
    }
    seam_status status = guards ? prepare(guards, work, args, count) : sm_fail_memory("check mode");
    if (status != SEAM_OK)
        sm_findings_gap(&sm_check_of(work->device)->findings, caller);
    if (status != SEAM_OK || guards->count == 0) {
        free(guards);
        return NULL;
    }
    for (const sm_guarded_span *span = guards->spans; span < guards->spans + guards->count; span++)
        if (!span->in_place)
            scratch[span->use] = span->copy;
    return &guards->launch;
}

void sm_guards_drop(sm_guards *guards)
{
    if (--guards->users == 0)
        free(guards);
}

void sm_guards_release(sm_guarded_launch *launch)
{
    sm_guards *guards = sm_guards_of(launch);
    sm_list_remove(&launch->in_owner);
    sm_pool_give(&guards->device->pool, guards->tallies, sm_device_latest(guards->device));
    sm_guards_drop(guards);
}

// ---- On the device -----------------------------------------------------------------------------

// Binds a part, and tells both kernels where in the binding it lies.
static sm_operand bind_part(const sm_guards *guards, const sm_guarded_span *span, sm_range part,
                            sm_stamp_values *values)
{
    sm_operand operand =
        sm_builtin_bind(&guards->device->driver->facts, (sm_place){span->copy.memory, part.begin},
                        sm_range_size(part), false, &values->begin);
    values->end = values->begin + (uint32_t)sm_range_size(part);
    values->seed = span->seed + (uint32_t)operand.place.offset;
    return operand;
}

static seam_grid groups_for(sm_range part)
{
    return seam_grid1(SM_MIN(sm_divide_up(sm_range_size(part), GROUP_BYTES), MOST_GROUPS));
}

static seam_status stamp(const sm_guards *guards, const sm_guarded_span *span, sm_range rest,
                         sm_encoder *encoder)
{
    for (sm_range part; sm_test_next_part(guards, &rest, &part);) {
        sm_stamp_values values;
        sm_operand operands[] = {bind_part(guards, span, part, &values),
                                 sm_value_operand(&values, sizeof values)};
        operands[0].writes = true;
        SM_TRY(sm_encode_builtin(encoder, &sm_stamp_kernel, groups_for(part), operands,
                                 SM_COUNT(operands)));
    }
    return SEAM_OK;
}

seam_status sm_guards_stamp(sm_guarded_launch *launch, sm_encoder *encoder)
{
    const sm_guards *guards = sm_guards_of(launch);
    for (const sm_guarded_span *span = guards->spans; span < guards->spans + guards->count;
         span++) {
        for (int test = 0; test < SM_TEST_COUNT; test++)
            if (test != SM_TEST_READ)
                SM_TRY(stamp(guards, span, sm_test_bytes(span, test), encoder));
        if (span->original)
            SM_TRY(sm_encode_copy(encoder, (sm_place){span->original, span->copy.offset},
                                  span->home, sm_range_size(span->range)));
    }
    return SEAM_OK;
}

static seam_status compare(const sm_guards *guards, const sm_guarded_span *span, sm_test test,
                           sm_encoder *encoder, uint32_t *tally_at)
{
    sm_operand tallies =
        sm_memory_operand((sm_place){guards->tallies->memory, 0}, guards->tally_bytes, true);
    sm_range rest = sm_test_bytes(span, test);
    for (sm_range part; sm_test_next_part(guards, &rest, &part); *tally_at += sizeof(sm_tally)) {
        sm_compare_values values = {.mode = test == SM_TEST_READ        ? SM_COMPARE_REFERENCE
                                            : test == SM_TEST_OVERWRITE ? SM_COMPARE_KEPT
                                                                        : SM_COMPARE_PATTERN,
                                    .tally_at = *tally_at};
        sm_operand seen = bind_part(guards, span, part, &values.where);
        sm_operand operands[] = {tallies, seen, seen, sm_value_operand(&values, sizeof values)};
        if (test == SM_TEST_READ)
            operands[2].place.memory = span->original;
        SM_TRY(sm_encode_builtin(encoder, &sm_compare_kernel, groups_for(part), operands,
                                 SM_COUNT(operands)));
    }
    return SEAM_OK;
}

seam_status sm_guards_compare(sm_guarded_launch *launch, sm_encoder *encoder)
{
    const sm_guards *guards = sm_guards_of(launch);
    SM_TRY(sm_encode_fill(encoder, (sm_place){guards->tallies->memory, 0}, guards->tally_bytes,
                          UINT32_MAX));
    uint32_t tally_at = 0;
    for (const sm_guarded_span *span = guards->spans; span < guards->spans + guards->count;
         span++) {
        if (span->in_place)
            SM_TRY(sm_encode_copy(encoder, span->copy, span->home, sm_range_size(span->range)));
        for (int test = 0; test < SM_TEST_COUNT; test++)
            SM_TRY(compare(guards, span, test, encoder, &tally_at));
    }
    return SEAM_OK;
}
