// Cuts a grid into boxes of whole groups, which the threads claim one by one.
#include "backends/cpu/launch.h"

#include "backends/cpu/image.h"
#include "base/numbers.h"

#include <stdalign.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

// Enough boxes that threads finish together, though some boxes are slower than others.
#define BOXES_PER_THREAD 8
#define VALUE_ALIGNMENT 16 // as from malloc. MSVC's C has no max_align_t

typedef struct launch_command {
    sm_cpu_command base;
    seam_cpu_kernel function;
    sm_thread_pool *thread_pool;
    size_t threads;
    size_t group[3];
    size_t grid[3]; // as the launch counts it, and once it runs, in threads
    bool exact;
    const uint32_t *indirect; // where `grid` will be, or NULL
    size_t count, locals;     // of `args`, whose locals hold their offsets
    int axis;                 // along which the grid is cut
    size_t groups_per_box, boxes;
    _Atomic size_t next_box;
    void *args[]; // followed by the values
} launch_command;

static void run_boxes(void *context, size_t helper)
{
    (void)helper;
    launch_command *command = context;
    alignas(128) unsigned char local[SM_CPU_LOCAL_BYTES];
    void *args[SM_MAX_ARGUMENTS + 1];
    memcpy(args, command->args, command->count * sizeof *args);
    args[command->count] = local;
    for (size_t i = command->count; i < command->count + command->locals; i++)
        args[i] = local + (uintptr_t)command->args[i];

    seam_cpu_range range = {0};
    for (int axis = 0; axis < 3; axis++) {
        range.group[axis] = command->group[axis];
        range.end[axis] = range.grid[axis] = command->grid[axis];
    }
    int axis = command->axis;
    size_t step = command->groups_per_box * command->group[axis];
    for (size_t box; (box = command->next_box++) < command->boxes;) {
        range.begin[axis] = box * step;
        range.end[axis] = SM_MIN(range.begin[axis] + step, range.grid[axis]);
        command->function(&range, args);
    }
}

// The outermost axis that gives enough boxes keeps each box's memory together.
static void cut(launch_command *command)
{
    size_t wanted = command->threads * BOXES_PER_THREAD;
    size_t groups[3];
    for (int axis = 0; axis < 3; axis++)
        groups[axis] = sm_divide_up(command->grid[axis], command->group[axis]);
    int best = 2;
    for (int axis = 1; axis >= 0; axis--)
        if (groups[best] < wanted && groups[axis] > groups[best])
            best = axis;
    command->axis = best;
    command->groups_per_box = sm_divide_up(groups[best], wanted);
    command->boxes = sm_divide_up(groups[best], command->groups_per_box);
}

static void run_launch(sm_cpu_command *base)
{
    launch_command *command = (launch_command *)base;
    for (int axis = 0; axis < 3; axis++) {
        size_t count = command->indirect ? command->indirect[axis] : command->grid[axis];
        if (count == 0)
            return;
        command->grid[axis] = command->exact ? count : count * command->group[axis];
    }
    cut(command);
    sm_thread_pool_begin(command->thread_pool, SM_MIN(command->threads, command->boxes) - 1,
                         run_boxes, command);
    run_boxes(command, 0);
    sm_thread_pool_end(command->thread_pool);
}

sm_cpu_command *sm_cpu_launch_command(const sm_launch *launch, sm_thread_pool *thread_pool,
                                      size_t threads)
{
    size_t values_at =
        sm_round_up(sizeof(launch_command) + (launch->count + launch->locals) * sizeof(void *),
                    VALUE_ALIGNMENT);
    size_t size = values_at;
    for (size_t i = 0; i < launch->count; i++)
        if (launch->operands[i].kind == SM_OPERAND_VALUE)
            size += sm_round_up(launch->operands[i].size, VALUE_ALIGNMENT);
    launch_command *command = calloc(1, size);
    if (!command)
        return NULL;

    command->base.run = run_launch;
    command->function = ((const sm_cpu_program *)launch->program)->function;
    command->thread_pool = thread_pool;
    command->threads = threads;
    for (int axis = 0; axis < 3; axis++) {
        command->group[axis] = launch->group[axis];
        command->grid[axis] = launch->groups[axis];
    }
    if (launch->indirect.memory)
        command->indirect = (const void *)sm_cpu_address(launch->indirect);
    command->exact = launch->exact;
    command->count = launch->count;
    command->locals = launch->locals;
    for (size_t i = 0, offset = 0; i < launch->locals; i++) {
        command->args[launch->count + i] = (void *)offset;
        offset += sm_round_up(sm_launch_locals(launch)[i].size, 16);
    }
    unsigned char *value = (unsigned char *)command + values_at;
    for (size_t i = 0; i < launch->count; i++) {
        const sm_operand *operand = &launch->operands[i];
        if (operand->kind == SM_OPERAND_VALUE) {
            command->args[i] = memcpy(value, operand->value, operand->size);
            value += sm_round_up(operand->size, VALUE_ALIGNMENT);
        } else if (operand->kind == SM_OPERAND_IMAGE) {
            command->args[i] = &((sm_cpu_image *)operand->place.memory)->view;
        } else {
            command->args[i] = sm_cpu_address(operand->place);
        }
    }
    return &command->base;
}
