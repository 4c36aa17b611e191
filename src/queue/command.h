// A command as a plain value, so that it can be queued now or kept for later.
#ifndef SM_QUEUE_COMMAND_H
#define SM_QUEUE_COMMAND_H

#include "backends/image.h"

typedef enum sm_command_kind {
    SM_COMMAND_LAUNCH,
    SM_COMMAND_COPY,
    SM_COMMAND_FILL,
    SM_COMMAND_TEXELS
} sm_command_kind;

// Bytes of a launch's value that a replay reads again.
typedef struct sm_variable {
    const void *source;
    uint16_t operand, offset;
    uint32_t size;
} sm_variable;

typedef struct sm_command {
    sm_command_kind kind;
    bool is_check; // it serves check mode, so the statistics leave it out
    uint8_t variable_count;
    union {
        struct {
            sm_launch launch;
            sm_variable *variables;
        };
        struct {
            sm_place to, from;
            size_t size;
            uint32_t word;
        };
        const sm_texel_copy *texels; // a command list does not keep these
    };
} sm_command;

static inline sm_operand sm_memory_operand(sm_place place, size_t size, bool writes)
{
    return (sm_operand){.kind = SM_OPERAND_MEMORY, .writes = writes, .size = size, .place = place};
}

static inline sm_operand sm_value_operand(const void *data, size_t size)
{
    return (sm_operand){.kind = SM_OPERAND_VALUE, .size = size, .value = data};
}

// Whether the host must read a launch's grid from the device, and so wait for it.
static inline bool sm_command_needs_grid(const sm_command *command, const sm_driver *driver)
{
    return command->kind == SM_COMMAND_LAUNCH && command->launch.indirect.memory &&
           !driver->facts.launches_indirect;
}

#endif
