// Records, submits and retires graphs.
#include "backends/vulkan/graph.h"

#include "backends/vulkan/commands.h"
#include "backends/vulkan/driver.h"

// Fills the lane's open recording. It cannot know what runs before or after it.
static seam_status record(sm_vk_driver *driver, VkCommandBuffer commands,
                          const sm_launch *const *launches, size_t count)
{
    sm_vk_full_barrier(&driver->vk, commands);
    for (size_t i = 0; i < count; i++)
        SM_TRY(sm_vk_launch(&driver->base, launches[i]));
    sm_vk_host_barrier(&driver->vk, commands);
    SM_VK_TRY(&driver->vk, EndCommandBuffer, commands);
    return SEAM_OK;
}

seam_status sm_vk_graph_create(sm_driver *base, const sm_launch *const *launches, size_t count,
                               sm_graph **out)
{
    sm_vk_driver *driver = sm_vk_driver_of(base);
    sm_vk_lane *lane = &driver->lanes[SM_LANE_WORK];
    sm_vk_recording *recording;
    SM_TRY(
        sm_vk_recording_begin_reusable(driver, &lane->spare_recordings, lane->family, &recording));

    // It stands in for the open recording meanwhile.
    sm_vk_recording *open = lane->open;
    sm_vk_hazards hazards = lane->hazards;
    lane->open = recording;
    sm_vk_hazards_clear(&lane->hazards);
    seam_status status = record(driver, recording->commands, launches, count);
    lane->open = open;
    lane->hazards = hazards;

    if (status == SEAM_OK)
        *out = (sm_graph *)recording;
    else
        sm_list_append(&lane->spare_recordings, &recording->link);
    return status;
}

seam_status sm_vk_graph_launch(sm_driver *base, sm_graph *graph)
{
    sm_vk_driver *driver = sm_vk_driver_of(base);
    return sm_vk_lane_submit(driver, &driver->lanes[SM_LANE_WORK],
                             ((sm_vk_recording *)graph)->commands);
}

// It may still be running, so it is recycled with the lane's next fence.
void sm_vk_graph_free(sm_driver *base, sm_graph *graph)
{
    sm_list_append(&sm_vk_driver_of(base)->lanes[SM_LANE_WORK].unfenced,
                   &((sm_vk_recording *)graph)->link);
}
