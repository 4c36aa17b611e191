// Deadlines and polling, over each system's clock.
#include "os/clock.h"

#include "os/thread.h"

#include <memseam/memseam.h>

#define MILLISECOND UINT64_C(1000000)

uint64_t sm_deadline(uint64_t timeout_ns)
{
    if (timeout_ns == 0 || timeout_ns == SEAM_FOREVER)
        return timeout_ns;
    uint64_t now = sm_now_ns();
    return timeout_ns > SEAM_FOREVER - now ? SEAM_FOREVER : now + timeout_ns;
}

uint64_t sm_time_left(uint64_t deadline)
{
    if (deadline == 0 || deadline == SEAM_FOREVER)
        return deadline;
    uint64_t now = sm_now_ns();
    return deadline > now ? deadline - now : 0;
}

bool sm_poll_pause(uint64_t start, uint64_t deadline)
{
    uint64_t now = sm_now_ns();
    if (now >= deadline)
        return false;
    sm_assert_may_block();
    // The shortest sleep takes about 60 us, which would double a short wait.
    if (now - start < MILLISECOND / 4) {
        sm_thread_yield();
        return true;
    }
    uint64_t pause = now - start < 16 * MILLISECOND ? (now - start) / 16 : MILLISECOND;
    sm_sleep(pause < deadline - now ? pause : deadline - now);
    return true;
}
