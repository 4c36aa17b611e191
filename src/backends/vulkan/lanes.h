// Lanes: a queue each, the recording that is open on it, and its fences.
#ifndef SM_BACKENDS_VULKAN_LANES_H
#define SM_BACKENDS_VULKAN_LANES_H

#include "backends/vulkan/barriers.h"
#include "backends/vulkan/recordings.h"

typedef struct sm_vk_lane {
    VkQueue queue;
    uint32_t family, queue_index;

    sm_vk_recording *open; // NULL until there is a command
    sm_vk_hazards hazards; // of the open recording
    sm_link unfenced;      // recordings that were submitted since the last fence
    sm_link spare_recordings, spare_fences;
    sm_link freed_fences; // oldest first; spare once the driver has signalled them

    // Only where there are copy lanes.
    VkSemaphore timeline;            // counts the lane's fences
    uint64_t signalled;              // the last fence's value
    uint64_t awaited[SM_LANE_COUNT]; // what the next submission waits for; 0 for nothing
} sm_vk_lane;

// `init` makes them safe to destroy; `start` needs the device.
void sm_vk_lanes_init(sm_vk_driver *driver);
seam_status sm_vk_lanes_start(sm_vk_driver *driver);
void sm_vk_lanes_destroy(sm_vk_driver *driver);

// Just past the last lane that the device has.
sm_vk_lane *sm_vk_lanes_end(sm_vk_driver *driver);

// Makes sure that `lane->open` is there.
seam_status sm_vk_lane_open(sm_vk_driver *driver, sm_vk_lane *lane);

// Submits the open recording, and then a finished command buffer that stays the caller's.
seam_status sm_vk_lane_submit(sm_vk_driver *driver, sm_vk_lane *lane, VkCommandBuffer commands);

seam_status sm_vk_signal(sm_driver *base, sm_lane which, sm_fence **out);
seam_status sm_vk_await(sm_driver *base, sm_lane which, sm_fence *fence);
seam_status sm_vk_fence_wait(sm_driver *base, sm_fence *fence, uint64_t deadline);
void sm_vk_fence_free(sm_driver *base, sm_fence *fence);
seam_status sm_vk_scope_begin(sm_driver *base, const sm_operand *uses, size_t count, void **native);
seam_status sm_vk_scope_end(sm_driver *base, void *native);

#endif
