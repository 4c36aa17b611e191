// Metal times whole command buffers, so timed commands get command buffers of their own.
#include "backends/metal/batch.h"
#include "base/error.h"

#include <stdlib.h>

struct sm_timer {
    id first, last;
};

static seam_status retain_open(sm_metal_driver *metal, sm_lane lane, id *out)
{
    sm_metal_batch *batch;
    SM_TRY(sm_metal_lane_batch(metal, lane, &batch));
    SM_TRY(sm_metal_follow_lane(batch)); // or it might end before earlier work
    *out = SM_GET(batch->command_buffer, retain);
    return SEAM_OK;
}

seam_status sm_metal_timer_begin(sm_driver *driver, sm_lane lane, sm_timer **out)
{
    SM_METAL_POOL;
    sm_metal_lane_flush(sm_metal_driver_of(driver), lane);
    sm_timer *timer = calloc(1, sizeof *timer);
    seam_status status = timer ? retain_open(sm_metal_driver_of(driver), lane, &timer->first)
                               : sm_fail_memory("a timer");
    if (status == SEAM_OK)
        *out = timer;
    else
        free(timer);
    return status;
}

void sm_metal_timer_end(sm_driver *driver, sm_lane lane, sm_timer *timer)
{
    SM_METAL_POOL;
    retain_open(sm_metal_driver_of(driver), lane, &timer->last);
    sm_metal_lane_flush(sm_metal_driver_of(driver), lane);
}

bool sm_metal_timer_finish(sm_driver *driver, sm_timer *timer, uint64_t times[2])
{
    (void)driver;
    SM_METAL_POOL;
    bool tells = SM_RESPONDS(timer->first, gpu_start_time);
    times[0] = tells ? (uint64_t)(SM_GET(timer->first, gpu_start_time) * 1e9) : 0;
    times[1] = tells ? (uint64_t)(SM_GET(timer->last, gpu_end_time) * 1e9) : 0;
    SM_GET(timer->first, release);
    SM_GET(timer->last, release);
    free(timer);
    return times[0] != 0 && times[1] != 0;
}
