// Tests on the device whether a kernel kept to what its arguments declared. The kernel works on
// copies of its spans that lie between guards. Further kernels, queued behind it, tally what it
// changed, and the host judges the tallies once they have arrived. The device's lock guards it all.
#ifndef SM_INSPECT_TRIAL_H
#define SM_INSPECT_TRIAL_H

#include "inspect/check/findings.h"
#include "transfer/job.h"

#define SM_GUARD_BYTES (4 * SM_KIB)

// One span of a dispatch.
typedef struct sm_suspect {
    sm_place home;
    sm_range range; // in its buffer
    bool reads, writes;

    // Scratch memory for the span, with a guard after it and perhaps one before it. Unless
    // `in_place`, the kernel binds this. The dispatch copies it in and out.
    sm_place copy;
    bool in_place;
    sm_memory *original; // for a span that is only read: more scratch memory, laid out like `copy`

    size_t use, argument; // its places in the dispatch
    uint64_t buffer_id;
    char buffer[80];
    uint32_t seed;
} sm_suspect;

// The checks of one dispatch. A recording runs them at each replay.
typedef struct sm_trial {
    _Atomic size_t users;
    struct sm_trial *next; // in a recording
    char caller[96];
    sm_place tallies;
    size_t count;
    sm_suspect suspects[];
} sm_trial;

// The trials of one device. A zeroed struct is ready.
typedef struct sm_court {
    sm_builtin stamp, compare;
    sm_memory *docket; // where tallies arrive on the host
    size_t docket_used;
    struct sm_hearing *first, *last; // those that have not been judged
    uint64_t seeds, overwritten_words;
} sm_court;

seam_status sm_court_prepare(sm_court *court, sm_engine *engine);
// The timeline has been drained.
void sm_court_destroy(sm_court *court, sm_engine *engine);

// A trial with room for `capacity` suspects, and none yet.
seam_status sm_trial_create(const char *caller, size_t capacity, sm_trial **out);
// NULL is ignored. It needs no lock.
void sm_trial_drop(sm_trial *trial);

// The scratch memory that `tallies` needs.
size_t sm_trial_tally_bytes(const sm_trial *trial, const sm_engine *engine);

// Queue the commands that go before the spans are copied in, and right after the kernel.
seam_status sm_trial_before(sm_court *court, sm_engine *engine, sm_trial *trial);
seam_status sm_trial_after(sm_court *court, sm_engine *engine, const sm_trial *trial);

// Sends for the tallies of a trial whose commands have just been queued.
seam_status sm_trial_hear(sm_court *court, sm_engine *engine, sm_findings *findings,
                          sm_trial *trial);

// Judges the trials that are known to have run.
void sm_court_judge(sm_court *court, sm_engine *engine, sm_findings *findings);

#endif
