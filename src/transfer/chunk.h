// What crosses the link in one piece of staging memory.
#ifndef SM_TRANSFER_CHUNK_H
#define SM_TRANSFER_CHUNK_H

#include "transfer/host_copy.h"
#include "transfer/staging.h"

#include <stdatomic.h>

#define SM_CHUNK_RUNS 1024

// Contiguous bytes of a buffer, and where they lie in a chunk.
typedef struct sm_run {
    size_t offset;
    uint32_t at, size;
} sm_run;

typedef struct sm_chunk {
    struct sm_chunk *next; // in its job
    sm_stage stage;
    uint64_t serial; // of the batch that brings it, for a download
    bool is_ready;   // for the CPU to copy

    // The copy pool's.
    sm_link in_pool;
    bool is_shared;                     // with the helpers
    sm_host_copy *copy;                 // NULL until it is posted
    _Atomic size_t claimed, unfinished; // bytes

    size_t size, count;
    sm_run *runs;
} sm_chunk;

#endif
