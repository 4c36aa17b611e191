// Hands commands to the back end.
#include "queue/encoder.h"

#include "os/clock.h"
#include "queue/command_list.h"

#include <string.h>

// The lock stays held, because the work that this belongs to is only half queued.
static seam_status fetch_groups(sm_engine *engine, sm_place from, uint32_t groups[3])
{
    sm_driver *driver = engine->driver;
    if (!engine->grid_stage) {
        sm_memory *memory;
        SM_TRY(driver->api->memory_alloc(driver, SM_MEMORY_STAGING, 16, &memory));
        engine->grid_stage = memory;
    }
    SM_TRY(sm_engine_copy(engine, SM_LANE_WORK, (sm_place){engine->grid_stage, 0}, from, 16));
    uint64_t start = sm_now_ns();
    SM_TRY(sm_timeline_wait(&engine->timeline, SM_LANE_WORK,
                            sm_timeline_latest(&engine->timeline, SM_LANE_WORK), SEAM_FOREVER,
                            NULL));
    engine->grid_wait_ns += sm_now_ns() - start;
    engine->grid_waits++;
    memcpy(groups, engine->grid_stage->host, 3 * sizeof *groups);
    return SEAM_OK;
}

static seam_status launch_now(sm_engine *engine, const sm_launch *launch)
{
    if (engine->driver->api->launch_check)
        SM_TRY(engine->driver->api->launch_check(engine->driver, launch));
    return sm_timeline_command(&engine->timeline, SM_LANE_WORK,
                               engine->driver->api->launch(engine->driver, launch));
}

static seam_status launch_after_wait(sm_engine *engine, sm_launch launch)
{
    uint32_t groups[3];
    SM_TRY(fetch_groups(engine, launch.indirect, groups));
    launch.indirect.memory = NULL;
    for (int axis = 0; axis < 3; axis++) {
        if (groups[axis] == 0)
            return SEAM_OK;
        launch.groups[axis] = groups[axis];
    }
    return launch_now(engine, &launch);
}

seam_status sm_engine_run(sm_engine *engine, const sm_command *command)
{
    sm_driver *driver = engine->driver;
    if (engine->tape)
        return sm_tape_add(engine->tape, driver, command);
    if (command->kind == SM_COMMAND_LAUNCH)
        return command->launch.indirect.memory && !driver->facts.launches_indirect
                   ? launch_after_wait(engine, command->launch)
                   : launch_now(engine, &command->launch);
    seam_status status =
        command->kind == SM_COMMAND_COPY
            ? driver->api->copy(driver, SM_LANE_WORK, command->to, command->from, command->size)
            : driver->api->fill(driver, command->to, command->size, command->word);
    return sm_timeline_command(&engine->timeline, SM_LANE_WORK, status);
}

seam_status sm_builtin_launch(sm_engine *engine, const sm_builtin *builtin,
                              const seam_kernel_desc *desc, size_t groups,
                              const sm_operand *operands, size_t count)
{
    sm_command command = {.kind = SM_COMMAND_LAUNCH,
                          .launch = {.program = builtin->program,
                                     .group = {desc->group[0], 1, 1},
                                     .groups = {groups, 1, 1},
                                     .operands = operands,
                                     .count = count}};
    return sm_engine_run(engine, &command);
}
