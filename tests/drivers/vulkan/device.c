// Describes lavapipe as the profile's device, and creates the real one behind that.
#include "model.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

#define HOST_IMPORT "VK_EXT_external_memory_host"
#define DMABUF_IMPORT "VK_EXT_external_memory_dma_buf"

static void get_properties(VkPhysicalDevice device, VkPhysicalDeviceProperties *out)
{
    vkGetPhysicalDeviceProperties(device, out);
    VkPhysicalDeviceLimits *limits = &out->limits;
    limits->nonCoherentAtomSize = WORST_ALIGNMENT;
    limits->minUniformBufferOffsetAlignment = WORST_ALIGNMENT;
    if (active->type)
        out->deviceType = active->type;
    if (active->vendor_id)
        out->vendorID = active->vendor_id;
    if (active->only_1_1)
        out->apiVersion = VK_API_VERSION_1_1;
    if (!active->worst_limits)
        return;
    // lavapipe's binding range, push constants and group counts are the least allowed already.
    limits->maxMemoryAllocationCount = WORST_ALLOCATIONS;
    limits->minStorageBufferOffsetAlignment = WORST_ALIGNMENT;
    limits->maxPerStageDescriptorStorageBuffers = WORST_BINDINGS;
    limits->maxComputeSharedMemorySize = 16384;
    limits->maxComputeWorkGroupInvocations = 128;
    memcpy(limits->maxComputeWorkGroupSize, (uint32_t[]){128, 128, 64}, 3 * sizeof(uint32_t));
}

static void get_properties2(VkPhysicalDevice device, VkPhysicalDeviceProperties2 *out)
{
    vkGetPhysicalDeviceProperties2(device, out);
    get_properties(device, &out->properties);
    VkPhysicalDeviceMaintenance3Properties *allocation =
        find_struct(out->pNext, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_MAINTENANCE_3_PROPERTIES);
    VkPhysicalDeviceExternalMemoryHostPropertiesEXT *import = find_struct(
        out->pNext, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_EXTERNAL_MEMORY_HOST_PROPERTIES_EXT);
    if (allocation && active->worst_limits)
        allocation->maxMemoryAllocationSize = 1 << 30;
    if (import && active->worst_limits)
        import->minImportedHostPointerAlignment = WORST_GRANULE;
}

static void get_memory(VkPhysicalDevice device, VkPhysicalDeviceMemoryProperties *out)
{
    vkGetPhysicalDeviceMemoryProperties(device, out);
    if (!active->type_count)
        return;
    out->memoryHeaps[1] = (VkMemoryHeap){out->memoryHeaps[0].size, 0};
    out->memoryTypeCount = active->type_count;
    for (uint32_t i = 0; i < active->type_count; i++) {
        bool on_host = !(active->types[i] & VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT);
        out->memoryTypes[i] = (VkMemoryType){active->types[i], on_host};
        out->memoryHeapCount = on_host ? 2 : out->memoryHeapCount;
    }
}

static void get_families(VkPhysicalDevice device, uint32_t *count, VkQueueFamilyProperties *out)
{
    uint32_t real = 0;
    vkGetPhysicalDeviceQueueFamilyProperties(device, &real, NULL);
    uint32_t total = real + active->transfer_queues;
    *count = out && *count < total ? *count : total;
    if (out && *count)
        vkGetPhysicalDeviceQueueFamilyProperties(device, &(uint32_t){1}, out);
    if (out && *count > TRANSFER_FAMILY)
        out[TRANSFER_FAMILY] =
            (VkQueueFamilyProperties){.queueFlags = VK_QUEUE_TRANSFER_BIT, .queueCount = 2};
}

static void get_import_features(VkPhysicalDevice device,
                                const VkPhysicalDeviceExternalBufferInfo *info,
                                VkExternalBufferProperties *out)
{
    (void)device;
    bool imports = info->handleType == VK_EXTERNAL_MEMORY_HANDLE_TYPE_DMA_BUF_BIT_EXT
                       ? active->imports_dmabufs
                       : !active->imports_no_buffers;
    out->externalMemoryProperties = (VkExternalMemoryProperties){
        imports ? VK_EXTERNAL_MEMORY_FEATURE_IMPORTABLE_BIT : 0, 0, info->handleType};
}

static bool is_hidden(const char *extension)
{
    return strcmp(extension, HOST_IMPORT) == 0 ? active->hides_import : active->only_1_1;
}

static VkResult list_extensions(VkPhysicalDevice device, const char *layer, uint32_t *count,
                                VkExtensionProperties *out)
{
    VkExtensionProperties all[400];
    uint32_t real = 0, shown = 0;
    vkEnumerateDeviceExtensionProperties(device, layer, &real, NULL);
    real = real < COUNT(all) ? real : COUNT(all) - 1;
    vkEnumerateDeviceExtensionProperties(device, layer, &real, all);
    for (uint32_t i = 0; i < real; i++)
        if (!is_hidden(all[i].extensionName) && strcmp(all[i].extensionName, DMABUF_IMPORT) != 0)
            all[shown++] = all[i];
    if (active->imports_dmabufs)
        all[shown++] = (VkExtensionProperties){DMABUF_IMPORT, 1};
    *count = out && *count < shown ? *count : shown;
    if (out)
        memcpy(out, all, *count * sizeof *out);
    return *count < shown ? VK_INCOMPLETE : VK_SUCCESS;
}

// Of the device that was created last.
static atomic_bool has_maintenance8;

static VkResult create_device(VkPhysicalDevice device, const VkDeviceCreateInfo *asked,
                              const VkAllocationCallbacks *allocator, VkDevice *out)
{
    const char *extensions[64];
    VkDeviceCreateInfo info = *asked;
    info.ppEnabledExtensionNames = extensions;
    has_maintenance8 = false;
    for (uint32_t i = 0; i < asked->enabledExtensionCount && i < COUNT(extensions); i++) {
        const char *name = asked->ppEnabledExtensionNames[i];
        if (is_hidden(name))
            broken("extension", "%s was not offered", name);
        if (strcmp(name, "VK_KHR_maintenance8") == 0)
            has_maintenance8 = true;
        // A dma-buf is modelled as an import of its mapping.
        extensions[i] = strcmp(name, DMABUF_IMPORT) == 0 ? HOST_IMPORT : name;
    }
    if (active->transfer_queues && info.pQueueCreateInfos[0].queueFamilyIndex == 0)
        info.queueCreateInfoCount = 1;
    VkResult result = vkCreateDevice(device, &info, allocator, out);
    enter();
    if (result == VK_SUCCESS)
        forget(*out); // a command buffer may have had this address
    leave();
    return result;
}

// Where a remainder of negative numbers is undefined, they are taken as unsigned.
static VkResult create_module(VkDevice device, const VkShaderModuleCreateInfo *asked,
                              const VkAllocationCallbacks *allocator, VkShaderModule *out)
{
    enum {
        OP_U_MOD = 137,
        OP_S_REM = 138
    };
    uint32_t *words = malloc(asked->codeSize);
    if (!words)
        return VK_ERROR_OUT_OF_HOST_MEMORY;
    VkShaderModuleCreateInfo info = *asked;
    info.pCode = memcpy(words, asked->pCode, asked->codeSize);
    for (size_t at = 5; !has_maintenance8 && at < info.codeSize / 4; at += words[at] >> 16)
        if ((words[at] & 0xFFFF) == OP_S_REM)
            words[at] += OP_U_MOD - OP_S_REM;
    VkResult result = vkCreateShaderModule(device, &info, allocator, out);
    free(words);
    return result;
}

const override device_overrides[] = {
    {OVERRIDE(vkGetPhysicalDeviceProperties, get_properties)},
    {OVERRIDE(vkGetPhysicalDeviceProperties2, get_properties2)},
    {OVERRIDE(vkGetPhysicalDeviceMemoryProperties, get_memory)},
    {OVERRIDE(vkGetPhysicalDeviceQueueFamilyProperties, get_families)},
    {OVERRIDE(vkEnumerateDeviceExtensionProperties, list_extensions)},
    {OVERRIDE(vkGetPhysicalDeviceExternalBufferProperties, get_import_features)},
    {OVERRIDE(vkCreateDevice, create_device)},
    {OVERRIDE(vkCreateShaderModule, create_module)},
    {0},
};
