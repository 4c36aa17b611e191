// An encoder says where commands go: to a lane, into a command list, or nowhere.
//
// Work is encoded twice. The first time is a rehearsal, which makes every check and builds the
// kernels that will be needed. It may unlock and has no effect. The second time nothing unlocks.
#ifndef SM_QUEUE_ENCODER_H
#define SM_QUEUE_ENCODER_H

#include "queue/command_list.h"
#include "queue/programs.h"

typedef struct sm_encoder {
    sm_timeline *timeline;
    sm_builtins *builtins;
    sm_lane lane;          // a copy lane takes only copies that are native
    bool rehearses;        // or else
    sm_command_list *list; // keeps the commands, unless it is NULL
    bool is_checking;      // built-in kernels serve check mode
    bool has_written;      // some commands have written what the caller can see
} sm_encoder;

// Whether the commands go to the device.
static inline bool sm_encoder_queues(const sm_encoder *encoder)
{
    return !encoder->rehearses && !encoder->list;
}

seam_status sm_encode(sm_encoder *encoder, const sm_command *command);

// A built-in kernel. Its groups are counted, not its threads.
seam_status sm_encode_builtin(sm_encoder *encoder, const seam_kernel_desc *desc, seam_grid groups,
                              const sm_operand *operands, size_t count);

// A copy at any alignment. One that is not native takes a built-in kernel.
seam_status sm_encode_copy(sm_encoder *encoder, sm_place to, sm_place from, size_t size);

// The offset and size are multiples of 4.
seam_status sm_encode_fill(sm_encoder *encoder, sm_place to, size_t size, uint32_t word);

// ---- What built-in kernels can reach -----------------------------------------------------------

// Binds `size` bytes at `place` from an aligned start, and says how far in they begin.
sm_operand sm_builtin_bind(const sm_facts *facts, sm_place place, size_t size, bool writes,
                           uint32_t *lead);

// The most bytes from one place.
size_t sm_builtin_reach(const sm_facts *facts);

// Whether these bytes lie too far into memory that binds only at its start.
static inline bool sm_builtin_misses(sm_place place, size_t size)
{
    return place.memory->no_offsets && place.offset + size > INT32_MAX;
}

#endif
