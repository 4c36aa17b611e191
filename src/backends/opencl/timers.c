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
    return known;
}
