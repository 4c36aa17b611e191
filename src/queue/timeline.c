// Serials over the back end's fences.
#include "queue/timeline.h"

#include "os/clock.h"

// A thread that is inside a fence, perhaps still when another sees it reached.
struct sm_waiter {
    sm_fence *fence;
    sm_waiter *next;
};

static sm_mark *mark_of(sm_lane_state *state, uint64_t serial)
{
    return &state->marks[serial % SM_FENCES_PER_LANE];
}

// The last to leave a fence that has been passed frees it.
static void let_go(sm_timeline *timeline, sm_fence *fence)
{
    for (const sm_waiter *waiter = timeline->waiters; waiter; waiter = waiter->next)
        if (waiter->fence == fence)
            return;
    timeline->driver->api->fence_free(timeline->driver, fence);
}

static void add_mark(sm_timeline *timeline, sm_lane lane, sm_fence *fence)
{
    sm_lane_state *state = &timeline->lanes[lane];
    uint64_t uploads = lane == SM_LANE_WORK ? timeline->lanes[SM_LANE_UP].signalled : 0;
    *mark_of(state, ++state->signalled) = (sm_mark){fence, uploads};
}

seam_status sm_timeline_lose(sm_timeline *timeline)
{
    if (timeline->lost.status == SEAM_OK) {
        sm_error_set("work on \"%s\" failed, and this device gives no more results: %s",
                     timeline->driver->facts.name, seam_last_error());
        sm_failure_keep(&timeline->lost, SEAM_ERROR_DEVICE_LOST);
        timeline->is_lost = true;
    }
    return sm_failure_raise(&timeline->lost);
}

seam_status sm_timeline_command(sm_timeline *timeline, sm_lane lane, seam_status status)
{
    // A refused command counts too: the back end may have opened a command buffer for it.
    timeline->lanes[lane].commands++;
    return status == SEAM_ERROR_DEVICE_LOST ? sm_timeline_lose(timeline) : status;
}

// Waits for the oldest batch, or for an upload that it follows. Each is asked in turn, since a
// later one may succeed where an earlier one failed.
static seam_status wait_oldest(sm_timeline *timeline, sm_lane_state *state, uint64_t deadline,
                               sm_mutex *lock)
{
    if (mark_of(state, state->reached + 1)->uploads > timeline->lanes[SM_LANE_UP].reached)
        state = &timeline->lanes[SM_LANE_UP];
    sm_driver *driver = timeline->driver;
    uint64_t serial = state->reached + 1;
    sm_waiter waiter = {mark_of(state, serial)->fence, timeline->waiters};
    timeline->waiters = &waiter;
    if (lock)
        sm_mutex_unlock(lock);
    seam_status status = driver->api->fence_wait(driver, waiter.fence, deadline);
    if (lock)
        sm_mutex_lock(lock);
    sm_waiter **place = &timeline->waiters;
    while (*place != &waiter)
        place = &(*place)->next;
    *place = waiter.next;

    if (status == SEAM_OK && state->reached < serial)
        state->reached = serial;
    if (status != SEAM_OK && status != SEAM_ERROR_TIMEOUT)
        status = sm_timeline_lose(timeline);
    if (state->reached >= serial)
        let_go(timeline, waiter.fence);
    return status;
}

static seam_status make_room(sm_timeline *timeline, sm_lane_state *state)
{
    while (state->signalled - state->reached == SM_FENCES_PER_LANE)
        SM_TRY(wait_oldest(timeline, state, SEAM_FOREVER, NULL));
    return SEAM_OK;
}

seam_status sm_timeline_signal(sm_timeline *timeline, sm_lane lane)
{
    SM_TRY(sm_failure_raise(&timeline->lost));
    sm_lane_state *state = &timeline->lanes[lane];
    if (state->commands == 0)
        return SEAM_OK;
    SM_TRY(make_room(timeline, state));
    sm_fence *fence;
    if (timeline->driver->api->signal(timeline->driver, lane, &fence) != SEAM_OK)
        return sm_timeline_lose(timeline); // nobody can say which of the commands will run
    add_mark(timeline, lane, fence);
    state->commands = 0;
    return SEAM_OK;
}

sm_fence *sm_timeline_last_fence(const sm_timeline *timeline, sm_lane lane)
{
    const sm_lane_state *state = &timeline->lanes[lane];
    if (state->reached == state->signalled)
        return NULL;
    return state->marks[state->signalled % SM_FENCES_PER_LANE].fence;
}

seam_status sm_timeline_follow(sm_timeline *timeline, sm_lane lane, sm_lane other)
{
    if (lane == other)
        return SEAM_OK;
    SM_TRY(sm_timeline_signal(timeline, other));
    sm_fence *fence = sm_timeline_last_fence(timeline, other);
    if (!fence)
        return SEAM_OK;
    return sm_timeline_command(timeline, lane,
                               timeline->driver->api->await(timeline->driver, lane, fence));
}

seam_status sm_timeline_splice(sm_timeline *timeline, sm_fence *fence)
{
    sm_driver *driver = timeline->driver;
    SM_TRY(sm_timeline_signal(timeline, SM_LANE_WORK));
    SM_TRY(make_room(timeline, &timeline->lanes[SM_LANE_WORK]));
    SM_TRY(sm_timeline_command(timeline, SM_LANE_WORK,
                               driver->api->await(driver, SM_LANE_WORK, fence)));
    add_mark(timeline, SM_LANE_WORK, fence);
    return SEAM_OK;
}

seam_status sm_timeline_wait(sm_timeline *timeline, sm_lane lane, uint64_t serial,
                             uint64_t deadline, sm_mutex *lock)
{
    sm_lane_state *state = &timeline->lanes[lane];
    if (serial > state->signalled)
        SM_TRY(sm_timeline_signal(timeline, lane));
    if (serial > state->signalled)
        serial = state->signalled; // the open batch was empty
    bool observed = timeline->observer && lane == SM_LANE_WORK && state->reached < serial;
    uint64_t begin = observed ? sm_now_ns() : 0;
    seam_status status = SEAM_OK;
    while (status == SEAM_OK && state->reached < serial && timeline->lost.status == SEAM_OK)
        status = wait_oldest(timeline, state, deadline, lock);
    if (observed && deadline > begin) // a poll is no wait
        timeline->observer->waited(timeline->observer, begin);
    return status != SEAM_OK ? status : sm_failure_raise(&timeline->lost);
}

bool sm_timeline_poll(sm_timeline *timeline, sm_lane lane, uint64_t serial)
{
    const sm_lane_state *state = &timeline->lanes[lane];
    if (serial <= state->reached)
        return true;
    return serial <= state->signalled &&
           sm_timeline_wait(timeline, lane, serial, 0, NULL) == SEAM_OK;
}

void sm_timeline_drain(sm_timeline *timeline)
{
    sm_driver *driver = timeline->driver;
    for (int lane = 0; lane < SM_LANE_COUNT; lane++)
        sm_timeline_signal(timeline, lane);
    for (int lane = SM_LANE_COUNT; lane-- > 0;) {
        sm_lane_state *state = &timeline->lanes[lane];
        while (state->reached < state->signalled) {
            sm_fence *fence = mark_of(state, ++state->reached)->fence;
            if (driver->api->fence_wait(driver, fence, SEAM_FOREVER) != SEAM_OK)
                sm_timeline_lose(timeline);
            let_go(timeline, fence);
        }
        // A batch that could not be signalled above may be running all the same.
        sm_fence *fence;
        if (state->commands > 0 && driver->api->signal(driver, lane, &fence) == SEAM_OK) {
            if (driver->api->fence_wait(driver, fence, SEAM_FOREVER) != SEAM_OK)
                sm_timeline_lose(timeline);
            driver->api->fence_free(driver, fence);
        }
        state->reached = state->signalled += state->commands > 0;
        state->commands = 0;
    }
}
