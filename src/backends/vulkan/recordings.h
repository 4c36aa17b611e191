// A recording is a command buffer with the descriptor sets that it uses. It has a command pool to
// itself, so that the owner of a scope may record on any thread, and one reset recycles it all.
#ifndef SM_BACKENDS_VULKAN_RECORDINGS_H
#define SM_BACKENDS_VULKAN_RECORDINGS_H

#include "backends/vulkan/ownership.h"
#include "base/list.h"

typedef struct sm_vk_recording {
    sm_link link;
    VkCommandPool pool;
    VkCommandBuffer commands;
    VkPipeline bound;
    // What its last launch bound, if that was a few buffers and nothing else.
    uint32_t bound_count;
    VkDescriptorBufferInfo bound_ranges[8];
    struct sm_vk_set_pool *set_pools;
    struct sm_vk_set_pool *filling; // those after it are empty; NULL if all are
    sm_vk_foreign scope_uses;       // while it is an open scope's
} sm_vk_recording;

// Begins a recording from the list `spares`, or a new one for that queue family.
seam_status sm_vk_recording_begin(sm_vk_driver *driver, sm_link *spares, uint32_t family,
                                  sm_vk_recording **out);

// The same for a recording that may be submitted again and again, even while it runs.
seam_status sm_vk_recording_begin_reusable(sm_vk_driver *driver, sm_link *spares, uint32_t family,
                                           sm_vk_recording **out);

// A set that lasts until the recording is next begun. `layout` has `count` descriptors.
seam_status sm_vk_recording_new_set(sm_vk_driver *driver, sm_vk_recording *recording,
                                    VkDescriptorSetLayout layout, uint32_t count,
                                    VkDescriptorSet *out);

void sm_vk_recordings_destroy(sm_vk_driver *driver, sm_link *list);

#endif
