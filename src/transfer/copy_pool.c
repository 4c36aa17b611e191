// Any thread claims the next bytes of a chunk by adding to its count.
#include "transfer/copy_pool.h"

#include "base/environment.h"
#include "os/clock.h"

#include <stdlib.h>
#include <string.h>

// A helper pays for its waking once it has about this much to copy.
#define BYTES_PER_HELPER (256 * SM_KIB)
#define HELPED_BYTES (512 * SM_KIB)
// More threads than this only contend for memory, on a link of 50 GB/s.
#define DEFAULT_THREADS 14
// A helper stays awake for about two chunks' time on such a link.
#define LINGER_NS (200 * 1000)

// ---- Copying -----------------------------------------------------------------------------------

// The first run that ends after `at`.
static const sm_run *find_run(const sm_chunk *chunk, size_t at)
{
    size_t low = 0, high = chunk->count;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (chunk->runs[middle].at + chunk->runs[middle].size <= at)
            low = middle + 1;
        else
            high = middle;
    }
    return &chunk->runs[low];
}

// Copies the task that starts at `first`.
static void do_task(sm_chunk *chunk, size_t first)
{
    size_t end = SM_MIN(first + chunk->copy->task_bytes, chunk->size);
    const sm_run *last = chunk->runs + chunk->count;
    for (const sm_run *run = find_run(chunk, first); run < last && run->at < end; run++) {
        size_t at = SM_MAX(first, run->at);
        sm_host_copy_bytes(chunk->copy, chunk->stage.host, at, run->offset + (at - run->at),
                           SM_MIN(end, run->at + run->size) - at);
    }
    sm_host_copy_fence(chunk->copy);
    atomic_fetch_sub_explicit(&chunk->unfinished, end - first, memory_order_release);
}

// ---- Helpers -----------------------------------------------------------------------------------

// Call it with the pool's lock.
static void withdraw(sm_copy_pool *pool, sm_chunk *chunk)
{
    pool->offered -= !sm_list_empty(&chunk->in_pool);
    sm_list_remove(&chunk->in_pool);
}

// A helper never sleeps on the pool's lock, as waking would take longer than a task.
static bool take_any_task(sm_copy_pool *pool)
{
    if (pool->offered == 0 || !sm_mutex_try(&pool->lock))
        return false;
    sm_chunk *chunk = NULL;
    size_t first = 0;
    while (!chunk && !sm_list_empty(&pool->chunks)) {
        chunk = SM_CONTAINER(pool->chunks.next, sm_chunk, in_pool);
        first = atomic_fetch_add(&chunk->claimed, chunk->copy->task_bytes);
        if (first + chunk->copy->task_bytes >= chunk->size)
            withdraw(pool, chunk);
        if (first >= chunk->size)
            chunk = NULL;
    }
    sm_mutex_unlock(&pool->lock);
    if (chunk)
        do_task(chunk, first);
    return chunk != NULL;
}

static size_t helpers_wanted(const sm_copy_pool *pool)
{
    size_t wanted = pool->wanted, most = pool->threads - 1;
    return SM_MIN(wanted, most);
}

static void help_while_busy(void *context, size_t helper)
{
    sm_copy_pool *pool = context;
    pool->active++;
    for (uint64_t idle_since = 0; helper < helpers_wanted(pool);) {
        if (take_any_task(pool)) {
            idle_since = 0;
            continue;
        }
        uint64_t now = sm_now_ns();
        if (idle_since == 0)
            idle_since = now;
        if (now - idle_since > LINGER_NS)
            break;
        sm_thread_yield(); // a job's own thread may be waiting for this very core
    }
    pool->active--;
}

static void wake_helpers(sm_copy_pool *pool)
{
    size_t wanted = helpers_wanted(pool);
    if (pool->active >= wanted || !sm_mutex_try(&pool->waking))
        return;
    sm_thread_pool_begin(&pool->helpers, wanted, help_while_busy, pool);
    sm_mutex_unlock(&pool->waking);
}

// ---- Jobs --------------------------------------------------------------------------------------

size_t sm_copy_pool_helpers(const sm_copy_pool *pool, size_t bytes)
{
    size_t most = pool->threads - 1;
    return bytes < HELPED_BYTES ? 0 : SM_MIN(most, bytes / BYTES_PER_HELPER);
}

void sm_copy_pool_join(sm_copy_pool *pool, size_t helpers)
{
    pool->wanted += helpers;
    wake_helpers(pool);
}

void sm_copy_pool_leave(sm_copy_pool *pool, size_t helpers)
{
    pool->wanted -= helpers;
}

// The lock is held for moments only, far shorter than a sleep.
static void enter(sm_copy_pool *pool)
{
    for (unsigned tries = 1; !sm_mutex_try(&pool->lock); tries++)
        if (tries % 64 == 0)
            sm_thread_yield();
}

void sm_copy_pool_post(sm_copy_pool *pool, sm_chunk *chunk, sm_host_copy *copy, bool shared)
{
    chunk->copy = copy;
    atomic_init(&chunk->claimed, 0);
    atomic_init(&chunk->unfinished, chunk->size);
    if (!(chunk->is_shared = shared))
        return;
    sm_list_init(&chunk->in_pool);
    enter(pool);
    sm_list_append(&pool->chunks, &chunk->in_pool);
    pool->offered++;
    sm_mutex_unlock(&pool->lock);
    wake_helpers(pool);
}

static bool take_own_task(sm_chunk *chunk)
{
    for (; chunk && chunk->copy; chunk = chunk->next) {
        size_t first = chunk->claimed;
        if (first < chunk->size &&
            (first = atomic_fetch_add(&chunk->claimed, chunk->copy->task_bytes)) < chunk->size) {
            do_task(chunk, first);
            return true;
        }
    }
    return false;
}

void sm_copy_pool_finish(sm_copy_pool *pool, sm_chunk *chunk)
{
    sm_assert_may_block();
    while (!sm_chunk_is_copied(chunk))
        if (!take_own_task(chunk))
            sm_thread_yield(); // a helper that holds the last task may be waiting for this core
    if (!chunk->is_shared)
        return;
    enter(pool);
    withdraw(pool, chunk);
    sm_mutex_unlock(&pool->lock);
}

void sm_copy_pool_copy(sm_copy_pool *pool, void *to, const void *from, uint32_t size)
{
    size_t helpers = sm_copy_pool_helpers(pool, size);
    sm_host_copy copy = {.host = {.data = to, .file = -1}, .readable = from};
    sm_host_copy_plan(&copy, size, helpers, false);
    sm_chunk chunk = {.size = size, .count = 1, .runs = &(sm_run){.size = size}};
    sm_copy_pool_join(pool, helpers);
    sm_copy_pool_post(pool, &chunk, &copy, helpers > 0);
    sm_copy_pool_finish(pool, &chunk);
    sm_copy_pool_leave(pool, helpers);
}

// ---- Life --------------------------------------------------------------------------------------

void sm_copy_pool_init(sm_copy_pool *pool)
{
    sm_thread_pool_init(&pool->helpers);
    sm_mutex_init(&pool->waking);
    sm_mutex_init(&pool->lock);
    sm_list_init(&pool->chunks);
    const char *wanted = sm_environment("MEMSEAM_COPY_THREADS");
    // strtoul alone would take "-1" for the largest number.
    bool is_number = wanted && !wanted[strspn(wanted, "0123456789")];
    size_t threads = is_number ? strtoul(wanted, NULL, 10) : 0;
    size_t cores = sm_usable_cores();
    pool->threads =
        threads > 0 ? SM_MIN(threads, SM_THREAD_POOL_LIMIT) : SM_MIN(cores, DEFAULT_THREADS);
}

void sm_copy_pool_destroy(sm_copy_pool *pool)
{
    sm_thread_pool_destroy(&pool->helpers);
    sm_mutex_destroy(&pool->waking);
    sm_mutex_destroy(&pool->lock);
}
