// Memory types, imports and the allocation limit. The host's side of non-coherent memory is a copy
// that meets the device's only in a flush or an invalidation.
#include "model.h"

#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

typedef struct allocation {
    VkDeviceMemory handle;
    size_t size;
    VkMemoryPropertyFlags flags;
    unsigned char *real, *cache; // of mapped, non-coherent memory
    void *dmabuf;
    struct import *import;
} allocation;

static allocation *allocation_of(VkDeviceMemory memory)
{
    enter();
    allocation *record = record_of(memory, sizeof *record);
    leave();
    return record;
}

static VkMemoryPropertyFlags flags_of(uint32_t type)
{
    return active->type_count
               ? active->types[type]
               : VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT | VK_MEMORY_PROPERTY_HOST_COHERENT_BIT;
}

static uint32_t types_with(VkMemoryPropertyFlags wanted, VkMemoryPropertyFlags unwanted)
{
    uint32_t mask = !active->type_count;
    for (uint32_t i = 0; i < active->type_count; i++)
        mask |= (uint32_t)((active->types[i] & (wanted | unwanted)) == wanted) << i;
    return mask;
}

static VkResult create_buffer(VkDevice device, const VkBufferCreateInfo *asked,
                              const VkAllocationCallbacks *allocator, VkBuffer *out)
{
    VkBufferCreateInfo info = *asked;
    VkExternalMemoryBufferCreateInfo external = {
        .sType = VK_STRUCTURE_TYPE_EXTERNAL_MEMORY_BUFFER_CREATE_INFO,
        .handleTypes = VK_EXTERNAL_MEMORY_HANDLE_TYPE_HOST_ALLOCATION_BIT_EXT};
    bool imported = find_struct(asked->pNext, external.sType);
    if (imported && active->imports_no_buffers)
        broken("import", "the device said that such a buffer cannot be imported");
    if (imported && active->imports_dmabufs)
        info.pNext = &external;
    if (active->transfer_queues)
        info.sharingMode = VK_SHARING_MODE_EXCLUSIVE;
    VkResult result = vkCreateBuffer(device, &info, allocator, out);
    if (result == VK_SUCCESS)
        note_buffer(*out, asked->sharingMode == VK_SHARING_MODE_CONCURRENT,
                    imported && active->imports_dmabufs);
    return result;
}

static void get_requirements(VkDevice device, VkBuffer buffer, VkMemoryRequirements *out)
{
    vkGetBufferMemoryRequirements(device, buffer, out);
    out->memoryTypeBits = types_with(0, 0);
}

static void get_image_requirements(VkDevice device, VkImage image, VkMemoryRequirements *out)
{
    vkGetImageMemoryRequirements(device, image, out);
    out->memoryTypeBits = types_with(VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT, 0);
}

static void check_granule(const char *what, uint64_t value)
{
    uint64_t granule = active->worst_limits ? WORST_GRANULE : 4096;
    if (value % granule)
        broken("import alignment", "the %s, 0x%llx, is not a multiple of %llu", what,
               (unsigned long long)value, (unsigned long long)granule);
}

static VkResult get_pointer_types(VkDevice device, VkExternalMemoryHandleTypeFlagBits type,
                                  const void *pointer, VkMemoryHostPointerPropertiesEXT *out)
{
    check_granule("address", (uintptr_t)pointer);
    VkResult result = REAL(vkGetMemoryHostPointerPropertiesEXT)(device, type, pointer, out);
    out->memoryTypeBits =
        types_with(VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT, VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT);
    return result;
}

static VkResult get_descriptor_types(VkDevice device, VkExternalMemoryHandleTypeFlagBits type,
                                     int fd, VkMemoryFdPropertiesKHR *out)
{
    (void)device, (void)type, (void)fd;
    out->memoryTypeBits = types_with(0, 0);
    return VK_SUCCESS;
}

static void check_not_on_disk(const void *data)
{
    FILE *maps = fopen("/proc/self/maps", "re");
    char line[4400], mode[5];
    for (unsigned long begin, end; maps && fgets(line, sizeof line, maps);) {
        const char *path = strchr(line, '/');
        if (path && sscanf(line, "%lx-%lx %4s", &begin, &end, mode) == 3 && mode[3] == 's' &&
            (uintptr_t)data - begin < end - begin && strncmp(path, "/dev/", 5) != 0 &&
            strncmp(path, "/memfd:", 7) != 0)
            broken("refused import", "later allocations would fail, after one of %s", path);
    }
    if (maps)
        fclose(maps);
}

// Like a GPU's driver, a profile that locks pages takes only those that it may write.
static bool accepts_pages(void *data, size_t size)
{
    check_granule("address", (uintptr_t)data);
    check_granule("size", size);
    if (active->refusal_lingers)
        check_not_on_disk(data);
    return !active->locks_pages || madvise(data, size, MADV_POPULATE_WRITE) == 0;
}

// A chain of the flags that were asked for, and then `import` alone.
static const void *with_flags_of(const VkMemoryAllocateInfo *asked,
                                 VkMemoryAllocateFlagsInfo *flags,
                                 VkImportMemoryHostPointerInfoEXT *import)
{
    const VkMemoryAllocateFlagsInfo *given =
        find_struct(asked->pNext, VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_FLAGS_INFO);
    import->pNext = NULL;
    *flags = (VkMemoryAllocateFlagsInfo){.sType = VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_FLAGS_INFO,
                                         .pNext = import,
                                         .flags = given ? given->flags : 0};
    return flags;
}

static VkResult import_dmabuf(VkDevice device, const VkMemoryAllocateInfo *asked, int fd,
                              VkDeviceMemory *out)
{
    size_t size = (asked->allocationSize + 4095) / 4096 * 4096;
    struct stat file;
    if (fstat(fd, &file) != 0 || ((size_t)file.st_size + 4095) / 4096 * 4096 < size)
        broken("dma-buf", "descriptor %d does not hold %zu bytes", fd, size);
    void *data = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    if (data == MAP_FAILED)
        return VK_ERROR_INVALID_EXTERNAL_HANDLE;
    VkImportMemoryHostPointerInfoEXT import = {
        .sType = VK_STRUCTURE_TYPE_IMPORT_MEMORY_HOST_POINTER_INFO_EXT,
        .handleType = VK_EXTERNAL_MEMORY_HANDLE_TYPE_HOST_ALLOCATION_BIT_EXT,
        .pHostPointer = data};
    VkMemoryAllocateFlagsInfo flags;
    VkMemoryAllocateInfo info = {asked->sType, with_flags_of(asked, &flags, &import), size, 0};
    if (vkAllocateMemory(device, &info, NULL, out) != VK_SUCCESS)
        broken("model", "lavapipe refused a dma-buf's mapping");
    allocation_of(*out)->dmabuf = data;
    close(fd);
    return VK_SUCCESS;
}

static VkResult allocate(VkDevice device, const VkMemoryAllocateInfo *asked,
                         const VkAllocationCallbacks *allocator, VkDeviceMemory *out)
{
    const VkImportMemoryHostPointerInfoEXT *pages =
        find_struct(asked->pNext, VK_STRUCTURE_TYPE_IMPORT_MEMORY_HOST_POINTER_INFO_EXT);
    const VkImportMemoryFdInfoKHR *file =
        find_struct(asked->pNext, VK_STRUCTURE_TYPE_IMPORT_MEMORY_FD_INFO_KHR);
    if (active->worst_limits && vulkan_model_state.allocations >= WORST_ALLOCATIONS)
        broken("allocation count", "%d exist already", WORST_ALLOCATIONS);
    if (vulkan_model_state.allocate_result)
        return vulkan_model_state.allocate_result;
    if (pages && !accepts_pages(pages->pHostPointer, asked->allocationSize))
        return VK_ERROR_INVALID_EXTERNAL_HANDLE;

    VkMemoryAllocateInfo info = *asked;
    info.memoryTypeIndex = 0;
    VkImportMemoryHostPointerInfoEXT seen = pages ? *pages : (VkImportMemoryHostPointerInfoEXT){0};
    VkMemoryAllocateFlagsInfo flags;
    struct import *import = pages ? import_add(&seen.pHostPointer, asked->allocationSize) : NULL;
    if (import)
        info.pNext = with_flags_of(asked, &flags, &seen);
    VkResult result = file ? import_dmabuf(device, asked, file->fd, out)
                           : vkAllocateMemory(device, &info, allocator, out);
    if (result != VK_SUCCESS && import)
        import_remove(import);
    if (result != VK_SUCCESS)
        return result;
    allocation *record = allocation_of(*out);
    record->import = import;
    record->size = asked->allocationSize;
    record->flags = flags_of(asked->memoryTypeIndex);
    vulkan_model_state.allocations++;
    return VK_SUCCESS;
}

static void free_memory(VkDevice device, VkDeviceMemory memory,
                        const VkAllocationCallbacks *allocator)
{
    if (!memory)
        return;
    allocation record = *allocation_of(memory);
    enter();
    forget(memory);
    leave();
    vkFreeMemory(device, memory, allocator);
    if (record.import)
        import_remove(record.import);
    if (record.cache)
        munmap(record.cache, record.size);
    if (record.dmabuf)
        munmap(record.dmabuf, record.size);
    vulkan_model_state.allocations--;
}

static VkResult map(VkDevice device, VkDeviceMemory memory, VkDeviceSize offset, VkDeviceSize size,
                    VkMemoryMapFlags flags, void **out)
{
    allocation *record = allocation_of(memory);
    if (!(record->flags & VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT))
        broken("mapping", "the memory is not host-visible");
    VkResult result = vkMapMemory(device, memory, offset, size, flags, out);
    if (result != VK_SUCCESS || record->flags & VK_MEMORY_PROPERTY_HOST_COHERENT_BIT)
        return result;
    record->real = (unsigned char *)*out - offset;
    record->cache =
        mmap(NULL, record->size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (record->cache == MAP_FAILED)
        broken("model", "out of memory");
    *out = record->cache + offset;
    return VK_SUCCESS;
}

static VkResult reconcile(uint32_t count, const VkMappedMemoryRange *ranges, bool to_device)
{
    for (uint32_t i = 0; i < count; i++) {
        const allocation *record = allocation_of(ranges[i].memory);
        size_t begin = ranges[i].offset;
        size_t end = ranges[i].size == VK_WHOLE_SIZE ? record->size : begin + ranges[i].size;
        if (begin % WORST_ALIGNMENT || (end % WORST_ALIGNMENT && end != record->size) ||
            end > record->size)
            broken("atoms", "bytes %zu to %zu of %zu are not whole atoms", begin, end,
                   record->size);
        if (record->cache)
            memcpy((to_device ? record->real : record->cache) + begin,
                   (to_device ? record->cache : record->real) + begin, end - begin);
    }
    return VK_SUCCESS;
}

static VkResult flush(VkDevice device, uint32_t count, const VkMappedMemoryRange *ranges)
{
    (void)device;
    return reconcile(count, ranges, true);
}

static VkResult invalidate(VkDevice device, uint32_t count, const VkMappedMemoryRange *ranges)
{
    (void)device;
    vulkan_model_state.invalidations++;
    return reconcile(count, ranges, false);
}

const override memory_overrides[] = {
    {OVERRIDE(vkCreateBuffer, create_buffer)},
    {OVERRIDE(vkGetBufferMemoryRequirements, get_requirements)},
    {OVERRIDE(vkGetImageMemoryRequirements, get_image_requirements)},
    {OVERRIDE(vkGetMemoryHostPointerPropertiesEXT, get_pointer_types)},
    {OVERRIDE(vkGetMemoryFdPropertiesKHR, get_descriptor_types)},
    {OVERRIDE(vkAllocateMemory, allocate)},
    {OVERRIDE(vkFreeMemory, free_memory)},
    {OVERRIDE(vkMapMemory, map)},
    {OVERRIDE(vkFlushMappedMemoryRanges, flush)},
    {OVERRIDE(vkInvalidateMappedMemoryRanges, invalidate)},
    {0},
};
