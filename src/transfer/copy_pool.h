// The copy threads: they pack host bytes into staging memory, or unpack them, a load at a time,
// while the leading thread keeps the link busy.
#ifndef SM_TRANSFER_CREW_H
#define SM_TRANSFER_CREW_H

#include "base/thread_pool.h"
#include "transfer/staging.h"

#include <stdatomic.h>

#define SM_LOAD_RUNS 1024
#define SM_CREW_DEPTH 8 // loads under way at once
#define SM_LOAD_TASKS 32

// Contiguous bytes of a buffer, and where they lie in a load.
typedef struct sm_run {
    size_t offset;
    uint32_t at, size;
} sm_run;

// What crosses the link in one piece of staging memory.
typedef struct sm_load {
    sm_stage stage;
    size_t size;
    uint64_t serial; // of the batch that brings it, for a download
    _Atomic size_t tasks_left;
    size_t count;
    sm_run runs[SM_LOAD_RUNS];
} sm_load;

typedef struct sm_task {
    sm_load *load;
    size_t begin, end; // in the load
} sm_task;

typedef struct sm_crew {
    sm_thread_pool team;
    size_t threads; // the most to use, the leader included

    // The transfer in hand.
    unsigned char *host;
    bool packing;
    bool streaming; // unpacking more than the caches hold, so stores bypass them
    size_t helpers;
    _Atomic bool over;
    _Atomic size_t active;
    _Atomic size_t posted, claimed;
    sm_task tasks[SM_CREW_DEPTH * SM_LOAD_TASKS];
    sm_load loads[SM_CREW_DEPTH];
} sm_crew;

// `crew` is zero-filled.
void sm_crew_init(sm_crew *crew);
void sm_crew_destroy(sm_crew *crew);

// Begins a transfer of `bytes` in all, from the buffer at `host` if `packing`, else to it.
void sm_crew_begin(sm_crew *crew, unsigned char *host, size_t bytes, bool packing);

// Hands a load to the threads. Loads are done with in the order in which they were posted.
void sm_crew_post(sm_crew *crew, sm_load *load);

static inline bool sm_load_done(const sm_load *load)
{
    return atomic_load_explicit(&load->tasks_left, memory_order_acquire) == 0;
}

// The leader does one task, or pauses for a moment if there is none.
void sm_crew_help(sm_crew *crew);

// Finishes what was posted. No thread touches the memory afterwards.
void sm_crew_end(sm_crew *crew);

#endif
