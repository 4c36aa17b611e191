// Oclgrind keeps its queues and its objects in process-wide tables with no lock. It runs commands
// inside the call that flushes them, so a thread that holds this mutex never waits for another.
#include "backends/opencl/driver.h"

static sm_mutex mutex;
static _Thread_local unsigned depth;

static void create_mutex(void)
{
    sm_mutex_init(&mutex);
}

bool sm_cl_serial_begin(void)
{
    static sm_once_flag once = SM_ONCE_INIT;
    sm_once(&once, create_mutex);
    if (depth++ == 0)
        sm_mutex_lock(&mutex);
    return true;
}

void sm_cl_serial_end(void)
{
    if (--depth == 0)
        sm_mutex_unlock(&mutex);
}
