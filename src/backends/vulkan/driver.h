// One opened Vulkan device.
#ifndef SM_BACKENDS_VULKAN_DRIVER_H
#define SM_BACKENDS_VULKAN_DRIVER_H

#include "backends/vulkan/abilities.h"
#include "backends/vulkan/capabilities.h"
#include "backends/vulkan/lanes.h"
#include "backends/vulkan/memory.h"
#include "backends/vulkan/timers.h"
#include "backends/vulkan/vendors.h"
#include "os/thread.h"

struct sm_vk_driver {
    sm_driver base;
    sm_vk_api vk;
    VkDevice device;
    seam_vulkan_device_desc native;
    bool adopted;
    sm_vk_request request; // unless adopted
    sm_mutex queue_lock;   // behind `native.lock_queue`, unless adopted

    uint32_t version; // of Vulkan, as both the instance and the device have it
    sm_vk_abilities has;
    sm_vk_capabilities capabilities;
    sm_vk_rules rules;
    VkPhysicalDeviceLimits limits;
    VkPhysicalDeviceMemoryProperties memory;
    uint32_t max_push_descriptors; // 0 without the extension

    uint32_t family_count;
    uint32_t families[SM_LANE_COUNT]; // of the lanes, each once
    sm_vk_lane lanes[SM_LANE_COUNT];
    VkResult failure; // that lost some commands, after which nothing more is submitted

    sm_vk_store store;
    sm_vk_timers timers;
    VkSampler samplers[2][SM_SAMPLING_COUNT]; // for floats and for integers; made when first wanted
};

static inline sm_vk_driver *sm_vk_driver_of(sm_driver *base)
{
    return (sm_vk_driver *)base;
}

seam_status sm_vk_open(size_t index, sm_driver **out);
void sm_vk_close(sm_driver *base);

// Asks the physical device for its limits, and fills in the facts. `info` may be NULL.
void sm_vk_learn_facts(sm_vk_driver *driver, const VkDeviceCreateInfo *info);

#endif
