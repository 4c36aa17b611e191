// What crosses the link in one piece of staging memory.
#ifndef SM_TRANSFER_CHUNK_H
#define SM_TRANSFER_CHUNK_H

#include "transfer/staging.h"

#include <stdatomic.h>

#define SM_CHUNK_RUNS 1024

// Contiguous bytes of a buffer, and where they lie in a chunk.
typedef struct sm_run {
    size_t offset;
    uint32_t at, size;
} sm_run;

// How the CPU copies a chunk's runs.
typedef struct sm_host_copy {
    unsigned char *host;           // the buffer's first byte
    bool packs;                    // from the host to the stage, or else back
    bool streams;                  // more is stored than the caches hold, so stores bypass them
    int file;                      // unless it is -1, packing reads this in place of `host`
    uint64_t file_offset;          // of the buffer's first byte
    const unsigned char *readable; // unless it is NULL, unpacking reads this in place of the stage
    _Atomic bool failed;           // the file gave too few bytes
} sm_host_copy;

typedef struct sm_chunk {
    struct sm_chunk *next; // in its job
    sm_stage stage;
    uint64_t serial; // of the batch that brings it, for a download
    bool is_ready;   // for the CPU to copy

    // The copy pool's.
    sm_link in_pool;
    sm_host_copy *copy;                 // NULL until it is posted
    _Atomic size_t claimed, unfinished; // bytes

    size_t size, count;
    sm_run runs[];
} sm_chunk;

#endif
