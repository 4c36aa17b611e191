// Memory objects: a whole block, a slot carved from one, or part of a caller's buffer.
#ifndef SM_BACKENDS_VULKAN_MEMORY_H
#define SM_BACKENDS_VULKAN_MEMORY_H

#include "backends/vulkan/blocks.h"
#include "base/list.h"
#include "os/thread.h"

#include <stdatomic.h>

typedef struct sm_vk_memory {
    sm_memory base;
    VkBuffer buffer;
    VkDeviceSize offset;     // of its first byte, in the buffer
    VkDeviceAddress address; // of its first byte, or 0
    // The whole atoms around it, which no other memory object shares.
    VkDeviceMemory atoms_memory;
    VkDeviceSize atoms_offset, atoms_size;
    uint32_t type_bit;         // of its memory type; 0 if imported or adopted
    bool is_foreign;           // a dma-buf: see ownership.h
    bool no_uniforms;          // it was adopted without that usage
    struct sm_vk_slab *slab;   // NULL if it is the caller's
    struct sm_vk_memory *next; // while it is a free slot
} sm_vk_memory;

// The slabs of one kind of memory and one size of slot.
typedef struct sm_vk_shelf {
    sm_link open; // those with a free slot
    size_t slots; // in all of them, full ones too
} sm_vk_shelf;

#define SM_VK_SLOT_SIZES 64

typedef struct sm_vk_store {
    atomic_uint blocks;
    sm_mutex lock; // of the shelves and their slabs. The driver is never called under it
    sm_vk_shelf shelves[SM_MEMORY_STAGING + 1][SM_VK_SLOT_SIZES];
} sm_vk_store;

static inline const sm_vk_memory *sm_vk_memory_of(const sm_memory *base)
{
    return (const sm_vk_memory *)base;
}

void sm_vk_store_init(sm_vk_store *store);

seam_status sm_vk_memory_alloc(sm_driver *base, sm_memory_kind kind, size_t size, sm_memory **out);
seam_status sm_vk_memory_import(sm_driver *base, sm_memory_kind kind, void *data, size_t size,
                                bool read_only, sm_memory **out);
seam_status sm_vk_memory_import_handle(sm_driver *base, const sm_handle *handle, void *data,
                                       size_t size, bool read_only, sm_memory **out);
void sm_vk_memory_free(sm_driver *base, sm_memory *memory);
void sm_vk_memory_binding(sm_driver *base, sm_place place, seam_binding *out);
seam_status sm_vk_mapping_begin(sm_driver *base, sm_memory *memory, seam_access access,
                                uint64_t deadline, unsigned char **data);
seam_status sm_vk_mapping_end(sm_driver *base, sm_memory *memory, seam_access access);
seam_status sm_vk_mapping_sync(sm_driver *base, sm_place place, size_t size, seam_access access);

#endif
