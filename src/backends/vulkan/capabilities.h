// Which of a shader's needs a device meets. A driver need not survive a shader that has others.
#ifndef SM_BACKENDS_VULKAN_CAPABILITIES_H
#define SM_BACKENDS_VULKAN_CAPABILITIES_H

#include "backends/vulkan/api.h"

typedef struct sm_vk_capabilities {
    bool holds[256]; // for each row of the table in capabilities.c
} sm_vk_capabilities;

// Those of `all` that a shader may depend on.
VkPhysicalDeviceFeatures sm_vk_shader_features(const VkPhysicalDeviceFeatures *all);

// `info` may be NULL. `properties` is the physical device's pNext chain, filled in.
sm_vk_capabilities sm_vk_capabilities_of(uint32_t version, const VkDeviceCreateInfo *info,
                                         const void *properties);

// `need` is one of sm_spirv_shader's. Fails with SEAM_ERROR_UNSUPPORTED, and names what is missing.
seam_status sm_vk_check_need(const sm_vk_driver *driver, uint32_t need);

#endif
