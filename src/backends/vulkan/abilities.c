// Chooses a new device's extensions and features, and reads them back from any create info.
#include "backends/vulkan/abilities.h"

#include "backends/vulkan/spirv.h"
#include "base/numbers.h"

#include <stdlib.h>
#include <string.h>

#define NEVER_CORE UINT32_MAX

// Something that comes with a version of Vulkan, or before that with an extension.
typedef struct wish {
    uint32_t core_version;
    VkStructureType type; // of its features, if `offset` is not 0
    size_t offset;        // of its features in the request
    const char *extension;
} wish;

#define FEATURES(member, type) \
    VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_##type, offsetof(sm_vk_request, member)

// Robust access is left off: it slows every kernel, and the other APIs have none.
static const wish wishes[] = {
    {VK_API_VERSION_1_1, FEATURES(storage16, 16BIT_STORAGE_FEATURES), "VK_KHR_16bit_storage"},
    {VK_API_VERSION_1_1, FEATURES(variable_pointers, VARIABLE_POINTERS_FEATURES),
     "VK_KHR_variable_pointers"},
    {VK_API_VERSION_1_2, FEATURES(storage8, 8BIT_STORAGE_FEATURES), "VK_KHR_8bit_storage"},
    {VK_API_VERSION_1_2, FEATURES(small_types, SHADER_FLOAT16_INT8_FEATURES),
     "VK_KHR_shader_float16_int8"},
    {VK_API_VERSION_1_2, FEATURES(atomics64, SHADER_ATOMIC_INT64_FEATURES),
     "VK_KHR_shader_atomic_int64"},
    {VK_API_VERSION_1_2, FEATURES(subgroup_types, SHADER_SUBGROUP_EXTENDED_TYPES_FEATURES),
     "VK_KHR_shader_subgroup_extended_types"},
    {VK_API_VERSION_1_2, FEATURES(scalar_layout, SCALAR_BLOCK_LAYOUT_FEATURES),
     "VK_EXT_scalar_block_layout"},
    {VK_API_VERSION_1_2, FEATURES(uniform_layout, UNIFORM_BUFFER_STANDARD_LAYOUT_FEATURES),
     "VK_KHR_uniform_buffer_standard_layout"},
    {VK_API_VERSION_1_2, FEATURES(indexing, DESCRIPTOR_INDEXING_FEATURES),
     "VK_EXT_descriptor_indexing"},
    {VK_API_VERSION_1_2, FEATURES(memory_model, VULKAN_MEMORY_MODEL_FEATURES),
     "VK_KHR_vulkan_memory_model"},
    {VK_API_VERSION_1_2, FEATURES(addresses, BUFFER_DEVICE_ADDRESS_FEATURES),
     "VK_KHR_buffer_device_address"},
    {VK_API_VERSION_1_2, FEATURES(timelines, TIMELINE_SEMAPHORE_FEATURES),
     "VK_KHR_timeline_semaphore"},
    {VK_API_VERSION_1_2, FEATURES(query_reset, HOST_QUERY_RESET_FEATURES),
     "VK_EXT_host_query_reset"},
    {VK_API_VERSION_1_3, FEATURES(maintenance4, MAINTENANCE_4_FEATURES), "VK_KHR_maintenance4"},
    {VK_API_VERSION_1_3, .extension = "VK_KHR_shader_non_semantic_info"},
    {NEVER_CORE, FEATURES(float_atomics, SHADER_ATOMIC_FLOAT_FEATURES_EXT),
     "VK_EXT_shader_atomic_float"},
    {NEVER_CORE, .extension = "VK_KHR_push_descriptor"},
    {NEVER_CORE, .extension = "VK_EXT_external_memory_host"},
    {NEVER_CORE, .extension = "VK_KHR_external_memory_fd"},
    {NEVER_CORE, .extension = "VK_EXT_external_memory_dma_buf"},
    {NEVER_CORE, .extension = "VK_NV_shader_sm_builtins"},
    {NEVER_CORE, .extension = "VK_AMD_shader_core_properties"},
    // A device that has this one may not be created without it.
    {NEVER_CORE, .extension = "VK_KHR_portability_subset"},
};

_Static_assert(SM_COUNT(wishes) <= SM_COUNT(((sm_vk_request *)0)->extensions),
               "every extension needs a place in the request");

static void grant(const wish *wanted, uint32_t version, const VkExtensionProperties *offered,
                  uint32_t count, sm_vk_request *request)
{
    if (version < wanted->core_version) {
        uint32_t i = 0;
        while (i < count && strcmp(offered[i].extensionName, wanted->extension) != 0)
            i++;
        if (i == count)
            return;
        request->extensions[request->info.enabledExtensionCount++] = wanted->extension;
    }
    if (wanted->offset) {
        char *features = (char *)request + wanted->offset;
        VkBaseOutStructure header = {wanted->type, request->core.pNext};
        memcpy(features, &header, sizeof header);
        request->core.pNext = features;
    }
}

seam_status sm_vk_request_abilities(const sm_vk_api *vk, VkPhysicalDevice device, uint32_t version,
                                    sm_vk_request *request)
{
    uint32_t count = 0;
    SM_VK_TRY(vk, EnumerateDeviceExtensionProperties, device, NULL, &count, NULL);
    VkExtensionProperties *offered = calloc(count + 1, sizeof *offered);
    if (!offered)
        return sm_fail_memory("the list of Vulkan extensions");
    if (vk->EnumerateDeviceExtensionProperties(device, NULL, &count, offered) < VK_SUCCESS)
        count = 0;

    request->info = (VkDeviceCreateInfo){.sType = VK_STRUCTURE_TYPE_DEVICE_CREATE_INFO,
                                         .pNext = &request->core,
                                         .pQueueCreateInfos = request->queues,
                                         .ppEnabledExtensionNames = request->extensions};
    request->core.sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_FEATURES_2;
    for (size_t i = 0; i < SM_COUNT(wishes); i++)
        grant(&wishes[i], version, offered, count, request);
    free(offered);

    vk->GetPhysicalDeviceFeatures2(device, &request->core);
    VkPhysicalDeviceFeatures all = request->core.features;
    request->core.features = (VkPhysicalDeviceFeatures){
        .shaderFloat64 = all.shaderFloat64,
        .shaderInt64 = all.shaderInt64,
        .shaderInt16 = all.shaderInt16,
        .shaderUniformBufferArrayDynamicIndexing = all.shaderUniformBufferArrayDynamicIndexing,
        .shaderSampledImageArrayDynamicIndexing = all.shaderSampledImageArrayDynamicIndexing,
        .shaderStorageBufferArrayDynamicIndexing = all.shaderStorageBufferArrayDynamicIndexing,
        .shaderStorageImageArrayDynamicIndexing = all.shaderStorageImageArrayDynamicIndexing,
        .shaderImageGatherExtended = all.shaderImageGatherExtended,
        .shaderStorageImageExtendedFormats = all.shaderStorageImageExtendedFormats,
        .shaderStorageImageReadWithoutFormat = all.shaderStorageImageReadWithoutFormat,
        .shaderStorageImageWriteWithoutFormat = all.shaderStorageImageWriteWithoutFormat};
    request->addresses.bufferDeviceAddressCaptureReplay = VK_FALSE;
    request->addresses.bufferDeviceAddressMultiDevice = VK_FALSE;
    // The memory model without this scope would outlaw every shader's ordinary atomics.
    request->memory_model.vulkanMemoryModel &= request->memory_model.vulkanMemoryModelDeviceScope;
    return SEAM_OK;
}

static bool has_extension(const VkDeviceCreateInfo *info, const char *name)
{
    for (uint32_t i = 0; i < info->enabledExtensionCount; i++)
        if (strcmp(info->ppEnabledExtensionNames[i], name) == 0)
            return true;
    return false;
}

static const void *find_in_chain(const void *chain, VkStructureType type)
{
    while (chain) {
        VkBaseInStructure header;
        memcpy(&header, chain, sizeof header);
        if (header.sType == type)
            break;
        chain = header.pNext;
    }
    return chain;
}

#define FIND(Name, TYPE)                                        \
    ((const VkPhysicalDevice##Name *)find_in_chain(info->pNext, \
                                                   VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_##TYPE))
#define IS_ON(Name, TYPE, feature) (FIND(Name, TYPE) && FIND(Name, TYPE)->feature)

// A feature may be turned on in its own struct, or in that of the version which took it in.
#define ON(minor, Name, TYPE, feature)                  \
    (IS_ON(Name##Features, TYPE##_FEATURES, feature) || \
     IS_ON(Vulkan1##minor##Features, VULKAN_1_##minor##_FEATURES, feature))

sm_vk_abilities sm_vk_abilities_of(const VkDeviceCreateInfo *info)
{
    if (!info)
        return (sm_vk_abilities){0};
    const VkPhysicalDeviceFeatures2 *chained = FIND(Features2, FEATURES_2);
    const VkPhysicalDeviceFeatures *core = chained ? &chained->features : info->pEnabledFeatures;
    return (sm_vk_abilities){
        .host_import = has_extension(info, "VK_EXT_external_memory_host"),
        .dmabuf_import = has_extension(info, "VK_EXT_external_memory_dma_buf"),
        .push_descriptors = has_extension(info, "VK_KHR_push_descriptor"),
        .maintenance4 = has_extension(info, "VK_KHR_maintenance4"),
        .counts_multiprocessors = has_extension(info, "VK_NV_shader_sm_builtins"),
        .counts_compute_units = has_extension(info, "VK_AMD_shader_core_properties"),
        .host_query_reset = ON(2, HostQueryReset, HOST_QUERY_RESET, hostQueryReset),
        .addresses = ON(2, BufferDeviceAddress, BUFFER_DEVICE_ADDRESS, bufferDeviceAddress),
        .float16 = ON(2, ShaderFloat16Int8, SHADER_FLOAT16_INT8, shaderFloat16),
        .float64 = core && core->shaderFloat64,
        .int8 = ON(2, ShaderFloat16Int8, SHADER_FLOAT16_INT8, shaderInt8),
        .int16 = core && core->shaderInt16,
        .int64 = core && core->shaderInt64,
        .atomics64 = ON(2, ShaderAtomicInt64, SHADER_ATOMIC_INT64, shaderBufferInt64Atomics),
        .storage8 = ON(2, 8BitStorage, 8BIT_STORAGE, storageBuffer8BitAccess),
        .storage16 = ON(1, 16BitStorage, 16BIT_STORAGE, storageBuffer16BitAccess),
        .uniform8 = ON(2, 8BitStorage, 8BIT_STORAGE, uniformAndStorageBuffer8BitAccess),
        .uniform16 = ON(1, 16BitStorage, 16BIT_STORAGE, uniformAndStorageBuffer16BitAccess),
        .non_uniform_indexing = ON(2, DescriptorIndexing, DESCRIPTOR_INDEXING,
                                   shaderStorageBufferArrayNonUniformIndexing),
    };
}

const char *sm_vk_missing_feature(const sm_vk_abilities *has, uint32_t capability)
{
    const struct {
        uint32_t capability;
        bool on;
        const char *feature;
    } needs[] = {
        {9, has->float16, "shaderFloat16"},
        {10, has->float64, "shaderFloat64"},
        {11, has->int64, "shaderInt64"},
        {12, has->atomics64, "shaderBufferInt64Atomics"},
        {22, has->int16, "shaderInt16"},
        {39, has->int8, "shaderInt8"},
        {4433, has->storage16, "storageBuffer16BitAccess"},
        {4448, has->storage8, "storageBuffer8BitAccess"},
        {4434, has->uniform16, "uniformAndStorageBuffer16BitAccess"},
        {4449, has->uniform8, "uniformAndStorageBuffer8BitAccess"},
        {5308, has->non_uniform_indexing, "shaderStorageBufferArrayNonUniformIndexing"},
        {SM_SPIRV_ADDRESSES, has->addresses, "bufferDeviceAddress"},
    };
    for (size_t i = 0; i < SM_COUNT(needs); i++)
        if (needs[i].capability == capability && !needs[i].on)
            return needs[i].feature;
    return NULL;
}
