// A command of the work lane as a plain value, so that it can be queued now or kept for later.
#ifndef SM_TRANSFER_COMMAND_H
#define SM_TRANSFER_COMMAND_H

#include "transfer/job.h"

typedef enum sm_command_kind {
    SM_COMMAND_LAUNCH,
    SM_COMMAND_COPY,
    SM_COMMAND_FILL
} sm_command_kind;

typedef struct sm_command {
    sm_command_kind kind;
    sm_launch launch;
    // NULL, or for each operand that binds: where a tape reads its value again, or NULL.
    const void **sources;
    sm_place to, from;
    size_t size;
    uint32_t word;
} sm_command;

// Queues a command, or adds it to the engine's tape while there is one. Where the device takes no
// indirect grid, this waits for the grid.
seam_status sm_engine_run(sm_engine *engine, const sm_command *command);

// The same for a built-in kernel that has been compiled, over `groups` groups along x.
seam_status sm_builtin_launch(sm_engine *engine, const sm_builtin *builtin,
                              const seam_kernel_desc *desc, size_t groups,
                              const sm_operand *operands, size_t count);

static inline sm_operand sm_memory_operand(sm_place place, size_t size, bool writes)
{
    return (sm_operand){.kind = SM_OPERAND_MEMORY, .writes = writes, .size = size, .place = place};
}

static inline sm_operand sm_value_operand(const void *data, size_t size)
{
    return (sm_operand){.kind = SM_OPERAND_VALUE, .size = size, .value = data};
}

#endif
