// Turns a physical device's limits into the facts that the core decides by.
#include "backends/vulkan/driver.h"
#include "backends/vulkan/instance.h"
#include "backends/vulkan/spirv.h"
#include "base/numbers.h"
#include "os/pages.h"

#include <string.h>

#define LONGEST_UPDATE 65536 // of vkCmdUpdateBuffer, which sends a uniform

// A struct that the device was not asked for stays zero.
typedef struct properties {
    VkPhysicalDeviceProperties2 core;
    VkPhysicalDeviceMaintenance3Properties allocation;
    VkPhysicalDeviceMaintenance4Properties buffer;
    VkPhysicalDeviceSubgroupProperties subgroup;
    VkPhysicalDeviceFloatControlsProperties floats;
    VkPhysicalDeviceShaderSMBuiltinsPropertiesNV nvidia;
    VkPhysicalDeviceShaderCorePropertiesAMD amd;
    VkPhysicalDevicePushDescriptorPropertiesKHR push;
    VkPhysicalDeviceExternalMemoryHostPropertiesEXT import;
} properties;

#define ASK(member, TYPE)                                          \
    (out->member.sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_##TYPE, \
     out->member.pNext = out->core.pNext, out->core.pNext = &out->member)

static void ask(const sm_vk_driver *driver, properties *out)
{
    *out = (properties){.core.sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_PROPERTIES_2};
    ASK(allocation, MAINTENANCE_3_PROPERTIES);
    if (driver->version >= VK_API_VERSION_1_3 || driver->has.maintenance4)
        ASK(buffer, MAINTENANCE_4_PROPERTIES);
    ASK(subgroup, SUBGROUP_PROPERTIES);
    if (driver->version >= VK_API_VERSION_1_2 || driver->has.float_controls)
        ASK(floats, FLOAT_CONTROLS_PROPERTIES);
    if (driver->has.counts_multiprocessors)
        ASK(nvidia, SHADER_SM_BUILTINS_PROPERTIES_NV);
    if (driver->has.counts_compute_units)
        ASK(amd, SHADER_CORE_PROPERTIES_AMD);
    if (driver->has.push_descriptors)
        ASK(push, PUSH_DESCRIPTOR_PROPERTIES_KHR);
    if (driver->has.host_import)
        ASK(import, EXTERNAL_MEMORY_HOST_PROPERTIES_EXT);
    driver->vk.GetPhysicalDeviceProperties2(driver->native.physical_device, &out->core);
}

static uint64_t largest_local_heap(const VkPhysicalDeviceMemoryProperties *memory)
{
    uint64_t largest = 0;
    for (uint32_t i = 0; i < memory->memoryHeapCount; i++)
        if (memory->memoryHeaps[i].flags & VK_MEMORY_HEAP_DEVICE_LOCAL_BIT)
            largest = SM_MAX(largest, memory->memoryHeaps[i].size);
    return largest;
}

static size_t largest_buffer(const properties *told, uint64_t heap)
{
    uint64_t size = SM_MIN(told->allocation.maxMemoryAllocationSize, heap);
    if (told->buffer.maxBufferSize)
        size = SM_MIN(size, told->buffer.maxBufferSize);
    // Whole pages of any size, so that rounding a buffer up never passes the driver's limit.
    return sm_round_down((size_t)SM_MIN(size, SIZE_MAX / 2), 64 * SM_KIB);
}

static sm_sharing sharing_rules(const sm_vk_driver *driver, const properties *told)
{
    // A kernel stores whole words, so a buffer starts on one.
    size_t binding = SM_MAX(driver->base.facts.binding_alignment, 4);
    return (sm_sharing){
        .unified = driver->base.facts.kind != SEAM_DEVICE_KIND_DISCRETE,
        .import = driver->has.host_import ? SM_IMPORT_PAGES : SM_IMPORT_NONE,
        .address_multiple = SM_MAX(binding, driver->rules.written_line),
        .size_multiple = driver->rules.written_line,
        .read_only_multiple = binding,
        .granule = SM_MAX((size_t)told->import.minImportedHostPointerAlignment, sm_page_size()),
        .imports_read_only = true,
        .locks_pages =
            driver->has.host_import && driver->base.facts.kind != SEAM_DEVICE_KIND_SOFTWARE,
        .shared = SM_SHARED_STABLE,
    };
}

static void learn_kernel_limits(sm_facts *facts, const VkPhysicalDeviceLimits *limits)
{
    size_t spans = SM_MIN(limits->maxPerStageDescriptorStorageBuffers, SM_MAX_ARGUMENTS);
    facts->max_uniform_bytes = SM_MIN(limits->maxUniformBufferRange, LONGEST_UPDATE);
    facts->max_value_bytes = SM_MIN(limits->maxPushConstantsSize, SM_SPIRV_MAX_PUSH_BYTES);
    facts->max_arguments = SM_MIN(spans + facts->max_value_bytes / 4, SM_MAX_ARGUMENTS);
    facts->max_binding =
        sm_round_down(SM_MIN(limits->maxStorageBufferRange, facts->max_buffer), 16);
    facts->binding_alignment = SM_MAX((size_t)limits->minStorageBufferOffsetAlignment, 1);
    facts->launches_indirect = true;
    facts->max_local_bytes = limits->maxComputeSharedMemorySize;
    facts->max_group_threads = limits->maxComputeWorkGroupInvocations;
    for (int axis = 0; axis < 3; axis++) {
        facts->max_group[axis] = limits->maxComputeWorkGroupSize[axis];
        facts->max_groups[axis] = limits->maxComputeWorkGroupCount[axis];
    }
}

void sm_vk_learn_facts(sm_vk_driver *driver, const VkDeviceCreateInfo *info)
{
    properties told;
    ask(driver, &told);
    driver->capabilities = sm_vk_capabilities_of(driver->version, info, told.core.pNext);
    driver->limits = told.core.properties.limits;
    driver->max_push_descriptors = told.push.maxPushDescriptors;
    driver->vk.GetPhysicalDeviceMemoryProperties(driver->native.physical_device, &driver->memory);

    sm_facts *facts = &driver->base.facts;
    sm_listing listing = sm_vk_listing(&told.core.properties);
    memcpy(facts->name, listing.name, sizeof facts->name);
    facts->kind = listing.kind;
    driver->rules = sm_vk_choose_rules(told.core.properties.vendorID, listing.kind);
    facts->memory_bytes = largest_local_heap(&driver->memory);
    facts->max_buffer = largest_buffer(&told, facts->memory_bytes);
    learn_kernel_limits(facts, &driver->limits);
    facts->subgroup_size = told.subgroup.subgroupSize;
    facts->compute_units = told.nvidia.shaderSMCount + (size_t)told.amd.shaderEngineCount *
                                                           told.amd.shaderArraysPerEngineCount *
                                                           told.amd.computeUnitsPerShaderArray;
    facts->has_half = driver->has.float16;
    facts->has_double = driver->has.float64;
    facts->sharing = sharing_rules(driver, &told);
    facts->copy_alignment = 1;
    facts->fills_words = facts->stores_words = true;
    facts->pins = driver->has.host_import;
    facts->touches_imports = driver->rules.touches_imports;
    facts->stages_by_import =
        facts->pins && !facts->touches_imports && facts->kind == SEAM_DEVICE_KIND_DISCRETE;
    facts->kernels_read_pinned = true;
    facts->handle_kinds = driver->has.dmabuf_import << SM_HANDLE_DMABUF;
    facts->lanes_share_memory = true;
}
