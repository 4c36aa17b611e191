// Check mode's two tables.
#include "inspect/check/check.h"

#include "inspect/check/host.h"
#include "inspect/check/leaks.h"
#include "inspect/check/quarantine.h"
#include "inspect/check/results.h"
#include "inspect/log.h"
#include "os/clock.h"

static const sm_checker checker = {
    .host_begins = sm_host_begins,
    .host_check = sm_host_check,
    .host_granted = sm_host_granted,
    .host_yields = sm_host_yields,
    .host_outdated = sm_host_outdated,
    .host_stored = sm_host_stored,
    .host_ends = sm_host_ends,
    .block_is_withheld = sm_block_is_withheld,
    .block_leaves = sm_block_leaves,
    .launch_guard = sm_guards_choose,
    .launch_before = sm_guards_stamp,
    .launch_after = sm_guards_compare,
    .launch_queued = sm_results_fetch,
    .launch_release = sm_guards_release,
    .record_free = sm_quarantine,
    .fail_released = sm_fail_released,
};

static sm_check *check_of(sm_observer *observer)
{
    return SM_CONTAINER(observer, sm_check, observer);
}

static void buffer_created(sm_observer *self, seam_buffer *buffer)
{
    buffer->id = ++check_of(self)->buffers_made;
}

static void work_queued(sm_observer *self, const sm_use *uses, size_t count)
{
    (void)uses, (void)count;
    sm_results_judge(check_of(self));
}

static void waited(sm_observer *self, const sm_wait_event *event)
{
    (void)event;
    sm_results_judge(check_of(self));
}

static void check_blocks(const sm_link *blocks)
{
    SM_LIST_EACH (link, blocks)
        if (SM_CONTAINER(link, sm_block, link)->former)
            sm_block_leaves(SM_CONTAINER(link, sm_block, link));
}

static void closing(sm_observer *self, sm_closing stage)
{
    sm_check *check = check_of(self);
    if (stage == SM_CLOSING_PROCESS && sm_process_is_torn_down()) {
        sm_leaks_tell(check->device); // the other checks read memory that may have been a driver's
        return;
    }
    sm_results_judge(check);
    if (stage == SM_CLOSING_DEVICE) {
        free(check);
        return;
    }
    if (stage == SM_CLOSING_PROCESS)
        sm_leaks_tell(check->device);
    const sm_pending *pooled = &check->device->pool.reusable;
    check_blocks(&pooled->ready);
    for (size_t i = 0; i < SM_PENDING_LISTS; i++)
        check_blocks(&pooled->by_serial[i]);
}

sm_observer *sm_check_create(seam_device *device)
{
    static const sm_observer_api api = {.buffer_created = buffer_created,
                                        .work_queued = work_queued,
                                        .waited = waited,
                                        .closing = closing};
    if (!sm_check_wanted())
        return NULL;
    sm_check *check = calloc(1, sizeof *check);
    if (!check) {
        sm_log(SEAM_LOG_PROBLEM, "check: no memory is left, so a device goes unchecked.");
        return NULL;
    }
    check->observer.api = &api;
    check->device = device;
    check->seeds = sm_scramble(sm_now_ns()); // so that no program's results follow the pattern
    sm_results_init(check);
    device->checker = device->pool.checker = &checker;
    return &check->observer;
}
