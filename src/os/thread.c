// What threads need of no system.
#include "os/thread.h"

#include <stdatomic.h>

uint64_t sm_thread_id(void)
{
    static _Atomic uint64_t threads;
    static _Thread_local uint64_t id;
    return id ? id : (id = ++threads);
}

#ifndef NDEBUG
_Thread_local unsigned sm_locks_that_forbid_blocking;
#endif
