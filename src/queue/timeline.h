// Numbers each lane's batches of commands, and knows how far the device has come.
//
// Commands join the lane's open batch. Signalling closes it and gives it the next serial, from 1.
// Nothing here allocates, so a signal or a wait fails only by a timeout or by losing the device.
// All of it needs the lock.
#ifndef SM_QUEUE_TIMELINE_H
#define SM_QUEUE_TIMELINE_H

#include "backends/backend.h"
#include "base/error.h"
#include "queue/lock.h"

// A closed batch that is not known to have finished.
typedef struct sm_batch {
    sm_fence *fence;  // NULL if the driver gave none
    uint64_t uploads; // the upload lane's last batch that it follows
    size_t commands;
} sm_batch;

typedef struct sm_lane_state {
    uint64_t signalled, reached;          // the last closed batch, and the last that has finished
    sm_batch open;                        // the one after `signalled`
    sm_batch batches[SM_FENCES_PER_LANE]; // those in flight, by serial
    size_t commands_in_flight;
    uint64_t refused; // the last batch that the system refused to run
} sm_lane_state;

typedef struct sm_timeline {
    sm_driver *driver;
    sm_lock lock;
    struct sm_tracer *tracer; // or NULL
    // If it is set, it is called just before a batch of the work lane starts.
    void (*starting)(struct sm_timeline *timeline);

    // Called when these batches of the work lane, or uploads that they follow, prove to be refused.
    void (*refused)(struct sm_timeline *timeline, uint64_t first, uint64_t last);

    // The rest is private.
    sm_lane_state lanes[SM_LANE_COUNT];
    uint64_t downloads_follow; // the work lane's last batch that the download lane waits for
    struct sm_waiter *waiters;
    sm_failure failure;
    _Atomic bool is_lost;
} sm_timeline;

// `timeline` is zero-filled. These two need no lock.
void sm_timeline_init(sm_timeline *timeline, sm_driver *driver);
void sm_timeline_destroy(sm_timeline *timeline);

static inline uint64_t sm_timeline_signalled(const sm_timeline *timeline, sm_lane lane)
{
    return timeline->lanes[lane].signalled;
}

static inline uint64_t sm_timeline_reached(const sm_timeline *timeline, sm_lane lane)
{
    return timeline->lanes[lane].reached;
}

// The serial that stands for everything on the lane so far.
static inline uint64_t sm_timeline_latest(const sm_timeline *timeline, sm_lane lane)
{
    return timeline->lanes[lane].signalled + (timeline->lanes[lane].open.commands > 0);
}

// Whether batch `first` or a later one is known to have been refused. No wait fails for that.
static inline bool sm_timeline_refused_since(const sm_timeline *timeline, sm_lane lane,
                                             uint64_t first)
{
    return timeline->lanes[lane].refused >= first;
}

// It needs no lock.
static inline bool sm_timeline_is_lost(const sm_timeline *timeline)
{
    return timeline->is_lost;
}

// SEAM_ERROR_DEVICE_LOST, with its message, once the device cannot be trusted.
static inline seam_status sm_timeline_status(const sm_timeline *timeline)
{
    return timeline->is_lost ? sm_failure_raise(&timeline->failure) : SEAM_OK;
}

// Gives up on the device, with the current error message as the cause.
seam_status sm_timeline_lose(sm_timeline *timeline);

// Notes commands, given the status of the slot that took them, and returns that status. Refused
// ones count too, since the back end may have opened a command buffer for them.
static inline seam_status sm_timeline_commands(sm_timeline *timeline, sm_lane lane, size_t count,
                                               seam_status status)
{
    timeline->lanes[lane].open.commands += count;
    return status == SEAM_ERROR_DEVICE_LOST ? sm_timeline_lose(timeline) : status;
}

static inline seam_status sm_timeline_command(sm_timeline *timeline, sm_lane lane,
                                              seam_status status)
{
    return sm_timeline_commands(timeline, lane, 1, status);
}

// Starts the lane's open batch, if it holds anything. It unlocks only if the lane is full.
seam_status sm_timeline_signal(sm_timeline *timeline, sm_lane lane);

// Whether the work lane's open batch has grown long.
bool sm_timeline_is_due(const sm_timeline *timeline);

// Starts it if so, and if there is room. It never unlocks.
void sm_timeline_start_if_due(sm_timeline *timeline);

// The batch that a producer must wait for before it queues more, or 0 if it is not too far ahead.
uint64_t sm_timeline_backlog(const sm_timeline *timeline);

// Signals a copy lane, and makes the work lane's later commands follow all of its work.
seam_status sm_timeline_follow(sm_timeline *timeline, sm_lane lane);

// Signals the work lane, and makes the download lane's later commands follow all of its work.
seam_status sm_timeline_lead_downloads(sm_timeline *timeline);

// Whether a command on the download lane would now wait for unfinished work.
bool sm_timeline_holds_downloads(sm_timeline *timeline);

// Until `leave`, the work lane's commands go into someone else's command buffer, behind all of the
// lane's work, whose open batch must be empty. `*follows` is the batch that it is behind already.
seam_status sm_timeline_enter_external(sm_timeline *timeline, sm_fence *external,
                                       uint64_t *follows);
void sm_timeline_leave_external(sm_timeline *timeline);

// Readies the work lane for `splice`, which must follow with no unlock in between. It may unlock.
void sm_timeline_make_room(sm_timeline *timeline);

// Makes someone else's committed work the next batch of the work lane. On success it owns `fence`.
seam_status sm_timeline_splice(sm_timeline *timeline, sm_fence *fence);

// Waits for a batch, starting it if it is open. It may unlock. SEAM_ERROR_TIMEOUT has no message.
seam_status sm_timeline_wait(sm_timeline *timeline, sm_lane lane, uint64_t serial,
                             uint64_t deadline);

// Whether a batch has finished. It asks the driver, but neither unlocks nor starts anything.
bool sm_timeline_poll(sm_timeline *timeline, sm_lane lane, uint64_t serial);

// The same for everything on the work lane.
bool sm_timeline_is_idle(sm_timeline *timeline);

// A driver whose frees wait for the device holds up every other thread's calls meanwhile. So this
// waits first, where they can go on. It may unlock.
void sm_timeline_prepare_to_free(sm_timeline *timeline);

// Waits until the commands so far touch no memory any more, even if the device is lost. It may
// unlock.
void sm_timeline_drain(sm_timeline *timeline);

#endif
