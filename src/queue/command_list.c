// Keeping commands, and making graphs of them.
#include "queue/command_list.h"

#include "base/error.h"
#include "base/numbers.h"

#include <stdlib.h>
#include <string.h>

// Below this many launches, starting a graph is taken to cost more than it saves.
#define SHORTEST_GRAPH 4
// Longer runs are cut, so that a replay can be slowed between them like any other producer.
#define LONGEST_GRAPH 1024

// ---- Keeping -----------------------------------------------------------------------------------

static bool has_value(const sm_operand *operand)
{
    return operand->kind == SM_OPERAND_VALUE || operand->kind == SM_OPERAND_UNIFORM;
}

// Makes the entry's launch point at copies of its own.
static seam_status copy_operands(sm_kept_command *kept)
{
    sm_command *command = &kept->command;
    const sm_operand *given = command->launch.operands;
    size_t count =
        (size_t)(sm_launch_samplers(&command->launch) - given) + command->launch.samplers;
    size_t variable_bytes = command->variable_count * sizeof(sm_variable);
    size_t values_at = sm_round_up(count * sizeof *given + variable_bytes, 16);
    size_t size = values_at;
    for (size_t i = 0; i < count; i++)
        if (has_value(&given[i]))
            size += sm_round_up(given[i].size, 16);
    kept->storage = malloc(size + 1);
    if (!kept->storage)
        return sm_fail_memory("a recorded launch");

    sm_operand *operands = kept->storage;
    unsigned char *value = (unsigned char *)kept->storage + values_at;
    for (size_t i = 0; i < count; i++) {
        operands[i] = given[i];
        if (has_value(&given[i])) {
            operands[i].value = memcpy(value, given[i].value, given[i].size);
            value += sm_round_up(given[i].size, 16);
        }
    }
    command->launch.operands = operands;
    if (variable_bytes > 0)
        command->variables = memcpy(operands + count, command->variables, variable_bytes);
    return SEAM_OK;
}

seam_status sm_command_list_add(sm_command_list *list, const sm_command *command)
{
    if (list->count == list->capacity) {
        size_t capacity = SM_MAX(2 * list->capacity, 16);
        sm_kept_command *entries = realloc(list->entries, capacity * sizeof *entries);
        if (!entries)
            return sm_fail_memory("a recording");
        list->entries = entries;
        list->capacity = capacity;
    }
    sm_kept_command *kept = &list->entries[list->count];
    *kept = (sm_kept_command){.command = *command};
    if (command->kind == SM_COMMAND_LAUNCH)
        SM_TRY(copy_operands(kept));
    list->count++;
    return SEAM_OK;
}

static void drop_graph(sm_kept_command *first, sm_driver *driver)
{
    if (first->graph)
        driver->api->graphs->free(driver, first->graph);
    first->graph = NULL;
}

void sm_command_list_cut(sm_command_list *list, sm_driver *driver, size_t count)
{
    while (list->count > count) {
        sm_kept_command *last = &list->entries[--list->count];
        drop_graph(last, driver);
        free(last->storage);
    }
    if (count == 0) {
        free(list->entries);
        *list = (sm_command_list){0};
    }
}

// ---- Graphs ------------------------------------------------------------------------------------

// Whether one of them has changed.
static bool read_variables(const sm_command *command)
{
    bool changed = false;
    for (size_t i = 0; i < command->variable_count; i++) {
        const sm_variable *each = &command->variables[i];
        char *value = (char *)command->launch.operands[each->operand].value + each->offset;
        if (memcmp(value, each->source, each->size) != 0) {
            memcpy(value, each->source, each->size);
            changed = true;
        }
    }
    return changed;
}

static bool suits_graph(const sm_command *command, const sm_driver *driver)
{
    return command->kind == SM_COMMAND_LAUNCH && !sm_command_needs_grid(command, driver);
}

static seam_status make_graph(sm_kept_command *first, size_t count, sm_driver *driver)
{
    const sm_launch **launches = (const sm_launch **)malloc(count * sizeof(void *));
    if (!launches)
        return sm_fail_memory("a graph of launches");
    first->checks = 0;
    for (size_t i = 0; i < count; i++) {
        launches[i] = &first[i].command.launch;
        first->checks += first[i].command.is_check;
    }
    sm_graph *graph;
    seam_status status = driver->api->graphs->create(driver, launches, count, &graph);
    free((void *)launches);
    if (status == SEAM_OK) {
        first->graph = graph;
        first->launches = count;
    }
    return status == SEAM_ERROR_UNSUPPORTED ? SEAM_OK : status;
}

static seam_status prepare_run(sm_kept_command *first, size_t count, sm_driver *driver)
{
    const sm_backend *api = driver->api;
    for (size_t i = 0; i < count; i++) {
        const sm_command *command = &first[i].command;
        if (command->kind == SM_COMMAND_LAUNCH && read_variables(command) && first->graph &&
            (!api->graphs->update ||
             api->graphs->update(driver, first->graph, i, &command->launch) != SEAM_OK))
            drop_graph(first, driver);
    }
    bool wanted = api->graphs && !first->graph && count >= SHORTEST_GRAPH;
    return wanted ? make_graph(first, count, driver) : SEAM_OK;
}

seam_status sm_command_list_prepare(sm_command_list *list, sm_driver *driver)
{
    for (size_t begin = 0, end; begin < list->count; begin = end) {
        end = begin;
        while (end < list->count && end - begin < LONGEST_GRAPH &&
               suits_graph(&list->entries[end].command, driver))
            end++;
        end = SM_MAX(end, begin + 1);
        SM_TRY(prepare_run(&list->entries[begin], end - begin, driver));
    }
    return SEAM_OK;
}
