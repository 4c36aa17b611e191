// Opens and commits the command buffers of the three queues, and those of native scopes.
//
// A queue starts its command buffers in order, but lets them overlap. So each one first waits for
// the events of those that are still running.
#include "backends/metal/batch.h"
#include "base/error.h"

static seam_status begin_batch(sm_metal_driver *metal, sm_lane lane, sm_metal_batch **out)
{
    id command_buffer = SM_GET(metal->lanes[lane].queue, command_buffer);
    if (!command_buffer)
        return sm_fail(SEAM_ERROR_DRIVER, "the Metal queue gave no command buffer.");
    seam_status status = sm_metal_batch_create(metal, command_buffer, out);
    if (status != SEAM_OK) {
        SM_GET(command_buffer, commit); // the sure way to give its place back to the queue
        return status;
    }
    (*out)->place = metal->lanes[lane].commits;
    sm_metal_batch_follow_lane(*out, lane);
    return SEAM_OK;
}

static void commit(sm_metal_driver *metal, sm_lane lane, sm_metal_batch *batch)
{
    batch->follows_lane = batch->place == metal->lanes[lane].commits++;
    sm_metal_batch_join_lane(batch, lane);
    // The user of a scope may have committed it. The handler then signals its end.
    if (!sm_metal_is_committed(batch)) {
        sm_metal_encode_end(batch);
        SM_GET(batch->command_buffer, commit);
    }
    SM_GET(batch->command_buffer, release);
    batch->command_buffer = NULL;
}

void sm_metal_lane_flush(sm_metal_driver *metal, sm_lane lane)
{
    sm_metal_batch *batch = metal->lanes[lane].open;
    if (!batch)
        return;
    metal->lanes[lane].open = NULL;
    commit(metal, lane, batch);
    sm_metal_batch_release(batch);
}

static seam_status open_batch(sm_metal_driver *metal, sm_lane lane, sm_metal_batch **out)
{
    if (!metal->lanes[lane].open)
        SM_TRY(begin_batch(metal, lane, &metal->lanes[lane].open));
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
    commit(metal, lane, batch);
    *out = (sm_fence *)batch;
    return SEAM_OK;
}

seam_status sm_metal_await(sm_driver *driver, sm_lane lane, sm_fence *fence)
{
    SM_METAL_POOL;
    sm_metal_batch *batch;
    SM_TRY(sm_metal_lane_batch(sm_metal_driver_of(driver), lane, &batch));
    sm_metal_end_encoder(batch);
    return sm_metal_batch_follow(batch, sm_metal_batch_of(fence));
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
    SM_TRY(begin_batch(metal, SM_LANE_WORK, &batch));
    metal->open_scopes++;
    *native = batch;
    return SEAM_OK;
}

seam_status sm_metal_scope_end(sm_driver *driver, void *native)
{
    SM_METAL_POOL;
    sm_metal_driver *metal = sm_metal_driver_of(driver);
    sm_metal_lane_flush(metal, SM_LANE_WORK);
    commit(metal, SM_LANE_WORK, native);
    sm_metal_batch_release(native);
    metal->open_scopes--;
    return SEAM_OK;
}

void *sm_metal_scope_command_buffer(void *scope)
{
    return ((sm_metal_batch *)scope)->command_buffer;
}
