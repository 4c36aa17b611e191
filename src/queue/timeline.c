// Serials over the back end's fences.
#include "queue/timeline.h"

#include "base/numbers.h"

// A batch of this many commands starts without being asked, so that none grows without bound.
#define BATCH_COMMANDS 256
// A producer that is this many batches ahead waits. The rest of the lane is room for transfers.
#define BATCHES_AHEAD (SM_FENCES_PER_LANE - 8)

// A thread that is inside a fence, perhaps still when another sees it reached.
typedef struct sm_waiter {
    sm_fence *fence;
    struct sm_waiter *next;
} sm_waiter;

void sm_timeline_init(sm_timeline *timeline, sm_driver *driver)
{
    timeline->driver = driver;
    sm_mutex_init(&timeline->lock.mutex);
    sm_condition_init(&timeline->lock.changed);
}

void sm_timeline_destroy(sm_timeline *timeline)
{
    sm_condition_destroy(&timeline->lock.changed);
    sm_mutex_destroy(&timeline->lock.mutex);
}

seam_status sm_timeline_lose(sm_timeline *timeline)
{
    if (!timeline->is_lost) {
        sm_error_set("work on \"%s\" failed, and this device gives no more results: %s",
                     timeline->driver->facts.name, seam_last_error());
        sm_failure_keep(&timeline->failure, SEAM_ERROR_DEVICE_LOST);
        timeline->is_lost = true;
    }
    return sm_failure_raise(&timeline->failure);
}

static sm_batch *batch_of(sm_lane_state *state, uint64_t serial)
{
    return &state->batches[serial % SM_FENCES_PER_LANE];
}

static bool is_full(const sm_lane_state *state)
{
    return state->signalled - state->reached == SM_FENCES_PER_LANE;
}

// ---- Waiting -----------------------------------------------------------------------------------

// The last to leave a fence that has been passed frees it.
static void let_go(sm_timeline *timeline, sm_fence *fence)
{
    for (const sm_waiter *waiter = timeline->waiters; waiter; waiter = waiter->next)
        if (waiter->fence == fence)
            return;
    timeline->driver->api->fence_free(timeline->driver, fence);
}

static seam_status wait_for_fence(sm_timeline *timeline, sm_fence *fence, uint64_t deadline)
{
    sm_driver *driver = timeline->driver;
    if (deadline == 0)
        return driver->api->fence_wait(driver, fence, 0);
    sm_waiter waiter = {fence, timeline->waiters};
    timeline->waiters = &waiter;
    sm_lock_leave(&timeline->lock);
    sm_assert_may_block();
    seam_status status = driver->api->fence_wait(driver, fence, deadline);
    sm_lock_enter(&timeline->lock);
    sm_waiter **place = &timeline->waiters;
    while (*place != &waiter)
        place = &(*place)->next;
    *place = waiter.next;
    return status;
}

// The lane has just reached a batch that did not run. Downloads look for that themselves.
static void note_refusal(sm_timeline *timeline, sm_lane_state *state)
{
    sm_lane_state *work = &timeline->lanes[SM_LANE_WORK];
    state->refused = state->reached;
    if (state == work)
        timeline->refused(timeline, work->reached, work->reached);
    if (state != &timeline->lanes[SM_LANE_UP])
        return;
    uint64_t first = work->reached + 1;
    while (first <= work->signalled && batch_of(work, first)->uploads < state->refused)
        first++;
    timeline->refused(timeline, first, work->signalled + 1);
}

// Waits for the oldest batch, or for an upload that it follows. Each is asked in turn, since a
// later one may succeed where an earlier one failed. Failed work has stopped, so it is passed too.
// False at the deadline.
static bool pass_oldest(sm_timeline *timeline, sm_lane_state *state, uint64_t deadline)
{
    if (batch_of(state, state->reached + 1)->uploads > timeline->lanes[SM_LANE_UP].reached)
        state = &timeline->lanes[SM_LANE_UP];
    uint64_t serial = state->reached + 1;
    sm_batch batch = *batch_of(state, serial);
    seam_status status = batch.fence ? wait_for_fence(timeline, batch.fence, deadline) : SEAM_OK;
    if (status != SEAM_OK && status != SEAM_ERROR_TIMEOUT && status != SEAM_ERROR_NOT_PERMITTED)
        sm_timeline_lose(timeline);
    if (status != SEAM_ERROR_TIMEOUT && state->reached < serial) {
        state->reached = serial;
        state->commands_in_flight -= batch.commands;
        if (status == SEAM_ERROR_NOT_PERMITTED)
            note_refusal(timeline, state);
    }
    if (state->reached >= serial && batch.fence)
        let_go(timeline, batch.fence);
    return state->reached >= serial;
}

bool sm_timeline_poll(sm_timeline *timeline, sm_lane lane, uint64_t serial)
{
    sm_lane_state *state = &timeline->lanes[lane];
    while (state->reached < serial && serial <= state->signalled && pass_oldest(timeline, state, 0))
        continue;
    return serial <= state->reached;
}

bool sm_timeline_is_idle(sm_timeline *timeline)
{
    sm_timeline_poll(timeline, SM_LANE_WORK, sm_timeline_signalled(timeline, SM_LANE_WORK));
    return sm_timeline_reached(timeline, SM_LANE_WORK) ==
           sm_timeline_latest(timeline, SM_LANE_WORK);
}

// ---- Starting ----------------------------------------------------------------------------------

static void add_batch(sm_lane_state *state, sm_batch batch)
{
    *batch_of(state, ++state->signalled) = batch;
    state->commands_in_flight += batch.commands;
}

// Closes the open batch even on a lost device, since its commands may be running all the same.
// False if the lane is still full at the deadline.
static bool close_batch(sm_timeline *timeline, sm_lane lane, uint64_t deadline)
{
    sm_lane_state *state = &timeline->lanes[lane];
    while (state->open.commands > 0 && is_full(state))
        if (!pass_oldest(timeline, state, deadline))
            return false;
    if (state->open.commands == 0)
        return true;
    if (lane == SM_LANE_WORK && timeline->starting)
        timeline->starting(timeline);
    sm_fence *fence;
    if (timeline->driver->api->signal(timeline->driver, lane, &fence) != SEAM_OK) {
        sm_timeline_lose(timeline); // nobody can say which of the commands will run
        return true;
    }
    state->open.fence = fence;
    add_batch(state, state->open);
    state->open = (sm_batch){0};
    return true;
}

seam_status sm_timeline_signal(sm_timeline *timeline, sm_lane lane)
{
    if (!timeline->is_lost)
        close_batch(timeline, lane, SEAM_FOREVER);
    return sm_timeline_status(timeline);
}

bool sm_timeline_is_due(const sm_timeline *timeline)
{
    return timeline->lanes[SM_LANE_WORK].open.commands >= BATCH_COMMANDS;
}

void sm_timeline_start_if_due(sm_timeline *timeline)
{
    if (sm_timeline_is_due(timeline) && !timeline->is_lost)
        close_batch(timeline, SM_LANE_WORK, 0);
}

uint64_t sm_timeline_backlog(const sm_timeline *timeline)
{
    const sm_lane_state *state = &timeline->lanes[SM_LANE_WORK];
    size_t depth = timeline->driver->facts.queue_depth;
    size_t most = depth ? depth : BATCHES_AHEAD * BATCH_COMMANDS;
    uint64_t batches = state->signalled - state->reached;
    // A second batch is always let in, so that the device has one to go on with.
    bool too_far = batches >= BATCHES_AHEAD || (batches > 1 && state->commands_in_flight >= most);
    return too_far ? state->reached + 1 : 0;
}

seam_status sm_timeline_wait(sm_timeline *timeline, sm_lane lane, uint64_t serial,
                             uint64_t deadline)
{
    sm_lane_state *state = &timeline->lanes[lane];
    if (serial > state->signalled && !timeline->is_lost && !close_batch(timeline, lane, deadline))
        return SEAM_ERROR_TIMEOUT;
    serial = SM_MIN(serial, state->signalled); // the open batch may have been empty
    while (state->reached < serial && !timeline->is_lost)
        if (!pass_oldest(timeline, state, deadline))
            return SEAM_ERROR_TIMEOUT;
    return sm_timeline_status(timeline);
}

void sm_timeline_prepare_to_free(sm_timeline *timeline)
{
    if (timeline->driver->facts.frees_wait && !sm_timeline_is_idle(timeline))
        sm_timeline_wait(timeline, SM_LANE_WORK, sm_timeline_latest(timeline, SM_LANE_WORK),
                         SEAM_FOREVER);
}

void sm_timeline_drain(sm_timeline *timeline)
{
    for (int lane = SM_LANE_COUNT; lane-- > 0;) {
        sm_lane_state *state = &timeline->lanes[lane];
        close_batch(timeline, lane, SEAM_FOREVER);
        // A driver that refused to start a batch once may do it now. If not, it has no fence.
        close_batch(timeline, lane, SEAM_FOREVER);
        if (state->open.commands > 0) {
            add_batch(state, state->open);
            state->open = (sm_batch){0};
        }
        for (uint64_t last = state->signalled; state->reached < last;)
            pass_oldest(timeline, state, SEAM_FOREVER);
    }
}

// ---- Order between lanes -----------------------------------------------------------------------

// Makes the later commands of `follower` follow the last closed batch of `lane`.
static seam_status await_last(sm_timeline *timeline, sm_lane follower, sm_lane lane)
{
    sm_lane_state *state = &timeline->lanes[lane];
    if (state->reached == state->signalled)
        return SEAM_OK;
    sm_driver *driver = timeline->driver;
    return sm_timeline_command(
        timeline, follower,
        driver->api->await(driver, follower, batch_of(state, state->signalled)->fence));
}

seam_status sm_timeline_lead_downloads(sm_timeline *timeline)
{
    SM_TRY(sm_timeline_signal(timeline, SM_LANE_WORK));
    timeline->downloads_follow = sm_timeline_signalled(timeline, SM_LANE_WORK);
    return await_last(timeline, SM_LANE_DOWN, SM_LANE_WORK);
}

bool sm_timeline_holds_downloads(sm_timeline *timeline)
{
    return !sm_timeline_poll(timeline, SM_LANE_WORK, timeline->downloads_follow);
}

seam_status sm_timeline_follow(sm_timeline *timeline, sm_lane lane)
{
    if (lane == SM_LANE_WORK)
        return SEAM_OK;
    SM_TRY(sm_timeline_signal(timeline, lane));
    if (lane == SM_LANE_UP)
        timeline->lanes[SM_LANE_WORK].open.uploads = timeline->lanes[lane].signalled;
    // Commands that might overtake the copies could show old bytes.
    return await_last(timeline, SM_LANE_WORK, lane) == SEAM_OK ? SEAM_OK
                                                               : sm_timeline_lose(timeline);
}

seam_status sm_timeline_enter_external(sm_timeline *timeline, sm_fence *external, uint64_t *follows)
{
    timeline->driver->api->external_commands->enter(timeline->driver, external);
    uint64_t last = sm_timeline_signalled(timeline, SM_LANE_WORK);
    if (*follows < last)
        SM_TRY(await_last(timeline, SM_LANE_WORK, SM_LANE_WORK));
    *follows = last;
    return SEAM_OK;
}

void sm_timeline_leave_external(sm_timeline *timeline)
{
    timeline->driver->api->external_commands->leave(timeline->driver);
    timeline->lanes[SM_LANE_WORK].open.commands = 0; // none of them went to our lane
}

void sm_timeline_make_room(sm_timeline *timeline)
{
    sm_lane_state *state = &timeline->lanes[SM_LANE_WORK];
    while (is_full(state) || (state->open.commands > 0 && !timeline->is_lost)) {
        if (is_full(state))
            pass_oldest(timeline, state, SEAM_FOREVER);
        else
            close_batch(timeline, SM_LANE_WORK, 0);
    }
}

seam_status sm_timeline_splice(sm_timeline *timeline, sm_fence *fence)
{
    sm_driver *driver = timeline->driver;
    if (!timeline->is_lost) {
        seam_status status = sm_timeline_command(timeline, SM_LANE_WORK,
                                                 driver->api->await(driver, SM_LANE_WORK, fence));
        if (status != SEAM_OK && !timeline->is_lost)
            return status;
    }
    add_batch(&timeline->lanes[SM_LANE_WORK], (sm_batch){.fence = fence, .commands = 1});
    return SEAM_OK;
}
