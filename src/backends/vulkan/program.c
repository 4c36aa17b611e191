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
    for (uint32_t i = 0; i < shader->need_count; i++)
        SM_TRY(sm_vk_check_need(driver, shader->needs[i]));
    return SEAM_OK;
}

static seam_status check_limit(uint64_t amount, uint64_t limit, const char *what)
{
    if (amount <= limit)
        return SEAM_OK;
    return sm_fail(SEAM_ERROR_LIMIT, "the shader has %llu %s, and this device allows %llu.",
                   (unsigned long long)amount, what, (unsigned long long)limit);
}

static seam_status check_descriptors(const VkPhysicalDeviceLimits *most,
                                     const sm_spirv_shader *shader)
{
    const uint32_t *has = shader->descriptors;
    uint32_t combined = has[SM_SPIRV_COMBINED_IMAGE];
    SM_TRY(check_limit(has[SM_SPIRV_STORAGE_BUFFER], most->maxPerStageDescriptorStorageBuffers,
                       "buffer bindings"));
    SM_TRY(check_limit(has[SM_SPIRV_UNIFORM_BLOCK], most->maxPerStageDescriptorUniformBuffers,
                       "uniform blocks"));
    SM_TRY(check_limit(has[SM_SPIRV_STORAGE_IMAGE], most->maxPerStageDescriptorStorageImages,
                       "images"));
    SM_TRY(check_limit(has[SM_SPIRV_SAMPLED_IMAGE] + combined,
                       most->maxPerStageDescriptorSampledImages, "sampled images"));
    SM_TRY(check_limit(has[SM_SPIRV_SAMPLER] + combined, most->maxPerStageDescriptorSamplers,
                       "samplers"));
    for (const sm_spirv_binding *each = shader->bindings;
         each < shader->bindings + shader->binding_count; each++) {
        SM_TRY(check_limit((uint64_t)each->set + 1,
                           SM_MIN(most->maxBoundDescriptorSets, SM_VK_MAX_SETS),
                           "descriptor sets"));
        // Drivers keep a table as long as the highest number.
        SM_TRY(check_limit(each->number, UINT16_MAX, "as a binding's number"));
        if (each->resource == SM_SPIRV_UNIFORM_BLOCK)
            SM_TRY(check_limit(each->head, sm_round_down(most->maxUniformBufferRange, 16),
                               "bytes in a uniform block"));
    }
    return SEAM_OK;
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
    SM_TRY(check_descriptors(&driver->limits, shader));
    SM_TRY(check_limit(shader->push_size, facts->max_value_bytes, "bytes of push constants"));
    if (shader->local_bytes > facts->max_local_bytes)
        return sm_fail(SEAM_ERROR_LIMIT,
                       "the shader has %llu bytes of shared variables, and this device allows %zu. "
                       "Make %s smaller.",
                       (unsigned long long)shader->local_bytes, facts->max_local_bytes,
                       shader->largest_local);
    return SEAM_OK;
}

// An axis that the shader leaves to a constant has taken the description's size, unless that
// constant is given too.
static seam_status choose_group(const seam_kernel_desc *desc, sm_vk_program *program)
{
    const sm_spirv_shader *shader = &program->shader;
    bool given = desc->group[0] || desc->group[1] || desc->group[2];
    for (int axis = 0; axis < 3; axis++) {
        uint32_t size = given ? SM_MAX(desc->group[axis], 1) : shader->group[axis];
        if (size != shader->group[axis])
            return sm_fail(SEAM_ERROR_INVALID,
                           "the shader and its constants fix its group at %u x %u x %u, but "
                           "`group` is %u x %u x "
                           "%u. Leave `group` zero, or declare the size with local_size_x_id.",
                           shader->group[0], shader->group[1], shader->group[2], desc->group[0],
                           desc->group[1], desc->group[2]);
        program->base.group[axis] = size;
    }
    return SEAM_OK;
}

static seam_status create_set_layout(const sm_vk_driver *driver, sm_vk_program *program,
                                     uint32_t set)
{
    const sm_spirv_shader *shader = &program->shader;
    VkDescriptorSetLayoutBinding bindings[SM_MAX_ARGUMENTS];
    VkDescriptorSetLayoutCreateInfo info = {
        .sType = VK_STRUCTURE_TYPE_DESCRIPTOR_SET_LAYOUT_CREATE_INFO, .pBindings = bindings};
    for (const sm_spirv_binding *each = shader->bindings;
         each < shader->bindings + shader->binding_count; each++) {
        if (each->set != set)
            continue;
        bindings[info.bindingCount++] =
            (VkDescriptorSetLayoutBinding){each->number, sm_vk_descriptor_type(each->resource),
                                           each->count, VK_SHADER_STAGE_COMPUTE_BIT, NULL};
        program->set_sizes[set] += (uint8_t)each->count;
    }
    if (program->pushes_descriptors)
        info.flags = VK_DESCRIPTOR_SET_LAYOUT_CREATE_PUSH_DESCRIPTOR_BIT_KHR;
    SM_VK_CREATE(&driver->vk, CreateDescriptorSetLayout, program->set_layouts[set], driver->device,
                 &info, NULL);
    return SEAM_OK;
}

static seam_status create_layouts(const sm_vk_driver *driver, sm_vk_program *program)
{
    const sm_spirv_shader *shader = &program->shader;
    program->set_count =
        shader->binding_count ? shader->bindings[shader->binding_count - 1].set + 1 : 0;
    // Lavapipe 22.3 mixes up the elements of an array that is pushed.
    program->pushes_descriptors = program->set_count == 1 &&
                                  shader->descriptor_count == shader->binding_count &&
                                  shader->descriptor_count <= driver->max_push_descriptors;
    for (uint32_t set = 0; set < program->set_count; set++)
        SM_TRY(create_set_layout(driver, program, set));

    program->push_bytes = (uint32_t)sm_round_up(program->shader.push_size, 4);
    VkPushConstantRange range = {VK_SHADER_STAGE_COMPUTE_BIT, 0, program->push_bytes};
    VkPipelineLayoutCreateInfo layout = {.sType = VK_STRUCTURE_TYPE_PIPELINE_LAYOUT_CREATE_INFO,
                                         .setLayoutCount = program->set_count,
                                         .pSetLayouts = program->set_layouts,
                                         .pushConstantRangeCount = program->push_bytes != 0,
                                         .pPushConstantRanges = &range};
    SM_VK_CREATE(&driver->vk, CreatePipelineLayout, program->layout, driver->device, &layout, NULL);
    return SEAM_OK;
}

// The request has room for three more values, and `entries` for them all.
static VkSpecializationInfo specialize(const sm_vk_program *program, sm_spirv_request *request,
                                       VkSpecializationMapEntry *entries)
{
    sm_spirv_value *values = request->values;
    for (int axis = 0; axis < 3; axis++) {
        uint32_t id = program->shader.group_ids[axis];
        bool is_set = id == SM_SPIRV_FIXED;
        for (size_t i = 0; i < request->value_count; i++)
            is_set |= values[i].id == id;
        if (!is_set)
            values[request->value_count++] = (sm_spirv_value){id, 4, program->base.group[axis], 4};
    }
    VkSpecializationInfo info = {
        .pMapEntries = entries, .dataSize = request->value_count * sizeof *values, .pData = values};
    for (size_t i = 0; i < request->value_count; i++)
        if (values[i].width > 0)
            entries[info.mapEntryCount++] = (VkSpecializationMapEntry){
                values[i].id, (uint32_t)(i * sizeof *values + offsetof(sm_spirv_value, bytes)),
                values[i].width};
    return info;
}

static seam_status create_pipeline(const sm_vk_driver *driver, sm_vk_program *program,
                                   VkShaderModule module, const char *entry,
                                   VkSpecializationInfo constants)
{
    VkComputePipelineCreateInfo info = {
        .sType = VK_STRUCTURE_TYPE_COMPUTE_PIPELINE_CREATE_INFO,
        .stage = {.sType = VK_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_CREATE_INFO,
                  .stage = VK_SHADER_STAGE_COMPUTE_BIT,
                  .module = module,
                  .pName = entry,
                  .pSpecializationInfo = constants.mapEntryCount ? &constants : NULL},
        .layout = program->layout};
    SM_VK_CREATE(&driver->vk, CreateComputePipelines, program->pipeline, driver->device,
                 VK_NULL_HANDLE, 1, &info, NULL);
    return SEAM_OK;
}

static seam_status create_handle(const sm_vk_driver *driver, const uint32_t *words, size_t size,
                                 sm_vk_module *module)
{
    VkShaderModuleCreateInfo info = {
        .sType = VK_STRUCTURE_TYPE_SHADER_MODULE_CREATE_INFO, .codeSize = size, .pCode = words};
    SM_VK_CREATE(&driver->vk, CreateShaderModule, module->handle, driver->device, &info, NULL);
    return SEAM_OK;
}

static seam_status create_module(const sm_vk_driver *driver, const uint32_t *words, size_t size,
                                 sm_vk_module *module)
{
    if (module->handle)
        return SEAM_OK;
    uint32_t *expanded = NULL;
    if (!driver->has.negative_remainders)
        SM_TRY(sm_spirv_expand_remainders(words, &size, &expanded));
    seam_status status = create_handle(driver, expanded ? expanded : words, size, module);
    free(expanded);
    return status;
}

// What a build needs for as long as it runs.
typedef struct workspace {
    uint32_t *words; // the caller's bytes need not be aligned for them
    sm_spirv_value *values;
    VkSpecializationMapEntry *entries;
} workspace;

static seam_status build(const sm_vk_driver *driver, sm_vk_module *module,
                         const seam_kernel_desc *desc, workspace room, sm_vk_program *program)
{
    memcpy(room.words, desc->spirv, desc->spirv_size);
    for (size_t i = 0; i < desc->constant_count; i++) {
        const seam_constant *given = &desc->constants[i];
        room.values[i] = (sm_spirv_value){.id = given->id, .size = given->size};
        memcpy(&room.values[i].bytes, given->data, SM_MIN(given->size, sizeof(uint64_t)));
    }
    sm_spirv_request request = {desc->entry,
                                {desc->group[0], desc->group[1], desc->group[2]},
                                room.values,
                                desc->constant_count};
    SM_TRY(sm_spirv_read(room.words, desc->spirv_size, &request, &program->shader));
    SM_TRY(check_abilities(driver, &program->shader));
    SM_TRY(choose_group(desc, program));
    SM_TRY(check_limits(driver, program));
    program->base.max_threads = driver->base.facts.max_group_threads;
    program->base.local_bytes = program->shader.local_bytes;
    program->follows_addresses = sm_spirv_needs(&program->shader, SM_SPIRV_ADDRESSES);
    SM_TRY(create_layouts(driver, program));

    sm_mutex_lock(&module->base.lock);
    seam_status status = create_module(driver, room.words, desc->spirv_size, module);
    sm_mutex_unlock(&module->base.lock);
    SM_TRY(status);
    status = create_pipeline(driver, program, module->handle, request.entry,
                             specialize(program, &request, room.entries));
    if (status != SEAM_ERROR_DRIVER)
        return status;
    return sm_fail(SEAM_ERROR_COMPILE, "%s Check the shader with spirv-val.", seam_last_error());
}

sm_code sm_vk_module_code(const seam_kernel_desc *desc)
{
    return (sm_code){.binary = desc->spirv, .binary_size = desc->spirv_size};
}

void sm_vk_module_clear(sm_driver *base, sm_module *module)
{
    const sm_vk_driver *driver = sm_vk_driver_of(base);
    driver->vk.DestroyShaderModule(driver->device, ((sm_vk_module *)module)->handle, NULL);
}

seam_status sm_vk_program_create(sm_driver *base, sm_module *module, const seam_kernel_desc *desc,
                                 sm_program **out)
{
    if (!desc->spirv)
        return sm_fail(SEAM_ERROR_UNSUPPORTED,
                       "the kernel has no code for Vulkan. Set `spirv` and `spirv_size`.");
    sm_vk_program *program = calloc(1, sizeof *program);
    if (!program)
        return sm_fail_memory("a kernel");
    workspace room = {calloc(desc->spirv_size / 4 + 1, sizeof *room.words),
                      calloc(desc->constant_count + 3, sizeof *room.values),
                      calloc(desc->constant_count + 3, sizeof *room.entries)};
    seam_status status =
        room.words && room.values && room.entries
            ? build(sm_vk_driver_of(base), (sm_vk_module *)module, desc, room, program)
            : sm_fail_memory("a kernel's SPIR-V");
    free(room.words);
    free(room.values);
    free(room.entries);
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
    for (uint32_t set = 0; set < own->set_count; set++)
        driver->vk.DestroyDescriptorSetLayout(driver->device, own->set_layouts[set], NULL);
    free(own);
}
