// Matches a launch's values to the push constants that a shader declares.
#include "backends/vulkan/program.h"
#include "base/numbers.h"

#include <stdio.h>
#include <string.h>

// ---- Values ------------------------------------------------------------------------------------

// How far the values have filled the push constants.
typedef struct cursor {
    size_t end;
    const sm_spirv_member *member, *stop; // the first that is not full, and the end of the list
} cursor;

static cursor start_of(const sm_spirv_shader *shader)
{
    return (cursor){0, shader->members, shader->members + shader->member_count};
}

static size_t end_of(const sm_spirv_member *member)
{
    return (size_t)member->offset + member->size;
}

// Gives a value's offset, and moves past it. Its size cannot tell a vec4 from four floats, so it
// starts at the next member. Inside a vector or an array it is aligned like a scalar.
static size_t place_value(cursor *at, size_t size)
{
    size_t offset = at->member->offset;
    if (at->end > offset)
        offset = sm_round_up(at->end, SM_MIN(size & (~size + 1), at->member->widest));
    at->end = offset + size;
    while (at->member < at->stop && end_of(at->member) <= at->end)
        at->member++;
    return offset;
}

// The last of the members, from `first` on, that a value ending at `at` reaches.
static const sm_spirv_member *last_reached(const sm_spirv_member *first, const cursor *at)
{
    const sm_spirv_member *last = first;
    while (last + 1 < at->stop && last[1].offset < at->end)
        last++;
    return last;
}

// A value is whole scalars of one member, or one member, or a struct of several. Only a struct may
// end in any padding: after one scalar, that would be a double given for a float.
static bool fits(const sm_spirv_shader *shader, const sm_spirv_member *first, size_t offset,
                 const cursor *at)
{
    size_t size = at->end - offset;
    if (at->end <= end_of(first))
        return sm_is_aligned(size, first->narrowest);
    const sm_spirv_member *last = last_reached(first, at);
    if (offset != first->offset || at->end < end_of(last))
        return false;
    if (last == first)
        return size == first->padded_size;
    return at->end <= sm_round_up(shader->push_size, shader->push_alignment);
}

static seam_status refuse_size(size_t index, size_t size, const sm_spirv_member *first,
                               const sm_spirv_member *last)
{
    if (first == last)
        return sm_fail(SEAM_ERROR_INVALID,
                       "argument %zu has %zu bytes, but the push constant %s has %u. Pass a value "
                       "of the shader's type.",
                       index, size, first->name, first->size);
    return sm_fail(SEAM_ERROR_INVALID,
                   "argument %zu has %zu bytes, but the push constants from %s to %s have %zu. Lay "
                   "the struct out as the shader does, padding included, or pass each member.",
                   index, size, first->name, last->name, end_of(last) - first->offset);
}

static size_t count_values(const sm_launch *launch)
{
    size_t values = 0;
    for (size_t i = 0; i < launch->count; i++)
        values += launch->operands[i].kind == SM_OPERAND_VALUE;
    return values;
}

// A wrong size shifts the values after it, and may show only there. Where there is a value for each
// member, the first that differs is the cause. Gives SEAM_OK if there is no such value.
static seam_status blame_one_value(const sm_spirv_shader *shader, const sm_launch *launch)
{
    size_t values = count_values(launch);
    const sm_spirv_member *member = shader->members;
    if (values != shader->member_count)
        return SEAM_OK;
    for (size_t i = 0; i < launch->count; i++) {
        size_t size = launch->operands[i].size;
        if (launch->operands[i].kind != SM_OPERAND_VALUE)
            continue;
        bool room = --values == 0 || member->offset + size <= member[1].offset;
        if (size != member->size && !(size == member->padded_size && room))
            return refuse_size(i, size, member, member);
        member++;
    }
    return SEAM_OK;
}

static seam_status check_values(const sm_spirv_shader *shader, const sm_launch *launch)
{
    cursor at = start_of(shader);
    for (size_t i = 0; i < launch->count; i++) {
        size_t size = launch->operands[i].size;
        if (launch->operands[i].kind != SM_OPERAND_VALUE)
            continue;
        const sm_spirv_member *first = at.member;
        if (first < at.stop && fits(shader, first, place_value(&at, size), &at))
            continue;
        SM_TRY(blame_one_value(shader, launch));
        if (first < at.stop)
            return refuse_size(i, size, first, last_reached(first, &at));
        return sm_fail(SEAM_ERROR_INVALID,
                       "argument %zu is a value of %zu bytes, but the shader's %u bytes of push "
                       "constants are filled. Pass the block's members, in order.",
                       i, size, shader->push_size);
    }
    if (at.member == at.stop)
        return SEAM_OK;
    // A value may be too short, or missing.
    bool blamed = blame_one_value(shader, launch) != SEAM_OK;
    return sm_fail(SEAM_ERROR_INVALID,
                   "the shader has %u bytes of push constants, but the arguments' values fill only "
                   "%zu, and fall short of the one %s%s. Pass the block's members, in order.%s%s",
                   shader->push_size, at.end, at.member->name[0] == '"' ? "named " : "",
                   at.member->name, blamed ? " If none is missing, then " : "",
                   blamed ? seam_last_error() : "");
}

// ---- Launches ----------------------------------------------------------------------------------

seam_status sm_vk_launch_check(sm_driver *base, const sm_launch *launch)
{
    (void)base;
    const sm_spirv_shader *shader = &((const sm_vk_program *)launch->program)->shader;
    if (launch->local_bytes > sm_round_up(shader->local_bytes, 16))
        return sm_fail(SEAM_ERROR_INVALID,
                       "seam_local asks for %zu bytes, but the shader declares %zu. On Vulkan the "
                       "shader fixes the size: %s%s.",
                       launch->local_bytes, (size_t)shader->local_bytes,
                       shader->local_bytes ? "enlarge " : "declare a shared array",
                       shader->local_bytes ? shader->largest_local : "");
    SM_TRY(sm_vk_check_descriptors(launch));
    return check_values(shader, launch);
}

// Where there is a value for each member, their sizes do not matter. Otherwise a value may be some
// scalars of a member, or a struct of several.
void sm_vk_launch_describe(sm_driver *base, const sm_launch *launch, const sm_code *code,
                           seam_parameter *out)
{
    (void)base;
    (void)code;
    sm_vk_describe_descriptors(launch, out);
    const sm_spirv_shader *shader = &((const sm_vk_program *)launch->program)->shader;
    bool one_each = count_values(launch) == shader->member_count;
    cursor at = start_of(shader);
    for (size_t i = 0; i < launch->count && at.member < at.stop; i++) {
        if (launch->operands[i].kind != SM_OPERAND_VALUE)
            continue;
        const sm_spirv_member *member = at.member;
        size_t size = launch->operands[i].size;
        if (one_each || size == 0)
            size = end_of(member) - SM_MAX(at.end, member->offset);
        place_value(&at, size);
        seam_type type = member->type;
        if (last_reached(member, &at) != member)
            type = (seam_type){.scalar = SEAM_SCALAR_STRUCT};
        else if (size < member->size && type.width > 0)
            type = (seam_type){type.scalar, type.width, SM_MAX((uint32_t)size / type.width, 1),
                               SM_MAX((uint32_t)size, type.width)};
        out[i] = (seam_parameter){.takes = SEAM_TAKES_VALUE, .type = type};
        if (member->name[0] == '"')
            snprintf(out[i].name, sizeof out->name, "%.*s", (int)strcspn(member->name + 1, "\""),
                     member->name + 1);
    }
}

void sm_vk_pack_values(const sm_launch *launch, unsigned char out[SM_SPIRV_MAX_PUSH_BYTES])
{
    const sm_vk_program *program = (const sm_vk_program *)launch->program;
    cursor at = start_of(&program->shader);
    memset(out, 0, program->push_bytes);
    for (const sm_operand *each = launch->operands; each < launch->operands + launch->count;
         each++) {
        if (each->kind != SM_OPERAND_VALUE)
            continue;
        size_t offset = place_value(&at, each->size);
        memcpy(out + offset, each->value, SM_MIN(each->size, program->push_bytes - offset));
    }
}
