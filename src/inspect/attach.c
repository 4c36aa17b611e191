// The list of inspected devices, and the handler that visits them at exit.
#include "inspect/attach.h"

#include "inspect/check/check.h"
#include "inspect/check/leaks.h"
#include "inspect/log.h"
#include "inspect/report/report.h"
#include "inspect/trace/trace.h"
#include "os/clock.h"
#include "os/compiler.h"

// At exit, the thread that has a device's lock may never run again.
#define EXIT_PATIENCE_NS 500000000

static sm_link devices = {&devices, &devices}; // guarded by SM_LOCK_INSPECTED
static _Atomic bool ever_inspected;

void sm_inspect_attach(seam_device *device)
{
    // Check mode's comes last, and so is the first in the list.
    sm_observer *made[] = {sm_trace_create(device), sm_report_create(device),
                           sm_check_create(device)};
    for (size_t i = 0; i < SM_COUNT(made); i++) {
        if (made[i]) {
            made[i]->next = device->observers;
            device->observers = made[i];
        }
    }
    if (!device->observers)
        return;
    ever_inspected = true;
    sm_process_enter(SM_LOCK_INSPECTED);
    sm_list_append(&devices, &device->in_process);
    sm_process_leave(SM_LOCK_INSPECTED);
}

void sm_inspect_forget(seam_device *device)
{
    if (!device->observers)
        return;
    sm_process_enter(SM_LOCK_INSPECTED);
    sm_list_remove(&device->in_process);
    sm_process_leave(SM_LOCK_INSPECTED);
}

static bool lock_by(seam_device *device, uint64_t deadline)
{
    for (uint64_t start = sm_now_ns(); !sm_lock_try(&device->timeline.lock);)
        if (!sm_poll_pause(start, deadline))
            return false;
    return true;
}

static void visit_devices(void (*visit)(seam_device *device), uint64_t patience_ns)
{
    sm_process_enter(SM_LOCK_INSPECTED);
    SM_LIST_EACH (link, &devices) {
        seam_device *device = SM_CONTAINER(link, seam_device, in_process);
        if (sm_device_inherited(device) || !lock_by(device, sm_deadline(patience_ns)))
            continue;
        visit(device);
        sm_device_unlock(device);
    }
    sm_process_leave(SM_LOCK_INSPECTED);
}

void seam_check_leaks(void)
{
    visit_devices(sm_leaks_tell, SEAM_FOREVER);
}

static void say_last_words(seam_device *device)
{
    SM_OBSERVE(device, closing, SM_CLOSING_PROCESS);
}

SM_AT_EXIT(at_exit)
{
    if (ever_inspected && !sm_log_is_calling() && !sm_process_has_lost_a_lock())
        visit_devices(say_last_words, sm_process_is_torn_down() ? 0 : EXIT_PATIENCE_NS);
}
