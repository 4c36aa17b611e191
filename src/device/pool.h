// The blocks of memory behind buffers. A released block waits here until its work has finished,
// and is then freed or kept for reuse. The device's lock guards it.
#ifndef SM_CORE_POOL_H
#define SM_CORE_POOL_H

#include "base/list.h"
#include "os/pages.h"
#include "queue/timeline.h"

typedef enum sm_block_kind {
    SM_BLOCK_DEVICE,   // device memory
    SM_BLOCK_SHARED,   // the driver's shared memory
    SM_BLOCK_IMPORTED, // host memory of ours that the driver uses in place
    SM_BLOCK_HOST,     // host memory of ours, pinned where that pays and works
    SM_BLOCK_FOREIGN   // the caller's or a file's memory, which is never reused
} sm_block_kind;

typedef struct sm_block {
    sm_link by_age, by_size;
    sm_block_kind kind;
    size_t size;
    sm_memory *memory;        // NULL for host memory that the driver does not know
    unsigned char *host;      // NULL for device and movable memory
    sm_pages pages;           // the mapping behind `host`, if we own one
    bool zeroed;              // its host bytes are known to be zero
    uint64_t busy;            // the work lane's last batch that uses it
    struct sm_former *former; // in check mode: the released buffer whose poison it holds
} sm_block;

// Below this, staging a copy costs less than a pinning that drivers count and keep track of.
#define SM_WORTH_PINNING (256 * SM_KIB)

#define SM_POOL_BUCKETS 256

typedef struct sm_pool {
    sm_timeline *timeline;
    size_t limit;
    sm_link by_age; // the reusable blocks, oldest first
    sm_link doomed; // the others
    sm_link buckets[SM_POOL_BUCKETS];
    uint64_t pooled_bytes, device_bytes, pinned_bytes;
} sm_pool;

void sm_pool_init(sm_pool *pool, sm_timeline *timeline);

// A block of at least `size` bytes. Device memory may still be in use up to its `busy` batch.
seam_status sm_pool_take(sm_pool *pool, sm_block_kind kind, size_t size, sm_block **out);

// After SEAM_ERROR_NO_MEMORY: waits for the device and frees all that has been released. If there
// is nothing, it gives that error again and leaves its message.
seam_status sm_pool_make_room(sm_pool *pool);

// An empty foreign block, for the caller to fill in.
seam_status sm_pool_new_foreign(sm_block **out);

// Takes a block back, without waiting. NULL is ignored.
void sm_pool_give(sm_pool *pool, sm_block *block, uint64_t busy);

// Frees a block that no work uses, at once. NULL is ignored.
void sm_pool_free(sm_pool *pool, sm_block *block);

// Frees the blocks whose work has finished, oldest first, until at most `keep` bytes are pooled.
void sm_pool_trim(sm_pool *pool, size_t keep);

// Trims to the limit, but only while the device is idle: drivers may wait for all work in a free.
void sm_pool_tidy(sm_pool *pool);

#endif
