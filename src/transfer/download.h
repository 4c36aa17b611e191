// Device to host. A download outlives the call that starts it, and any number of later ones take it
// further. All of these need the lock, and may unlock.
#ifndef SM_TRANSFER_DOWNLOAD_H
#define SM_TRANSFER_DOWNLOAD_H

#include "transfer/job.h"

// Where the work that writes the bytes stands.
typedef enum sm_download_order {
    SM_AFTER_WORK,  // it has finished
    SM_BEHIND_WORK, // it is about to be waited for, so the copies join it on the work lane
    SM_BESIDE_WORK  // it may run for long. The copies follow it, and later work runs beside them
} sm_download_order;

typedef struct sm_download {
    sm_link in_buffer; // its starter's
    sm_ranges set;     // the bytes that it brings, which its starter fills in
    sm_range window;   // the part of them that has not been reported
    bool has_advanced;

    // The rest is private.
    sm_staging_holder holder; // between calls
    sm_link in_engine;
    bool is_running; // a thread has it, and may be unlocked
    size_t landed;   // every byte before this is at home
    sm_filter filter;
    size_t in_chunks; // bytes
    uint64_t after;   // the work lane's batch that its next copy must follow
    uint64_t serial;  // the last batch of its own lane that holds one of its copies
    uint64_t first;   // and the first that may
    bool signals;     // each chunk as a batch of its own
    sm_failure failure;
    sm_job job;
} sm_download;

// A download with an empty set, or NULL if there is no memory.
sm_download *sm_download_create(sm_engine *engine);

// Starts bringing its set, which is not empty. It waits for nothing. If `may_be_nudged`, the bytes
// may be stored during any later call.
seam_status sm_download_start(sm_download *download, sm_engine *engine, const sm_mirror *mirror,
                              sm_download_order order, bool may_be_nudged);

// Stores what arrives, and to no other bytes, until all has landed or the deadline has passed.
seam_status sm_download_advance(sm_download *download, uint64_t deadline);

// Stops it. True if some of its copies may still run. The work lane's latest batch then follows
// them.
bool sm_download_stop(sm_download *download);

// Takes from its window the part that has landed since the last call.
sm_range sm_download_report(sm_download *download, sm_moved *moved);

// It has been stopped, or never started.
void sm_download_free(sm_engine *engine, sm_download *download);

static inline sm_lane sm_download_lane(const sm_download *download)
{
    return download->job.encoder.lane;
}

// Keeps the oldest prefetches going while another job has the helpers awake. It waits for nothing.
void sm_prefetches_nudge(sm_engine *engine);

#endif
