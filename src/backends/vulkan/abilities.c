// Chooses a new device's extensions and features, and reads them back from any create info.
#include "backends/vulkan/abilities.h"

#include "backends/vulkan/capabilities.h"
#include "base/numbers.h"

#include <stdlib.h>
#include <string.h>

#define NEVER UINT32_MAX
#define TYPE(name) VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_##name

// Something that comes with a version of Vulkan, or before that with an extension.
typedef struct wish {
    const char *extension;
    uint32_t core_minor; // the version is 1.this
    uint32_t type;       // of its features; 0 if it has none
    uint32_t left_off;   // a bit for each of those that is not wanted
} wish;

// Robust access is left off: it slows every kernel, and the other APIs have none.
static const wish wishes[] = {
    {"VK_KHR_16bit_storage", 1, .type = TYPE(16BIT_STORAGE_FEATURES)},
    {"VK_KHR_variable_pointers", 1, .type = TYPE(VARIABLE_POINTERS_FEATURES)},
    {"VK_KHR_shader_draw_parameters", 1, .type = TYPE(SHADER_DRAW_PARAMETERS_FEATURES)},
    {"VK_KHR_8bit_storage", 2, .type = TYPE(8BIT_STORAGE_FEATURES)},
    {"VK_KHR_shader_float16_int8", 2, .type = TYPE(SHADER_FLOAT16_INT8_FEATURES)},
    {"VK_KHR_shader_atomic_int64", 2, .type = TYPE(SHADER_ATOMIC_INT64_FEATURES)},
    {"VK_KHR_shader_subgroup_extended_types", 2,
     .type = TYPE(SHADER_SUBGROUP_EXTENDED_TYPES_FEATURES)},
    {"VK_KHR_shader_float_controls", 2, .type = 0},
    {"VK_EXT_scalar_block_layout", 2, .type = TYPE(SCALAR_BLOCK_LAYOUT_FEATURES)},
    {"VK_KHR_uniform_buffer_standard_layout", 2,
     .type = TYPE(UNIFORM_BUFFER_STANDARD_LAYOUT_FEATURES)},
    {"VK_EXT_descriptor_indexing", 2, .type = TYPE(DESCRIPTOR_INDEXING_FEATURES)},
    {"VK_KHR_vulkan_memory_model", 2, .type = TYPE(VULKAN_MEMORY_MODEL_FEATURES)},
    {"VK_KHR_buffer_device_address", 2, TYPE(BUFFER_DEVICE_ADDRESS_FEATURES), .left_off = ~1U},
    {"VK_KHR_timeline_semaphore", 2, .type = TYPE(TIMELINE_SEMAPHORE_FEATURES)},
    {"VK_EXT_host_query_reset", 2, .type = TYPE(HOST_QUERY_RESET_FEATURES)},
    {"VK_KHR_maintenance4", 3, .type = TYPE(MAINTENANCE_4_FEATURES)},
    {"VK_KHR_shader_non_semantic_info", 3, .type = 0},
    {"VK_KHR_shader_integer_dot_product", 3, .type = TYPE(SHADER_INTEGER_DOT_PRODUCT_FEATURES)},
    {"VK_KHR_zero_initialize_workgroup_memory", 3,
     .type = TYPE(ZERO_INITIALIZE_WORKGROUP_MEMORY_FEATURES)},
    {"VK_EXT_shader_demote_to_helper_invocation", 3,
     .type = TYPE(SHADER_DEMOTE_TO_HELPER_INVOCATION_FEATURES)},
    {"VK_KHR_shader_subgroup_rotate", 4, .type = SM_VK_SUBGROUP_ROTATE},
    {"VK_KHR_shader_expect_assume", 4, .type = SM_VK_EXPECT_ASSUME},
    {"VK_KHR_shader_float_controls2", 4, .type = SM_VK_FLOAT_CONTROLS_2},
    {"VK_KHR_maintenance8", NEVER, .type = SM_VK_MAINTENANCE_8},
    {"VK_KHR_push_descriptor", NEVER, .type = 0},
    {"VK_EXT_external_memory_host", NEVER, .type = 0},
    {"VK_KHR_external_memory_fd", NEVER, .type = 0},
    {"VK_EXT_external_memory_dma_buf", NEVER, .type = 0},
    {"VK_EXT_queue_family_foreign", NEVER, .type = 0},
    {"VK_EXT_shader_atomic_float", NEVER, .type = TYPE(SHADER_ATOMIC_FLOAT_FEATURES_EXT)},
    {"VK_EXT_shader_atomic_float2", NEVER, .type = TYPE(SHADER_ATOMIC_FLOAT_2_FEATURES_EXT)},
    {"VK_EXT_shader_subgroup_ballot", NEVER, .type = 0},
    {"VK_EXT_shader_subgroup_vote", NEVER, .type = 0},
    {"VK_EXT_shader_replicated_composites", NEVER, .type = SM_VK_REPLICATED},
    {"VK_EXT_shader_float8", NEVER, .type = SM_VK_FLOAT8},
    {"VK_KHR_shader_bfloat16", NEVER, .type = SM_VK_BFLOAT16},
    {"VK_KHR_shader_clock", NEVER, .type = TYPE(SHADER_CLOCK_FEATURES_KHR)},
    {"VK_KHR_shader_maximal_reconvergence", NEVER, .type = SM_VK_RECONVERGENCE},
    {"VK_KHR_shader_subgroup_uniform_control_flow", NEVER,
     .type = TYPE(SHADER_SUBGROUP_UNIFORM_CONTROL_FLOW_FEATURES_KHR)},
    {"VK_KHR_cooperative_matrix", NEVER, SM_VK_MATRICES, .left_off = ~1U},
    {"VK_NV_cooperative_matrix", NEVER, TYPE(COOPERATIVE_MATRIX_FEATURES_NV), .left_off = ~1U},
    {"VK_NV_cooperative_matrix2", NEVER, .type = SM_VK_MATRICES_2},
    {"VK_NV_shader_sm_builtins", NEVER, .type = TYPE(SHADER_SM_BUILTINS_FEATURES_NV)},
    {"VK_NV_shader_subgroup_partitioned", NEVER, .type = 0},
    {"VK_AMD_shader_core_properties", NEVER, .type = 0},
    {"VK_AMD_shader_ballot", NEVER, .type = 0},
    {"VK_AMD_shader_trinary_minmax", NEVER, .type = 0},
    {"VK_AMD_gcn_shader", NEVER, .type = 0},
    // A device that has this one may not be created without it.
    {"VK_KHR_portability_subset", NEVER, .type = 0},
    // It needs SPIR-V 1.4, so it is last, and left out before Vulkan 1.2.
    {"VK_KHR_workgroup_memory_explicit_layout", NEVER,
     .type = TYPE(WORKGROUP_MEMORY_EXPLICIT_LAYOUT_FEATURES_KHR)},
};

_Static_assert(SM_COUNT(wishes) <= SM_VK_MAX_WISHES, "every wish needs a place in the request");

static void grant(size_t index, uint32_t minor, const VkExtensionProperties *offered,
                  uint32_t count, sm_vk_request *request)
{
    const wish *wanted = &wishes[index];
    if (minor < wanted->core_minor) {
        uint32_t i = 0;
        while (i < count && strcmp(offered[i].extensionName, wanted->extension) != 0)
            i++;
        if (i == count)
            return;
        request->extensions[request->info.enabledExtensionCount++] = wanted->extension;
    }
    if (wanted->type) {
        request->features[index] =
            (sm_vk_features){.type = (VkStructureType)wanted->type, .next = request->core.pNext};
        request->core.pNext = &request->features[index];
    }
}

static void leave_off(const wish *wanted, sm_vk_features *features)
{
    for (size_t i = 0; i < SM_COUNT(features->on); i++)
        features->on[i] &= !(wanted->left_off >> i & 1);
    // The memory model without the device's scope would outlaw every shader's ordinary atomics.
    if (wanted->type == TYPE(VULKAN_MEMORY_MODEL_FEATURES))
        features->on[0] &= features->on[1];
}

seam_status sm_vk_request_abilities(const sm_vk_api *vk, VkPhysicalDevice device, uint32_t version,
                                    sm_vk_request *request)
{
    uint32_t count = 0, minor = VK_API_VERSION_MINOR(version);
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
    request->core.sType = TYPE(FEATURES_2);
    for (size_t i = 0; i < SM_COUNT(wishes) - (minor < 2); i++)
        grant(i, minor, offered, count, request);
    free(offered);

    vk->GetPhysicalDeviceFeatures2(device, &request->core);
    request->core.features = sm_vk_shader_features(&request->core.features);
    for (size_t i = 0; i < SM_COUNT(wishes); i++)
        leave_off(&wishes[i], &request->features[i]);
    return SEAM_OK;
}

bool sm_vk_has_extension(const VkDeviceCreateInfo *info, const char *name)
{
    for (uint32_t i = 0; i < info->enabledExtensionCount; i++)
        if (strcmp(info->ppEnabledExtensionNames[i], name) == 0)
            return true;
    return false;
}

static bool has_other_extensions(const VkDeviceCreateInfo *info)
{
    uint32_t known = 0;
    for (size_t i = 0; i < SM_COUNT(wishes); i++)
        known += sm_vk_has_extension(info, wishes[i].extension);
    return known < info->enabledExtensionCount;
}

const void *sm_vk_find_in_chain(const void *chain, uint32_t type)
{
    while (chain) {
        VkBaseInStructure header;
        memcpy(&header, chain, sizeof header);
        if ((uint32_t)header.sType == type)
            break;
        chain = header.pNext;
    }
    return chain;
}

#define FIND(Name, NAME) \
    ((const VkPhysicalDevice##Name *)sm_vk_find_in_chain(info->pNext, TYPE(NAME)))
#define IS_ON(Name, NAME, feature) (FIND(Name, NAME) && FIND(Name, NAME)->feature)

// A feature may be turned on in its own struct, or in that of the version which took it in.
#define ON(Name, NAME, feature)                         \
    (IS_ON(Name##Features, NAME##_FEATURES, feature) || \
     IS_ON(Vulkan12Features, VULKAN_1_2_FEATURES, feature))

const VkPhysicalDeviceFeatures *sm_vk_core_features(const VkDeviceCreateInfo *info)
{
    const VkPhysicalDeviceFeatures2 *chained = FIND(Features2, FEATURES_2);
    return chained ? &chained->features : info->pEnabledFeatures;
}

// The first feature of a struct that our headers may lack.
static bool is_first_on(const VkDeviceCreateInfo *info, uint32_t type)
{
    const char *found = sm_vk_find_in_chain(info->pNext, type);
    VkBool32 on = VK_FALSE;
    if (found)
        memcpy(&on, found + offsetof(sm_vk_features, on), sizeof on);
    return on;
}

sm_vk_abilities sm_vk_abilities_of(const VkDeviceCreateInfo *info)
{
    if (!info)
        return (sm_vk_abilities){0};
    const VkPhysicalDeviceFeatures *core = sm_vk_core_features(info);
    return (sm_vk_abilities){
        .host_import = sm_vk_has_extension(info, "VK_EXT_external_memory_host"),
        .dmabuf_import = sm_vk_has_extension(info, "VK_EXT_external_memory_dma_buf"),
        .foreign_queues = sm_vk_has_extension(info, "VK_EXT_queue_family_foreign"),
        .push_descriptors = sm_vk_has_extension(info, "VK_KHR_push_descriptor"),
        .maintenance4 = sm_vk_has_extension(info, "VK_KHR_maintenance4"),
        .float_controls = sm_vk_has_extension(info, "VK_KHR_shader_float_controls"),
        .negative_remainders = is_first_on(info, SM_VK_MAINTENANCE_8),
        .counts_multiprocessors = sm_vk_has_extension(info, "VK_NV_shader_sm_builtins"),
        .counts_compute_units = sm_vk_has_extension(info, "VK_AMD_shader_core_properties"),
        .other_extensions = has_other_extensions(info),
        .host_query_reset = ON(HostQueryReset, HOST_QUERY_RESET, hostQueryReset),
        .timelines = ON(TimelineSemaphore, TIMELINE_SEMAPHORE, timelineSemaphore),
        .addresses = ON(BufferDeviceAddress, BUFFER_DEVICE_ADDRESS, bufferDeviceAddress),
        .float16 = ON(ShaderFloat16Int8, SHADER_FLOAT16_INT8, shaderFloat16),
        .float64 = core && core->shaderFloat64,
    };
}
