// Opens and commits the command buffers of the three queues, and those of native scopes.
//
// A queue starts its command buffers in order, and lets them overlap where it sees no hazard.
#include "backends/metal/batch.h"
#include "base/error.h"
#include "os/thread.h"

static void commit(sm_metal_batch *batch, bool is_fence)
{
    // Uploads are always awaited. A batch that ends early does so for a scope or a timer.
    bool will_be_awaited =
        batch->lane == SM_LANE_UP || !is_fence || batch->follows_lane || batch->leads_lane;
    sm_metal_batch_join_lane(batch, is_fence);
    // The user of a scope may have committed it.
    if (!sm_metal_is_committed(batch)) {
        sm_metal_encode_end(batch, will_be_awaited);
        SM_GET(batch->command_buffer, commit);
    }
    SM_GET(batch->command_buffer, release);
    batch->command_buffer = NULL;
}

static void commit_and_release(sm_metal_batch *batch)
{
    commit(batch, false);
    sm_metal_batch_release(batch);
}

static seam_status take_command_buffer(const sm_metal_driver *metal, sm_lane lane, id *out)
{
    *out = SM_GET(metal->lanes[lane].queue, command_buffer);
    return *out ? SEAM_OK : sm_fail(SEAM_ERROR_DRIVER, "the Metal queue gave no command buffer.");
}

static seam_status begin_batch(sm_metal_driver *metal, sm_lane lane, bool follows_lane,
                               sm_metal_batch **out)
{
    id command_buffer;
    sm_metal_batch *batch;
    SM_TRY(take_command_buffer(metal, lane, &command_buffer));
    seam_status status = sm_metal_batch_create(metal, command_buffer, lane, &batch);
    if (status != SEAM_OK) {
        SM_GET(command_buffer, commit); // the sure way to give its place back to the queue
        return status;
    }
    status = sm_metal_follow_awaited(batch);
    if (status == SEAM_OK && follows_lane)
        status = sm_metal_follow_lane(batch);
    if (status == SEAM_OK)
        *out = batch;
    else
        commit_and_release(batch);
    return status;
}

void sm_metal_lane_flush(sm_metal_driver *metal, sm_lane lane)
{
    sm_metal_batch *batch = metal->lanes[lane].open;
    if (!batch)
        return;
    metal->lanes[lane].open = NULL;
    commit_and_release(batch);
}

static seam_status open_batch(sm_metal_driver *metal, sm_lane lane, sm_metal_batch **out)
{
    if (!metal->lanes[lane].open)
        SM_TRY(begin_batch(metal, lane, false, &metal->lanes[lane].open));
    *out = metal->lanes[lane].open;
    return SEAM_OK;
}

seam_status sm_metal_lane_batch(sm_metal_driver *metal, sm_lane lane, sm_metal_batch **out)
{
    if (lane == SM_LANE_WORK && metal->external) {
        if (sm_metal_is_committed(metal->external))
            return sm_fail(SEAM_ERROR_INVALID, "the command buffer was committed while memseam was "
                                               "encoding. Call seam_metal_encode_end first.");
        *out = metal->external;
        return SEAM_OK;
    }
    return open_batch(metal, lane, out);
}

seam_status sm_metal_signal(sm_driver *driver, sm_lane lane, sm_fence **out)
{
    SM_METAL_POOL;
    sm_metal_driver *metal = sm_metal_driver_of(driver);
    sm_metal_batch *batch;
    SM_TRY(open_batch(metal, lane, &batch));
    metal->lanes[lane].open = NULL;
    commit(batch, true);
    *out = (sm_fence *)batch;
    return SEAM_OK;
}

seam_status sm_metal_await(sm_driver *driver, sm_lane lane, sm_fence *fence)
{
    SM_METAL_POOL;
    sm_metal_batch *batch;
    SM_TRY(sm_metal_lane_batch(sm_metal_driver_of(driver), lane, &batch));
    return sm_metal_follow_fence(batch, sm_metal_batch_of(fence));
}

seam_status sm_metal_scope_begin(sm_driver *driver, const sm_operand *uses, size_t count,
                                 void **native)
{
    (void)uses, (void)count;
    SM_METAL_POOL;
    sm_metal_driver *metal = sm_metal_driver_of(driver);
    if (metal->open_scopes == SM_METAL_OPEN_SCOPES)
        return sm_fail(SEAM_ERROR_LIMIT,
                       "%d native scopes are open, and each holds one of the Metal queue's few "
                       "command buffers. End one first.",
                       SM_METAL_OPEN_SCOPES);
    sm_metal_lane_flush(metal, SM_LANE_WORK);
    sm_metal_batch *batch;
    // The caller's commands may use memory that Metal does not track.
    SM_TRY(begin_batch(metal, SM_LANE_WORK, true, &batch));
    batch->leads_lane = true;
    metal->open_scopes++;
    *native = batch;
    return SEAM_OK;
}

seam_status sm_metal_scope_end(sm_driver *driver, void *native)
{
    SM_METAL_POOL;
    sm_metal_driver *metal = sm_metal_driver_of(driver);
    sm_metal_lane_flush(metal, SM_LANE_WORK);
    commit_and_release(native);
    metal->open_scopes--;
    return SEAM_OK;
}

void *sm_metal_scope_command_buffer(void *scope)
{
    return ((sm_metal_batch *)scope)->command_buffer;
}

// A queue schedules its command buffers in order, so an empty one stands for all before it.
seam_status sm_metal_wait_until_scheduled(sm_driver *driver)
{
    SM_METAL_POOL;
    sm_assert_may_block();
    for (sm_lane lane = 0; lane < SM_LANE_COUNT; lane++) {
        id command_buffer;
        SM_TRY(take_command_buffer(sm_metal_driver_of(driver), lane, &command_buffer));
        SM_GET(command_buffer, commit);
        SM_GET(command_buffer, wait_until_scheduled);
    }
    return SEAM_OK;
}
