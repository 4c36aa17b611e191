// Tests on the device whether a kernel kept to what its arguments declared. The kernel works on
// copies of its spans that lie between guards. Further kernels, queued behind it, tally what it
// changed. The device's lock guards it all.
#ifndef SM_INSPECT_CHECK_GUARDS_H
#define SM_INSPECT_CHECK_GUARDS_H

#include "work/work.h"

typedef enum sm_test {
    SM_TEST_BEFORE,    // the guard before the span has not changed
    SM_TEST_READ,      // a span that is only read has not changed
    SM_TEST_OVERWRITE, // a span that is overwritten no longer holds the pattern
    SM_TEST_AFTER,     // the guard after the span has not changed
    SM_TEST_COUNT
} sm_test;

typedef struct sm_guarded_span {
    sm_place home;
    sm_range range; // in its buffer
    bool reads, writes;
    size_t padding; // after it, which the kernel may write

    // Scratch memory for the span, with a guard after it and perhaps one before it. Unless
    // `in_place`, the kernel binds this. The dispatch copies it in and out.
    sm_place copy;
    bool in_place;
    sm_memory *original; // for a span that is only read: more scratch memory, laid out like `copy`

    size_t use, argument; // its places in the dispatch
    uint64_t buffer_id;
    sm_name buffer;
    uint32_t seed; // of its pattern
} sm_guarded_span;

// The tests of one dispatch. A recording runs them at each replay.
typedef struct sm_guards {
    sm_guarded_launch launch;
    seam_device *device;
    size_t users; // its owner, and each result on its way
    char caller[96];
    sm_block *tallies;
    size_t tally_bytes;
    size_t count;
    sm_guarded_span spans[];
} sm_guards;

static inline sm_guards *sm_guards_of(sm_guarded_launch *launch)
{
    return SM_CONTAINER(launch, sm_guards, launch);
}

// Slots of sm_checker.
sm_guarded_launch *sm_guards_choose(sm_work *work, const seam_arg *args, size_t count,
                                    sm_place *scratch);
seam_status sm_guards_stamp(sm_guarded_launch *launch, sm_encoder *encoder);
seam_status sm_guards_compare(sm_guarded_launch *launch, sm_encoder *encoder);
void sm_guards_release(sm_guarded_launch *launch);

void sm_guards_drop(sm_guards *guards);

// The bytes of a span's scratch memory that a test is about, which may be none.
sm_range sm_test_bytes(const sm_guarded_span *span, sm_test test);

// Takes from `rest` as much as one kernel can reach. Each such part has a tally of its own.
bool sm_test_next_part(const sm_guards *guards, sm_range *rest, sm_range *part);

#endif
