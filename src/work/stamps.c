// A timed ticket's batch holds a timer as its last command, which is read when somebody asks.
#include "work/stamps.h"

#include "memory/dispose.h"
#include "memory/small_copies.h"
#include "work/scope.h"

#include <inttypes.h>

#define KEPT 1024 // far more than can be in flight

typedef struct stamp {
    seam_ticket ticket;
    sm_timer *timer; // NULL once it has been read
    uint64_t ns;
    bool is_known;
} stamp;

typedef struct sm_stamps {
    uint64_t made, read;
    stamp ring[KEPT];
} sm_stamps;

static void read_finished(seam_device *device)
{
    sm_stamps *stamps = device->work.stamps;
    for (; stamps->read < stamps->made; stamps->read++) {
        stamp *next = &stamps->ring[stamps->read % KEPT];
        if (!sm_device_has_reached(device, next->ticket))
            return;
        uint64_t times[2] = {0};
        next->is_known = device->driver->api->timers->finish(device->driver, next->timer, times);
        next->timer = NULL;
        next->ns = times[1];
    }
}

void sm_stamps_destroy(seam_device *device)
{
    if (device->work.stamps)
        read_finished(device);
    free(device->work.stamps);
}

static seam_status queue_timer(sm_driver *driver, sm_timer **out)
{
    const sm_timer_api *timers = driver->api->timers;
    if (timers->stamp)
        return timers->stamp(driver, out);
    SM_TRY(timers->begin(driver, SM_LANE_WORK, out));
    timers->end(driver, SM_LANE_WORK, *out);
    return SEAM_OK;
}

static seam_status submit_timed(seam_device *device, seam_ticket *ticket)
{
    sm_timeline *timeline = &device->timeline;
    if (!device->work.stamps && !(device->work.stamps = calloc(1, sizeof(sm_stamps))))
        return sm_fail_memory("timed tickets");
    sm_small_copies_end_run(device);
    SM_TRY(sm_scopes_collect(device));
    // With room in the lane, no other thread's command can join the batch behind the timer.
    sm_timeline_make_room(timeline);
    SM_TRY(sm_timeline_status(timeline));
    read_finished(device);
    sm_timer *timer;
    SM_TRY(sm_timeline_command(timeline, SM_LANE_WORK, queue_timer(device->driver, &timer)));
    sm_stamps *stamps = device->work.stamps;
    seam_ticket serial = sm_device_latest(device);
    stamps->ring[stamps->made++ % KEPT] = (stamp){.ticket = serial, .timer = timer};
    SM_TRY(sm_timeline_signal(timeline, SM_LANE_WORK));
    *ticket = serial;
    sm_device_reclaim(device);
    return SEAM_OK;
}

seam_status seam_submit_timed(seam_device *device, seam_ticket *out)
{
    SM_CLEAR_OUT(__func__, out, 0);
    SM_TRY(sm_device_check(device, __func__));
    sm_device_lock(device);
    seam_status status = submit_timed(device, out);
    sm_device_unlock(device);
    return status;
}

static seam_status find(const sm_stamps *stamps, seam_ticket ticket, const stamp **out)
{
    for (uint64_t age = 1; stamps && age <= SM_MIN(stamps->made, KEPT); age++)
        if ((*out = &stamps->ring[(stamps->made - age) % KEPT])->ticket == ticket)
            return SEAM_OK;
    return sm_fail(SEAM_ERROR_INVALID,
                   "seam_elapsed: ticket %" PRIu64 " is not among this device's last %d from "
                   "seam_submit_timed. Make both tickets with that call.",
                   ticket, KEPT);
}

static seam_status measure(seam_device *device, seam_ticket from, seam_ticket to, uint64_t *ns)
{
    const stamp *first, *last;
    for (bool waited = false;; waited = true) { // a wait lets other threads push them out
        SM_TRY(find(device->work.stamps, from, &first));
        SM_TRY(find(device->work.stamps, to, &last));
        if (from > to)
            return sm_fail(SEAM_ERROR_INVALID, "seam_elapsed: `from` is later than `to`.");
        if (waited)
            break;
        SM_TRY(sm_device_wait_or_interrupt(device, (sm_wait_event){.serial = to}, SEAM_FOREVER));
    }
    read_finished(device);
    if (!first->is_known || !last->is_known)
        return sm_fail(SEAM_ERROR_UNSUPPORTED,
                       "seam_elapsed: the driver of %s does not tell the device's time. Use the "
                       "host's clock round seam_finish.",
                       device->driver->facts.name);
    *ns = last->ns > first->ns ? last->ns - first->ns : 0;
    return SEAM_OK;
}

seam_status seam_elapsed(seam_device *device, seam_ticket from, seam_ticket to, uint64_t *ns)
{
    SM_CLEAR_OUT(__func__, ns, 0);
    SM_TRY(sm_device_check(device, __func__));
    sm_device_lock(device);
    seam_status status = measure(device, from, to, ns);
    sm_device_unlock(device);
    return status;
}
