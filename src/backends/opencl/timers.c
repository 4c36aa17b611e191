// A timer keeps the events of its first and last commands. Markers would be simpler, but on some
// drivers they wait for other queues' kernels.
#include "backends/opencl/driver.h"
#include "base/error.h"

#include <stdlib.h>

struct sm_timer {
    cl_event first, last;
};

seam_status sm_cl_timer_begin(sm_driver *driver, sm_lane lane, sm_timer **out)
{
    *out = sm_cl_driver_of(driver)->lanes[lane].timer = calloc(1, sizeof **out);
    return *out ? SEAM_OK : sm_fail_memory("a timer");
}

void sm_cl_timer_note(sm_timer *timer, cl_event event)
{
    if (sm_cl.RetainEvent(event) != CL_SUCCESS)
        return;
    if (timer->last)
        sm_cl.ReleaseEvent(timer->last);
    *(timer->first ? &timer->last : &timer->first) = event;
}

void sm_cl_timer_end(sm_driver *driver, sm_lane lane, sm_timer *timer)
{
    (void)timer;
    sm_cl_driver_of(driver)->lanes[lane].timer = NULL;
}

// Only a queue that was made with profiling tells the time, and that slows its every command. So
// the time is taken on a queue of its own, in step with the work lane on both sides.
static seam_status queue_stamp(sm_cl_driver *cl, cl_event *out)
{
    cl_int code = CL_SUCCESS;
    if (!cl->clock)
        cl->clock =
            sm_cl.CreateCommandQueue(cl->context, cl->device, CL_QUEUE_PROFILING_ENABLE, &code);
    SM_TRY(sm_cl_check(code, "create a queue with profiling"));
    cl_command_queue work = cl->lanes[SM_LANE_WORK].queue;
    cl_event done;
    SM_TRY(sm_cl_check(sm_cl.EnqueueMarkerWithWaitList(work, 0, NULL, &done), "queue a marker"));
    if ((code = sm_cl.Flush(work)) == CL_SUCCESS &&
        (code = sm_cl.EnqueueMarkerWithWaitList(cl->clock, 1, &done, out)) == CL_SUCCESS &&
        (code = sm_cl.Flush(cl->clock)) == CL_SUCCESS)
        code = sm_cl.EnqueueBarrierWithWaitList(work, 1, out, NULL);
    sm_cl.ReleaseEvent(done);
    return sm_cl_check(code, "read the device's clock");
}

seam_status sm_cl_timer_stamp(sm_driver *driver, sm_timer **out)
{
    SM_CL_SERIAL(driver);
    sm_timer *timer = calloc(1, sizeof *timer);
    if (!timer)
        return sm_fail_memory("a timer");
    seam_status status = queue_stamp(sm_cl_driver_of(driver), &timer->first);
    if (status == SEAM_OK) {
        *out = timer;
        return SEAM_OK;
    }
    if (timer->first)
        sm_cl.ReleaseEvent(timer->first);
    free(timer);
    return status;
}

// It fails for an adopted queue that was made without profiling.
static bool read_time(cl_event event, cl_profiling_info which, uint64_t *time)
{
    return event &&
           sm_cl.GetEventProfilingInfo(event, which, sizeof *time, time, NULL) == CL_SUCCESS;
}

bool sm_cl_timer_finish(sm_driver *driver, sm_timer *timer, uint64_t times[2])
{
    SM_CL_SERIAL(driver);
    bool known =
        read_time(timer->first, CL_PROFILING_COMMAND_START, &times[0]) &&
        read_time(timer->last ? timer->last : timer->first, CL_PROFILING_COMMAND_END, &times[1]);
    if (timer->first)
        sm_cl.ReleaseEvent(timer->first);
    if (timer->last)
        sm_cl.ReleaseEvent(timer->last);
    free(timer);
    return known && times[1] > 3; // Rusticl 22 has no clock, and answers 0 to 3 for the four stages
}
