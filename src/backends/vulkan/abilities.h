// Extensions and features: which to ask of a new device, and which a device was given.
#ifndef SM_BACKENDS_VULKAN_ABILITIES_H
#define SM_BACKENDS_VULKAN_ABILITIES_H

#include "backends/vulkan/api.h"

// A device's create info and all that it points at, so it must not be moved.
typedef struct sm_vk_request {
    VkDeviceCreateInfo info;
    VkDeviceQueueCreateInfo queues[SM_LANE_COUNT];
    const char *extensions[24];
    VkPhysicalDeviceFeatures2 core;
    VkPhysicalDevice16BitStorageFeatures storage16;
    VkPhysicalDevice8BitStorageFeatures storage8;
    VkPhysicalDeviceShaderFloat16Int8Features small_types;
    VkPhysicalDeviceShaderAtomicInt64Features atomics64;
    VkPhysicalDeviceShaderAtomicFloatFeaturesEXT float_atomics;
    VkPhysicalDeviceShaderSubgroupExtendedTypesFeatures subgroup_types;
    VkPhysicalDeviceVariablePointersFeatures variable_pointers;
    VkPhysicalDeviceScalarBlockLayoutFeatures scalar_layout;
    VkPhysicalDeviceUniformBufferStandardLayoutFeatures uniform_layout;
    VkPhysicalDeviceDescriptorIndexingFeatures indexing;
    VkPhysicalDeviceVulkanMemoryModelFeatures memory_model;
    VkPhysicalDeviceBufferDeviceAddressFeatures addresses;
    VkPhysicalDeviceTimelineSemaphoreFeatures timelines;
    VkPhysicalDeviceHostQueryResetFeatures query_reset;
    VkPhysicalDeviceMaintenance4Features maintenance4;
} sm_vk_request;

// Asks for all that the back end or a kernel may want and the device has. Leaves the queues out.
seam_status sm_vk_request_abilities(const sm_vk_api *vk, VkPhysicalDevice device, uint32_t version,
                                    sm_vk_request *request);

typedef struct sm_vk_abilities {
    // For the back end.
    bool host_import, dmabuf_import, push_descriptors, maintenance4, host_query_reset;
    bool counts_multiprocessors, counts_compute_units; // NVIDIA's way, and AMD's
    // For kernels.
    bool addresses, float16, float64, int8, int16, int64, atomics64, storage8, storage16;
    bool uniform8, uniform16, non_uniform_indexing;
} sm_vk_abilities;

// `info` may be NULL.
sm_vk_abilities sm_vk_abilities_of(const VkDeviceCreateInfo *info);

// The name of the feature that a SPIR-V capability needs, if it is known to be off. Else NULL.
const char *sm_vk_missing_feature(const sm_vk_abilities *has, uint32_t capability);

#endif
