// A worker process, and messages to and from it. What fails here leaves a problem, which says how
// the worker ended, and the worker is then gone.
#ifndef TOOL_SELFTEST_CHILD_H
#define TOOL_SELFTEST_CHILD_H

#include "os/clock.h"

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef struct child {
    intptr_t process;       // 0 if none is running
    int questions, answers; // as in os/file.h
} child;

// The clock of every deadline.
static inline double monotonic_seconds(void)
{
    return (double)sm_now_ns() / 1e9;
}

bool child_start(child *out);
bool child_ask(child *worker, const void *question, size_t question_size, void *answer,
               size_t answer_size, double deadline);

// Tells the worker to end, and gives whether it did so cleanly. One that is gone counts as clean.
bool child_end(child *worker, double deadline);
void child_kill(child *worker);

// ---- The worker's side -------------------------------------------------------------------------

// Comes first. It keeps the channel from what drivers start and print, and crashes quiet.
void become_worker(void);
bool hear_parent(void *message, size_t size);
bool tell_parent(const void *message, size_t size);

#endif
