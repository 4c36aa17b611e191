// Records dispatches, copies and fills.
#include "backends/vulkan/commands.h"

#include "backends/vulkan/driver.h"
#include "backends/vulkan/image.h"
#include "backends/vulkan/program.h"
#include "base/numbers.h"

#include <string.h>

// Drivers have kept the size of one copy or fill in 32 bits.
#define LONGEST_TRANSFER SM_GIB

static sm_vk_touch touch_at(sm_place place, size_t size, bool writes)
{
    const sm_vk_memory *memory = sm_vk_memory_of(place.memory);
    return (sm_vk_touch){{memory->buffer, memory->offset + place.offset, size}, writes};
}

// A range cannot be empty, and one byte gives a length of 0 for all but bytes.
static sm_vk_touch bound_range(sm_vk_descriptor descriptor, size_t most)
{
    const sm_operand *span = descriptor.operand;
    sm_memory *memory = span->place.memory;
    if (descriptor.binding->resource > SM_SPIRV_UNIFORM_BLOCK)
        return (sm_vk_touch){0}; // an image has barriers of its own
    if (span->size == 0)
        return touch_at((sm_place){memory, 0}, 1, span->writes);
    size_t size = sm_vk_bound_size(descriptor, most);
    return touch_at(span->place, SM_MIN(size, memory->size - span->place.offset),
                    span->writes || span->distrusted);
}

// The value travels in the command buffer, which takes only whole words.
static void send_uniform(const sm_vk_api *vk, sm_vk_lane *lane, const sm_operand *uniform)
{
    size_t whole = sm_round_down(uniform->size, 4);
    sm_vk_touch to = touch_at(uniform->place, sm_round_up(uniform->size, 4), true);
    VkCommandBuffer commands = lane->open->commands;
    sm_vk_order(vk, commands, &lane->hazards, VK_PIPELINE_STAGE_TRANSFER_BIT, &to, 1);
    uint32_t last = 0;
    memcpy(&last, (const char *)uniform->value + whole, uniform->size - whole);
    if (whole > 0)
        vk->CmdUpdateBuffer(commands, to.bytes.buffer, to.bytes.offset, whole, uniform->value);
    if (whole < uniform->size)
        vk->CmdUpdateBuffer(commands, to.bytes.buffer, to.bytes.offset + whole, 4, &last);
}

static seam_status describe_image(sm_vk_driver *driver, sm_vk_descriptor descriptor,
                                  VkDescriptorImageInfo *out)
{
    const sm_vk_image *image = sm_vk_image_of(descriptor.operand);
    *out = (VkDescriptorImageInfo){.imageLayout = VK_IMAGE_LAYOUT_GENERAL};
    if (descriptor.binding->resource != SM_SPIRV_SAMPLER)
        out->imageView = image->view;
    if (descriptor.binding->resource < SM_SPIRV_COMBINED_IMAGE)
        return SEAM_OK;
    bool has_integers = image && image->base.desc.format == SEAM_FORMAT_R32U;
    return sm_vk_sampler(driver, descriptor.operand->sampling, has_integers, &out->sampler);
}

static seam_status bind_descriptors(sm_vk_driver *driver, sm_vk_recording *recording,
                                    const sm_vk_program *program,
                                    const sm_vk_descriptor *descriptors, const sm_vk_touch *spans)
{
    const sm_vk_api *vk = &driver->vk;
    VkDescriptorSet sets[SM_VK_MAX_SETS];
    sets[0] = VK_NULL_HANDLE;
    for (uint32_t set = 0; set < program->set_count && !program->pushes_descriptors; set++)
        SM_TRY(sm_vk_recording_new_set(driver, recording, program->set_layouts[set],
                                       program->set_sizes[set], &sets[set]));

    uint32_t count = program->shader.descriptor_count;
    VkWriteDescriptorSet writes[SM_MAX_ARGUMENTS];
    VkDescriptorImageInfo images[SM_MAX_ARGUMENTS];
    for (uint32_t i = 0, element = 0; i < count; i++) {
        const sm_spirv_binding *binding = descriptors[i].binding;
        element = i > 0 && binding == descriptors[i - 1].binding ? element + 1 : 0;
        if (binding->resource > SM_SPIRV_UNIFORM_BLOCK)
            SM_TRY(describe_image(driver, descriptors[i], &images[i]));
        writes[i] =
            (VkWriteDescriptorSet){.sType = VK_STRUCTURE_TYPE_WRITE_DESCRIPTOR_SET,
                                   .dstSet = sets[binding->set],
                                   .dstBinding = binding->number,
                                   .dstArrayElement = element,
                                   .descriptorCount = 1,
                                   .descriptorType = sm_vk_descriptor_type(binding->resource),
                                   .pImageInfo = &images[i],
                                   .pBufferInfo = &spans[i].bytes};
    }
    if (program->pushes_descriptors) {
        vk->CmdPushDescriptorSetKHR(recording->commands, VK_PIPELINE_BIND_POINT_COMPUTE,
                                    program->layout, 0, count, writes);
    } else {
        vk->UpdateDescriptorSets(driver->device, count, writes, 0, NULL);
        vk->CmdBindDescriptorSets(recording->commands, VK_PIPELINE_BIND_POINT_COMPUTE,
                                  program->layout, 0, program->set_count, sets, 0, NULL);
    }
    return SEAM_OK;
}

// The steps of a solver bind the same ranges again and again.
static bool are_bound(const sm_vk_recording *recording, const sm_vk_touch *spans, uint32_t count)
{
    bool same = recording->bound_count == count;
    for (uint32_t i = 0; i < count && same; i++)
        same = memcmp(&recording->bound_ranges[i], &spans[i].bytes, sizeof spans->bytes) == 0;
    return same;
}

static void dispatch(const sm_vk_api *vk, VkCommandBuffer commands, const sm_launch *launch)
{
    if (launch->indirect.memory) {
        VkDescriptorBufferInfo groups = touch_at(launch->indirect, 12, false).bytes;
        vk->CmdDispatchIndirect(commands, groups.buffer, groups.offset);
    } else {
        vk->CmdDispatch(commands, (uint32_t)launch->groups[0], (uint32_t)launch->groups[1],
                        (uint32_t)launch->groups[2]);
    }
}

// Does `step` once for each image of a launch, however often it is an argument.
static void for_each_image(const sm_vk_api *vk, VkCommandBuffer commands, const sm_launch *launch,
                           void (*step)(const sm_vk_api *, VkCommandBuffer, const sm_vk_image *))
{
    const sm_operand *operands = launch->operands;
    for (size_t i = 0; i < launch->count; i++) {
        bool first = operands[i].kind == SM_OPERAND_IMAGE;
        for (size_t j = 0; j < i && first; j++)
            first = operands[j].place.memory != operands[i].place.memory;
        if (first)
            step(vk, commands, sm_vk_image_of(&operands[i]));
    }
}

seam_status sm_vk_launch(sm_driver *base, const sm_launch *launch)
{
    sm_vk_driver *driver = sm_vk_driver_of(base);
    const sm_vk_api *vk = &driver->vk;
    const sm_vk_program *program = (const sm_vk_program *)launch->program;
    sm_vk_descriptor descriptors[SM_MAX_ARGUMENTS];
    if (!sm_vk_match_descriptors(launch, descriptors))
        return sm_vk_check_descriptors(launch);
    uint32_t count = program->shader.descriptor_count;
    sm_vk_touch spans[SM_MAX_ARGUMENTS];
    for (uint32_t i = 0; i < count; i++)
        spans[i] = bound_range(descriptors[i], base->facts.max_binding);

    sm_vk_lane *lane = &driver->lanes[SM_LANE_WORK];
    SM_TRY(sm_vk_lane_open(driver, lane));
    sm_vk_recording *recording = lane->open;
    if (recording->bound != program->pipeline) {
        vk->CmdBindPipeline(recording->commands, VK_PIPELINE_BIND_POINT_COMPUTE, program->pipeline);
        recording->bound = program->pipeline;
        recording->bound_count = 0;
    }
    const sm_spirv_shader *shader = &program->shader;
    bool has_images = count > shader->descriptors[SM_SPIRV_STORAGE_BUFFER] +
                                  shader->descriptors[SM_SPIRV_UNIFORM_BLOCK];
    if (!are_bound(recording, spans, count)) {
        recording->bound_count = 0;
        SM_TRY(bind_descriptors(driver, recording, program, descriptors, spans));
        if (!has_images && count <= SM_COUNT(recording->bound_ranges))
            for (; recording->bound_count < count; recording->bound_count++)
                recording->bound_ranges[recording->bound_count] =
                    spans[recording->bound_count].bytes;
    }
    if (program->push_bytes) {
        unsigned char values[SM_SPIRV_MAX_PUSH_BYTES];
        sm_vk_pack_values(launch, values);
        vk->CmdPushConstants(recording->commands, program->layout, VK_SHADER_STAGE_COMPUTE_BIT, 0,
                             program->push_bytes, values);
    }
    for (uint32_t i = 0; i < count; i++)
        if (descriptors[i].operand->kind == SM_OPERAND_UNIFORM)
            send_uniform(vk, lane, descriptors[i].operand);
    sm_vk_order(vk, recording->commands, &lane->hazards, VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT,
                spans, count);
    if (has_images)
        for_each_image(vk, recording->commands, launch, sm_vk_image_enter);
    // A shader that follows addresses may touch memory that is not among its arguments, and an
    // indirect grid is read at a stage that the lane's own barriers leave out.
    bool untracked = program->follows_addresses || launch->indirect.memory;
    if (untracked)
        sm_vk_full_barrier(vk, recording->commands);
    sm_vk_foreign foreign;
    sm_vk_foreign_of_operands(&foreign, launch->operands, launch->count + launch->reached);
    sm_vk_acquire(driver, recording->commands, &foreign);
    dispatch(vk, recording->commands, launch);
    sm_vk_release(driver, recording->commands, &foreign);
    if (untracked)
        sm_vk_full_barrier(vk, recording->commands);
    if (has_images)
        for_each_image(vk, recording->commands, launch, sm_vk_image_leave);
    return SEAM_OK;
}

seam_status sm_vk_copy(sm_driver *base, sm_lane which, sm_place to, sm_place from, size_t size)
{
    sm_vk_driver *driver = sm_vk_driver_of(base);
    sm_vk_lane *lane = &driver->lanes[which];
    SM_TRY(sm_vk_lane_open(driver, lane));
    sm_vk_touch touches[] = {touch_at(to, size, true), touch_at(from, size, false)};
    sm_vk_order(&driver->vk, lane->open->commands, &lane->hazards, VK_PIPELINE_STAGE_TRANSFER_BIT,
                touches, SM_COUNT(touches));
    sm_vk_foreign foreign;
    sm_vk_foreign_of_memory(&foreign, to.memory, from.memory);
    sm_vk_acquire(driver, lane->open->commands, &foreign);
    for (size_t done = 0; done < size; done += LONGEST_TRANSFER) {
        VkBufferCopy region = {.dstOffset = touches[0].bytes.offset + done,
                               .srcOffset = touches[1].bytes.offset + done,
                               .size = SM_MIN(size - done, LONGEST_TRANSFER)};
        driver->vk.CmdCopyBuffer(lane->open->commands, touches[1].bytes.buffer,
                                 touches[0].bytes.buffer, 1, &region);
    }
    sm_vk_release(driver, lane->open->commands, &foreign);
    return SEAM_OK;
}

seam_status sm_vk_fill(sm_driver *base, sm_place to, size_t size, uint32_t word)
{
    sm_vk_driver *driver = sm_vk_driver_of(base);
    sm_vk_lane *lane = &driver->lanes[SM_LANE_WORK];
    SM_TRY(sm_vk_lane_open(driver, lane));
    sm_vk_touch touch = touch_at(to, size, true);
    sm_vk_order(&driver->vk, lane->open->commands, &lane->hazards, VK_PIPELINE_STAGE_TRANSFER_BIT,
                &touch, 1);
    sm_vk_foreign foreign;
    sm_vk_foreign_of_memory(&foreign, to.memory, NULL);
    sm_vk_acquire(driver, lane->open->commands, &foreign);
    for (size_t done = 0; done < size; done += LONGEST_TRANSFER)
        driver->vk.CmdFillBuffer(lane->open->commands, touch.bytes.buffer,
                                 touch.bytes.offset + done, SM_MIN(size - done, LONGEST_TRANSFER),
                                 word);
    sm_vk_release(driver, lane->open->commands, &foreign);
    return SEAM_OK;
}
