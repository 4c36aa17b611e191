// How the CPU copies between a buffer's host bytes and staging memory.
#ifndef SM_TRANSFER_HOST_COPY_H
#define SM_TRANSFER_HOST_COPY_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

// An array of its own that stands for the bytes from `offset` on.
typedef struct sm_host_part {
    size_t offset, size;
    const unsigned char *data;
} sm_host_part;

// Where the host's bytes are.
typedef struct sm_host_bytes {
    unsigned char *data;
    // Unless this is -1, `data` is a mapping of it from `file_offset`. An upload reads the file,
    // which merely fails where reading the mapping would kill the process.
    int file;
    uint64_t file_offset;
    // If there are any, an upload reads these instead. They are in order, and hold all that it
    // sends.
    const sm_host_part *parts;
    size_t part_count;
} sm_host_bytes;

typedef struct sm_host_copy {
    sm_host_bytes host;
    bool packs;                    // from the host to the stage, or else back
    const unsigned char *readable; // unless it is NULL, unpacking reads this in place of the stage
    _Atomic bool failed;           // the file gave too few bytes

    size_t task_bytes; // that a thread takes at a time
    size_t streams;    // unless this is 0, stores bypass the caches, on so many pages at once
    bool populates;    // the host's pages have never been touched
} sm_host_copy;

// Fills in the last three fields for a job of `bytes` in all.
void sm_host_copy_plan(sm_host_copy *copy, size_t bytes, size_t helpers, bool link_is_idle);

// Before a download that fills these bytes: finds out whether their pages have yet to be made.
void sm_host_copy_look_at(sm_host_copy *copy, size_t offset, size_t size);

// Copies between `at` in a stage and `offset` in the host's bytes.
void sm_host_copy_bytes(sm_host_copy *copy, unsigned char *stage, size_t at, size_t offset,
                        size_t size);

// Orders this thread's copies before its next store.
void sm_host_copy_fence(const sm_host_copy *copy);

#endif
