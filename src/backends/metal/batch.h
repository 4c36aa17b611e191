// A batch is one command buffer, from its first command until Metal reports its end. It is also
// the back end's fence. encoders.c records into it, events.c orders it, and progress.c follows it.
#ifndef SM_BACKENDS_METAL_BATCH_H
#define SM_BACKENDS_METAL_BATCH_H

#include "backends/metal/driver.h"
#include "base/list.h"

// The lane of a command buffer that someone else commits.
#define SM_METAL_EXTERNAL SM_LANE_COUNT

typedef enum sm_metal_encoder_kind {
    SM_METAL_BLIT,
    SM_METAL_COMPUTE
} sm_metal_encoder_kind;

// The memory that a batch has used since its last barrier, and that Metal may not keep in order.
typedef struct sm_metal_hazards {
    const sm_metal_memory *used[2 * SM_METAL_BUFFER_SLOTS];
    size_t count;
    size_t before_encoder; // the first so many were used before the open encoder
    bool unknown;          // someone else's commands came first
    bool had_barrier;      // so that `used` is not all of it
} sm_metal_hazards;

struct sm_metal_batch {
    // For the thread that records.
    id command_buffer; // ours until it is committed, someone else's until the fence is freed
    id encoder;
    sm_metal_encoder_kind encoder_kind;
    sm_lane lane;
    bool follows_lane;  // it waits for all that its lane committed before it began
    bool leads_lane;    // the lane's later batches must wait for it
    bool keeps_objects; // the command buffer does not retain what it uses, so the batch does
    sm_metal_hazards hazards;

    // Under the lock of `progress`.
    sm_metal_progress *progress;
    sm_link link; // in its lane, from its commit until it and all before it have ended
    size_t references;
    bool has_ended;
    bool is_fence;
    bool was_refused; // for a fence that has been reached: it, or a batch since the last fence
    struct sm_metal_event *event; // NULL while it needs none, and once it has ended
    bool signals_end, is_awaited;
    unsigned followers; // a bit for each lane whose new batches wait for it
    id *kept;
    size_t kept_count, kept_capacity;
};

// It outlives the driver while someone else's command buffer still holds a handler of ours.
struct sm_metal_progress {
    sm_mutex lock;
    sm_condition changed;
    size_t references; // the driver's, and one for each batch
    id device;
    struct {
        sm_link batches;  // in the order of their commits
        bool has_refusal; // among those that have left it since the last fence did
    } lanes[SM_METAL_EXTERNAL + 1];
    char failure[384]; // the first; empty if there is none
    void (*external_ended)(void *context);
    void *context;

    // For events.c.
    sm_link spare_events;
    id signal_queue;
};

static inline sm_metal_batch *sm_metal_batch_of(sm_fence *fence)
{
    return (sm_metal_batch *)fence;
}

static inline bool sm_metal_is_committed(const sm_metal_batch *batch)
{
    return SM_GET(batch->command_buffer, status) >= MTLCommandBufferStatusCommitted;
}

// ---- progress.c --------------------------------------------------------------------------------

sm_metal_progress *sm_metal_progress_create(id device);
void sm_metal_progress_close(sm_metal_progress *progress);

// Retains an uncommitted command buffer, and asks to be told of its end.
seam_status sm_metal_batch_create(sm_metal_driver *metal, id command_buffer, sm_lane lane,
                                  sm_metal_batch **out);

// Lets go of the command buffer, and of the caller's reference.
void sm_metal_batch_release(sm_metal_batch *batch);

// Keeps `object` alive until the batch has ended, if its command buffer does not.
seam_status sm_metal_batch_keep(sm_metal_batch *batch, id object);
seam_status sm_metal_batch_keep_locked(sm_metal_batch *batch, id object);

// Puts the batch at the end of its lane, unless it has been there. It is not reached before those
// ahead of it.
void sm_metal_batch_join_lane(sm_metal_batch *batch, bool is_fence);

// ---- events.c ----------------------------------------------------------------------------------

// Each of these ends the batch's open encoder.

// The batch's later commands wait: for what its lane was told to await, for all that its lane has
// committed, and for a fence with all that comes before it. The last holds for the lane from now
// on.
seam_status sm_metal_follow_awaited(sm_metal_batch *batch);
seam_status sm_metal_follow_lane(sm_metal_batch *batch);
seam_status sm_metal_follow_fence(sm_metal_batch *batch, sm_metal_batch *fence);

// Later commands start only when all the batch's earlier ones have finished, whatever they use.
seam_status sm_metal_barrier(sm_metal_batch *batch);

// The last thing that is encoded. Say `will_be_awaited` if that is likely.
void sm_metal_encode_end(sm_metal_batch *batch, bool will_be_awaited);

// These two need the lock of `progress`.
void sm_metal_event_return(sm_metal_batch *batch, bool has_run);
void sm_metal_events_destroy(sm_metal_progress *progress);

// ---- encoders.c --------------------------------------------------------------------------------

// Gives the encoder for a command on `memories`, ordered after the lane's earlier commands.
seam_status sm_metal_encoder(sm_metal_batch *batch, sm_metal_encoder_kind kind,
                             const sm_metal_memory *const *memories, size_t count, id *out);

void sm_metal_end_encoder(sm_metal_batch *batch);

#endif
