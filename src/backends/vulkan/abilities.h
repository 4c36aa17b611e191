// Extensions and features: which to ask of a new device, and which a device was given.
#ifndef SM_BACKENDS_VULKAN_ABILITIES_H
#define SM_BACKENDS_VULKAN_ABILITIES_H

#include "backends/vulkan/api.h"

#define SM_VK_MAX_WISHES 64

// The structure types of features that the first headers of Vulkan 1.3 lack.
enum {
    SM_VK_VERSION_1_4 = 55,
    SM_VK_BFLOAT16 = 1000141000,
    SM_VK_SUBGROUP_ROTATE = 1000416000,
    SM_VK_RECONVERGENCE = 1000434000,
    SM_VK_MATRICES = 1000506000,
    SM_VK_FLOAT_CONTROLS_2 = 1000528000,
    SM_VK_EXPECT_ASSUME = 1000544000,
    SM_VK_REPLICATED = 1000564000,
    SM_VK_FLOAT8 = 1000567000,
    SM_VK_MAINTENANCE_8 = 1000574000,
    SM_VK_MATRICES_2 = 1000593000
};

// Room for the struct of any extension's features, all of which have this form.
typedef struct sm_vk_features {
    VkStructureType type;
    void *next;
    VkBool32 on[20];
} sm_vk_features;

// A device's create info and all that it points at, so it must not be moved.
typedef struct sm_vk_request {
    VkDeviceCreateInfo info;
    VkDeviceQueueCreateInfo queues[SM_LANE_COUNT];
    const char *extensions[SM_VK_MAX_WISHES];
    VkPhysicalDeviceFeatures2 core;
    sm_vk_features features[SM_VK_MAX_WISHES];
} sm_vk_request;

// Asks for all that the back end or a kernel may want and the device has. Leaves the queues out.
seam_status sm_vk_request_abilities(const sm_vk_api *vk, VkPhysicalDevice device, uint32_t version,
                                    sm_vk_request *request);

// What the back end itself goes by. For what shaders may use, see capabilities.h.
typedef struct sm_vk_abilities {
    bool host_import, dmabuf_import, foreign_queues, push_descriptors, maintenance4;
    bool host_query_reset, timelines, addresses, float16, float64, float_controls;
    bool negative_remainders;                          // OpSRem is defined for them
    bool counts_multiprocessors, counts_compute_units; // NVIDIA's way, and AMD's
    bool other_extensions;                             // which memseam never asks for
} sm_vk_abilities;

// `info` may be NULL.
sm_vk_abilities sm_vk_abilities_of(const VkDeviceCreateInfo *info);

bool sm_vk_has_extension(const VkDeviceCreateInfo *info, const char *name);

// The struct of that type in a pNext chain, or NULL.
const void *sm_vk_find_in_chain(const void *chain, uint32_t type);

// The features of Vulkan 1.0 that are on, or NULL.
const VkPhysicalDeviceFeatures *sm_vk_core_features(const VkDeviceCreateInfo *info);

#endif
