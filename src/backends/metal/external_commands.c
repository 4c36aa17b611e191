// Encodes into a command buffer that someone else will commit.
#include "backends/metal/batch.h"
#include "base/error.h"

static seam_status check_command_buffer(const sm_metal_driver *metal, id command_buffer)
{
    if (!SM_RESPONDS(command_buffer, blit_encoder))
        return sm_fail(SEAM_ERROR_INVALID, "the object is not an MTLCommandBuffer.");
    SM_TRY(sm_metal_check_device(metal->device, command_buffer, "command buffer"));
    NSUInteger status = SM_GET(command_buffer, status);
    if (status >= MTLCommandBufferStatusCommitted)
        return sm_fail(SEAM_ERROR_INVALID,
                       "the command buffer is committed already, so it takes no more commands.");
    if (status == MTLCommandBufferStatusEnqueued &&
        SM_GET(command_buffer, queue) == metal->lanes[SM_LANE_WORK].queue)
        return sm_fail(SEAM_ERROR_INVALID,
                       "the command buffer is enqueued on the device's own queue, where it would "
                       "wait for work behind it. Enqueue it after seam_metal_encode_end.");
    return SEAM_OK;
}

// An MPSCommandBuffer may commit the one inside it at any call of MPS, and go on with a new one.
void *sm_metal_root_command_buffer(void *command_buffer)
{
    SM_METAL_POOL;
    return SM_RESPONDS(command_buffer, root_command_buffer)
               ? SM_GET(command_buffer, root_command_buffer)
               : command_buffer;
}

seam_status sm_metal_external_begin(sm_driver *driver, void *command_buffer, sm_fence **out)
{
    SM_METAL_POOL;
    sm_metal_driver *metal = sm_metal_driver_of(driver);
    SM_TRY(check_command_buffer(metal, command_buffer));
    sm_metal_batch *batch;
    SM_TRY(sm_metal_batch_create(metal, command_buffer, SM_METAL_EXTERNAL, &batch));
    batch->keeps_objects = !SM_GET(command_buffer, retains_references);
    batch->hazards.unknown = true;
    *out = (sm_fence *)batch;
    return SEAM_OK;
}

void sm_metal_external_enter(sm_driver *driver, sm_fence *external)
{
    sm_metal_driver_of(driver)->external = sm_metal_batch_of(external);
}

// The owner may encode between any two of our calls.
void sm_metal_external_leave(sm_driver *driver)
{
    SM_METAL_POOL;
    sm_metal_driver *metal = sm_metal_driver_of(driver);
    sm_metal_end_encoder(metal->external);
    metal->external->hazards.unknown = true;
    metal->external = NULL;
}

seam_status sm_metal_external_end(sm_driver *driver, sm_fence *external)
{
    (void)driver;
    SM_METAL_POOL;
    sm_metal_batch *batch = sm_metal_batch_of(external);
    if (sm_metal_is_committed(batch))
        return SEAM_OK; // the handler signals its end
    if (batch->hazards.count > 0)
        SM_TRY(sm_metal_barrier(batch)); // what is encoded after us knows nothing of these hazards
    sm_metal_encode_end(batch, true);
    return SEAM_OK;
}

bool sm_metal_external_committed(sm_driver *driver, sm_fence *external)
{
    (void)driver;
    SM_METAL_POOL;
    return sm_metal_is_committed(sm_metal_batch_of(external));
}
