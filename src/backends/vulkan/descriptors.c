// Matches a launch's spans, images, uniforms and samplers to the descriptors that a shader
// declares.
#include "backends/vulkan/driver.h"
#include "backends/vulkan/image.h"
#include "backends/vulkan/program.h"
#include "base/numbers.h"

#include <stdio.h>

static const sm_spirv_shader *shader_of(const sm_launch *launch)
{
    return &((const sm_vk_program *)launch->program)->shader;
}

// ---- Matching ----------------------------------------------------------------------------------

static size_t list_given(const sm_launch *launch, const sm_operand **given)
{
    size_t count = 0;
    for (size_t i = 0; i < launch->count; i++)
        if (launch->operands[i].kind != SM_OPERAND_VALUE)
            given[count++] = &launch->operands[i];
    return count;
}

// Leaves the samplers out.
static bool match_resources(const sm_launch *launch, sm_vk_descriptor *out)
{
    const sm_spirv_shader *shader = shader_of(launch);
    const sm_operand *given[SM_MAX_ARGUMENTS];
    size_t count = list_given(launch, given), next = 0;
    bool by_position = count > 0 && count == shader->positions;
    if (!by_position && count != shader->descriptor_count - shader->descriptors[SM_SPIRV_SAMPLER])
        return false;
    for (const sm_spirv_binding *each = shader->bindings;
         each < shader->bindings + shader->binding_count; each++) {
        for (uint32_t i = 0; i < each->count; i++, out++) {
            *out = (sm_vk_descriptor){each, NULL};
            if (each->resource != SM_SPIRV_SAMPLER)
                // NOLINTNEXTLINE(clang-analyzer-core.uninitialized.Assign): the counts agree
                out->operand = given[by_position ? each->number : next++];
        }
    }
    return true;
}

// The samplers that are not part of a combined descriptor.
static size_t list_loose(const sm_launch *launch, const sm_vk_descriptor *descriptors,
                         const sm_operand **loose)
{
    size_t count = 0;
    for (size_t i = 0; i < launch->samplers; i++) {
        const sm_operand *sampler = &sm_launch_samplers(launch)[i];
        bool is_combined = false;
        for (uint32_t k = 0; sampler->place.memory && k < shader_of(launch)->descriptor_count; k++)
            is_combined |= descriptors[k].binding->resource == SM_SPIRV_COMBINED_IMAGE &&
                           descriptors[k].operand == &launch->operands[sampler->follows - 1];
        if (!is_combined)
            loose[count++] = sampler;
    }
    return count;
}

bool sm_vk_match_descriptors(const sm_launch *launch, sm_vk_descriptor out[SM_MAX_ARGUMENTS])
{
    const sm_spirv_shader *shader = shader_of(launch);
    if (!match_resources(launch, out))
        return false;
    if (shader->descriptors[SM_SPIRV_SAMPLER] == 0)
        return true;
    const sm_operand *loose[SM_MAX_ARGUMENTS];
    size_t count = list_loose(launch, out, loose), next = 0;
    for (uint32_t i = 0; i < shader->descriptor_count; i++) {
        if (out[i].operand)
            continue;
        if (next == count)
            return false;
        out[i].operand = loose[next++];
    }
    return true;
}

void sm_vk_describe_descriptors(const sm_launch *launch, seam_parameter *out)
{
    sm_vk_descriptor descriptors[SM_MAX_ARGUMENTS];
    if (!match_resources(launch, descriptors))
        return;
    for (uint32_t i = 0; i < shader_of(launch)->descriptor_count; i++) {
        if (!descriptors[i].operand)
            continue;
        const sm_spirv_binding *binding = descriptors[i].binding;
        seam_parameter *parameter = &out[descriptors[i].operand - launch->operands];
        snprintf(parameter->name, sizeof parameter->name, "%s", binding->name);
        if (binding->resource != SM_SPIRV_STORAGE_BUFFER)
            continue;
        parameter->takes = SEAM_TAKES_SPAN;
        parameter->type = binding->element;
    }
}

// ---- Ranges ------------------------------------------------------------------------------------

// The span's size, rounded up to a whole number of the shader's elements.
static size_t whole_size(sm_vk_descriptor span)
{
    size_t size = span.operand->size, head = span.binding->head, stride = span.binding->stride;
    if (size <= head)
        return SM_MIN(sm_round_up(size, SM_MIN(stride, 4)), head);
    size_t rest = (size - head) % stride;
    return rest ? size + stride - rest : size;
}

size_t sm_vk_bound_size(sm_vk_descriptor span, size_t most)
{
    const sm_spirv_binding *binding = span.binding;
    size_t size = span.operand->size;
    if (binding->resource == SM_SPIRV_UNIFORM_BLOCK)
        return sm_round_up(binding->head, 16);
    // The shader's length() comes from the range. A written span that does not end on an element
    // has been given room for the rest of it.
    if (binding->counted && span.operand->writes)
        return SM_MIN(whole_size(span), most);
    // A driver may drop an access that is partly outside the range, so it holds the last element.
    if (binding->counted)
        return SM_MIN(sm_round_up(whole_size(span), binding->counted), most);
    size_t guarded =
        sm_round_up(SM_MAX(size + span.operand->guard, whole_size(span)), binding->widest);
    return SM_MIN(guarded, most);
}

// The bytes that a copy of the span needs, or 0 if it can be bound where it lies.
static size_t copy_size(const sm_vk_driver *driver, sm_vk_descriptor span)
{
    const sm_operand *operand = span.operand;
    if (span.binding->resource == SM_SPIRV_UNIFORM_BLOCK) {
        const sm_vk_memory *memory = sm_vk_memory_of(operand->place.memory);
        bool fits =
            !memory->no_uniforms && (memory->offset + operand->place.offset) %
                                            driver->limits.minUniformBufferOffsetAlignment ==
                                        0;
        return fits ? 0 : operand->size;
    }
    if (span.binding->resource != SM_SPIRV_STORAGE_BUFFER || !operand->writes)
        return 0;
    // A shader writes whole elements, and some drivers round a range up to a word for length().
    size_t reach = sm_round_up(whole_size(span), span.binding->counted ? 4 : 1);
    return reach > operand->size ? reach : 0;
}

uint64_t sm_vk_launch_misfits(sm_driver *base, const sm_launch *launch, size_t *sizes)
{
    sm_vk_descriptor descriptors[SM_MAX_ARGUMENTS];
    uint64_t misfits = 0;
    if (!match_resources(launch, descriptors))
        return 0;
    for (uint32_t i = 0; i < shader_of(launch)->descriptor_count; i++) {
        const sm_operand *operand = descriptors[i].operand;
        if (!operand || operand->kind != SM_OPERAND_MEMORY || operand->size == 0)
            continue;
        size_t index = (size_t)(operand - launch->operands);
        sizes[index] = copy_size(sm_vk_driver_of(base), descriptors[i]);
        misfits |= (uint64_t)(sizes[index] > 0) << index;
    }
    return misfits;
}

// ---- Checking ----------------------------------------------------------------------------------

static seam_status check_sampling(const sm_spirv_binding *binding, const sm_operand *operand,
                                  size_t index)
{
    if (!sm_vk_image_of(operand)->is_sampled)
        return sm_fail(SEAM_ERROR_UNSUPPORTED,
                       "the shader samples argument %zu, whose usage lacks "
                       "VK_IMAGE_USAGE_SAMPLED_BIT.",
                       index);
    if (binding->resource == SM_SPIRV_COMBINED_IMAGE && !operand->is_sampled)
        return sm_fail(SEAM_ERROR_INVALID,
                       "the shader takes argument %zu with a sampler. Pass it with seam_sampled.",
                       index);
    if (operand->is_sampled && (operand->sampling & SM_SAMPLING_UNNORMALIZED) &&
        binding->shape != SM_SHAPE_2D)
        return sm_fail(
            SEAM_ERROR_UNSUPPORTED,
            "argument %zu: Vulkan has SEAM_FILTER_UNNORMALIZED only for plain 2D images. "
            "Use texelFetch, or divide by textureSize.",
            index);
    return SEAM_OK;
}

static seam_status check_image(const sm_spirv_binding *binding, const sm_operand *operand,
                               size_t index)
{
    // SPIR-V has no name for BGRA8, so only a shader that declares no format takes it.
    static const uint8_t declared_as[SM_FORMAT_END] = {
        [SEAM_FORMAT_R8] = 15,  [SEAM_FORMAT_RG8] = 13,  [SEAM_FORMAT_RGBA8] = 4,
        [SEAM_FORMAT_R16F] = 9, [SEAM_FORMAT_RG16F] = 7, [SEAM_FORMAT_RGBA16F] = 2,
        [SEAM_FORMAT_R32F] = 3, [SEAM_FORMAT_RG32F] = 6, [SEAM_FORMAT_RGBA32F] = 1,
        [SEAM_FORMAT_R32U] = 33};
    if (sm_operand_shape(operand) != binding->shape)
        return sm_fail(SEAM_ERROR_INVALID, "the shader takes %s as argument %zu.",
                       sm_shape_name(binding->shape), index);
    const sm_vk_image *image = sm_vk_image_of(operand);
    seam_format format = image->base.desc.format;
    if (binding->image_format && binding->image_format != declared_as[format])
        return sm_fail(SEAM_ERROR_INVALID,
                       "argument %zu is %s, but the shader declares another format: SPIR-V's %u.",
                       index, seam_format_name(format), binding->image_format);
    if (binding->has_integers != (format == SEAM_FORMAT_R32U))
        return sm_fail(SEAM_ERROR_INVALID, "argument %zu is %s, but the shader's image holds %s.",
                       index, seam_format_name(format),
                       binding->has_integers ? "integers" : "floats");
    if (binding->resource != SM_SPIRV_STORAGE_IMAGE)
        return check_sampling(binding, operand, index);
    if (image->base.no_writes)
        return sm_fail(SEAM_ERROR_UNSUPPORTED,
                       "the shader takes argument %zu as a storage image, but %s.", index,
                       image->base.no_writes);
    if (binding->write_only && !operand->writes)
        return sm_fail(SEAM_ERROR_INVALID,
                       "the shader writes argument %zu. Pass it with seam_writes_image.", index);
    return SEAM_OK;
}

static seam_status check_buffer(const sm_spirv_binding *binding, const sm_operand *operand,
                                size_t index)
{
    if (binding->resource == SM_SPIRV_UNIFORM_BLOCK && operand->size < binding->head)
        return sm_fail(SEAM_ERROR_INVALID,
                       "argument %zu has %zu bytes, but the uniform block at binding %u of set %u "
                       "has %u. Lay the struct out as the shader does, padding included.",
                       index, operand->size, binding->number, binding->set, binding->head);
    if (binding->resource == SM_SPIRV_STORAGE_BUFFER && operand->kind == SM_OPERAND_UNIFORM)
        return sm_fail(SEAM_ERROR_INVALID,
                       "argument %zu is a seam_uniform, but binding %u of set %u is a storage "
                       "buffer. Pass a span.",
                       index, binding->number, binding->set);
    if (binding->write_only && !operand->writes)
        return sm_fail(SEAM_ERROR_INVALID,
                       "argument %zu is only read, but the shader declares binding %u "
                       "writeonly. Pass it with seam_writes or seam_overwrites.",
                       index, binding->number);
    return SEAM_OK;
}

static seam_status refuse_count(const sm_launch *launch)
{
    const uint32_t *has = shader_of(launch)->descriptors;
    const sm_operand *given[SM_MAX_ARGUMENTS];
    return sm_fail(SEAM_ERROR_INVALID,
                   "the shader has %u storage buffers, %u uniform blocks and %u images, but the "
                   "arguments hold %zu spans, uniforms and images. Pass one for each, by set and "
                   "then by binding. A uniform block takes a span or seam_uniform.",
                   has[SM_SPIRV_STORAGE_BUFFER], has[SM_SPIRV_UNIFORM_BLOCK],
                   has[SM_SPIRV_STORAGE_IMAGE] + has[SM_SPIRV_SAMPLED_IMAGE] +
                       has[SM_SPIRV_COMBINED_IMAGE],
                   list_given(launch, given));
}

static seam_status check_samplers(const sm_launch *launch, const sm_vk_descriptor *descriptors)
{
    const sm_operand *loose[SM_MAX_ARGUMENTS];
    sm_operand samplers[SM_MAX_ARGUMENTS];
    size_t count = list_loose(launch, descriptors, loose);
    for (size_t i = 0; i < count; i++)
        samplers[i] = *loose[i];
    return sm_samplers_check(count ? samplers : NULL, count,
                             shader_of(launch)->descriptors[SM_SPIRV_SAMPLER]);
}

seam_status sm_vk_check_descriptors(const sm_launch *launch)
{
    sm_vk_descriptor descriptors[SM_MAX_ARGUMENTS];
    if (!match_resources(launch, descriptors))
        return refuse_count(launch);
    for (uint32_t i = 0; i < shader_of(launch)->descriptor_count; i++) {
        // NOLINTNEXTLINE(clang-analyzer-core.uninitialized.Assign): each has been matched
        const sm_spirv_binding *binding = descriptors[i].binding;
        const sm_operand *operand = descriptors[i].operand;
        if (!operand)
            continue;
        size_t index = (size_t)(operand - launch->operands);
        SM_TRY(binding->shape || operand->kind == SM_OPERAND_IMAGE
                   ? check_image(binding, operand, index)
                   : check_buffer(binding, operand, index));
    }
    bool has_samplers =
        launch->samplers > 0 || shader_of(launch)->descriptors[SM_SPIRV_SAMPLER] > 0;
    return has_samplers ? check_samplers(launch, descriptors) : SEAM_OK;
}
