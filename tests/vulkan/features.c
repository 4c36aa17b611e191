// A shader runs if the device has what it needs, and is refused by name if not. The validation
// layer ends the process if one gets through with its feature off.
#include "rig.h"

#define OP_CAPABILITY 17
#define FLOAT_FOUR 0x40800000

static const uint32_t zeroed[] = {
#include "zeroed.spirv"
};
static const uint32_t clustered[] = {
#include "clustered.spirv"
};
static const uint32_t float_add[] = {
#include "float_add.spirv"
};
static const uint32_t float_max[] = {
#include "float_max.spirv"
};

static void runs_or_is_refused(const uint32_t *code, size_t size, bool offered, uint32_t result,
                               const char *missing)
{
    seam_kernel_desc desc = {.entry = "main", .spirv = code, .spirv_size = size, .alignment = 4};
    seam_kernel *kernel;
    if (!offered) {
        assert_refused(seam_kernel_create(device, &desc, &kernel), SEAM_ERROR_UNSUPPORTED, missing);
        return;
    }
    kernel = make_kernel(device, &desc);
    seam_buffer *buffer = make_buffer(device, 4, 0);
    seam_arg arg = seam_writes(seam_all(buffer));
    assert_ok(seam_dispatch(kernel, seam_grid1(4), &arg, 1));
    assert_span(seam_all(buffer), result);
    assert_ok(seam_buffer_release(buffer));
    seam_kernel_release(kernel);
}

#define TYPE(name) VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_##name

static void optional_features_run_or_are_refused(void **state)
{
    (void)state;
    VkPhysicalDeviceShaderAtomicFloat2FeaturesEXT max = {
        .sType = TYPE(SHADER_ATOMIC_FLOAT_2_FEATURES_EXT)};
    VkPhysicalDeviceShaderAtomicFloatFeaturesEXT add = {
        .sType = TYPE(SHADER_ATOMIC_FLOAT_FEATURES_EXT), .pNext = &max};
    VkPhysicalDeviceZeroInitializeWorkgroupMemoryFeatures zero = {
        .sType = TYPE(ZERO_INITIALIZE_WORKGROUP_MEMORY_FEATURES), .pNext = &add};
    VkPhysicalDeviceSubgroupProperties subgroups = {.sType = TYPE(SUBGROUP_PROPERTIES)};
    VkPhysicalDeviceFeatures2 features = {.sType = TYPE(FEATURES_2), .pNext = &zero};
    VkPhysicalDeviceProperties2 properties = {.sType = TYPE(PROPERTIES_2), .pNext = &subgroups};
    if (!on_model("worst")) // which hides every extension
        VK(GetPhysicalDeviceFeatures2)(native.physical_device, &features);
    VK(GetPhysicalDeviceProperties2)(native.physical_device, &properties);

    runs_or_is_refused(zeroed, sizeof zeroed, zero.shaderZeroInitializeWorkgroupMemory, 4,
                       "shaderZeroInitializeWorkgroupMemory");
    runs_or_is_refused(clustered, sizeof clustered,
                       subgroups.supportedOperations & VK_SUBGROUP_FEATURE_CLUSTERED_BIT, 4,
                       "CLUSTERED_BIT");
    runs_or_is_refused(float_add, sizeof float_add, add.shaderBufferFloat32AtomicAdd, FLOAT_FOUR,
                       "tomic");
    runs_or_is_refused(float_max, sizeof float_max, max.shaderSharedFloat32AtomicMinMax, FLOAT_FOUR,
                       "tomic");
}

static seam_status create_declaring(uint32_t capability)
{
    uint32_t words[1024] = {[5] = 2 << 16 | OP_CAPABILITY, capability};
    memcpy(words, add_shader.spirv, 20);
    memcpy(words + 7, (const char *)add_shader.spirv + 20, add_shader.spirv_size - 20);
    seam_kernel_desc desc = {
        .entry = "main", .spirv = words, .spirv_size = add_shader.spirv_size + 8};
    seam_kernel *kernel;
    seam_status status = seam_kernel_create(device, &desc, &kernel);
    seam_kernel_release(kernel);
    return status;
}

static void each_capability_is_checked(void **state)
{
    (void)state;
    assert_refused(create_declaring(4472), SEAM_ERROR_UNSUPPORTED,
                   "capability 4472"); // ray queries
    assert_refused(create_declaring(99999), SEAM_ERROR_UNSUPPORTED, "capability 99999");
    if (!on_model("worst"))
        return;
    assert_refused(create_declaring(6019), SEAM_ERROR_UNSUPPORTED, "shaderIntegerDotProduct");
    assert_refused(create_declaring(6022), SEAM_ERROR_UNSUPPORTED, "cooperativeMatrix");
    assert_refused(create_declaring(6026), SEAM_ERROR_UNSUPPORTED, "shaderSubgroupRotate");
}

int run_feature_tests(void)
{
    const struct CMUnitTest features[] = {
        cmocka_unit_test(optional_features_run_or_are_refused),
        cmocka_unit_test(each_capability_is_checked),
    };
    return cmocka_run_group_tests(features, NULL, NULL);
}
