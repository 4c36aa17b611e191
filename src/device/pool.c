// Block allocation, reuse in queue order, and deferred freeing.
#include "device/pool.h"

#define DEFAULT_LIMIT (256 * SM_MIB)
// A producer whose released memory runs this far past the limit is made to wait for the device.
#define BACKLOG SM_GIB
// Where a free waits for other work, this many objects that are not reused share one such wait.
#define SPENT_TOGETHER 64

void sm_pool_init(sm_pool *pool, sm_timeline *timeline)
{
    pool->timeline = timeline;
    pool->limit = DEFAULT_LIMIT;
    sm_pending_init(&pool->reusable);
    sm_pending_init(&pool->spent);
    for (size_t i = 0; i < SM_POOL_BUCKETS; i++)
        sm_list_init(&pool->buckets[i]);
}

// ---- Making and freeing ------------------------------------------------------------------------

// The statistic that a block's driver memory counts towards.
static uint64_t *total_for(sm_pool *pool, const sm_block *block)
{
    bool is_host = block->kind == SM_BLOCK_HOST || block->kind == SM_BLOCK_BORROWED;
    return is_host ? &pool->pinned_bytes : &pool->device_bytes;
}

seam_status sm_block_create(sm_block_kind kind, sm_block **out)
{
    sm_block *block = *out = malloc(sizeof *block);
    if (!block)
        return sm_fail_memory("a buffer's records");
    *block = (sm_block){.kind = kind};
    sm_list_init(&block->link);
    sm_list_init(&block->alike);
    sm_list_init(&block->in_bucket);
    return SEAM_OK;
}

void sm_pool_count_image(sm_pool *pool, sm_block *block, size_t size)
{
    block->kind = SM_BLOCK_IMAGE;
    block->size = size;
    pool->device_bytes += size;
}

void sm_pool_count_pinned(sm_pool *pool, sm_block *block, size_t size)
{
    block->size = size;
    pool->pinned_bytes += size;
}

static void destroy(const sm_pool *pool, sm_block *block)
{
    sm_driver *driver = pool->timeline->driver;
    sm_assert_may_block();
    if (block->former)
        pool->checker->block_leaves(block);
    if (block->program)
        sm_program_free(driver, block->program);
    if (block->memory && block->memory->is_image)
        driver->api->images->free(driver, (sm_image *)block->memory);
    else if (block->memory)
        driver->api->memory_free(driver, block->memory);
    if (block->kind == SM_BLOCK_HOST && !block->pages.data)
        sm_aligned_free(block->host);
    sm_pages_free(&block->pages);
    free(block);
}

static void free_all(sm_pool *pool, sm_link *blocks)
{
    if (sm_list_empty(blocks))
        return;
    SM_LIST_EACH (link, blocks) {
        const sm_block *block = SM_CONTAINER(link, sm_block, link);
        if (block->memory)
            *total_for(pool, block) -= block->size;
    }
    sm_lock_leave(&pool->timeline->lock);
    for (sm_link *link = blocks->next, *next; link != blocks; link = next) {
        next = link->next;
        destroy(pool, SM_CONTAINER(link, sm_block, link));
    }
    sm_lock_enter(&pool->timeline->lock);
}

void sm_pool_free(sm_pool *pool, sm_block *block)
{
    sm_link blocks;
    sm_list_init(&blocks);
    if (block)
        sm_list_append(&blocks, &block->link);
    free_all(pool, &blocks);
}

static seam_status fill_host(sm_driver *driver, sm_block *block)
{
    bool imported = block->kind == SM_BLOCK_IMPORTED;
    if (!imported && block->size < sm_page_size()) {
        block->host = sm_aligned_alloc(block->size, 256);
        return block->host ? SEAM_OK : sm_fail_memory("a buffer");
    }
    const sm_sharing *sharing = &driver->facts.sharing;
    size_t granule = sharing->import == SM_IMPORT_PAGES ? sharing->granule : 1;
    if (!(imported ? sm_pages_alloc : sm_pages_alloc_watchable)(block->size, granule,
                                                                &block->pages))
        return sm_fail(SEAM_ERROR_NO_MEMORY, "no host memory is left for %zu bytes.", block->size);
    block->host = block->pages.data;
    block->zeroed = true;
    bool pins = driver->facts.pins && !driver->facts.touches_imports;
    if (!imported && (!pins || block->size < SM_WORTH_PINNING))
        return SEAM_OK;

    sm_memory *memory;
    seam_status status =
        driver->api->memory_import(driver, imported ? SM_MEMORY_SHARED : SM_MEMORY_PINNED,
                                   block->host, block->pages.size, false, &memory);
    if (status == SEAM_OK)
        block->memory = memory;
    return imported ? status : SEAM_OK; // memory that cannot be pinned is staged
}

static seam_status fill(sm_driver *driver, sm_block *block)
{
    sm_assert_may_block();
    if (block->kind != SM_BLOCK_DEVICE && block->kind != SM_BLOCK_SHARED)
        return fill_host(driver, block);
    bool shared = block->kind == SM_BLOCK_SHARED;
    sm_memory *memory;
    SM_TRY(driver->api->memory_alloc(driver, shared ? SM_MEMORY_SHARED : SM_MEMORY_DEVICE,
                                     block->size, &memory));
    block->memory = memory;
    block->host = shared ? memory->host : NULL;
    return SEAM_OK;
}

static seam_status create(sm_pool *pool, sm_block_kind kind, size_t size, sm_block **out)
{
    sm_block *block;
    SM_TRY(sm_block_create(kind, &block));
    block->size = size;
    sm_lock_leave(&pool->timeline->lock);
    seam_status status = fill(pool->timeline->driver, block);
    if (status != SEAM_OK)
        destroy(pool, block);
    sm_lock_enter(&pool->timeline->lock);
    SM_TRY(status);
    if (block->memory)
        *total_for(pool, block) += size;
    *out = block;
    return SEAM_OK;
}

// ---- Reuse -------------------------------------------------------------------------------------

// Rounds up by at most an eighth, and by at most 64 KiB, so that near sizes share blocks.
static size_t size_class(size_t size, size_t largest)
{
    size_t step = 64 * SM_KIB;
    while (step > 256 && step * 8 > size)
        step /= 2;
    size_t rounded = sm_round_up(size, step);
    return rounded <= largest ? rounded : sm_round_up(size, 16);
}

static sm_link *bucket(sm_pool *pool, sm_block_kind kind, size_t size)
{
    return &pool->buckets[sm_scramble((uint64_t)size + kind) % SM_POOL_BUCKETS];
}

static sm_block *oldest_alike(sm_pool *pool, sm_block_kind kind, size_t size)
{
    sm_link *list = bucket(pool, kind, size);
    SM_LIST_EACH (link, list) {
        sm_block *block = SM_CONTAINER(link, sm_block, in_bucket);
        if (block->kind == kind && block->size == size)
            return block;
    }
    return NULL;
}

static void withdraw(sm_pool *pool, sm_block *block)
{
    if (!sm_list_empty(&block->in_bucket) && !sm_list_empty(&block->alike))
        sm_list_append(&block->in_bucket,
                       &SM_CONTAINER(block->alike.next, sm_block, alike)->in_bucket);
    sm_list_remove(&block->in_bucket);
    sm_list_remove(&block->alike);
    sm_list_remove(&block->link);
    pool->pooled_bytes -= block->size;
}

// The queue orders the users of device memory. The host must wait its turn for any other kind.
static bool can_reuse(sm_pool *pool, const sm_block *block)
{
    return block->kind == SM_BLOCK_DEVICE ||
           (sm_timeline_poll(pool->timeline, SM_LANE_WORK, block->busy) &&
            !(block->former && pool->checker->block_is_withheld(block)));
}

seam_status sm_pool_take(sm_pool *pool, sm_block_kind kind, size_t size, sm_block **out)
{
    size = size_class(size, pool->timeline->driver->facts.max_buffer);
    sm_block *block = oldest_alike(pool, kind, size);
    if (block && can_reuse(pool, block)) {
        withdraw(pool, *out = block);
        if (block->former) {
            sm_lock_leave(&pool->timeline->lock);
            pool->checker->block_leaves(block);
            sm_lock_enter(&pool->timeline->lock);
        }
        return SEAM_OK;
    }
    SM_TRY(sm_pool_make_way(pool));
    seam_status status = create(pool, kind, size, out);
    if (status != SEAM_ERROR_NO_MEMORY)
        return status;
    SM_TRY(sm_pool_make_room(pool));
    return create(pool, kind, size, out);
}

void sm_pool_give(sm_pool *pool, sm_block *block, uint64_t busy)
{
    if (!block)
        return;
    block->busy = SM_MAX(block->busy, busy);
    if (block->sharers > 0) {
        block->sharers--;
        return;
    }
    if (block->program)
        sm_program_retire(block->program);
    block->zeroed = false;
    pool->pooled_bytes += block->size;
    if (block->kind > SM_BLOCK_HOST || block->is_spoiled) {
        sm_pending_add(&pool->spent, pool->timeline, &block->link, block->busy);
        pool->spent_count++;
        return;
    }
    sm_pending_add(&pool->reusable, pool->timeline, &block->link, block->busy);
    sm_block *oldest = oldest_alike(pool, block->kind, block->size);
    if (oldest)
        sm_list_append(&oldest->alike, &block->alike);
    else
        sm_list_append(bucket(pool, block->kind, block->size), &block->in_bucket);
}

void sm_pool_give_all(sm_pool *pool, sm_link *blocks)
{
    while (!sm_list_empty(blocks))
        sm_pool_give(pool, SM_CONTAINER(blocks->next, sm_block, link),
                     sm_timeline_latest(pool->timeline, SM_LANE_WORK));
}

// ---- Collecting --------------------------------------------------------------------------------

void sm_pool_trim(sm_pool *pool, size_t keep)
{
    if (pool->spent_count == 0 && pool->pooled_bytes <= keep)
        return;
    sm_timeline *timeline = pool->timeline;
    sm_timeline_poll(timeline, SM_LANE_WORK, sm_timeline_signalled(timeline, SM_LANE_WORK));
    sm_link gone;
    sm_list_init(&gone);
    sm_pending_sweep(&pool->spent, timeline);
    sm_pending_sweep(&pool->reusable, timeline);
    for (;;) {
        bool spent = !sm_list_empty(&pool->spent.ready);
        if (!spent && (pool->pooled_bytes <= keep || sm_list_empty(&pool->reusable.ready)))
            break;
        sm_link *first = spent ? pool->spent.ready.next : pool->reusable.ready.next;
        withdraw(pool, SM_CONTAINER(first, sm_block, link));
        sm_list_append(&gone, first);
        pool->spent_count -= spent;
    }
    if (!sm_list_empty(&gone))
        sm_timeline_prepare_to_free(timeline);
    free_all(pool, &gone);
}

static bool frees_would_wait(sm_pool *pool)
{
    return pool->timeline->driver->facts.frees_wait && !sm_timeline_is_idle(pool->timeline);
}

void sm_pool_collect(sm_pool *pool)
{
    if ((pool->spent_count > 0 || pool->pooled_bytes > pool->limit) && !frees_would_wait(pool))
        sm_pool_trim(pool, pool->limit);
}

seam_status sm_pool_make_way(sm_pool *pool)
{
    sm_timeline *timeline = pool->timeline;
    if (pool->spent_count >= SPENT_TOGETHER || pool->pooled_bytes > pool->limit)
        sm_pool_trim(pool, pool->limit);
    else
        sm_pool_collect(pool);
    uint64_t last = sm_timeline_latest(timeline, SM_LANE_WORK), reached;
    while (pool->pooled_bytes > pool->limit && pool->pooled_bytes - pool->limit > BACKLOG &&
           (reached = sm_timeline_reached(timeline, SM_LANE_WORK)) < last) {
        SM_TRY(sm_timeline_wait(timeline, SM_LANE_WORK, reached + 1, SEAM_FOREVER));
        sm_pool_trim(pool, pool->limit);
    }
    return SEAM_OK;
}

seam_status sm_pool_make_room(sm_pool *pool)
{
    if (pool->pooled_bytes == 0 && pool->spent_count == 0)
        return SEAM_ERROR_NO_MEMORY;
    sm_timeline *timeline = pool->timeline;
    SM_TRY(sm_timeline_wait(timeline, SM_LANE_WORK, sm_timeline_latest(timeline, SM_LANE_WORK),
                            SEAM_FOREVER));
    sm_pool_trim(pool, 0);
    return SEAM_OK;
}
