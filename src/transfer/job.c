// The engine's life, and its two kernels: one copy at any alignment, and many copies at once.
#include "transfer/job.h"

#include "kernels/builtin.h"
#include "os/guest.h"
#include "queue/encoder.h"

void sm_engine_init(sm_engine *engine, sm_driver *driver)
{
    engine->driver = engine->timeline.driver = driver;
    sm_crew_init(&engine->crew);
}

void sm_engine_destroy(sm_engine *engine)
{
    sm_driver *driver = engine->driver;
    sm_staging_trim(&engine->staging, &engine->timeline);
    if (engine->landing)
        driver->api->memory_free(driver, engine->landing);
    if (engine->express)
        driver->api->memory_free(driver, engine->express);
    const sm_builtin builtins[] = {engine->move, engine->gather, engine->groups, engine->convert,
                                   engine->planes};
    for (size_t i = 0; i < SM_COUNT(builtins); i++)
        if (builtins[i].program)
            driver->api->program_free(driver, builtins[i].program);
    for (size_t i = 0; i < SM_COUNT(engine->sort); i++)
        if (engine->sort[i].program)
            driver->api->program_free(driver, engine->sort[i].program);
    if (engine->grid_stage)
        driver->api->memory_free(driver, engine->grid_stage);
    sm_crew_destroy(&engine->crew);
}

sm_lane sm_engine_lane(sm_engine *engine, const sm_mirror *mirror, sm_lane lane)
{
    bool free = engine->driver->facts.has_copy_lanes &&
                sm_timeline_poll(&engine->timeline, SM_LANE_WORK, mirror->ready);
    return free ? lane : SM_LANE_WORK;
}

// ---- Built-in kernels --------------------------------------------------------------------------

seam_status sm_builtin_compile(sm_engine *engine, sm_builtin *builtin, const seam_kernel_desc *desc)
{
    if (builtin->program)
        return SEAM_OK;
    builtin->tried = true;
    sm_program *program;
    sm_guest guest;
    sm_guest_enter(&guest);
    seam_status status = engine->driver->api->program_create(engine->driver, desc, &program);
    sm_guest_leave(&guest);
    SM_TRY(status);
    builtin->program = program;
    return SEAM_OK;
}

static size_t binding_alignment(const sm_engine *engine)
{
    return SM_MAX(engine->driver->facts.binding_alignment, 16);
}

size_t sm_engine_reach(const sm_engine *engine)
{
    size_t room = engine->driver->facts.max_binding - 2 * binding_alignment(engine);
    return sm_round_down(SM_MIN(room, SM_GIB), 16);
}

sm_operand sm_engine_bind(const sm_engine *engine, sm_place place, size_t size, bool writes,
                          uint32_t *lead)
{
    sm_memory *memory = place.memory;
    size_t start = memory->no_offsets ? 0 : sm_round_down(place.offset, binding_alignment(engine));
    size_t end = SM_MIN(sm_round_up(place.offset + size, 16), memory->size);
    *lead = (uint32_t)(place.offset - start);
    return sm_memory_operand((sm_place){memory, start}, end - start, writes);
}

// ---- One copy ----------------------------------------------------------------------------------

bool sm_copy_is_native(const sm_engine *engine, sm_place to, sm_place from, size_t size)
{
    return sm_is_aligned(to.offset | from.offset | size, engine->driver->facts.copy_alignment) &&
           !to.memory->kernels_only && !from.memory->kernels_only;
}

bool sm_engine_out_of_reach(sm_place place, size_t size)
{
    return place.memory->no_offsets && place.offset + size > INT32_MAX;
}

static seam_status move(sm_engine *engine, sm_place to, sm_place from, size_t size)
{
    if (sm_engine_out_of_reach(to, size) || sm_engine_out_of_reach(from, size))
        return sm_fail(SEAM_ERROR_LIMIT,
                       "this driver binds this memory only at its start, so a kernel can copy only "
                       "within its first 2 GiB. Use smaller buffers.");
    SM_TRY(sm_builtin_compile(engine, &engine->move, &sm_move_kernel));
    size_t group_bytes = 16 * (size_t)sm_move_kernel.group[0];
    uint64_t grid_bytes = SM_MIN(engine->driver->facts.max_groups[0], 65535) * group_bytes;
    size_t step = (size_t)SM_MIN(grid_bytes, sm_engine_reach(engine));
    for (size_t done = 0; done < size; done += step) {
        sm_move_values values = {.size = (uint32_t)SM_MIN(step, size - done)};
        sm_operand operands[] = {
            sm_engine_bind(engine, (sm_place){to.memory, to.offset + done}, values.size, true,
                           &values.to_offset),
            sm_engine_bind(engine, (sm_place){from.memory, from.offset + done}, values.size, false,
                           &values.from_offset),
            sm_value_operand(&values, sizeof values),
        };
        seam_status status = sm_builtin_launch(engine, &engine->move, &sm_move_kernel,
                                               sm_divide_up(values.size, group_bytes), operands, 3);
        if (status != SEAM_OK)
            return done > 0 && !engine->tape ? sm_timeline_lose(&engine->timeline)
                                             : status; // half a copy
    }
    return SEAM_OK;
}

seam_status sm_engine_copy(sm_engine *engine, sm_lane lane, sm_place to, sm_place from, size_t size)
{
    if (!sm_copy_is_native(engine, to, from, size))
        return move(engine, to, from, size);
    if (lane == SM_LANE_WORK)
        return sm_engine_run(
            engine, &(sm_command){.kind = SM_COMMAND_COPY, .to = to, .from = from, .size = size});
    return sm_timeline_command(&engine->timeline, lane,
                               engine->driver->api->copy(engine->driver, lane, to, from, size));
}

// ---- Many copies -------------------------------------------------------------------------------

bool sm_gather_available(sm_engine *engine)
{
    if (!engine->gather.tried)
        sm_builtin_compile(engine, &engine->gather, &sm_gather_kernel);
    return engine->gather.program != NULL;
}

size_t sm_gather_table_size(const sm_load *load)
{
    return (load->count + load->size / SM_PIECE_LIMIT) * sizeof(sm_piece);
}

// Where kernels cannot read staging memory, its first `size` bytes go to the device in one copy.
static seam_status land(sm_engine *engine, sm_place *stage, size_t size)
{
    sm_driver *driver = engine->driver;
    if (driver->facts.kernels_read_pinned)
        return SEAM_OK;
    if (!engine->landing) {
        sm_memory *memory;
        SM_TRY(driver->api->memory_alloc(driver, SM_MEMORY_DEVICE, SM_STAGING_BLOCK, &memory));
        engine->landing = memory;
    }
    sm_place from = *stage;
    *stage = (sm_place){engine->landing, 0};
    return sm_engine_copy(engine, SM_LANE_WORK, *stage, from, size);
}

seam_status sm_gather(sm_engine *engine, const sm_mirror *mirror, const sm_load *load, bool packed)
{
    const sm_run *last = &load->runs[load->count - 1];
    size_t first = load->runs[0].offset;
    size_t extent = last->offset + last->size - first;
    size_t table_at = packed ? sm_round_up(load->size, 16) : 0;
    size_t stage_size = table_at + sm_gather_table_size(load);

    // The table's offsets count from the bindings, so bind first. A landing starts at 0.
    sm_place stage = load->stage.place;
    uint32_t to_lead, from_lead, stage_lead = 0;
    sm_operand to =
        sm_engine_bind(engine, (sm_place){mirror->device, first}, extent, true, &to_lead);
    if (engine->driver->facts.kernels_read_pinned)
        sm_engine_bind(engine, stage, stage_size, false, &stage_lead);
    sm_operand from = {0};
    if (!packed)
        from = sm_engine_bind(engine, sm_pinned_place(mirror, first), extent, false, &from_lead);

    sm_piece *pieces = (void *)(load->stage.host + table_at);
    sm_gather_values values = {.table_offset = stage_lead + (uint32_t)table_at};
    for (const sm_run *run = load->runs; run <= last; run++) {
        uint32_t within = (uint32_t)(run->offset - first);
        uint32_t source = packed ? stage_lead + run->at : from_lead + within;
        for (uint32_t done = 0; done < run->size; done += SM_PIECE_LIMIT)
            pieces[values.count++] = (sm_piece){to_lead + within + done, source + done,
                                                SM_MIN(run->size - done, SM_PIECE_LIMIT), 0};
    }

    SM_TRY(land(engine, &stage, stage_size));
    sm_operand table = sm_engine_bind(engine, stage, stage_size, false, &stage_lead);
    sm_operand operands[] = {to, packed ? table : from, table,
                             sm_value_operand(&values, sizeof values)};
    return sm_builtin_launch(engine, &engine->gather, &sm_gather_kernel, values.count, operands, 4);
}
