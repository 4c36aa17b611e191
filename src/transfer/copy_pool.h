// The copy threads, which all of a device's transfers share. They pack host bytes into staging
// memory, or unpack them, while each job's own thread keeps the link busy. Call these without the
// device's lock.
#ifndef SM_TRANSFER_COPY_POOL_H
#define SM_TRANSFER_COPY_POOL_H

#include "base/thread_pool.h"
#include "transfer/chunk.h"

typedef struct sm_copy_pool {
    _Atomic size_t threads; // the most that one job uses, its own included
    sm_thread_pool helpers;
    sm_mutex waking;        // guards the calls of `helpers`
    sm_mutex lock;          // guards `chunks`
    sm_link chunks;         // that have bytes which nobody has claimed
    _Atomic size_t offered; // how many those are
    _Atomic size_t wanted;  // helpers, by all the jobs under way
    _Atomic size_t active;
} sm_copy_pool;

// `pool` is zero-filled.
void sm_copy_pool_init(sm_copy_pool *pool);
void sm_copy_pool_destroy(sm_copy_pool *pool);

// The helpers that a job of this many bytes is worth. It may be called with the lock.
size_t sm_copy_pool_helpers(const sm_copy_pool *pool, size_t bytes);

// A job's helpers stay awake only between these two. The second may be called with the lock.
void sm_copy_pool_join(sm_copy_pool *pool, size_t helpers);
void sm_copy_pool_leave(sm_copy_pool *pool, size_t helpers);

// Readies a chunk for copying, and if `shared`, offers it to the helpers.
void sm_copy_pool_post(sm_copy_pool *pool, sm_chunk *chunk, sm_host_copy *copy, bool shared);

// Copies until a posted chunk is done, helping with those that follow it meanwhile. Afterwards no
// other thread touches the chunk.
void sm_copy_pool_finish(sm_copy_pool *pool, sm_chunk *chunk);

// Whether `finish` would return at once.
static inline bool sm_chunk_is_copied(const sm_chunk *chunk)
{
    return chunk->copy && atomic_load_explicit(&chunk->unfinished, memory_order_acquire) == 0;
}

// Copies between two places in host memory, with whatever help that is worth.
void sm_copy_pool_copy(sm_copy_pool *pool, void *to, const void *from, uint32_t size);

#endif
