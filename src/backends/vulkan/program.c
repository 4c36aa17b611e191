// Makes a pipeline of a kernel's SPIR-V. A driver need not survive a shader that passes its limits
// or uses a feature that is off, so those are checked first.
#include "backends/vulkan/program.h"

#include "backends/vulkan/driver.h"
#include "base/numbers.h"

#include <stdlib.h>
#include <string.h>

static seam_status check_abilities(const sm_vk_driver *driver, const sm_spirv_shader *shader)
{
    uint32_t vulkan = VK_API_VERSION_MINOR(driver->version);
    uint32_t newest = vulkan >= 3 ? 6 : vulkan == 2 ? 5 : 3;
    if (shader->minor_version > newest)
        return sm_fail(SEAM_ERROR_COMPILE,
                       "the shader is SPIR-V 1.%u, and this device takes up to 1.%u. Compile it "
                       "with --target-env vulkan1.%u.",
                       shader->minor_version, newest, SM_MIN(vulkan, 3));
    for (uint32_t i = 0; i < shader->capability_count; i++) {
        const char *feature = sm_vk_missing_feature(&driver->has, shader->capabilities[i]);
        if (feature)
            return sm_fail(SEAM_ERROR_UNSUPPORTED, "the shader needs the feature %s, which %s.",
                           feature,
                           driver->adopted ? "the adopted device's create_info does not turn on"
                                           : "this device lacks");
    }
    return SEAM_OK;
}

static seam_status check_limit(uint64_t amount, uint64_t limit, const char *what)
{
    if (amount <= limit)
        return SEAM_OK;
    return sm_fail(SEAM_ERROR_LIMIT, "the shader has %llu %s, and this device allows %llu.",
                   (unsigned long long)amount, what, (unsigned long long)limit);
}

static seam_status check_limits(const sm_vk_driver *driver, const sm_vk_program *program)
{
    static const char *const axes[] = {"threads along a group's x", "threads along a group's y",
                                       "threads along a group's z"};
    const sm_facts *facts = &driver->base.facts;
    const sm_spirv_shader *shader = &program->shader;
    uint64_t threads = 1;
    for (int axis = 0; axis < 3; axis++) {
        SM_TRY(check_limit(program->base.group[axis], facts->max_group[axis], axes[axis]));
        threads *= program->base.group[axis];
    }
    SM_TRY(check_limit(threads, facts->max_group_threads, "threads in a group"));
    SM_TRY(check_limit(shader->binding_count, driver->limits.maxPerStageDescriptorStorageBuffers,
                       "buffer bindings"));
    uint32_t images = 0;
    for (uint32_t i = 0; i < shader->binding_count; i++)
        images += shader->bindings[i].is_image;
    SM_TRY(check_limit(images, driver->limits.maxPerStageDescriptorStorageImages, "images"));
    SM_TRY(check_limit(shader->push_size, facts->max_value_bytes, "bytes of push constants"));
    if (shader->local_bytes > facts->max_local_bytes)
        return sm_fail(SEAM_ERROR_LIMIT,
                       "the shader has %llu bytes of shared variables, and this device allows %zu. "
                       "Make %s smaller.",
                       (unsigned long long)shader->local_bytes, facts->max_local_bytes,
                       shader->largest_local);
    return SEAM_OK;
}

// An axis that the shader leaves to a specialisation constant takes the description's size.
static seam_status choose_group(const seam_kernel_desc *desc, sm_vk_program *program)
{
    const sm_spirv_shader *shader = &program->shader;
    bool given = desc->group[0] || desc->group[1] || desc->group[2];
    for (int axis = 0; axis < 3; axis++) {
        uint32_t size = given ? SM_MAX(desc->group[axis], 1) : shader->group[axis];
        if (size != shader->group[axis] && shader->group_ids[axis] == SM_SPIRV_FIXED)
            return sm_fail(SEAM_ERROR_INVALID,
                           "the shader fixes its group at %u x %u x %u, but `group` is %u x %u x "
                           "%u. Leave `group` zero, or declare the size with local_size_x_id.",
                           shader->group[0], shader->group[1], shader->group[2], desc->group[0],
                           desc->group[1], desc->group[2]);
        program->base.group[axis] = size;
    }
    return SEAM_OK;
}

static seam_status create_layouts(const sm_vk_driver *driver, sm_vk_program *program)
{
    uint32_t count = program->shader.binding_count;
    VkDescriptorSetLayoutBinding bindings[SM_MAX_ARGUMENTS];
    for (uint32_t i = 0; i < count; i++)
        bindings[i] = (VkDescriptorSetLayoutBinding){i, sm_vk_descriptor_type(program, i), 1,
                                                     VK_SHADER_STAGE_COMPUTE_BIT, NULL};
    program->pushes_descriptors = count && count <= driver->max_push_descriptors;
    VkDescriptorSetLayoutCreateInfo set = {.sType =
                                               VK_STRUCTURE_TYPE_DESCRIPTOR_SET_LAYOUT_CREATE_INFO,
                                           .bindingCount = count,
                                           .pBindings = bindings};
    if (program->pushes_descriptors)
        set.flags = VK_DESCRIPTOR_SET_LAYOUT_CREATE_PUSH_DESCRIPTOR_BIT_KHR;
    SM_VK_CREATE(&driver->vk, CreateDescriptorSetLayout, program->set_layout, driver->device, &set,
                 NULL);

    program->push_bytes = (uint32_t)sm_round_up(program->shader.push_size, 4);
    VkPushConstantRange range = {VK_SHADER_STAGE_COMPUTE_BIT, 0, program->push_bytes};
    VkPipelineLayoutCreateInfo layout = {.sType = VK_STRUCTURE_TYPE_PIPELINE_LAYOUT_CREATE_INFO,
                                         .setLayoutCount = count != 0,
                                         .pSetLayouts = &program->set_layout,
                                         .pushConstantRangeCount = program->push_bytes != 0,
                                         .pPushConstantRanges = &range};
    SM_VK_CREATE(&driver->vk, CreatePipelineLayout, program->layout, driver->device, &layout, NULL);
    return SEAM_OK;
}

static seam_status create_pipeline(const sm_vk_driver *driver, sm_vk_program *program,
                                   VkShaderModule module, const char *entry)
{
    const uint32_t *ids = program->shader.group_ids;
    VkSpecializationMapEntry constants[3];
    VkSpecializationInfo group = {.pMapEntries = constants,
                                  .dataSize = sizeof program->base.group,
                                  .pData = program->base.group};
    for (uint32_t axis = 0; axis < 3; axis++)
        if (ids[axis] != SM_SPIRV_FIXED)
            constants[group.mapEntryCount++] =
                (VkSpecializationMapEntry){ids[axis], 4 * axis, sizeof(uint32_t)};
    VkComputePipelineCreateInfo info = {
        .sType = VK_STRUCTURE_TYPE_COMPUTE_PIPELINE_CREATE_INFO,
        .stage = {.sType = VK_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_CREATE_INFO,
                  .stage = VK_SHADER_STAGE_COMPUTE_BIT,
                  .module = module,
                  .pName = entry,
                  .pSpecializationInfo = group.mapEntryCount ? &group : NULL},
        .layout = program->layout};
    SM_VK_CREATE(&driver->vk, CreateComputePipelines, program->pipeline, driver->device,
                 VK_NULL_HANDLE, 1, &info, NULL);
    return SEAM_OK;
}

static seam_status build(const sm_vk_driver *driver, const seam_kernel_desc *desc,
                         const uint32_t *words, sm_vk_program *program)
{
    const char *entry = desc->entry;
    SM_TRY(sm_spirv_read(words, desc->spirv_size, &entry, desc->group, &program->shader));
    SM_TRY(check_abilities(driver, &program->shader));
    SM_TRY(choose_group(desc, program));
    SM_TRY(check_limits(driver, program));
    program->base.max_threads = driver->base.facts.max_group_threads;
    for (uint32_t i = 0; i < program->shader.capability_count; i++)
        program->follows_addresses |= program->shader.capabilities[i] == SM_SPIRV_ADDRESSES;
    SM_TRY(create_layouts(driver, program));

    VkShaderModuleCreateInfo info = {.sType = VK_STRUCTURE_TYPE_SHADER_MODULE_CREATE_INFO,
                                     .codeSize = desc->spirv_size,
                                     .pCode = words};
    VkShaderModule module;
    SM_VK_TRY(&driver->vk, CreateShaderModule, driver->device, &info, NULL, &module);
    seam_status status = create_pipeline(driver, program, module, entry);
    driver->vk.DestroyShaderModule(driver->device, module, NULL);
    if (status != SEAM_ERROR_DRIVER)
        return status;
    return sm_fail(SEAM_ERROR_COMPILE, "%s Check the shader with spirv-val.", seam_last_error());
}

seam_status sm_vk_program_create(sm_driver *base, const seam_kernel_desc *desc, sm_program **out)
{
    if (!desc->spirv)
        return sm_fail(SEAM_ERROR_UNSUPPORTED,
                       "the kernel has no code for Vulkan. Set `spirv` and `spirv_size`.");
    sm_vk_program *program = calloc(1, sizeof *program);
    if (!program)
        return sm_fail_memory("a kernel");
    // The caller's bytes need not be aligned for words.
    uint32_t *words = calloc(desc->spirv_size / 4 + 1, sizeof *words);
    seam_status status = words ? build(sm_vk_driver_of(base), desc,
                                       memcpy(words, desc->spirv, desc->spirv_size), program)
                               : sm_fail_memory("a kernel's SPIR-V");
    free(words);
    if (status == SEAM_OK)
        *out = &program->base;
    else
        sm_vk_program_free(base, &program->base);
    return status;
}

void sm_vk_program_free(sm_driver *base, sm_program *program)
{
    const sm_vk_driver *driver = sm_vk_driver_of(base);
    sm_vk_program *own = (sm_vk_program *)program;
    driver->vk.DestroyPipeline(driver->device, own->pipeline, NULL);
    driver->vk.DestroyPipelineLayout(driver->device, own->layout, NULL);
    driver->vk.DestroyDescriptorSetLayout(driver->device, own->set_layout, NULL);
    free(own);
}
