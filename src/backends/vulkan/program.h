// A kernel: its pipeline, and what its shader takes.
#ifndef SM_BACKENDS_VULKAN_PROGRAM_H
#define SM_BACKENDS_VULKAN_PROGRAM_H

#include "backends/vulkan/api.h"
#include "backends/vulkan/spirv.h"

#define SM_VK_MAX_SETS 32

typedef struct sm_vk_module {
    sm_module base;
    VkShaderModule handle;
} sm_vk_module;

typedef struct sm_vk_program {
    sm_program base;
    sm_spirv_shader shader;
    uint32_t set_count;
    uint8_t set_sizes[SM_VK_MAX_SETS]; // in descriptors
    VkDescriptorSetLayout set_layouts[SM_VK_MAX_SETS];
    VkPipelineLayout layout;
    VkPipeline pipeline;
    uint32_t push_bytes;     // in whole words
    bool pushes_descriptors; // of its only set
    bool follows_addresses;
} sm_vk_program;

static inline VkDescriptorType sm_vk_descriptor_type(sm_spirv_resource resource)
{
    static const VkDescriptorType types[] = {
        [SM_SPIRV_STORAGE_BUFFER] = VK_DESCRIPTOR_TYPE_STORAGE_BUFFER,
        [SM_SPIRV_UNIFORM_BLOCK] = VK_DESCRIPTOR_TYPE_UNIFORM_BUFFER,
        [SM_SPIRV_STORAGE_IMAGE] = VK_DESCRIPTOR_TYPE_STORAGE_IMAGE,
        [SM_SPIRV_SAMPLED_IMAGE] = VK_DESCRIPTOR_TYPE_SAMPLED_IMAGE,
        [SM_SPIRV_COMBINED_IMAGE] = VK_DESCRIPTOR_TYPE_COMBINED_IMAGE_SAMPLER,
        [SM_SPIRV_SAMPLER] = VK_DESCRIPTOR_TYPE_SAMPLER};
    return types[resource];
}

sm_code sm_vk_module_code(const seam_kernel_desc *desc);
void sm_vk_module_clear(sm_driver *base, sm_module *module);
seam_status sm_vk_program_create(sm_driver *base, sm_module *module, const seam_kernel_desc *desc,
                                 sm_program **out);
void sm_vk_program_free(sm_driver *base, sm_program *program);

// ---- descriptors.c -----------------------------------------------------------------------------

typedef struct sm_vk_descriptor {
    const sm_spirv_binding *binding;
    const sm_operand *operand;
} sm_vk_descriptor;

// Gives each of the shader's descriptors its operand, in order. False if their numbers disagree.
bool sm_vk_match_descriptors(const sm_launch *launch, sm_vk_descriptor out[SM_MAX_ARGUMENTS]);

void sm_vk_describe_descriptors(const sm_launch *launch, seam_parameter *out);
seam_status sm_vk_check_descriptors(const sm_launch *launch);
uint64_t sm_vk_launch_misfits(sm_driver *base, const sm_launch *launch, size_t *sizes);

// How much to bind of a span that is not empty, if no range may pass `most` bytes.
size_t sm_vk_bound_size(sm_vk_descriptor span, size_t most);

// ---- arguments.c -------------------------------------------------------------------------------

seam_status sm_vk_launch_check(sm_driver *base, const sm_launch *launch);
void sm_vk_launch_describe(sm_driver *base, const sm_launch *launch, const sm_code *code,
                           seam_parameter *out);

// Lays out the values of a launch that fits as the shader's push constants.
void sm_vk_pack_values(const sm_launch *launch, unsigned char out[SM_SPIRV_MAX_PUSH_BYTES]);

#endif
