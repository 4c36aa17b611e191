// Numbers each lane's batches of commands, and knows how far the device has come.
//
// Commands join the lane's open batch. Signalling closes it and gives it the next serial, from 1.
// Nothing here allocates, so a signal or a wait fails only by a timeout or by losing the device.
// The device's lock guards all of this.
#ifndef SM_TRANSFER_TIMELINE_H
#define SM_TRANSFER_TIMELINE_H

#include "backends/backend.h"
#include "base/error.h"
#include "os/thread.h"

// A closed batch that is not known to have finished.
typedef struct sm_mark {
    sm_fence *fence;
    uint64_t uploads; // for the work lane, the upload lane's last batch that it may depend on
} sm_mark;

typedef struct sm_waiter sm_waiter;

typedef struct sm_lane_state {
    uint64_t signalled;                // the last closed batch
    uint64_t reached;                  // the last batch that is known to have finished
    size_t commands;                   // in the open batch
    sm_mark marks[SM_FENCES_PER_LANE]; // the batches between the two, by serial
} sm_lane_state;

typedef enum sm_activity {
    SM_ACTIVITY_UPLOAD,
    SM_ACTIVITY_WORK,
    SM_ACTIVITY_DOWNLOAD,
    SM_ACTIVITY_COUNT
} sm_activity;

// For an activity that is the host's work alone.
#define SM_LANE_NONE SM_LANE_COUNT

// Is told what the commands between a `begin` and the next `end` are for, and of each time that the
// host has waited for the work lane since `begin_ns`.
typedef struct sm_observer {
    void (*begin)(struct sm_observer *self, sm_activity activity, sm_lane lane, size_t bytes);
    void (*end)(struct sm_observer *self);
    void (*waited)(struct sm_observer *self, uint64_t begin_ns);
} sm_observer;

typedef struct sm_timeline {
    sm_driver *driver;
    sm_lane_state lanes[SM_LANE_COUNT];
    sm_waiter *waiters;
    sm_observer *observer; // or NULL
    sm_failure lost;       // set for good once the device cannot be trusted
    _Atomic bool is_lost;  // the same, for those without the lock
} sm_timeline;

static inline void sm_activity_begin(sm_timeline *timeline, sm_activity activity, sm_lane lane,
                                     size_t bytes)
{
    if (timeline->observer)
        timeline->observer->begin(timeline->observer, activity, lane, bytes);
}

static inline void sm_activity_end(sm_timeline *timeline)
{
    if (timeline->observer)
        timeline->observer->end(timeline->observer);
}

// The serial that the lane's open batch will get.
static inline uint64_t sm_timeline_open(const sm_timeline *timeline, sm_lane lane)
{
    return timeline->lanes[lane].signalled + 1;
}

// The serial that stands for everything on the lane so far.
static inline uint64_t sm_timeline_latest(const sm_timeline *timeline, sm_lane lane)
{
    return timeline->lanes[lane].signalled + (timeline->lanes[lane].commands > 0);
}

// Notes a command, given the status of the slot that took it, and returns that status.
seam_status sm_timeline_command(sm_timeline *timeline, sm_lane lane, seam_status status);

// Gives up on the device, with the current error message as the cause.
seam_status sm_timeline_lose(sm_timeline *timeline);

// Starts the lane's open batch, if it holds anything.
seam_status sm_timeline_signal(sm_timeline *timeline, sm_lane lane);

// Starts the open batch of `other`, and makes the later commands of `lane` follow all of its work.
seam_status sm_timeline_follow(sm_timeline *timeline, sm_lane lane, sm_lane other);

// The fence of the lane's last closed batch, or NULL if that has finished.
sm_fence *sm_timeline_last_fence(const sm_timeline *timeline, sm_lane lane);

// Makes someone else's committed work the next batch of the work lane. On success it owns `fence`.
seam_status sm_timeline_splice(sm_timeline *timeline, sm_fence *fence);

// Waits for a batch, starting it if it is open. If `lock` is not NULL, it is let go of meanwhile.
// SEAM_ERROR_TIMEOUT comes with no message.
seam_status sm_timeline_wait(sm_timeline *timeline, sm_lane lane, uint64_t serial,
                             uint64_t deadline, sm_mutex *lock);

// Whether a batch has finished. It asks the driver, but neither waits nor starts anything.
bool sm_timeline_poll(sm_timeline *timeline, sm_lane lane, uint64_t serial);

// Waits until the device touches no memory any more, even if it is lost.
void sm_timeline_drain(sm_timeline *timeline);

#endif
