// Keeps the program's own settings safe from a driver that loads, opens a device or compiles.
#ifndef SM_OS_GUEST_H
#define SM_OS_GUEST_H

#include "os/float_mode.h"

#ifndef _WIN32
#include <signal.h>
#endif

// What belongs to the calling thread.
typedef struct sm_guest {
    sm_float_mode float_mode;
#ifndef _WIN32
    sigset_t mask;
    stack_t signal_stack;
    void *locale;
#endif
} sm_guest;

// Between the two the float mode is the usual one, so the threads that a driver starts have that.
// Leaving puts back the signal handlers, mask and stack, the float mode and the locale. Pairs may
// nest, and overlap on several threads. One costs about 130 system calls.
void sm_guest_enter(sm_guest *guest);
void sm_guest_leave(sm_guest *guest);

#endif
