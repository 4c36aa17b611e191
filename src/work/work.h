// The one path by which work is queued: check the spans, bring the device up to date, encode the
// commands, and record what they use. Each kind of work embeds an sm_work and supplies the
// commands.
#ifndef SM_CORE_WORK_H
#define SM_CORE_WORK_H

#include "memory/buffer.h"

typedef struct sm_work sm_work;
typedef seam_status (*sm_work_step)(sm_work *work);

struct sm_work {
    seam_device *device;
    sm_use *uses; // no two are the same span, and none is empty
    size_t count;
    bool by_buffer; // the uses of each buffer are next to each other

    // Both run under the device's lock. `reserve`, if set, takes the scratch memory. `encode`
    // queues commands on the work lane and does nothing else, as they may be bound for a foreign
    // command buffer.
    sm_work_step reserve, encode;
    bool has_written; // set by `encode` once a queued command writes one of the uses

    bool recordable;     // `encode` queues only through transfer/command.h and sm_engine_copy
    seam_kernel *kernel; // of a dispatch, which alone takes local memory and options
    seam_scope *scope;   // a native scope that is to hold the uses, or NULL
    const char *name;    // in a trace; NULL leaves it out
    sm_trial *trial;     // of a dispatch in check mode
    sm_link scratch;
};

// `storage` has room for every span that will be added.
void sm_work_init(sm_work *work, seam_device *device, sm_use *storage, sm_work_step encode);

// Checks one span against its buffer, the device and the spans so far. `what` names it in errors.
seam_status sm_work_add(sm_work *work, const char *what, seam_arg_kind kind, seam_span span);

// Does so for each span in a list of at most `limit` arguments, and checks the values among them.
seam_status sm_work_add_args(sm_work *work, const char *caller, const seam_arg *args, size_t count,
                             size_t limit);

static inline bool sm_use_is(const sm_use *use, seam_span span)
{
    return use->buffer == span.buffer && use->range.begin == span.offset &&
           sm_range_size(use->range) == span.size;
}

// The index in `uses` of a span that was added and is not empty, or else their count.
static inline size_t sm_work_find(const sm_work *work, seam_span span)
{
    size_t index = 0;
    while (index < work->count && !sm_use_is(&work->uses[index], span))
        index++;
    return index;
}

// Call it without the lock.
seam_status sm_work_queue(sm_work *work);

// Device memory that lives until the work has finished.
seam_status sm_work_scratch(sm_work *work, size_t size, sm_place *out);

// Gives a list of scratch blocks back, to be reused after the work queued so far.
void sm_scratch_give(seam_device *device, sm_link *scratch);

// Sends for the verdict on a trial whose commands have just been queued. A failure costs only that.
void sm_work_hear(sm_work *work, sm_trial *trial);

// Starts the open batch if it has grown long.
void sm_work_start_if_due(seam_device *device);

// Whether a kernel that needs this alignment can take the span where it lies.
bool sm_use_can_bind(const sm_use *use, size_t alignment);

static inline sm_operand sm_use_operand(const sm_use *use)
{
    sm_place place = sm_buffer_place(use->buffer, use->range.begin);
    return (sm_operand){.kind = place.memory->is_image ? SM_OPERAND_IMAGE : SM_OPERAND_MEMORY,
                        .writes = use->writes,
                        .size = sm_range_size(use->range),
                        .place = place};
}

#endif
