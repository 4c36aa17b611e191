// Hands commands to the back end or to a command list.
#include "queue/encoder.h"

#include "base/numbers.h"
#include "kernels/builtin.h"

static seam_status hand_over(sm_driver *driver, sm_lane lane, const sm_command *command)
{
    switch (command->kind) {
    case SM_COMMAND_LAUNCH:
        return driver->api->launch(driver, &command->launch);
    case SM_COMMAND_COPY:
        return driver->api->copy(driver, lane, command->to, command->from, command->size);
    case SM_COMMAND_FILL:
        return driver->api->fill(driver, command->to, command->size, command->word);
    default:
        return driver->api->images->copy(driver, command->texels);
    }
}

seam_status sm_encode(sm_encoder *encoder, const sm_command *command)
{
    sm_driver *driver = encoder->timeline->driver;
    if (encoder->rehearses)
        return command->kind == SM_COMMAND_LAUNCH && driver->api->launch_check
                   ? driver->api->launch_check(driver, &command->launch)
                   : SEAM_OK;
    if (encoder->list)
        return sm_command_list_add(encoder->list, command);
    return sm_timeline_command(encoder->timeline, encoder->lane,
                               hand_over(driver, encoder->lane, command));
}

seam_status sm_encode_builtin(sm_encoder *encoder, const seam_kernel_desc *desc, seam_grid groups,
                              const sm_operand *operands, size_t count)
{
    sm_command command = {.kind = SM_COMMAND_LAUNCH,
                          .is_check = encoder->is_checking,
                          .launch = {.group = {desc->group[0], 1, 1},
                                     .groups = {groups.x, groups.y, groups.z},
                                     .operands = operands,
                                     .count = count}};
    SM_TRY(sm_builtin_get(encoder->builtins, encoder->timeline, desc, &command.launch.program));
    return encoder->rehearses ? SEAM_OK : sm_encode(encoder, &command);
}

seam_status sm_encode_fill(sm_encoder *encoder, sm_place to, size_t size, uint32_t word)
{
    return sm_encode(encoder,
                     &(sm_command){.kind = SM_COMMAND_FILL, .to = to, .size = size, .word = word});
}

// ---- Bindings ----------------------------------------------------------------------------------

static size_t binding_alignment(const sm_facts *facts)
{
    return SM_MAX(facts->binding_alignment, 16);
}

size_t sm_builtin_reach(const sm_facts *facts)
{
    size_t room = facts->max_binding - 2 * binding_alignment(facts);
    return sm_round_down(SM_MIN(room, SM_GIB), 16);
}

sm_operand sm_builtin_bind(const sm_facts *facts, sm_place place, size_t size, bool writes,
                           uint32_t *lead)
{
    sm_memory *memory = place.memory;
    size_t start = memory->no_offsets ? 0 : sm_round_down(place.offset, binding_alignment(facts));
    size_t end = SM_MIN(sm_round_up(place.offset + size, 16), memory->size);
    *lead = (uint32_t)(place.offset - start);
    return sm_memory_operand((sm_place){memory, start}, end - start, writes);
}

// ---- Copies ------------------------------------------------------------------------------------

static seam_status move(sm_encoder *encoder, sm_place to, sm_place from, size_t size)
{
    const sm_facts *facts = &encoder->timeline->driver->facts;
    if (sm_builtin_misses(to, size) || sm_builtin_misses(from, size))
        return sm_fail(SEAM_ERROR_LIMIT,
                       "this driver binds this memory only at its start, so a kernel can copy only "
                       "within its first 2 GiB. Use smaller buffers.");
    size_t group_bytes = 16 * (size_t)sm_move_kernel.group[0];
    uint64_t grid_bytes = SM_MIN(facts->max_groups[0], 65535) * group_bytes;
    size_t step = (size_t)SM_MIN(grid_bytes, sm_builtin_reach(facts));
    for (size_t done = 0; done < size; done += step) {
        sm_move_values values = {.size = (uint32_t)SM_MIN(step, size - done)};
        sm_operand operands[] = {
            sm_builtin_bind(facts, (sm_place){to.memory, to.offset + done}, values.size, true,
                            &values.to_offset),
            sm_builtin_bind(facts, (sm_place){from.memory, from.offset + done}, values.size, false,
                            &values.from_offset),
            sm_value_operand(&values, sizeof values),
        };
        seam_grid groups = {sm_divide_up(values.size, group_bytes), 1, 1};
        seam_status status = sm_encode_builtin(encoder, &sm_move_kernel, groups, operands, 3);
        if (status != SEAM_OK) {
            encoder->has_written |= done > 0; // half a copy
            return status;
        }
    }
    return SEAM_OK;
}

seam_status sm_encode_copy(sm_encoder *encoder, sm_place to, sm_place from, size_t size)
{
    size_t alignment = encoder->timeline->driver->facts.copy_alignment;
    if (!sm_is_aligned(to.offset | from.offset | size, alignment) || to.memory->kernels_only ||
        from.memory->kernels_only)
        return move(encoder, to, from, size);
    return sm_encode(encoder,
                     &(sm_command){.kind = SM_COMMAND_COPY, .to = to, .from = from, .size = size});
}
