// One transfer between the two copies of a buffer. A job belongs to the thread that has claimed the
// buffer. It takes the device's lock to queue each chunk and copies without it, so several jobs run
// at once, in both directions. These need the lock, and may unlock.
#ifndef SM_TRANSFER_JOB_H
#define SM_TRANSFER_JOB_H

#include "queue/activity.h"
#include "queue/encoder.h"
#include "transfer/copy_pool.h"
#include "transfer/plan.h"

// What the jobs of one device share.
typedef struct sm_engine {
    sm_timeline *timeline;
    sm_builtins *builtins;
    sm_staging staging;
    sm_memory *gather_source;  // on the device, where the gather kernel cannot read staging memory
    bool lacks_gather;         // its kernel did not build
    sm_link prefetches;        // the downloads that any job may take further, oldest first
    struct sm_download *spare; // the last to be freed, since the C library is slow at this size
    sm_copy_pool copy_pool;
} sm_engine;

// The two copies of a buffer. Offsets are the same in both.
typedef struct sm_mirror {
    const void *buffer; // for the trace
    sm_memory *device;
    sm_host_bytes host;
    sm_memory *pinned; // covers the host's bytes, or is NULL
    // The work lane's last batch that uses `device` in a way that a copy lane must not overtake.
    uint64_t ready;
} sm_mirror;

// What a job has moved.
typedef struct sm_moved {
    size_t bytes;
    size_t staged; // the part that the CPU copied to or from staging memory
} sm_moved;

#define SM_JOB_DEPTH 8 // chunks under way at once

typedef struct sm_job {
    sm_engine *engine;
    sm_mirror mirror;
    sm_encoder encoder;
    sm_activity activity;
    sm_summary summary;
    sm_host_copy copy;
    size_t helpers;
    bool has_joined;        // the copy pool
    sm_chunk *planned;      // the next one, which has no stage yet
    sm_chunk *first, *last; // those under way, in order
    size_t depth;           // how many those are
    sm_plan plan;
    bool is_stale; // the caches of some stage could not be flushed or invalidated
} sm_job;

// Call these two without the lock. `engine` is zero-filled at first, and its staging trimmed last.
void sm_engine_init(sm_engine *engine, sm_timeline *timeline, sm_builtins *builtins);
void sm_engine_destroy(sm_engine *engine);

// Sets a job up on the work lane. The caller has filled in its summary.
void sm_job_init(sm_job *job, sm_engine *engine, const sm_mirror *mirror, sm_activity_kind kind);

static inline const sm_facts *sm_job_facts(const sm_job *job)
{
    return &job->engine->timeline->driver->facts;
}

// Moves the job to a copy lane if the mirror may use that now.
void sm_job_prefer_lane(sm_job *job, sm_lane lane);

// Plans the chunks, which hold the `bytes` that pass the filter.
void sm_job_plan(sm_job *job, const sm_ranges *set, sm_range window, sm_filter filter,
                 size_t bytes);

// Makes sure that there is a planned chunk, unless the plan is at its end.
seam_status sm_job_plan_next(sm_job *job);

// Gives the planned chunk a stage of `size` bytes and puts it last. With other chunks under way it
// gives SEAM_ERROR_TIMEOUT rather than wait.
seam_status sm_job_stage(sm_job *job, size_t size, uint64_t deadline);

// Offers the chunks that are ready to whichever helpers are awake.
void sm_job_post(sm_job *job);

// The same, and finishes the first one's copies.
seam_status sm_job_copy_first(sm_job *job);

// Frees the first chunk. Its stage is in use up to this batch of the job's lane.
void sm_job_retire_first(sm_job *job, uint64_t serial);

// Lets the helpers go to sleep. It never unlocks.
void sm_job_rest(sm_job *job);

// The same, and frees every chunk once its copies are done.
void sm_job_drop_chunks(sm_job *job);

// Where the host's byte at `offset` lies in the mirror's pinned memory.
static inline sm_place sm_pinned_place(const sm_mirror *mirror, size_t offset)
{
    return (sm_place){mirror->pinned, (size_t)(mirror->host.data - mirror->pinned->host) + offset};
}

#endif
