// Records dispatches, copies and fills.
#include "backends/vulkan/commands.h"

#include "backends/vulkan/driver.h"
#include "backends/vulkan/image.h"
#include "backends/vulkan/program.h"
#include "base/numbers.h"

// Drivers have kept the size of one copy or fill in 32 bits.
#define LONGEST_TRANSFER SM_GIB

static sm_vk_touch touch_at(sm_place place, size_t size, bool writes)
{
    const sm_vk_memory *memory = sm_vk_memory_of(place.memory);
    return (sm_vk_touch){{memory->buffer, memory->offset + place.offset, size}, writes};
}

// How much to bind of a span that is not empty, if no range may pass `most` bytes.
static size_t bound_size(const sm_operand *span, const sm_spirv_binding *binding, size_t most)
{
    // The shader's length() comes from the range, so a span that it writes gets no byte more. The
    // range ends on a word, because some drivers round it up to one.
    if (binding->counted && span->writes)
        return SM_MAX(sm_round_down(span->size, SM_MIN(binding->narrowest, 4)), 1);
    // A driver may drop an access that is partly outside the range, so it holds the last element.
    if (binding->counted)
        return sm_round_up(span->size, binding->counted);
    size_t element = SM_MAX(binding->widest, 1);
    size_t guarded = sm_round_up(span->size + span->guard, element);
    return guarded <= most ? guarded : sm_round_up(span->size, element);
}

// A range cannot be empty, and one byte gives a length of 0 for all but bytes.
static sm_vk_touch bound_range(const sm_operand *span, const sm_spirv_binding *binding, size_t most)
{
    sm_memory *memory = span->place.memory;
    if (span->kind == SM_OPERAND_IMAGE)
        return (sm_vk_touch){0}; // it has barriers of its own
    if (span->size == 0)
        return touch_at((sm_place){memory, 0}, 1, span->writes);
    size_t size = bound_size(span, binding, most);
    return touch_at(span->place, SM_MIN(size, memory->size - span->place.offset),
                    span->writes || span->distrusted);
}

static seam_status bind_spans(sm_vk_driver *driver, sm_vk_recording *recording,
                              const sm_vk_program *program, const sm_vk_arguments *arguments,
                              const sm_vk_touch *spans)
{
    const sm_vk_api *vk = &driver->vk;
    uint32_t count = program->shader.binding_count;
    VkDescriptorSet set = VK_NULL_HANDLE;
    if (!program->pushes_descriptors)
        SM_TRY(sm_vk_recording_new_set(driver, recording, program->set_layout, count, &set));

    VkWriteDescriptorSet writes[SM_MAX_ARGUMENTS];
    VkDescriptorImageInfo images[SM_MAX_ARGUMENTS];
    for (uint32_t i = 0; i < count; i++) {
        if (program->shader.bindings[i].is_image)
            images[i] =
                (VkDescriptorImageInfo){.imageView = sm_vk_image_of(arguments->spans[i])->view,
                                        .imageLayout = VK_IMAGE_LAYOUT_GENERAL};
        writes[i] = (VkWriteDescriptorSet){.sType = VK_STRUCTURE_TYPE_WRITE_DESCRIPTOR_SET,
                                           .dstSet = set,
                                           .dstBinding = i,
                                           .descriptorCount = 1,
                                           .descriptorType = sm_vk_descriptor_type(program, i),
                                           .pImageInfo = &images[i],
                                           .pBufferInfo = &spans[i].bytes};
    }
    if (program->pushes_descriptors) {
        vk->CmdPushDescriptorSetKHR(recording->commands, VK_PIPELINE_BIND_POINT_COMPUTE,
                                    program->layout, 0, count, writes);
    } else {
        vk->UpdateDescriptorSets(driver->device, count, writes, 0, NULL);
        vk->CmdBindDescriptorSets(recording->commands, VK_PIPELINE_BIND_POINT_COMPUTE,
                                  program->layout, 0, 1, &set, 0, NULL);
    }
    return SEAM_OK;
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
    sm_vk_arguments arguments;
    sm_vk_sort_arguments(launch, &arguments);
    uint32_t count = program->shader.binding_count;
    sm_vk_touch spans[SM_MAX_ARGUMENTS];
    for (uint32_t i = 0; i < count; i++)
        spans[i] =
            bound_range(arguments.spans[i], &program->shader.bindings[i], base->facts.max_binding);

    sm_vk_lane *lane = &driver->lanes[SM_LANE_WORK];
    SM_TRY(sm_vk_lane_open(driver, lane));
    sm_vk_recording *recording = lane->open;
    if (recording->bound != program->pipeline) {
        vk->CmdBindPipeline(recording->commands, VK_PIPELINE_BIND_POINT_COMPUTE, program->pipeline);
        recording->bound = program->pipeline;
    }
    if (count)
        SM_TRY(bind_spans(driver, recording, program, &arguments, spans));
    if (program->push_bytes)
        vk->CmdPushConstants(recording->commands, program->layout, VK_SHADER_STAGE_COMPUTE_BIT, 0,
                             program->push_bytes, arguments.values);
    sm_vk_order(vk, recording->commands, &lane->hazards, VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT,
                spans, count);
    for_each_image(vk, recording->commands, launch, sm_vk_image_enter);
    // A shader that follows addresses may touch memory that is not among its arguments, and an
    // indirect grid is read at a stage that the lane's own barriers leave out.
    bool untracked = program->follows_addresses || launch->indirect.memory;
    if (untracked)
        sm_vk_full_barrier(vk, recording->commands);
    dispatch(vk, recording->commands, launch);
    if (untracked)
        sm_vk_full_barrier(vk, recording->commands);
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
    for (size_t done = 0; done < size; done += LONGEST_TRANSFER) {
        VkBufferCopy region = {.dstOffset = touches[0].bytes.offset + done,
                               .srcOffset = touches[1].bytes.offset + done,
                               .size = SM_MIN(size - done, LONGEST_TRANSFER)};
        driver->vk.CmdCopyBuffer(lane->open->commands, touches[1].bytes.buffer,
                                 touches[0].bytes.buffer, 1, &region);
    }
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
    for (size_t done = 0; done < size; done += LONGEST_TRANSFER)
        driver->vk.CmdFillBuffer(lane->open->commands, touch.bytes.buffer,
                                 touch.bytes.offset + done, SM_MIN(size - done, LONGEST_TRANSFER),
                                 word);
    return SEAM_OK;
}
