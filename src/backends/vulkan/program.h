// A kernel: its pipeline, and what its shader takes.
#ifndef SM_BACKENDS_VULKAN_PROGRAM_H
#define SM_BACKENDS_VULKAN_PROGRAM_H

#include "backends/vulkan/api.h"
#include "backends/vulkan/spirv.h"

typedef struct sm_vk_program {
    sm_program base;
    sm_spirv_shader shader;
    VkDescriptorSetLayout set_layout;
    VkPipelineLayout layout;
    VkPipeline pipeline;
    uint32_t push_bytes; // in whole words
    bool pushes_descriptors;
    bool follows_addresses;
} sm_vk_program;

static inline VkDescriptorType sm_vk_descriptor_type(const sm_vk_program *program, uint32_t binding)
{
    return program->shader.bindings[binding].is_image ? VK_DESCRIPTOR_TYPE_STORAGE_IMAGE
                                                      : VK_DESCRIPTOR_TYPE_STORAGE_BUFFER;
}

seam_status sm_vk_program_create(sm_driver *base, const seam_kernel_desc *desc, sm_program **out);
void sm_vk_program_free(sm_driver *base, sm_program *program);

seam_status sm_vk_launch_check(sm_driver *base, const sm_launch *launch);

typedef struct sm_vk_arguments {
    const sm_operand *spans[SM_MAX_ARGUMENTS];     // by binding
    unsigned char values[SM_SPIRV_MAX_PUSH_BYTES]; // as the shader lays them out
} sm_vk_arguments;

// Sorts the operands of a launch that fits into bindings and push constants.
void sm_vk_sort_arguments(const sm_launch *launch, sm_vk_arguments *out);

#endif
