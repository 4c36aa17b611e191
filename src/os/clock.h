// Monotonic time, and deadlines in it. A deadline of SEAM_FOREVER never comes; one of 0 has passed.
#ifndef SM_OS_CLOCK_H
#define SM_OS_CLOCK_H

#include <stdbool.h>
#include <stdint.h>

uint64_t sm_now_ns(void);

// A signal may end it early.
void sm_sleep(uint64_t ns);

uint64_t sm_deadline(uint64_t timeout_ns);

// The timeout that is left until `deadline`.
uint64_t sm_time_left(uint64_t deadline);

// For waiting where a driver can only be polled. Pauses for a small part of the time since
// `start`, and returns false instead if the deadline has passed.
bool sm_poll_pause(uint64_t start, uint64_t deadline);

#endif
