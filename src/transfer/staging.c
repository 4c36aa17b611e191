// Lending, growing and trimming the staging blocks.
#include "transfer/staging.h"

#define PIECE_ALIGNMENT 256
#define SMALL_PIECE (64 * SM_KIB)
// Large pieces leave this many blocks to small ones.
#define SPARED_BLOCKS 2

void sm_staging_init(sm_staging *staging, sm_timeline *timeline)
{
    staging->timeline = timeline;
    sm_list_init(&staging->holders);
}

static void poll_lanes(sm_timeline *timeline)
{
    for (int lane = 0; lane < SM_LANE_COUNT; lane++)
        sm_timeline_poll(timeline, lane, sm_timeline_signalled(timeline, lane));
}

// As far as the timeline knows.
static bool is_in_use(const sm_staging_block *block, const sm_timeline *timeline)
{
    bool in_use = block->lent > 0;
    for (int lane = 0; lane < SM_LANE_COUNT; lane++)
        in_use |= block->busy[lane] > sm_timeline_reached(timeline, lane);
    return in_use;
}

static seam_status allocate(sm_driver *driver, sm_pages *pages, sm_memory **out)
{
    sm_assert_may_block();
    if (driver->facts.stages_by_import &&
        sm_pages_alloc(SM_STAGING_BLOCK, SM_STAGING_BLOCK, pages) &&
        driver->api->memory_import(driver, SM_MEMORY_PINNED, pages->data, pages->size, false,
                                   out) == SEAM_OK)
        return SEAM_OK;
    sm_pages_free(pages);
    return driver->api->memory_alloc(driver, SM_MEMORY_STAGING, SM_STAGING_BLOCK, out);
}

static seam_status grow(sm_staging *staging, sm_staging_block *block)
{
    sm_lock *lock = &staging->timeline->lock;
    sm_memory *memory;
    sm_pages pages = {0};
    block->lent = 1; // so that nobody else takes its place
    sm_lock_leave(lock);
    seam_status status = allocate(staging->timeline->driver, &pages, &memory);
    sm_lock_enter(lock);
    *block = (sm_staging_block){.memory = status == SEAM_OK ? memory : NULL, .pages = pages};
    sm_lock_notify(lock);
    return status;
}

typedef struct choice {
    sm_staging_block *free, *absent;
    sm_staging_block *oldest; // of those that only the device still uses
    size_t in_use;
} choice;

static choice choose(sm_staging *staging)
{
    choice found = {0};
    sm_timeline *timeline = staging->timeline;
    poll_lanes(timeline);
    for (sm_staging_block *block = staging->blocks; block < staging->blocks + SM_STAGING_BLOCKS;
         block++) {
        bool busy = is_in_use(block, timeline);
        found.in_use += busy;
        sm_staging_block **kind = busy            ? &found.oldest
                                  : block->memory ? &found.free
                                                  : &found.absent;
        if (block->lent == 0 && (!*kind || block->turn < (*kind)->turn))
            *kind = block;
    }
    return found;
}

static seam_status await_any(sm_staging *staging, const sm_staging_block *oldest, uint64_t deadline)
{
    sm_timeline *timeline = staging->timeline;
    if (deadline == 0)
        return SEAM_ERROR_TIMEOUT;
    if (!oldest && !sm_list_empty(&staging->holders)) {
        sm_staging_holder *holder = SM_CONTAINER(staging->holders.next, sm_staging_holder, link);
        holder->evict(holder);
        return SEAM_OK;
    }
    if (!oldest)
        return sm_lock_wait(&timeline->lock, deadline) ? SEAM_OK : SEAM_ERROR_TIMEOUT;
    for (int lane = 0; lane < SM_LANE_COUNT; lane++)
        SM_TRY(sm_timeline_wait(timeline, lane, oldest->busy[lane], deadline));
    return SEAM_OK;
}

// Finds an empty block: a free one, else a new one, else whichever comes free.
static seam_status find_empty(sm_staging *staging, bool large, uint64_t deadline,
                              sm_staging_block **out)
{
    for (bool may_grow = true;;) {
        choice found = choose(staging);
        bool allowed = !large || found.in_use < SM_STAGING_BLOCKS - SPARED_BLOCKS;
        if (allowed && (*out = found.free))
            return SEAM_OK;
        if (allowed && found.absent && (may_grow || found.in_use == 0)) {
            seam_status status = grow(staging, *out = found.absent);
            if (status == SEAM_OK || found.in_use == 0)
                return status;
            may_grow = false;
            continue;
        }
        SM_TRY(await_any(staging, found.oldest, deadline));
    }
}

seam_status sm_staging_take(sm_staging *staging, size_t size, uint64_t deadline, sm_stage *out)
{
    size = sm_round_up(size, PIECE_ALIGNMENT);
    bool large = size > SMALL_PIECE;
    sm_staging_block *block = staging->current[large];
    // What was used last is still in the caches.
    if (block && !is_in_use(block, staging->timeline))
        block->used = 0;
    if (!block || block->used + size > SM_STAGING_BLOCK) {
        SM_TRY(find_empty(staging, large, deadline, &block));
        if (staging->current[!large] == block)
            staging->current[!large] = NULL;
        staging->current[large] = block;
        block->used = 0;
        block->turn = ++staging->turns;
    }
    *out = (sm_stage){block, {block->memory, block->used}, block->memory->host + block->used, size};
    block->used += size;
    block->lent++;
    return SEAM_OK;
}

void sm_staging_give(sm_staging *staging, sm_stage stage, sm_lane lane, uint64_t serial)
{
    stage.block->busy[lane] = SM_MAX(stage.block->busy[lane], serial);
    if (--stage.block->lent == 0)
        sm_lock_notify(&staging->timeline->lock);
}

void sm_staging_park(sm_staging *staging, sm_staging_holder *holder)
{
    sm_list_append(&staging->holders, &holder->link);
    sm_lock_notify(&staging->timeline->lock);
}

void sm_staging_trim(sm_staging *staging)
{
    sm_timeline *timeline = staging->timeline;
    if (sm_staging_bytes(staging) > 0)
        sm_timeline_prepare_to_free(timeline);
    poll_lanes(timeline);
    for (size_t i = 0; i < SM_STAGING_BLOCKS; i++) {
        sm_staging_block *block = &staging->blocks[i], gone = *block;
        if (!block->memory || is_in_use(block, timeline))
            continue;
        *block = (sm_staging_block){0};
        for (size_t large = 0; large < 2; large++)
            if (staging->current[large] == block)
                staging->current[large] = NULL;
        sm_lock_leave(&timeline->lock);
        timeline->driver->api->memory_free(timeline->driver, gone.memory);
        sm_pages_free(&gone.pages);
        sm_lock_enter(&timeline->lock);
    }
}

size_t sm_staging_bytes(const sm_staging *staging)
{
    size_t bytes = 0;
    for (size_t i = 0; i < SM_STAGING_BLOCKS; i++)
        bytes += staging->blocks[i].memory ? SM_STAGING_BLOCK : 0;
    return bytes;
}
