// The staging ring.
#include "transfer/staging.h"

#define PIECE_ALIGNMENT 256

static bool is_free(const sm_staging_block *block, sm_timeline *timeline)
{
    if (block->lent > 0)
        return false;
    for (int lane = 0; lane < SM_LANE_COUNT; lane++)
        if (!sm_timeline_poll(timeline, lane, block->busy[lane]))
            return false;
    return true;
}

static void move_to_end(sm_staging *staging, size_t index)
{
    sm_staging_block *block = staging->order[index];
    for (; index + 1 < staging->count; index++)
        staging->order[index] = staging->order[index + 1];
    staging->order[index] = block;
}

static seam_status import_block(sm_driver *driver, sm_pages *pages, sm_memory **out)
{
    if (!sm_pages_alloc(SM_STAGING_BLOCK, SM_STAGING_BLOCK, pages))
        return sm_fail_memory("the pages");
    return driver->api->memory_import(driver, SM_MEMORY_PINNED, pages->data, pages->size, false,
                                      out);
}

static seam_status grow(sm_staging *staging, sm_driver *driver)
{
    sm_staging_block *block = staging->blocks;
    while (block->memory)
        block++;
    sm_memory *memory;
    sm_pages pages = {0};
    if (!driver->facts.stages_by_import || import_block(driver, &pages, &memory) != SEAM_OK) {
        sm_pages_free(&pages);
        SM_TRY(driver->api->memory_alloc(driver, SM_MEMORY_STAGING, SM_STAGING_BLOCK, &memory));
    }
    *block = (sm_staging_block){.memory = memory, .pages = pages};
    staging->order[staging->count++] = block;
    return SEAM_OK;
}

// Puts an empty block at the end of the order: a free one, else a new one, else the oldest.
static seam_status turn(sm_staging *staging, sm_timeline *timeline, bool may_wait)
{
    // Any block will do, so that a download need not wait for an upload behind newer work.
    size_t index = 0;
    while (index < staging->count && !is_free(staging->order[index], timeline))
        index++;
    if (index == staging->count) {
        if (staging->count < SM_STAGING_BLOCKS) {
            seam_status status = grow(staging, timeline->driver);
            if (status == SEAM_OK || staging->count == 0)
                return status;
        }
        if (!may_wait)
            return SEAM_ERROR_TIMEOUT;
        index = 0;
        for (int lane = 0; lane < SM_LANE_COUNT; lane++)
            SM_TRY(sm_timeline_wait(timeline, lane, staging->order[0]->busy[lane], SEAM_FOREVER,
                                    NULL));
    }
    staging->order[index]->used = 0;
    move_to_end(staging, index);
    return SEAM_OK;
}

seam_status sm_staging_take(sm_staging *staging, sm_timeline *timeline, size_t size, bool may_wait,
                            sm_stage *out)
{
    size = sm_round_up(size, PIECE_ALIGNMENT);
    if (staging->count == 0 || staging->order[staging->count - 1]->used + size > SM_STAGING_BLOCK)
        SM_TRY(turn(staging, timeline, may_wait));
    sm_staging_block *block = staging->order[staging->count - 1];
    *out = (sm_stage){block, {block->memory, block->used}, block->memory->host + block->used};
    block->used += size;
    block->lent++;
    return SEAM_OK;
}

void sm_staging_give(sm_stage stage, sm_lane lane, uint64_t serial)
{
    stage.block->lent--;
    stage.block->busy[lane] = SM_MAX(stage.block->busy[lane], serial);
}

void sm_staging_trim(sm_staging *staging, sm_timeline *timeline)
{
    for (size_t index = staging->count; index-- > 0;) {
        sm_staging_block *block = staging->order[index];
        if (!is_free(block, timeline))
            continue;
        timeline->driver->api->memory_free(timeline->driver, block->memory);
        sm_pages_free(&block->pages);
        block->memory = NULL;
        move_to_end(staging, index);
        staging->count--;
    }
}
