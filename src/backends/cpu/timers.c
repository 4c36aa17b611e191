// Reads the clock on a lane's thread.
#include "backends/cpu/timers.h"

#include "base/error.h"
#include "os/clock.h"

#include <stdlib.h>

typedef struct reading {
    sm_cpu_command base;
    uint64_t *time;
} reading;

static void run_reading(sm_cpu_command *base)
{
    *((reading *)base)->time = sm_now_ns();
}

static seam_status push_reading(sm_cpu_lane *lane, uint64_t *time)
{
    reading *command = malloc(sizeof *command);
    if (!command)
        return sm_fail_memory("a timer");
    command->base.run = run_reading;
    command->time = time;
    return sm_cpu_lane_push(lane, &command->base);
}

seam_status sm_cpu_timer_begin(sm_cpu_lane *lane, sm_timer **out)
{
    uint64_t *times = calloc(2, sizeof *times);
    seam_status status = times ? push_reading(lane, times) : sm_fail_memory("a timer");
    if (status == SEAM_OK)
        *out = (sm_timer *)times;
    else
        free(times);
    return status;
}

void sm_cpu_timer_end(sm_cpu_lane *lane, sm_timer *timer)
{
    push_reading(lane, (uint64_t *)timer + 1);
}

bool sm_cpu_timer_finish(sm_driver *driver, sm_timer *timer, uint64_t times[2])
{
    (void)driver;
    times[0] = ((uint64_t *)timer)[0];
    times[1] = ((uint64_t *)timer)[1];
    free(timer);
    return times[1] != 0;
}
