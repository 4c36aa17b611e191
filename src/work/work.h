// One piece of work: the spans that it uses, and a way to encode its commands. Each kind of work
// embeds an sm_work.
#ifndef SM_WORK_WORK_H
#define SM_WORK_WORK_H

#include "memory/buffer.h"

typedef struct sm_work sm_work;
typedef seam_status (*sm_work_encoder)(sm_work *work, sm_encoder *encoder);

struct sm_work {
    seam_device *device;
    const char *name; // in a trace; NULL leaves it out
    sm_use *uses;     // none is empty
    size_t count;

    // Both run under the device's lock. `reserve`, if set, takes the scratch memory, and may
    // unlock. `encode` gives its commands to the encoder and does nothing else, as it runs twice.
    seam_status (*reserve)(sm_work *work);
    sm_work_encoder encode;
    // If it is set, this is the last check before the first effect. It does not unlock.
    seam_status (*confirm)(sm_work *work);
    bool recordable;
    bool may_pause;      // `encode` may wait for the device, so all the buffers are claimed
    sm_block *program;   // of a dispatch, which alone takes local memory and options
    seam_scope *scope;   // a native scope that is to hold the uses, or NULL
    uint64_t dispatches; // for the statistics

    // Where this thread's work goes, if not to the work lane. They are set before `reserve` runs.
    seam_recording *recording;
    seam_scope *external;

    sm_link scratch;
    sm_link guarded; // check mode's launches that it owns
    sm_link *tested; // those that it runs: the same, or a recording's
    sm_activity activity;
};

// `storage` has room for every span that will be added.
void sm_work_init(sm_work *work, seam_device *device, const char *name, sm_use *storage,
                  sm_work_encoder encode);

// Checks one span against its buffer, the device and the spans so far. `what` names it in errors.
seam_status sm_work_add(sm_work *work, const char *what, seam_arg_kind kind, seam_span span);

// Adds a use with no check, behind the others of its buffer.
void sm_work_insert(sm_work *work, sm_use use);

// The index in `uses` of a span that was added and is not empty, or else their count.
static inline size_t sm_work_find(const sm_work *work, seam_span span)
{
    const sm_use *use = work->uses, *end = use + work->count;
    while (use < end && !(use->buffer == span.buffer && use->range.begin == span.offset &&
                          sm_range_size(use->range) == span.size))
        use++;
    return (size_t)(use - work->uses);
}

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
