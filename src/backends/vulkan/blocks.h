// A block is one VkDeviceMemory with one VkBuffer over all of it.
#ifndef SM_BACKENDS_VULKAN_BLOCKS_H
#define SM_BACKENDS_VULKAN_BLOCKS_H

#include "backends/vulkan/api.h"

typedef struct sm_vk_block {
    VkDeviceMemory memory;
    VkBuffer buffer;
    size_t size;
    VkDeviceAddress address; // 0 without the feature
    unsigned char *host;     // NULL for device memory that the host does not read
    bool coherent;
    bool is_foreign;   // a dma-buf: see ownership.h
    uint32_t type_bit; // of its memory type; 0 if imported
} sm_vk_block;

// Withdraws the imports that the driver offers, but not for buffers such as ours.
void sm_vk_learn_imports(sm_vk_driver *driver);

seam_status sm_vk_block_alloc(sm_vk_driver *driver, sm_memory_kind kind, size_t size,
                              sm_vk_block *out);

// `data` and `size` are multiples of the granule.
seam_status sm_vk_block_import(sm_vk_driver *driver, void *data, size_t size, sm_vk_block *out);

// `data` is the caller's mapping of `fd`, which stays the caller's.
seam_status sm_vk_block_import_dmabuf(sm_vk_driver *driver, int fd, void *data, size_t size,
                                      sm_vk_block *out);

// Device memory for an image. It is freed as a block that has no buffer.
seam_status sm_vk_bare_memory(sm_vk_driver *driver, const VkMemoryRequirements *needs,
                              VkDeviceMemory *out);

void sm_vk_block_free(sm_vk_driver *driver, sm_vk_block *block);

VkDeviceAddress sm_vk_buffer_address(const sm_vk_driver *driver, VkBuffer buffer);

#endif
