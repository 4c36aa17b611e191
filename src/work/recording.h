// Recordings: work that is kept in a command list instead of being queued.
#ifndef SM_WORK_RECORDING_H
#define SM_WORK_RECORDING_H

#include "work/work.h"

struct seam_recording {
    seam_device *device;
    sm_link in_device; // while it is open
    uint64_t thread;
    sm_command_list commands;
    bool waits_for_grids;
    uint64_t dispatches;
    uint64_t last_replay; // a batch of the work lane
    sm_link scratch;      // its pieces of work run one after another, so they share this
    sm_link guarded;      // check mode's launches
    sm_use *uses;         // of a replay; NULL until it has ended
    size_t count;
    sm_gone gone;

    // What it refers to, in a table with open addressing that is at most half full.
    sm_link members;
    struct sm_member **table;
    size_t table_size, member_count;
    sm_failure failure; // of keeping track, after which the uses are incomplete
};

// Fails, naming `caller`, for a recording that is NULL, released or inherited.
seam_status sm_recording_check(const seam_recording *recording, const char *caller);

// Releases a buffer of the library's own that this thread has just used: now, or with the recording
// that the use went to. Call it without the lock.
void sm_release_after_work(seam_buffer *buffer);

// The rest need the lock.

// The recording that this thread has open on the device, or NULL.
seam_recording *sm_recording_current(seam_device *device);

// Lends a scratch block to the piece of work that is being recorded. It may unlock.
seam_status sm_recording_scratch(seam_recording *recording, size_t size, sm_block **out);

// Records a piece of work if `status`, that of its rehearsal, is SEAM_OK, and takes its scratch
// memory back.
seam_status sm_recording_add(seam_recording *recording, sm_work *work, seam_status status);

#endif
