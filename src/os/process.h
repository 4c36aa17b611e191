// State that belongs to the whole process: its locks, its environment, and whether it has forked.
#ifndef SM_OS_PROCESS_H
#define SM_OS_PROCESS_H

#include <stdbool.h>

// The process-wide locks, outermost first. They are held across fork, so a child finds them free.
// A device's own lock comes after the first and before the rest.
typedef enum sm_process_lock {
    SM_LOCK_INSPECTED, // which devices are checked, reported on or traced
    SM_LOCK_REGISTRY,  // which buffers hold which host bytes
    SM_LOCK_TRACKER,
    SM_LOCK_QUARANTINE,
    SM_LOCK_TRACE,
    SM_LOCK_LOG,
    SM_LOCK_GUEST,
    SM_LOCK_COUNT
} sm_process_lock;

void sm_process_enter(sm_process_lock lock);
void sm_process_leave(sm_process_lock lock);

// Before a DLL learns of the exit, Windows has killed all other threads and shut the drivers down.
// The first says that this has happened, and the second that one of them died with a lock above.
bool sm_process_is_torn_down(void);
bool sm_process_has_lost_a_lock(void);

// Never 0, and larger in a forked child than in its parent. Whatever holds threads, descriptors or
// driver objects remembers the value that it was made under.
unsigned sm_process_generation(void);

// The same value, for those who have had one from that function.
extern unsigned sm_generation;

long sm_process_id(void);

// An environment variable just as it stands. NULL if it is unset or the process is privileged.
const char *sm_process_variable(const char *name);

#endif
