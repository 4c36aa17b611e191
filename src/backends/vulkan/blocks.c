// Allocates and imports blocks: chooses their memory types, and counts them against the limit.
#include "backends/vulkan/driver.h"
#include "base/numbers.h"
#include "os/file.h"
#include "os/pages.h"

enum {
    LOCAL = VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT,
    VISIBLE = VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT,
    COHERENT = VK_MEMORY_PROPERTY_HOST_COHERENT_BIT,
    CACHED = VK_MEMORY_PROPERTY_HOST_CACHED_BIT
};

// With one queue a download would wait behind newer work, so the host reads the mirror itself.
static bool is_readable(const sm_vk_driver *driver, VkMemoryPropertyFlags flags)
{
    const sm_facts *facts = &driver->base.facts;
    return facts->sharing.unified && !facts->has_copy_lanes && flags & COHERENT && flags & CACHED;
}

// How well a memory type with these flags serves `kind`; 0 if it cannot.
static int type_rank(const sm_vk_driver *driver, sm_memory_kind kind, VkMemoryPropertyFlags flags)
{
    if (flags & ~(VkMemoryPropertyFlags)(LOCAL | VISIBLE | COHERENT | CACHED))
        return 0; // protected, lazily allocated, or slowed down for debugging
    // On a discrete card, memory that is both local and visible is a small window, slow to read.
    if (kind == SM_MEMORY_DEVICE)
        return flags & LOCAL ? 1 + !(flags & VISIBLE) + 2 * is_readable(driver, flags) : 0;
    if (!(flags & VISIBLE) || (kind == SM_MEMORY_PINNED && !(flags & COHERENT)))
        return 0;
    // The host reads uncached memory so slowly that flushing by hand is the smaller cost.
    bool well_placed = !!(flags & LOCAL) == driver->base.facts.sharing.unified;
    return 1 + 4 * !!(flags & CACHED) + 2 * !!(flags & COHERENT) + well_placed;
}

// Of equally good types Vulkan lists the faster first.
static seam_status choose_type(const sm_vk_driver *driver, sm_memory_kind kind, uint32_t allowed,
                               VkDeviceSize size, uint32_t *out)
{
    int best = 0;
    bool too_large = false;
    for (uint32_t i = 0; i < driver->memory.memoryTypeCount; i++) {
        VkMemoryType type = driver->memory.memoryTypes[i];
        int rank = allowed >> i & 1 ? type_rank(driver, kind, type.propertyFlags) : 0;
        if (rank <= best)
            continue;
        if (size > driver->memory.memoryHeaps[type.heapIndex].size) {
            too_large = true;
        } else {
            best = rank;
            *out = i;
        }
    }
    if (best)
        return SEAM_OK;
    if (too_large)
        return sm_fail(SEAM_ERROR_NO_MEMORY, "%llu bytes are more than any suitable heap holds.",
                       (unsigned long long)size);
    return sm_fail(SEAM_ERROR_UNSUPPORTED,
                   "none of the memory types that the driver allows here (mask 0x%x) is %s.",
                   allowed, kind == SM_MEMORY_DEVICE ? "device-local" : "coherent with the host");
}

// Passing maxMemoryAllocationCount is undefined, and the caller's own allocations count too, so
// some are left for it. Imports may take only half of the rest: a refused one becomes a mirror,
// which needs a block.
static seam_status count_block(sm_vk_driver *driver, bool importing)
{
    uint32_t limit = driver->limits.maxMemoryAllocationCount;
    uint32_t ours = limit - limit / (driver->adopted ? 2 : 8);
    unsigned held = driver->store.blocks;
    while (held < (importing ? ours / 2 : ours))
        if (atomic_compare_exchange_weak(&driver->store.blocks, &held, held + 1))
            return SEAM_OK;
    return sm_fail(SEAM_ERROR_LIMIT,
                   "memseam holds %u of the %u allocations that this device allows, and keeps the "
                   "rest in reserve. Use fewer, larger buffers.",
                   held, limit);
}

static VkBufferUsageFlags buffer_usage(const sm_vk_driver *driver)
{
    return VK_BUFFER_USAGE_STORAGE_BUFFER_BIT | VK_BUFFER_USAGE_TRANSFER_SRC_BIT |
           VK_BUFFER_USAGE_TRANSFER_DST_BIT | VK_BUFFER_USAGE_INDIRECT_BUFFER_BIT |
           VK_BUFFER_USAGE_UNIFORM_BUFFER_BIT | VK_BUFFER_USAGE_VERTEX_BUFFER_BIT |
           VK_BUFFER_USAGE_INDEX_BUFFER_BIT |
           (driver->has.addresses ? VK_BUFFER_USAGE_SHADER_DEVICE_ADDRESS_BIT : 0);
}

static VkExternalMemoryFeatureFlags import_features(const sm_vk_driver *driver,
                                                    VkExternalMemoryHandleTypeFlagBits handle_type)
{
    VkPhysicalDeviceExternalBufferInfo info = {
        .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_EXTERNAL_BUFFER_INFO,
        .usage = buffer_usage(driver),
        .handleType = handle_type};
    VkExternalBufferProperties told = {.sType = VK_STRUCTURE_TYPE_EXTERNAL_BUFFER_PROPERTIES};
    driver->vk.GetPhysicalDeviceExternalBufferProperties(driver->native.physical_device, &info,
                                                         &told);
    return told.externalMemoryProperties.externalMemoryFeatures;
}

void sm_vk_learn_imports(sm_vk_driver *driver)
{
    sm_vk_abilities *has = &driver->has;
    has->host_import =
        has->host_import &&
        import_features(driver, VK_EXTERNAL_MEMORY_HANDLE_TYPE_HOST_ALLOCATION_BIT_EXT) &
            VK_EXTERNAL_MEMORY_FEATURE_IMPORTABLE_BIT;
    has->dmabuf_import = has->dmabuf_import &&
                         import_features(driver, VK_EXTERNAL_MEMORY_HANDLE_TYPE_DMA_BUF_BIT_EXT) &
                             VK_EXTERNAL_MEMORY_FEATURE_IMPORTABLE_BIT;
}

// `handle_type` is 0 unless the memory will be imported.
static seam_status create_buffer(sm_vk_driver *driver, VkExternalMemoryHandleTypeFlags handle_type,
                                 sm_vk_block *block, VkMemoryRequirements *needs)
{
    VkExternalMemoryBufferCreateInfo external = {
        .sType = VK_STRUCTURE_TYPE_EXTERNAL_MEMORY_BUFFER_CREATE_INFO, .handleTypes = handle_type};
    VkBufferCreateInfo info = {
        .sType = VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO,
        .pNext = handle_type ? &external : NULL,
        .size = block->size,
        .usage = buffer_usage(driver),
    };
    if (driver->family_count > 1) {
        info.sharingMode = VK_SHARING_MODE_CONCURRENT;
        info.queueFamilyIndexCount = driver->family_count;
        info.pQueueFamilyIndices = driver->families;
    }
    SM_VK_CREATE(&driver->vk, CreateBuffer, block->buffer, driver->device, &info, NULL);
    driver->vk.GetBufferMemoryRequirements(driver->device, block->buffer, needs);
    return SEAM_OK;
}

// `import` is NULL, or the struct that names the memory to import.
static seam_status create_memory(sm_vk_driver *driver, sm_vk_block *block, uint32_t type,
                                 VkDeviceSize size, const void *import)
{
    VkMemoryAllocateFlagsInfo addressed = {.sType = VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_FLAGS_INFO,
                                           .pNext = import,
                                           .flags = VK_MEMORY_ALLOCATE_DEVICE_ADDRESS_BIT};
    VkMemoryAllocateInfo info = {.sType = VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_INFO,
                                 .pNext = driver->has.addresses ? &addressed : import,
                                 .allocationSize = size,
                                 .memoryTypeIndex = type};
    SM_TRY(count_block(driver, import != NULL));
    VkResult result = driver->vk.AllocateMemory(driver->device, &info, NULL, &block->memory);
    if (result == VK_SUCCESS)
        return SEAM_OK;
    block->memory = VK_NULL_HANDLE;
    driver->store.blocks--;
    return sm_vk_fail("vkAllocateMemory", result);
}

static seam_status allocate(sm_vk_driver *driver, sm_memory_kind kind, sm_vk_block *block)
{
    VkMemoryRequirements needs;
    uint32_t type;
    SM_TRY(create_buffer(driver, 0, block, &needs));
    SM_TRY(choose_type(driver, kind, needs.memoryTypeBits, needs.size, &type));
    SM_TRY(create_memory(driver, block, type, needs.size, NULL));
    block->type_bit = 1U << type;
    VkMemoryPropertyFlags flags = driver->memory.memoryTypes[type].propertyFlags;
    if (kind == SM_MEMORY_DEVICE && !is_readable(driver, flags))
        return SEAM_OK;
    void *host;
    SM_VK_TRY(&driver->vk, MapMemory, driver->device, block->memory, 0, VK_WHOLE_SIZE, 0, &host);
    block->host = host;
    block->coherent = flags & COHERENT;
    return SEAM_OK;
}

static seam_status check_fits(VkDeviceSize needed, size_t available)
{
    if (needed <= available)
        return SEAM_OK;
    return sm_fail(SEAM_ERROR_UNSUPPORTED, "the driver pads a buffer of %zu bytes to %llu.",
                   available, (unsigned long long)needed);
}

// Only a coherent type will do. The host goes on using its own address, which cannot be flushed,
// and the pages at both ends hold bytes of other owners.
static seam_status import_pages(sm_vk_driver *driver, sm_vk_block *block)
{
    const VkExternalMemoryHandleTypeFlagBits handle_type =
        VK_EXTERNAL_MEMORY_HANDLE_TYPE_HOST_ALLOCATION_BIT_EXT;
    VkMemoryRequirements needs;
    SM_TRY(create_buffer(driver, handle_type, block, &needs));
    SM_TRY(check_fits(needs.size, block->size));
    VkMemoryHostPointerPropertiesEXT pointer = {
        .sType = VK_STRUCTURE_TYPE_MEMORY_HOST_POINTER_PROPERTIES_EXT};
    SM_VK_TRY(&driver->vk, GetMemoryHostPointerPropertiesEXT, driver->device, handle_type,
              block->host, &pointer);
    uint32_t type;
    SM_TRY(choose_type(driver, SM_MEMORY_PINNED, needs.memoryTypeBits & pointer.memoryTypeBits,
                       block->size, &type));
    VkImportMemoryHostPointerInfoEXT import = {
        .sType = VK_STRUCTURE_TYPE_IMPORT_MEMORY_HOST_POINTER_INFO_EXT,
        .handleType = handle_type,
        .pHostPointer = block->host};
    return create_memory(driver, block, type, block->size, &import);
}

static seam_status import_dmabuf(sm_vk_driver *driver, int fd, sm_vk_block *block)
{
    const VkExternalMemoryHandleTypeFlagBits handle_type =
        VK_EXTERNAL_MEMORY_HANDLE_TYPE_DMA_BUF_BIT_EXT;
    VkMemoryRequirements needs;
    SM_TRY(create_buffer(driver, handle_type, block, &needs));
    SM_TRY(check_fits(needs.size, sm_round_up(block->size, sm_page_size())));
    VkMemoryFdPropertiesKHR file = {.sType = VK_STRUCTURE_TYPE_MEMORY_FD_PROPERTIES_KHR};
    SM_VK_TRY(&driver->vk, GetMemoryFdPropertiesKHR, driver->device, handle_type, fd, &file);
    // The exporter has placed the memory and the core keeps the caches, so any type will do.
    uint32_t type, allowed = needs.memoryTypeBits & file.memoryTypeBits;
    if (choose_type(driver, SM_MEMORY_SHARED, allowed, needs.size, &type) != SEAM_OK)
        SM_TRY(choose_type(driver, SM_MEMORY_DEVICE, allowed, needs.size, &type));

    // Some drivers import only into a dedicated allocation. One that succeeds keeps the descriptor.
    VkMemoryDedicatedAllocateInfo dedicated = {
        .sType = VK_STRUCTURE_TYPE_MEMORY_DEDICATED_ALLOCATE_INFO, .buffer = block->buffer};
    VkImportMemoryFdInfoKHR import = {.sType = VK_STRUCTURE_TYPE_IMPORT_MEMORY_FD_INFO_KHR,
                                      .pNext = &dedicated,
                                      .handleType = handle_type};
    int code = sm_file_duplicate(fd, &import.fd);
    if (code != 0)
        return sm_fail(SEAM_ERROR_FILE, "descriptor %d cannot be duplicated: %s.", fd,
                       sm_os_error_text(code));
    seam_status status = create_memory(driver, block, type, needs.size, &import);
    if (status != SEAM_OK)
        sm_file_close(import.fd);
    return status;
}

VkDeviceAddress sm_vk_buffer_address(const sm_vk_driver *driver, VkBuffer buffer)
{
    VkBufferDeviceAddressInfo info = {.sType = VK_STRUCTURE_TYPE_BUFFER_DEVICE_ADDRESS_INFO,
                                      .buffer = buffer};
    return driver->has.addresses ? driver->vk.GetBufferDeviceAddress(driver->device, &info) : 0;
}

static seam_status bind_memory(sm_vk_driver *driver, sm_vk_block *block)
{
    SM_VK_TRY(&driver->vk, BindBufferMemory, driver->device, block->buffer, block->memory, 0);
    block->address = sm_vk_buffer_address(driver, block->buffer);
    return SEAM_OK;
}

// Joins the buffer and the memory that were made with `status`, or frees what there is of them.
static seam_status finish(sm_vk_driver *driver, seam_status status, sm_vk_block *block)
{
    if (status == SEAM_OK)
        status = bind_memory(driver, block);
    if (status != SEAM_OK)
        sm_vk_block_free(driver, block);
    return status;
}

seam_status sm_vk_block_alloc(sm_vk_driver *driver, sm_memory_kind kind, size_t size,
                              sm_vk_block *out)
{
    *out = (sm_vk_block){.size = size};
    return finish(driver, allocate(driver, kind, out), out);
}

seam_status sm_vk_block_import(sm_vk_driver *driver, void *data, size_t size, sm_vk_block *out)
{
    *out = (sm_vk_block){.size = size, .host = data, .coherent = true};
    return finish(driver, import_pages(driver, out), out);
}

seam_status sm_vk_block_import_dmabuf(sm_vk_driver *driver, int fd, void *data, size_t size,
                                      sm_vk_block *out)
{
    *out = (sm_vk_block){.size = size, .host = data, .coherent = true, .is_foreign = true};
    return finish(driver, import_dmabuf(driver, fd, out), out);
}

seam_status sm_vk_bare_memory(sm_vk_driver *driver, const VkMemoryRequirements *needs,
                              VkDeviceMemory *out)
{
    uint32_t type;
    sm_vk_block block = {0};
    SM_TRY(choose_type(driver, SM_MEMORY_DEVICE, needs->memoryTypeBits, needs->size, &type));
    SM_TRY(create_memory(driver, &block, type, needs->size, NULL));
    *out = block.memory;
    return SEAM_OK;
}

void sm_vk_block_free(sm_vk_driver *driver, sm_vk_block *block)
{
    driver->vk.DestroyBuffer(driver->device, block->buffer, NULL);
    if (block->memory) {
        driver->vk.FreeMemory(driver->device, block->memory, NULL);
        driver->store.blocks--;
    }
}
