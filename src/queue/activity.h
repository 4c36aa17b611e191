// Tells a tracer what commands are for, so that it can put timers round them.
#ifndef SM_QUEUE_ACTIVITY_H
#define SM_QUEUE_ACTIVITY_H

#include "queue/timeline.h"

typedef enum sm_activity_kind {
    SM_ACTIVITY_UPLOAD,
    SM_ACTIVITY_WORK,
    SM_ACTIVITY_DOWNLOAD,
    SM_ACTIVITY_COUNT
} sm_activity_kind;

// One transfer or one piece of work. Other threads' commands may come between its own, so it is
// timed in parts. Between the `begin` and the `end` of a part the lock is held throughout.
typedef struct sm_activity {
    sm_activity_kind kind;
    const void *subject;    // the buffer of a transfer, or the sm_work
    struct sm_slice *slice; // the tracer's; NULL at first
} sm_activity;

// For a part that is the host's work alone.
#define SM_LANE_NONE SM_LANE_COUNT

typedef struct sm_tracer {
    void (*begin)(struct sm_tracer *self, sm_activity *activity, sm_lane lane);
    void (*end)(struct sm_tracer *self, sm_activity *activity);
    void (*finish)(struct sm_tracer *self, sm_activity *activity, size_t bytes);
} sm_tracer;

static inline void sm_activity_begin(sm_timeline *timeline, sm_activity *activity, sm_lane lane)
{
    if (timeline->tracer)
        timeline->tracer->begin(timeline->tracer, activity, lane);
}

static inline void sm_activity_end(sm_timeline *timeline, sm_activity *activity)
{
    if (activity->slice)
        timeline->tracer->end(timeline->tracer, activity);
}

// No further part will come.
static inline void sm_activity_finish(sm_timeline *timeline, sm_activity *activity, size_t bytes)
{
    if (activity->slice)
        timeline->tracer->finish(timeline->tracer, activity, bytes);
}

#endif
