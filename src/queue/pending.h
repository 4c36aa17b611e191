// Things that wait for batches of the work lane, sorted by batch at a constant cost for each.
#ifndef SM_QUEUE_PENDING_H
#define SM_QUEUE_PENDING_H

#include "base/list.h"
#include "queue/timeline.h"

// More than the batches that can be unfinished at once.
#define SM_PENDING_LISTS (SM_FENCES_PER_LANE + 2)

typedef struct sm_pending {
    sm_link ready; // those whose batch had finished at the last sweep
    sm_link by_serial[SM_PENDING_LISTS];
    uint64_t swept;
} sm_pending;

static inline void sm_pending_init(sm_pending *pending)
{
    sm_list_init(&pending->ready);
    for (size_t i = 0; i < SM_PENDING_LISTS; i++)
        sm_list_init(&pending->by_serial[i]);
}

// Catches up with what the timeline knows. It does not ask the driver.
static inline void sm_pending_sweep(sm_pending *pending, const sm_timeline *timeline)
{
    uint64_t reached = sm_timeline_reached(timeline, SM_LANE_WORK);
    for (size_t i = 1; i <= SM_PENDING_LISTS && pending->swept + i <= reached; i++)
        sm_list_move_all(&pending->ready,
                         &pending->by_serial[(pending->swept + i) % SM_PENDING_LISTS]);
    pending->swept = reached;
}

static inline void sm_pending_add(sm_pending *pending, const sm_timeline *timeline, sm_link *link,
                                  uint64_t serial)
{
    sm_pending_sweep(pending, timeline);
    bool ready = serial <= pending->swept;
    sm_list_append(ready ? &pending->ready : &pending->by_serial[serial % SM_PENDING_LISTS], link);
}

#endif
