// Writes the gather kernel's table, and queues it.
#include "transfer/gather.h"

#include "kernels/builtin.h"

static bool make_source(sm_engine *engine)
{
    sm_timeline *timeline = engine->timeline;
    sm_driver *driver = timeline->driver;
    sm_memory *memory, *spare;
    sm_lock_leave(&timeline->lock);
    bool made =
        driver->api->memory_alloc(driver, SM_MEMORY_DEVICE, SM_STAGING_BLOCK, &memory) == SEAM_OK;
    sm_lock_enter(&timeline->lock);
    spare = made && engine->gather_source ? memory : NULL; // another thread was quicker
    if (made && !spare)
        engine->gather_source = memory;
    if (spare) {
        sm_lock_leave(&timeline->lock);
        driver->api->memory_free(driver, spare);
        sm_lock_enter(&timeline->lock);
    }
    return made;
}

bool sm_gather_prepare(sm_engine *engine)
{
    sm_program *program;
    if (engine->lacks_gather || sm_builtin_get(engine->builtins, engine->timeline,
                                               &sm_gather_kernel, &program) != SEAM_OK) {
        engine->lacks_gather = true;
        return false;
    }
    return engine->timeline->driver->facts.kernels_read_pinned || engine->gather_source ||
           make_source(engine);
}

size_t sm_gather_table_size(const sm_chunk *chunk)
{
    return (chunk->count + chunk->size / SM_PIECE_LIMIT) * sizeof(sm_piece);
}

seam_status sm_gather(sm_job *job, const sm_chunk *chunk, bool packed)
{
    const sm_facts *facts = sm_job_facts(job);
    const sm_run *last = &chunk->runs[chunk->count - 1];
    size_t first = chunk->runs[0].offset;
    size_t extent = last->offset + last->size - first;
    size_t table_at = packed ? sm_round_up(chunk->size, 16) : 0;
    size_t stage_size = table_at + sm_gather_table_size(chunk);

    // The table's offsets count from the bindings, so bind first.
    bool in_place = facts->kernels_read_pinned;
    sm_place source = in_place ? chunk->stage.place : (sm_place){job->engine->gather_source, 0};
    uint32_t to_lead, from_lead, stage_lead;
    sm_operand to =
        sm_builtin_bind(facts, (sm_place){job->mirror.device, first}, extent, true, &to_lead);
    sm_operand table = sm_builtin_bind(facts, source, stage_size, false, &stage_lead);
    sm_operand from = packed ? table
                             : sm_builtin_bind(facts, sm_pinned_place(&job->mirror, first), extent,
                                               false, &from_lead);

    sm_piece *pieces = (void *)(chunk->stage.host + table_at);
    sm_gather_values values = {.table_offset = stage_lead + (uint32_t)table_at};
    for (const sm_run *run = chunk->runs; run <= last; run++) {
        uint32_t within = (uint32_t)(run->offset - first);
        uint32_t start = packed ? stage_lead + run->at : from_lead + within;
        for (uint32_t done = 0; done < run->size; done += SM_PIECE_LIMIT)
            pieces[values.count++] = (sm_piece){to_lead + within + done, start + done,
                                                SM_MIN(run->size - done, SM_PIECE_LIMIT), 0};
    }

    SM_TRY(sm_stage_sync(job->engine->timeline->driver, chunk->stage, SEAM_ACCESS_WRITE));
    if (!in_place)
        SM_TRY(sm_encode_copy(&job->encoder, source, chunk->stage.place, stage_size));
    sm_operand operands[] = {to, from, table, sm_value_operand(&values, sizeof values)};
    return sm_encode_builtin(&job->encoder, &sm_gather_kernel, (seam_grid){values.count, 1, 1},
                             operands, SM_COUNT(operands));
}
