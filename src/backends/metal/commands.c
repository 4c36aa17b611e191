// Encodes launches, copies and fills.
#include "backends/metal/batch.h"
#include "base/error.h"
#include "base/numbers.h"

#include <string.h>

// Longer blits are cut up, so that no driver meets a length beyond 32 bits.
#define LONGEST_BLIT SM_GIB
#define SAMPLER_SLOTS 16

// Metal wants all the bytes of the parameter's type, which MSL pads to at most a multiple of 16.
static void bind_value(id encoder, const sm_operand *operand, size_t slot)
{
    unsigned char padded[SM_METAL_VALUE_BYTES];
    size_t size = sm_round_up(operand->size, 16);
    memset(padded + size - 16, 0, 16);
    memcpy(padded, operand->value, operand->size);
    SM_SEND(encoder, set_bytes, padded, size, slot);
}

static void bind_memory(id encoder, const sm_operand *operand, size_t slot)
{
    SM_SEND(encoder, set_buffer, sm_metal_memory_of(operand->place)->buffer,
            sm_metal_bound_offset(operand), slot);
}

// A buffer that is only reached by its address is neither resident nor tracked until it is named.
static void name_reached(id encoder, const sm_launch *launch)
{
    for (size_t i = launch->count; i < launch->count + launch->reached; i++) {
        const sm_operand *operand = &launch->operands[i];
        bool writes = operand->writes || operand->distrusted;
        NSUInteger usage = MTLResourceUsageRead | (writes ? MTLResourceUsageWrite : 0);
        SM_SEND(encoder, use_resource, sm_metal_memory_of(operand->place)->buffer, usage);
    }
}

static void set_locals(id encoder, const sm_launch *launch, bool clears)
{
    const sm_metal_table *table =
        &((const sm_metal_program *)launch->program)->tables[SM_METAL_LOCALS];
    for (size_t i = 0; i < launch->locals; i++)
        SM_SEND(encoder, set_group_memory,
                clears ? 0 : sm_round_up(sm_launch_locals(launch)[i].size, 16),
                sm_metal_nth_index(table, i));
}

static seam_status set_samplers(sm_metal_driver *metal, sm_metal_batch *batch, id encoder,
                                const sm_launch *launch)
{
    const sm_metal_program *program = (const sm_metal_program *)launch->program;
    const sm_metal_table *table = &program->tables[SM_METAL_SAMPLERS];
    size_t count = program->knows_parameters ? table->count : SAMPLER_SLOTS;
    for (size_t i = 0; i < SM_MIN(count, launch->samplers); i++) {
        id sampler;
        SM_TRY(sm_metal_sampler(metal, sm_launch_samplers(launch)[i].sampling, &sampler));
        SM_TRY(sm_metal_batch_keep(batch, sampler));
        SM_SEND(encoder, set_sampler, sampler, sm_metal_nth_index(table, i));
    }
    return SEAM_OK;
}

static void dispatch(const sm_metal_driver *metal, id encoder, const sm_launch *launch)
{
    MTLSize groups = {launch->groups[0], launch->groups[1], launch->groups[2]};
    MTLSize group = {launch->group[0], launch->group[1], launch->group[2]};
    // The group of an exact grid is one row. Where the GPU cannot cut it, it must divide the grid.
    if (launch->exact && !metal->cuts_groups) {
        while (groups.width % group.width != 0)
            group.width--;
        groups.width /= group.width;
    }
    if (launch->exact && metal->cuts_groups)
        SM_SEND(encoder, dispatch_threads, groups, group);
    else if (launch->indirect.memory)
        SM_SEND(encoder, dispatch_indirect, sm_metal_memory_of(launch->indirect)->buffer,
                launch->indirect.offset, group);
    else
        SM_SEND(encoder, dispatch, groups, group);
}

static const sm_metal_image *image_of(const sm_operand *operand)
{
    return (const sm_metal_image *)operand->place.memory;
}

static bool has_linear_texture(const sm_launch *launch)
{
    for (size_t i = 0; i < launch->count; i++)
        if (launch->operands[i].kind == SM_OPERAND_IMAGE &&
            image_of(&launch->operands[i])->is_linear)
            return true;
    return false;
}

seam_status sm_metal_launch(sm_driver *driver, const sm_launch *launch)
{
    SM_METAL_POOL;
    const sm_metal_program *program = (const sm_metal_program *)launch->program;
    const sm_metal_memory *memories[SM_METAL_BUFFER_SLOTS + 1];
    size_t count = 0;
    if (launch->indirect.memory)
        memories[count++] = sm_metal_memory_of(launch->indirect);
    for (size_t i = 0; i < launch->count + launch->reached; i++)
        if (launch->operands[i].kind == SM_OPERAND_MEMORY)
            memories[count++] = sm_metal_memory_of(launch->operands[i].place);
        else if (launch->operands[i].kind == SM_OPERAND_IMAGE)
            memories[count++] = &image_of(&launch->operands[i])->resource;
    sm_metal_batch *batch;
    id encoder;
    SM_TRY(sm_metal_lane_batch(sm_metal_driver_of(driver), SM_LANE_WORK, &batch));
    SM_TRY(sm_metal_batch_keep(batch, program->pipeline));
    // Within one pass, a texture and the buffer under it need not see each other's writes.
    bool alone = has_linear_texture(launch);
    if (alone) {
        SM_TRY(sm_metal_follow_lane(batch));
        SM_TRY(sm_metal_barrier(batch));
        batch->leads_lane = batch->lane != SM_METAL_EXTERNAL;
    }
    SM_TRY(sm_metal_encoder(batch, SM_METAL_COMPUTE, memories, count, &encoder));

    SM_SEND(encoder, set_pipeline, program->pipeline);
    SM_TRY(set_samplers(sm_metal_driver_of(driver), batch, encoder, launch));
    uint8_t slots[SM_METAL_BUFFER_SLOTS];
    sm_metal_find_slots(launch, slots);
    for (size_t i = 0; i < launch->count; i++) {
        if (launch->operands[i].kind == SM_OPERAND_MEMORY)
            bind_memory(encoder, &launch->operands[i], slots[i]);
        else if (launch->operands[i].kind == SM_OPERAND_IMAGE)
            SM_SEND(encoder, set_texture, image_of(&launch->operands[i])->resource.buffer,
                    slots[i]);
        else
            bind_value(encoder, &launch->operands[i], slots[i]);
    }
    name_reached(encoder, launch);
    // A length stays set for the encoder's later kernels, and would count against their limit.
    set_locals(encoder, launch, false);
    dispatch(sm_metal_driver_of(driver), encoder, launch);
    set_locals(encoder, launch, true);
    return alone ? sm_metal_barrier(batch) : SEAM_OK;
}

static seam_status blit_encoder(sm_driver *driver, sm_lane lane, sm_place to, sm_place from,
                                id *out)
{
    const sm_metal_memory *memories[] = {sm_metal_memory_of(to), sm_metal_memory_of(from)};
    sm_metal_batch *batch;
    SM_TRY(sm_metal_lane_batch(sm_metal_driver_of(driver), lane, &batch));
    return sm_metal_encoder(batch, SM_METAL_BLIT, memories, SM_COUNT(memories), out);
}

// didModifyRange: is no command: it reaches whatever is committed after it, on any queue.
// synchronizeResource: takes no range.
static seam_status reconcile(sm_driver *driver, sm_lane lane, sm_place place, size_t size)
{
    id buffer = sm_metal_memory_of(place)->buffer;
    if (lane == SM_LANE_UP) {
        NSRange range = {place.offset, size};
        SM_SEND(buffer, did_modify, range);
        return SEAM_OK;
    }
    id encoder;
    SM_TRY(blit_encoder(driver, lane, place, place, &encoder));
    SM_SEND(encoder, synchronize, buffer);
    return SEAM_OK;
}

seam_status sm_metal_copy(sm_driver *driver, sm_lane lane, sm_place to, sm_place from, size_t size)
{
    SM_METAL_POOL;
    if (to.memory == from.memory && to.offset == from.offset)
        return reconcile(driver, lane, to, size);
    id encoder;
    SM_TRY(blit_encoder(driver, lane, to, from, &encoder));
    for (size_t done = 0; done < size; done += LONGEST_BLIT)
        SM_SEND(encoder, copy, sm_metal_memory_of(from)->buffer, from.offset + done,
                sm_metal_memory_of(to)->buffer, to.offset + done,
                SM_MIN(size - done, LONGEST_BLIT));
    return SEAM_OK;
}

seam_status sm_metal_fill(sm_driver *driver, sm_place to, size_t size, uint32_t word)
{
    SM_METAL_POOL;
    id encoder;
    SM_TRY(blit_encoder(driver, SM_LANE_WORK, to, to, &encoder));
    for (size_t done = 0; done < size; done += LONGEST_BLIT) {
        NSRange range = {to.offset + done, SM_MIN(size - done, LONGEST_BLIT)};
        SM_SEND(encoder, fill, sm_metal_memory_of(to)->buffer, range, (uint8_t)word);
    }
    return SEAM_OK;
}
