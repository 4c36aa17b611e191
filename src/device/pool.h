// The driver's objects behind buffers, images and kernels. A released block waits here until its
// own work has finished, and is then freed or kept for reuse. All of it needs the device's lock.
#ifndef SM_DEVICE_POOL_H
#define SM_DEVICE_POOL_H

#include "device/checker.h"
#include "os/pages.h"
#include "queue/pending.h"

typedef enum sm_block_kind {
    // These four are reused.
    SM_BLOCK_DEVICE,   // device memory
    SM_BLOCK_SHARED,   // the driver's shared memory
    SM_BLOCK_IMPORTED, // host memory of ours that the driver uses in place
    SM_BLOCK_HOST,     // host memory of ours, pinned where that pays and works

    SM_BLOCK_IMAGE, // one that the library has made, or keeps alive
    SM_BLOCK_PROGRAM,
    SM_BLOCK_BORROWED // the caller's or a file's memory
} sm_block_kind;

typedef struct sm_block {
    sm_link link; // in a list of the pool's, or of whoever has taken it
    sm_block_kind kind;
    size_t size;
    sm_memory *memory; // NULL for host memory that the driver does not know
    sm_program *program;
    unsigned char *host;      // NULL for device and movable memory
    sm_pages pages;           // the mapping behind `host`, if we own one
    bool zeroed;              // its host bytes are known to be zero
    bool is_spoiled;          // it must not be reused
    uint64_t busy;            // the work lane's last batch that uses it
    size_t sharers;           // further owners, each of which gives it back
    struct sm_former *former; // in check mode: the released buffer whose poison it holds

    // The pool's. Blocks of one kind and size form a ring, whose oldest is in a bucket.
    sm_link alike, in_bucket;
} sm_block;

// Below this, staging a copy costs less than a pinning that drivers count and keep track of.
#define SM_WORTH_PINNING (256 * SM_KIB)

#define SM_POOL_BUCKETS 256

typedef struct sm_pool {
    sm_timeline *timeline;
    const sm_checker *checker;
    size_t limit;
    sm_pending reusable; // its `ready` list is in the order in which they will be freed
    sm_pending spent;
    size_t spent_count;
    sm_link buckets[SM_POOL_BUCKETS];
    uint64_t pooled_bytes, device_bytes, pinned_bytes;
} sm_pool;

void sm_pool_init(sm_pool *pool, sm_timeline *timeline);

// A reusable block of at least `size` bytes. Device memory may still be in use up to its `busy`
// batch. It may unlock.
seam_status sm_pool_take(sm_pool *pool, sm_block_kind kind, size_t size, sm_block **out);

// An empty block of a kind that is not reused, for the caller to fill in. It needs no lock.
seam_status sm_block_create(sm_block_kind kind, sm_block **out);

// Counts `size` bytes of device memory for a block of an image, until it is freed.
void sm_pool_count_image(sm_pool *pool, sm_block *block, size_t size);

// The driver has locked `size` bytes of a borrowed block.
void sm_pool_count_pinned(sm_pool *pool, sm_block *block, size_t size);

// Takes a block back, which work uses up to batch `busy`. It never unlocks. NULL is ignored.
void sm_pool_give(sm_pool *pool, sm_block *block, uint64_t busy);

// The same for a list of blocks, which the work queued so far may use.
void sm_pool_give_all(sm_pool *pool, sm_link *blocks);

// The rest may unlock.

// Frees a block that no work uses, at once. NULL is ignored.
void sm_pool_free(sm_pool *pool, sm_block *block);

// Frees the blocks whose work has finished, but for those that fit under the limit for reuse. Where
// that would make the driver wait for other work, it is left to the next `make_way`.
void sm_pool_collect(sm_pool *pool);

// The same before something is made. A producer whose released blocks run far past the limit waits
// here for the device.
seam_status sm_pool_make_way(sm_pool *pool);

// After SEAM_ERROR_NO_MEMORY: waits for the device and frees all that has been released. If there
// is nothing, it gives that error again and leaves its message.
seam_status sm_pool_make_room(sm_pool *pool);

// Frees the blocks whose work has finished, until at most `keep` bytes are pooled.
void sm_pool_trim(sm_pool *pool, size_t keep);

#endif
