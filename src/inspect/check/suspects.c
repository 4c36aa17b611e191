// A span is bound as a guarded copy, unless the kernel may know it by its own address too. Then
// only the promise to read it can be tested.
#include "inspect/check/suspects.h"

#include "work/kernel.h"
#include "work/recording.h"
#include "work/scope.h"

#include <stdio.h>

static bool names_use(const sm_work *work, const seam_arg *arg, size_t index)
{
    return arg->kind >= SEAM_ARG_READS && arg->kind <= SEAM_ARG_OVERWRITES &&
           sm_work_find(work, arg->as.span) == index;
}

static bool trial_uses(const sm_trial *trial, const sm_memory *memory)
{
    for (size_t i = 0; i < trial->count; i++)
        if (trial->suspects[i].copy.memory == memory || trial->suspects[i].original == memory)
            return true;
    return false;
}

// A recording keeps its scratch memory. Its dispatches run one after another, so they share it.
static seam_status take_scratch(sm_work *work, size_t size, sm_place *out)
{
    seam_recording *recording = sm_recording_current(work->device);
    if (!recording)
        return sm_work_scratch(work, size, out);
    sm_link *blocks = sm_recording_guarded(recording);
    sm_block *best = NULL;
    SM_LIST_EACH (link, blocks) {
        sm_block *block = SM_CONTAINER(link, sm_block, by_age);
        if (block->size >= size && (!best || block->size < best->size) &&
            !trial_uses(work->trial, block->memory))
            best = block;
    }
    if (!best) {
        SM_TRY(sm_pool_take(&work->device->pool, SM_BLOCK_DEVICE, size, &best));
        sm_list_append(blocks, &best->by_age);
    }
    *out = (sm_place){best->memory, 0};
    return SEAM_OK;
}

static seam_status take_memory(sm_work *work, sm_suspect *suspect)
{
    const sm_facts *facts = &work->device->driver->facts;
    size_t lead = SM_MAX(SM_GUARD_BYTES, facts->binding_alignment);
    size_t size = lead + sm_range_size(suspect->range) + SM_GUARD_BYTES;
    if (size > facts->max_buffer)
        return sm_fail(SEAM_ERROR_LIMIT, "with guards, a span passes the largest buffer.");
    SM_TRY(take_scratch(work, size, &suspect->copy));
    if (sm_engine_out_of_reach(suspect->copy, size))
        return sm_fail(SEAM_ERROR_LIMIT, "on this driver, only spans under 2 GiB can be compared.");
    if (!suspect->copy.memory->no_offsets)
        suspect->copy.offset = lead;
    sm_place original = {0};
    if (!suspect->writes)
        SM_TRY(take_scratch(work, size, &original));
    suspect->original = original.memory;
    return SEAM_OK;
}

static seam_status add_suspect(sm_work *work, const seam_arg *args, size_t count, size_t index,
                               bool realigned)
{
    const sm_use *use = &work->uses[index];
    size_t argument = count;
    bool in_place = use->buffer->has_alias && !realigned;
    for (size_t i = count; i-- > 0;) {
        if (names_use(work, &args[i], index)) {
            argument = i;
            in_place |= args[i].options == SEAM_ARG_REACHED;
        }
    }
    if (argument == count || (in_place && use->writes))
        return SEAM_OK;
    sm_suspect *suspect = &work->trial->suspects[work->trial->count++];
    *suspect = (sm_suspect){.home = sm_buffer_place(use->buffer, use->range.begin),
                            .range = use->range,
                            .reads = use->reads,
                            .writes = use->writes,
                            .in_place = in_place,
                            .use = index,
                            .argument = argument,
                            .buffer_id = use->buffer->id};
    snprintf(suspect->buffer, sizeof suspect->buffer, "%s", sm_buffer_name(use->buffer).text);
    return take_memory(work, suspect);
}

static seam_status prepare(sm_work *work, const seam_arg *args, size_t count,
                           const sm_place *scratch)
{
    sm_engine *engine = &work->device->engine;
    SM_TRY(sm_court_prepare(&work->device->inspection.court, engine));
    SM_TRY(sm_trial_create(work->kernel->caller, work->count, &work->trial));
    for (size_t i = 0; i < work->count; i++)
        SM_TRY(add_suspect(work, args, count, i, scratch[i].memory != NULL));
    size_t size = sm_trial_tally_bytes(work->trial, engine);
    return size > 0 ? sm_work_scratch(work, size, &work->trial->tallies) : SEAM_OK;
}

void sm_suspects_gather(sm_work *work, const seam_arg *args, size_t count, sm_place *scratch)
{
    // Nobody can say when someone else's command buffer will bring the tallies.
    if (sm_foreign_current(work->device))
        return;
    seam_status status = prepare(work, args, count, scratch);
    if (status != SEAM_OK)
        sm_findings_gap(&work->device->inspection.findings, work->kernel->caller);
    if (status != SEAM_OK || work->trial->count == 0) {
        sm_trial_drop(work->trial);
        work->trial = NULL;
        return;
    }
    for (size_t i = 0; i < work->trial->count; i++) {
        const sm_suspect *suspect = &work->trial->suspects[i];
        if (!suspect->in_place)
            scratch[suspect->use] = suspect->copy;
    }
}
