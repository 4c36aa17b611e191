// Keeping commands, and playing them.
#include "queue/command_list.h"

#include <stdlib.h>
#include <string.h>

// Below this many launches, starting a chain is taken to cost more than it saves.
#define SHORTEST_CHAIN 4

typedef struct sm_tape_entry {
    sm_command command;
    void *storage;   // of its operands, their sources and their values
    sm_graph *chain; // of the launches that start here, or NULL
    size_t chained;  // how many those are
} entry;

// ---- Keeping -----------------------------------------------------------------------------------

// Makes the entry's launch point at copies of its own.
static seam_status copy_operands(entry *kept)
{
    sm_command *command = &kept->command;
    size_t count = command->launch.count + command->launch.reached;
    const sm_operand *given = command->launch.operands;
    size_t values_at = sm_round_up(count * (sizeof *given + sizeof(void *)), 16);
    size_t size = values_at;
    for (size_t i = 0; i < count; i++)
        if (given[i].kind == SM_OPERAND_VALUE)
            size += sm_round_up(given[i].size, 16);
    kept->storage = malloc(size + 1);
    if (!kept->storage)
        return sm_fail_memory("a recorded launch");

    sm_operand *operands = kept->storage;
    unsigned char *value = (unsigned char *)kept->storage + values_at;
    for (size_t i = 0; i < count; i++) {
        operands[i] = given[i];
        if (given[i].kind == SM_OPERAND_VALUE) {
            operands[i].value = memcpy(value, given[i].value, given[i].size);
            value += sm_round_up(given[i].size, 16);
        }
    }
    command->launch.operands = operands;
    if (command->sources)
        command->sources =
            memcpy(operands + count, command->sources, command->launch.count * sizeof(void *));
    return SEAM_OK;
}

seam_status sm_tape_add(sm_tape *tape, sm_driver *driver, const sm_command *command)
{
    if (tape->count == tape->capacity) {
        size_t capacity = SM_MAX(2 * tape->capacity, 16);
        entry *entries = realloc(tape->entries, capacity * sizeof *entries);
        if (!entries)
            return sm_fail_memory("a recording");
        tape->entries = entries;
        tape->capacity = capacity;
    }
    entry *kept = &tape->entries[tape->count];
    *kept = (entry){.command = *command};
    if (command->kind == SM_COMMAND_LAUNCH) {
        if (driver->api->launch_check)
            SM_TRY(driver->api->launch_check(driver, &command->launch));
        SM_TRY(copy_operands(kept));
    }
    tape->count++;
    return SEAM_OK;
}

static void drop_chain(entry *first, sm_driver *driver)
{
    if (first->chain)
        driver->api->graphs->free(driver, first->chain);
    first->chain = NULL;
}

void sm_tape_cut(sm_tape *tape, sm_driver *driver, size_t count)
{
    while (tape->count > count) {
        entry *last = &tape->entries[--tape->count];
        drop_chain(last, driver);
        free(last->storage);
    }
    if (count == 0) {
        free(tape->entries);
        *tape = (sm_tape){0};
    }
}

// ---- Playing -----------------------------------------------------------------------------------

// Whether one of them has changed.
static bool read_variables(const sm_command *command)
{
    bool changed = false;
    for (size_t i = 0; command->sources && i < command->launch.count; i++) {
        const sm_operand *operand = &command->launch.operands[i];
        const void *source = command->sources[i];
        if (source && memcmp(operand->value, source, operand->size) != 0) {
            memcpy((void *)operand->value, source, operand->size);
            changed = true;
        }
    }
    return changed;
}

static bool can_chain(const sm_command *command, const sm_driver *driver)
{
    return command->kind == SM_COMMAND_LAUNCH &&
           (!command->launch.indirect.memory || driver->facts.launches_indirect);
}

static seam_status make_chain(entry *first, size_t count, sm_driver *driver)
{
    const sm_launch **launches = (const sm_launch **)malloc(count * sizeof(void *));
    if (!launches)
        return sm_fail_memory("a chain of launches");
    for (size_t i = 0; i < count; i++)
        launches[i] = &first[i].command.launch;
    sm_graph *chain;
    seam_status status = driver->api->graphs->create(driver, launches, count, &chain);
    free((void *)launches);
    if (status == SEAM_OK) {
        first->chain = chain;
        first->chained = count;
    }
    return status == SEAM_ERROR_UNSUPPORTED ? SEAM_OK : status;
}

static seam_status prepare_run(entry *first, size_t count, sm_driver *driver)
{
    const sm_backend *api = driver->api;
    for (size_t i = 0; i < count; i++) {
        const sm_command *command = &first[i].command;
        if (read_variables(command) && first->chain &&
            (!api->graphs->update ||
             api->graphs->update(driver, first->chain, i, &command->launch) != SEAM_OK))
            drop_chain(first, driver);
    }
    bool wanted = api->graphs && !first->chain && count >= SHORTEST_CHAIN;
    return wanted ? make_chain(first, count, driver) : SEAM_OK;
}

seam_status sm_tape_prepare(sm_tape *tape, sm_driver *driver)
{
    for (size_t begin = 0, end; begin < tape->count; begin = end) {
        end = begin;
        while (end < tape->count && can_chain(&tape->entries[end].command, driver))
            end++;
        end = SM_MAX(end, begin + 1);
        SM_TRY(prepare_run(&tape->entries[begin], end - begin, driver));
    }
    return SEAM_OK;
}

seam_status sm_tape_play(const sm_tape *tape, sm_engine *engine, bool *started)
{
    sm_driver *driver = engine->driver;
    for (size_t i = 0; i < tape->count;) {
        const entry *next = &tape->entries[i];
        if (next->chain) {
            SM_TRY(sm_timeline_command(&engine->timeline, SM_LANE_WORK,
                                       driver->api->graphs->launch(driver, next->chain)));
            // Each counts towards the batch, so that a loop of replays is slowed like any other.
            engine->timeline.lanes[SM_LANE_WORK].commands += next->chained - 1;
            engine->chained_launches += next->chained;
            i += next->chained;
        } else {
            SM_TRY(sm_engine_run(engine, &next->command));
            i++;
        }
        *started = true;
    }
    return SEAM_OK;
}
