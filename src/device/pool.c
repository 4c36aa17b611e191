// Block allocation, reuse in queue order, and deferred freeing.
#include "device/pool.h"

#include "backends/image.h"
#include "base/numbers.h"
#include "inspect/check/host.h"

#include <stdlib.h>

#define DEFAULT_LIMIT (256 * SM_MIB)
// A producer whose released memory runs this far past the limit is made to wait for the device.
#define BACKLOG SM_GIB

void sm_pool_init(sm_pool *pool, sm_timeline *timeline)
{
    pool->timeline = timeline;
    pool->limit = DEFAULT_LIMIT;
    sm_list_init(&pool->by_age);
    sm_list_init(&pool->doomed);
    for (size_t i = 0; i < SM_POOL_BUCKETS; i++)
        sm_list_init(&pool->buckets[i]);
}

// Rounds up by at most an eighth, and by at most 64 KiB, so that near sizes share blocks.
static size_t size_class(size_t size, size_t largest)
{
    size_t step = 256;
    while (step < 64 * SM_KIB && step * 16 <= size)
        step *= 2;
    size_t rounded = sm_round_up(size, step);
    return rounded <= largest ? rounded : sm_round_up(size, 16);
}

static sm_link *bucket(sm_pool *pool, sm_block_kind kind, size_t size)
{
    uint64_t hash = ((uint64_t)size + kind) * UINT64_C(0x9E3779B97F4A7C15);
    return &pool->buckets[(hash >> 32) % SM_POOL_BUCKETS];
}

// The statistic that a block counts towards, if any.
static uint64_t *account(sm_pool *pool, const sm_block *block)
{
    if (block->kind == SM_BLOCK_FOREIGN || !block->memory)
        return NULL;
    return block->kind == SM_BLOCK_HOST ? &pool->pinned_bytes : &pool->device_bytes;
}

static seam_status new_block(sm_block_kind kind, size_t size, sm_block **out)
{
    *out = malloc(sizeof **out);
    if (!*out)
        return sm_fail_memory("a buffer's records");
    **out = (sm_block){.kind = kind, .size = size};
    sm_list_init(&(*out)->by_age);
    sm_list_init(&(*out)->by_size);
    return SEAM_OK;
}

seam_status sm_pool_new_foreign(sm_block **out)
{
    return new_block(SM_BLOCK_FOREIGN, 0, out);
}

static void free_memory(sm_driver *driver, sm_memory *memory)
{
    if (memory->is_image)
        driver->api->images->free(driver, (sm_image *)memory);
    else
        driver->api->memory_free(driver, memory);
}

void sm_pool_free(sm_pool *pool, sm_block *block)
{
    if (!block)
        return;
    sm_driver *driver = pool->timeline->driver;
    uint64_t *total = account(pool, block);
    if (total)
        *total -= block->size;
    if (block->memory)
        free_memory(driver, block->memory);
    if (block->kind == SM_BLOCK_HOST && !block->pages.data)
        free(block->host);
    sm_pages_free(&block->pages);
    free(block);
}

static seam_status fill_host(sm_driver *driver, sm_block *block)
{
    bool imported = block->kind == SM_BLOCK_IMPORTED;
    if (!imported && block->size < sm_page_size()) {
        block->host = aligned_alloc(256, block->size);
        return block->host ? SEAM_OK : sm_fail_memory("a buffer");
    }
    const sm_sharing *sharing = &driver->facts.sharing;
    size_t granule = sharing->import == SM_IMPORT_PAGES ? sharing->granule : 1;
    if (!sm_pages_alloc(block->size, granule, &block->pages))
        return sm_fail(SEAM_ERROR_NO_MEMORY, "no host memory is left for %zu bytes.", block->size);
    block->host = block->pages.data;
    block->zeroed = true;
    if (!imported && (!driver->facts.pins || block->size < SM_WORTH_PINNING))
        return SEAM_OK;

    sm_memory *memory;
    seam_status status =
        driver->api->memory_import(driver, imported ? SM_MEMORY_SHARED : SM_MEMORY_PINNED,
                                   block->host, block->pages.size, false, &memory);
    if (status == SEAM_OK)
        block->memory = memory;
    return imported ? status : SEAM_OK; // memory that cannot be pinned is staged
}

static seam_status create(sm_pool *pool, sm_block_kind kind, size_t size, sm_block **out)
{
    sm_driver *driver = pool->timeline->driver;
    sm_block *block;
    SM_TRY(new_block(kind, size, &block));
    seam_status status;
    if (kind == SM_BLOCK_DEVICE || kind == SM_BLOCK_SHARED) {
        sm_memory *memory;
        status = driver->api->memory_alloc(
            driver, kind == SM_BLOCK_DEVICE ? SM_MEMORY_DEVICE : SM_MEMORY_SHARED, size, &memory);
        if (status == SEAM_OK) {
            block->memory = memory;
            block->host = kind == SM_BLOCK_SHARED ? memory->host : NULL;
        }
    } else {
        status = fill_host(driver, block);
    }
    if (status != SEAM_OK) {
        sm_pool_free(pool, block);
        return status;
    }
    uint64_t *total = account(pool, block);
    if (total)
        *total += size;
    *out = block;
    return SEAM_OK;
}

static void withdraw(sm_pool *pool, sm_block *block)
{
    sm_list_remove(&block->by_age);
    sm_list_remove(&block->by_size);
    pool->pooled_bytes -= block->size;
    if (block->former)
        sm_check_released_block(block);
}

static bool is_idle(sm_pool *pool, const sm_block *block)
{
    return sm_timeline_poll(pool->timeline, SM_LANE_WORK, block->busy);
}

// The queue orders the users of device memory. The host must wait its turn for any other kind.
static sm_block *reuse(sm_pool *pool, sm_block_kind kind, size_t size)
{
    sm_link *list = bucket(pool, kind, size);
    SM_LIST_EACH (link, list) {
        sm_block *block = SM_CONTAINER(link, sm_block, by_size);
        if (block->kind != kind || block->size != size)
            continue;
        if (kind != SM_BLOCK_DEVICE &&
            (!is_idle(pool, block) || (block->former && sm_check_withholds(block))))
            return NULL; // the rest are younger
        withdraw(pool, block);
        return block;
    }
    return NULL;
}

static seam_status wait_and_trim(sm_pool *pool, size_t keep)
{
    SM_TRY(sm_timeline_wait(pool->timeline, SM_LANE_WORK,
                            sm_timeline_latest(pool->timeline, SM_LANE_WORK), SEAM_FOREVER, NULL));
    sm_pool_trim(pool, keep);
    return SEAM_OK;
}

seam_status sm_pool_make_room(sm_pool *pool)
{
    bool is_empty = pool->pooled_bytes == 0 && sm_list_empty(&pool->doomed);
    return is_empty ? SEAM_ERROR_NO_MEMORY : wait_and_trim(pool, 0);
}

seam_status sm_pool_take(sm_pool *pool, sm_block_kind kind, size_t size, sm_block **out)
{
    size = size_class(size, pool->timeline->driver->facts.max_buffer);
    sm_block *block = reuse(pool, kind, size);
    if (block) {
        *out = block;
        return SEAM_OK;
    }
    sm_pool_trim(pool, pool->limit);
    if (pool->pooled_bytes > pool->limit && pool->pooled_bytes - pool->limit > BACKLOG)
        SM_TRY(wait_and_trim(pool, pool->limit));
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
    block->zeroed = false;
    if (block->kind == SM_BLOCK_FOREIGN) {
        sm_list_append(&pool->doomed, &block->by_age);
        return;
    }
    sm_list_append(&pool->by_age, &block->by_age);
    sm_list_append(bucket(pool, block->kind, block->size), &block->by_size);
    pool->pooled_bytes += block->size;
}

void sm_pool_trim(sm_pool *pool, size_t keep)
{
    sm_link *lists[] = {&pool->doomed, &pool->by_age};
    for (size_t i = 0; i < SM_COUNT(lists); i++) {
        for (sm_link *link = lists[i]->next; link != lists[i];) {
            sm_block *block = SM_CONTAINER(link, sm_block, by_age);
            link = link->next;
            if ((lists[i] == &pool->by_age && pool->pooled_bytes <= keep) || !is_idle(pool, block))
                break;
            withdraw(pool, block);
            sm_pool_free(pool, block);
        }
    }
}

void sm_pool_tidy(sm_pool *pool)
{
    if (pool->pooled_bytes <= pool->limit && sm_list_empty(&pool->doomed))
        return;
    if (sm_timeline_poll(pool->timeline, SM_LANE_WORK,
                         sm_timeline_latest(pool->timeline, SM_LANE_WORK)))
        sm_pool_trim(pool, pool->limit);
}
