// The specification's appendix "Vulkan Environment for SPIR-V", as a table.
#include "backends/vulkan/capabilities.h"

#include "backends/vulkan/driver.h"
#include "backends/vulkan/spirv.h"
#include "base/numbers.h"

#include <string.h>

typedef enum source {
    VERSION,
    EXTENSION,
    CORE_FEATURE,
    FEATURE,
    PROPERTY
} source;

// One way to meet a need. Where a need has several rows any will do, and the first gives the name.
typedef struct row {
    uint32_t need;
    source source;
    uint32_t type; // of the struct, or the minor version
    uint32_t offset, mask;
    const char *name;
} row;

// clang-format off
#define MEMBER(need, source, Name, NAME, member, mask, name) \
    {need, source, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_##NAME, offsetof(VkPhysicalDevice##Name, member), mask, name}
#define SINCE(need, minor) {need, VERSION, minor, 0, 0, "Vulkan 1." #minor}
#define WITH(need, extension) {need, EXTENSION, 0, 0, 0, #extension}
#define CORE(need, feature) {need, CORE_FEATURE, 0, offsetof(VkPhysicalDeviceFeatures, feature), 1, #feature}
#define OWN(need, Name, NAME, feature) MEMBER(need, FEATURE, Name, NAME, feature, 1, #feature)
// A feature may be turned on in its own struct, or in that of the version which took it in.
#define EITHER(need, minor, Name, NAME, feature) \
    OWN(need, Name##Features, NAME##_FEATURES, feature), \
    OWN(need, Vulkan1##minor##Features, VULKAN_1_##minor##_FEATURES, feature)
// One that older headers lack goes by its place in its struct.
#define NEWER(need, type, index, feature) {need, FEATURE, type, offsetof(sm_vk_features, on[index]), 1, #feature}

#define SUBGROUP(need, bit) MEMBER(need, PROPERTY, SubgroupProperties, SUBGROUP_PROPERTIES, supportedOperations, \
                                   VK_SUBGROUP_FEATURE_##bit, "VK_SUBGROUP_FEATURE_" #bit)
#define FLOAT_MODE_AT(mode, bits, member) MEMBER(SM_SPIRV_FLOAT_MODE(mode, bits), PROPERTY, \
    FloatControlsProperties, FLOAT_CONTROLS_PROPERTIES, member, 1, #member)
#define FLOAT_MODE(capability, mode, stem) SINCE(capability, 2), WITH(capability, VK_KHR_shader_float_controls), \
    FLOAT_MODE_AT(mode, 16, stem##Float16), FLOAT_MODE_AT(mode, 32, stem##Float32), FLOAT_MODE_AT(mode, 64, stem##Float64)
#define STORAGE16(need, feature) EITHER(need, 1, 16BitStorage, 16BIT_STORAGE, feature)
#define STORAGE8(need, feature) EITHER(need, 2, 8BitStorage, 8BIT_STORAGE, feature)
#define INDEXING(need, feature) EITHER(need, 2, DescriptorIndexing, DESCRIPTOR_INDEXING, feature)
#define DOT_PRODUCT(need) EITHER(need, 3, ShaderIntegerDotProduct, SHADER_INTEGER_DOT_PRODUCT, shaderIntegerDotProduct)
#define LAID_OUT(need, feature) OWN(need, WorkgroupMemoryExplicitLayoutFeaturesKHR, WORKGROUP_MEMORY_EXPLICIT_LAYOUT_FEATURES_KHR, feature)
#define INT_ATOMIC(need, feature) EITHER(need, 2, ShaderAtomicInt64, SHADER_ATOMIC_INT64, feature)
#define FLOAT_ATOMIC(need, feature) OWN(need, ShaderAtomicFloatFeaturesEXT, SHADER_ATOMIC_FLOAT_FEATURES_EXT, feature)
#define FLOAT_ATOMIC2(need, feature) OWN(need, ShaderAtomicFloat2FeaturesEXT, SHADER_ATOMIC_FLOAT_2_FEATURES_EXT, feature)
#define ON(place, kind, bits) SM_SPIRV_ATOMIC(SM_SPIRV_IN_##place, SM_SPIRV_##kind, bits)

static const row rows[] = {
    // Vulkan's own, and the stages that a module may hold beside its compute shaders.
    SINCE(0, 0), SINCE(1, 0), SINCE(40, 0), SINCE(43, 0), SINCE(44, 0), SINCE(46, 0), SINCE(47, 0),
    SINCE(49, 0), SINCE(50, 0), SINCE(51, 0), SINCE(4437, 1),
    CORE(2, geometryShader), CORE(3, tessellationShader), CORE(32, shaderClipDistance),
    CORE(33, shaderCullDistance), CORE(35, sampleRateShading), CORE(52, sampleRateShading),
    EITHER(4427, 1, ShaderDrawParameters, SHADER_DRAW_PARAMETERS, shaderDrawParameters),
    WITH(4427, VK_KHR_shader_draw_parameters),
    EITHER(5379, 3, ShaderDemoteToHelperInvocation, SHADER_DEMOTE_TO_HELPER_INVOCATION, shaderDemoteToHelperInvocation),

    // Types and arithmetic.
    CORE(10, shaderFloat64), CORE(11, shaderInt64), CORE(22, shaderInt16),
    EITHER(9, 2, ShaderFloat16Int8, SHADER_FLOAT16_INT8, shaderFloat16),
    EITHER(39, 2, ShaderFloat16Int8, SHADER_FLOAT16_INT8, shaderInt8),
    NEWER(4212, SM_VK_FLOAT8, 0, shaderFloat8),
    NEWER(5116, SM_VK_BFLOAT16, 0, shaderBFloat16Type),
    NEWER(5117, SM_VK_BFLOAT16, 1, shaderBFloat16DotProduct),
    DOT_PRODUCT(6016), DOT_PRODUCT(6017), DOT_PRODUCT(6018), DOT_PRODUCT(6019),
    FLOAT_MODE(4464, 4459, shaderDenormPreserve), FLOAT_MODE(4465, 4460, shaderDenormFlushToZero),
    FLOAT_MODE(4466, 4461, shaderSignedZeroInfNanPreserve),
    FLOAT_MODE(4467, 4462, shaderRoundingModeRTE), FLOAT_MODE(4468, 4463, shaderRoundingModeRTZ),
    NEWER(6029, SM_VK_FLOAT_CONTROLS_2, 0, shaderFloatControls2), NEWER(6029, SM_VK_VERSION_1_4, 3, shaderFloatControls2),
    NEWER(5629, SM_VK_EXPECT_ASSUME, 0, shaderExpectAssume), NEWER(5629, SM_VK_VERSION_1_4, 4, shaderExpectAssume),
    NEWER(6024, SM_VK_REPLICATED, 0, shaderReplicatedComposites),
    WITH(SM_SPIRV_AMD_TRINARY, VK_AMD_shader_trinary_minmax), WITH(SM_SPIRV_AMD_GCN, VK_AMD_gcn_shader),

    // Memory.
    STORAGE16(4433, storageBuffer16BitAccess), STORAGE16(4434, uniformAndStorageBuffer16BitAccess),
    STORAGE16(4435, storagePushConstant16), STORAGE16(4436, storageInputOutput16),
    STORAGE8(4448, storageBuffer8BitAccess), STORAGE8(4449, uniformAndStorageBuffer8BitAccess),
    STORAGE8(4450, storagePushConstant8),
    EITHER(4441, 1, VariablePointers, VARIABLE_POINTERS, variablePointersStorageBuffer),
    EITHER(4442, 1, VariablePointers, VARIABLE_POINTERS, variablePointers),
    EITHER(5345, 2, VulkanMemoryModel, VULKAN_MEMORY_MODEL, vulkanMemoryModel),
    EITHER(5346, 2, VulkanMemoryModel, VULKAN_MEMORY_MODEL, vulkanMemoryModelDeviceScope),
    EITHER(SM_SPIRV_ADDRESSES, 2, BufferDeviceAddress, BUFFER_DEVICE_ADDRESS, bufferDeviceAddress),
    EITHER(SM_SPIRV_ZEROED_LOCALS, 3, ZeroInitializeWorkgroupMemory, ZERO_INITIALIZE_WORKGROUP_MEMORY, shaderZeroInitializeWorkgroupMemory),
    LAID_OUT(4428, workgroupMemoryExplicitLayout), LAID_OUT(4429, workgroupMemoryExplicitLayout8BitAccess),
    LAID_OUT(4430, workgroupMemoryExplicitLayout16BitAccess),

    // Atomics. Each capability stands for several features, so the instructions have rows too.
    INT_ATOMIC(12, shaderBufferInt64Atomics), INT_ATOMIC(12, shaderSharedInt64Atomics),
    WITH(6033, VK_EXT_shader_atomic_float), WITH(6034, VK_EXT_shader_atomic_float),
    WITH(5612, VK_EXT_shader_atomic_float2), WITH(5613, VK_EXT_shader_atomic_float2),
    WITH(5616, VK_EXT_shader_atomic_float2), WITH(6095, VK_EXT_shader_atomic_float2),
    INT_ATOMIC(ON(BUFFER, INTEGER, 64), shaderBufferInt64Atomics),
    INT_ATOMIC(ON(SHARED, INTEGER, 64), shaderSharedInt64Atomics),
    FLOAT_ATOMIC2(ON(BUFFER, FLOAT_MOVE, 16), shaderBufferFloat16Atomics),
    FLOAT_ATOMIC(ON(BUFFER, FLOAT_MOVE, 32), shaderBufferFloat32Atomics),
    FLOAT_ATOMIC(ON(BUFFER, FLOAT_MOVE, 64), shaderBufferFloat64Atomics),
    FLOAT_ATOMIC2(ON(SHARED, FLOAT_MOVE, 16), shaderSharedFloat16Atomics),
    FLOAT_ATOMIC(ON(SHARED, FLOAT_MOVE, 32), shaderSharedFloat32Atomics),
    FLOAT_ATOMIC(ON(SHARED, FLOAT_MOVE, 64), shaderSharedFloat64Atomics),
    FLOAT_ATOMIC(ON(IMAGE, FLOAT_MOVE, 32), shaderImageFloat32Atomics),
    FLOAT_ATOMIC2(ON(BUFFER, FLOAT_ADD, 16), shaderBufferFloat16AtomicAdd),
    FLOAT_ATOMIC(ON(BUFFER, FLOAT_ADD, 32), shaderBufferFloat32AtomicAdd),
    FLOAT_ATOMIC(ON(BUFFER, FLOAT_ADD, 64), shaderBufferFloat64AtomicAdd),
    FLOAT_ATOMIC2(ON(SHARED, FLOAT_ADD, 16), shaderSharedFloat16AtomicAdd),
    FLOAT_ATOMIC(ON(SHARED, FLOAT_ADD, 32), shaderSharedFloat32AtomicAdd),
    FLOAT_ATOMIC(ON(SHARED, FLOAT_ADD, 64), shaderSharedFloat64AtomicAdd),
    FLOAT_ATOMIC(ON(IMAGE, FLOAT_ADD, 32), shaderImageFloat32AtomicAdd),
    FLOAT_ATOMIC2(ON(BUFFER, FLOAT_MIN_MAX, 16), shaderBufferFloat16AtomicMinMax),
    FLOAT_ATOMIC2(ON(BUFFER, FLOAT_MIN_MAX, 32), shaderBufferFloat32AtomicMinMax),
    FLOAT_ATOMIC2(ON(BUFFER, FLOAT_MIN_MAX, 64), shaderBufferFloat64AtomicMinMax),
    FLOAT_ATOMIC2(ON(SHARED, FLOAT_MIN_MAX, 16), shaderSharedFloat16AtomicMinMax),
    FLOAT_ATOMIC2(ON(SHARED, FLOAT_MIN_MAX, 32), shaderSharedFloat32AtomicMinMax),
    FLOAT_ATOMIC2(ON(SHARED, FLOAT_MIN_MAX, 64), shaderSharedFloat64AtomicMinMax),
    FLOAT_ATOMIC2(ON(IMAGE, FLOAT_MIN_MAX, 32), shaderImageFloat32AtomicMinMax),

    // Images, and arrays of descriptors.
    CORE(25, shaderImageGatherExtended), CORE(34, imageCubeArray), CORE(45, imageCubeArray),
    CORE(42, shaderResourceMinLod), CORE(49, shaderStorageImageExtendedFormats),
    CORE(55, shaderStorageImageReadWithoutFormat), SINCE(55, 3),
    CORE(56, shaderStorageImageWriteWithoutFormat), SINCE(56, 3),
    CORE(28, shaderUniformBufferArrayDynamicIndexing), CORE(29, shaderSampledImageArrayDynamicIndexing),
    CORE(30, shaderStorageBufferArrayDynamicIndexing), CORE(31, shaderStorageImageArrayDynamicIndexing),
    WITH(5301, VK_EXT_descriptor_indexing), SINCE(5301, 2), INDEXING(5302, runtimeDescriptorArray),
    INDEXING(5306, shaderUniformBufferArrayNonUniformIndexing), INDEXING(5307, shaderSampledImageArrayNonUniformIndexing),
    INDEXING(5308, shaderStorageBufferArrayNonUniformIndexing), INDEXING(5309, shaderStorageImageArrayNonUniformIndexing),

    // Groups and subgroups.
    EITHER(SM_SPIRV_GROUP_BY_IDS, 3, Maintenance4, MAINTENANCE_4, maintenance4),
    SUBGROUP(61, BASIC_BIT), SUBGROUP(62, VOTE_BIT), SUBGROUP(63, ARITHMETIC_BIT), SUBGROUP(64, BALLOT_BIT),
    SUBGROUP(65, SHUFFLE_BIT), SUBGROUP(66, SHUFFLE_RELATIVE_BIT), SUBGROUP(67, CLUSTERED_BIT),
    SUBGROUP(68, QUAD_BIT), WITH(5297, VK_NV_shader_subgroup_partitioned),
    WITH(4423, VK_EXT_shader_subgroup_ballot), WITH(4431, VK_EXT_shader_subgroup_vote),
    WITH(18, VK_AMD_shader_ballot), WITH(SM_SPIRV_AMD_BALLOT, VK_AMD_shader_ballot),
    EITHER(SM_SPIRV_SUBGROUP_TYPES, 2, ShaderSubgroupExtendedTypes, SHADER_SUBGROUP_EXTENDED_TYPES, shaderSubgroupExtendedTypes),
    NEWER(6026, SM_VK_SUBGROUP_ROTATE, 0, shaderSubgroupRotate), NEWER(6026, SM_VK_VERSION_1_4, 1, shaderSubgroupRotate),
    NEWER(SM_SPIRV_CLUSTERED_ROTATE, SM_VK_SUBGROUP_ROTATE, 1, shaderSubgroupRotateClustered),
    NEWER(SM_SPIRV_CLUSTERED_ROTATE, SM_VK_VERSION_1_4, 2, shaderSubgroupRotateClustered),
    NEWER(SM_SPIRV_RECONVERGENCE, SM_VK_RECONVERGENCE, 0, shaderMaximalReconvergence),
    OWN(SM_SPIRV_UNIFORM_FLOW, ShaderSubgroupUniformControlFlowFeaturesKHR, SHADER_SUBGROUP_UNIFORM_CONTROL_FLOW_FEATURES_KHR, shaderSubgroupUniformControlFlow),
    OWN(5373, ShaderSMBuiltinsFeaturesNV, SHADER_SM_BUILTINS_FEATURES_NV, shaderSMBuiltins),
    WITH(5055, VK_KHR_shader_clock),
    OWN(SM_SPIRV_DEVICE_CLOCK, ShaderClockFeaturesKHR, SHADER_CLOCK_FEATURES_KHR, shaderDeviceClock),

    // Cooperative matrices.
    NEWER(6022, SM_VK_MATRICES, 0, cooperativeMatrix),
    OWN(5357, CooperativeMatrixFeaturesNV, COOPERATIVE_MATRIX_FEATURES_NV, cooperativeMatrix),
    NEWER(4213, SM_VK_FLOAT8, 1, shaderFloat8CooperativeMatrix),
    NEWER(5118, SM_VK_BFLOAT16, 2, shaderBFloat16CooperativeMatrix),
    NEWER(5430, SM_VK_MATRICES_2, 2, cooperativeMatrixReductions),
    NEWER(5431, SM_VK_MATRICES_2, 3, cooperativeMatrixConversions),
    NEWER(5432, SM_VK_MATRICES_2, 4, cooperativeMatrixPerElementOperations),
    NEWER(5433, SM_VK_MATRICES_2, 5, cooperativeMatrixTensorAddressing),
    NEWER(5439, SM_VK_MATRICES_2, 5, cooperativeMatrixTensorAddressing),
    NEWER(5434, SM_VK_MATRICES_2, 6, cooperativeMatrixBlockLoads),
};
// clang-format on

_Static_assert(SM_COUNT(rows) <= sizeof(sm_vk_capabilities), "every row needs a place");

static bool is_set(const void *values, const row *which)
{
    uint32_t word = 0;
    if (values)
        memcpy(&word, (const char *)values + which->offset, sizeof word);
    return word & which->mask;
}

VkPhysicalDeviceFeatures sm_vk_shader_features(const VkPhysicalDeviceFeatures *all)
{
    VkPhysicalDeviceFeatures some = {0};
    for (const row *each = rows; each < rows + SM_COUNT(rows); each++)
        if (each->source == CORE_FEATURE)
            memcpy((char *)&some + each->offset, (const char *)all + each->offset,
                   sizeof(VkBool32));
    return some;
}

static bool holds(const row *which, uint32_t version, const VkDeviceCreateInfo *info,
                  const void *properties)
{
    switch (which->source) {
    case VERSION:
        return VK_API_VERSION_MINOR(version) >= which->type;
    case EXTENSION:
        return info && sm_vk_has_extension(info, which->name);
    case CORE_FEATURE:
        return info && is_set(sm_vk_core_features(info), which);
    case FEATURE:
        return info && is_set(sm_vk_find_in_chain(info->pNext, which->type), which);
    default:
        return is_set(sm_vk_find_in_chain(properties, which->type), which);
    }
}

sm_vk_capabilities sm_vk_capabilities_of(uint32_t version, const VkDeviceCreateInfo *info,
                                         const void *properties)
{
    sm_vk_capabilities found = {0};
    for (size_t i = 0; i < SM_COUNT(rows); i++)
        found.holds[i] = holds(&rows[i], version, info, properties);
    return found;
}

// Only its owner knows what the further extensions of an adopted device allow.
static seam_status check_unknown(const sm_vk_driver *driver, uint32_t need)
{
    static const char remedy[] = "Do without it, or adopt a device that has its extension.";
    if (driver->has.other_extensions)
        return SEAM_OK;
    if (need >= SM_SPIRV_FIRST_USE)
        return sm_fail(SEAM_ERROR_UNSUPPORTED,
                       "the shader has %s that no feature of this device allows. %s",
                       need == SM_SPIRV_OTHER_INSTRUCTIONS ? "an extended instruction set"
                                                           : "an atomic or a float mode, of a type",
                       remedy);
    return sm_fail(SEAM_ERROR_UNSUPPORTED,
                   "the shader declares SPIR-V capability %u, which no feature that is on allows. "
                   "spirv-dis shows its name. %s",
                   need, remedy);
}

seam_status sm_vk_check_need(const sm_vk_driver *driver, uint32_t need)
{
    const row *first = NULL;
    for (size_t i = 0; i < SM_COUNT(rows); i++) {
        if (rows[i].need == need && driver->capabilities.holds[i])
            return SEAM_OK;
        if (rows[i].need == need && !first)
            first = &rows[i];
    }
    if (!first)
        return check_unknown(driver, need);
    bool is_feature = first->source == CORE_FEATURE || first->source == FEATURE;
    return sm_fail(SEAM_ERROR_UNSUPPORTED, "the shader needs %s%s, which %s.",
                   is_feature ? "the feature " : "", first->name,
                   driver->adopted && (is_feature || first->source == EXTENSION)
                       ? "the adopted device's create_info does not turn on"
                       : "this device lacks");
}
