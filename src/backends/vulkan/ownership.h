// A dma-buf belongs to the foreign queue family, and its contents are undefined for a queue that
// has not acquired it. So each command that uses one acquires it first, and releases it after.
#ifndef SM_BACKENDS_VULKAN_OWNERSHIP_H
#define SM_BACKENDS_VULKAN_OWNERSHIP_H

#include "backends/vulkan/api.h"

// The dma-bufs of one command, each once.
typedef struct sm_vk_foreign {
    size_t count;
    VkBuffer buffers[SM_MAX_ARGUMENTS];
} sm_vk_foreign;

// Both start the list afresh. `other` may be NULL.
void sm_vk_foreign_of_operands(sm_vk_foreign *list, const sm_operand *operands, size_t count);
void sm_vk_foreign_of_memory(sm_vk_foreign *list, const sm_memory *one, const sm_memory *other);

void sm_vk_acquire(const sm_vk_driver *driver, VkCommandBuffer commands, const sm_vk_foreign *list);
void sm_vk_release(const sm_vk_driver *driver, VkCommandBuffer commands, const sm_vk_foreign *list);

#endif
