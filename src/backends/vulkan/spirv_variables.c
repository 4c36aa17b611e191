// The variables of an entry point: its descriptors, its push constants and its shared memory.
#include "backends/vulkan/spirv_notes.h"

#include <stdio.h>
#include <stdlib.h>

// The name that OP_NAME gives an id, or OP_MEMBER_NAME a member of it. NULL if it was stripped.
static const char *find_name(const module *m, uint32_t opcode, uint32_t id, uint32_t member)
{
    for (uint32_t at = HEADER_WORDS; at < note_of(m, id)->defined_at; at += length_at(m, at))
        if (opcode_at(m, at) == opcode && operand(m, at, 1) == id &&
            (opcode == OP_NAME || operand(m, at, 2) == member))
            return string_at(m, at, opcode == OP_NAME ? 2 : 3);
    return NULL;
}

// A scalar, a vector, or an array of them with no gaps, that takes `size` bytes. All else counts as
// a struct.
static seam_type type_at(const module *m, uint32_t at, uint32_t size)
{
    uint64_t lanes = 1;
    bool is_array = opcode_at(m, at) == OP_TYPE_ARRAY;
    if (is_array) {
        lanes = note_of(m, operand(m, at, 3))->value[0];
        at = follow(m, at, 2);
    }
    if (opcode_at(m, at) == OP_TYPE_VECTOR) {
        lanes = clamped(lanes * operand(m, at, 3));
        at = follow(m, at, 2);
    }
    uint32_t width = operand(m, at, 2) / 8;
    if (opcode_at(m, at) == OP_TYPE_POINTER && lanes == 1)
        return (seam_type){SEAM_SCALAR_UNSIGNED, 8, 1, size};
    if ((opcode_at(m, at) != OP_TYPE_INT && opcode_at(m, at) != OP_TYPE_FLOAT) || width == 0 ||
        (is_array && lanes * width != size))
        return (seam_type){SEAM_SCALAR_STRUCT, .size = size};
    seam_scalar integer = operand(m, at, 3) ? SEAM_SCALAR_SIGNED : SEAM_SCALAR_UNSIGNED;
    // A float's further operand names another encoding than IEEE's. The first is bfloat16.
    seam_scalar real = length_at(m, at) == 3 ? SEAM_SCALAR_FLOAT
                       : width == 2          ? SEAM_SCALAR_BFLOAT
                                             : SEAM_SCALAR_UNKNOWN;
    return (seam_type){opcode_at(m, at) == OP_TYPE_INT ? integer : real, width, (uint32_t)lanes,
                       size};
}

// ---- Descriptors -------------------------------------------------------------------------------

// These three give NULL, or what the binding is and the way round, if no argument can bind it.

static const char *describe_buffer(const module *m, const note *variable, uint32_t block,
                                   sm_spirv_binding *out)
{
    uint32_t id = operand(m, block, 1), members = length_at(m, block) - 2;
    out->write_only = members != 0;
    for (uint32_t i = 0; i < members && out->write_only; i++)
        out->write_only = member_decoration(m, id, i, NON_READABLE) != 0;
    out->write_only |= variable->non_readable;
    const note *last = note_of(m, operand(m, block, members + 1));
    bool is_open = members != 0 && opcode_at(m, last->defined_at) == OP_TYPE_RUNTIME_ARRAY;
    out->head = is_open ? member_of(m, block, members - 1, 0).offset : note_of(m, id)->size;
    out->stride = SM_MAX(is_open ? last->stride : note_of(m, id)->narrowest, 1);
    if (members == 1 && (is_open || opcode_at(m, last->defined_at) == OP_TYPE_ARRAY)) {
        out->element = type_at(m, follow(m, last->defined_at, 2), last->stride);
        const char *name = find_name(m, OP_MEMBER_NAME, id, 0);
        snprintf(out->name, sizeof out->name, "%s", name ? name : "");
    }
    uint32_t bits = 16 | (is_open ? last->stride : 0);
    out->widest = out->narrowest = (uint8_t)(bits & (~bits + 1));
    out->counted = variable->counted || m->counts_any ? out->widest : 0;
    return NULL;
}

static const char *describe_image(const module *m, uint32_t image, sm_spirv_binding *out)
{
    uint32_t dimension = operand(m, image, 3);
    if (dimension == DIMENSION_BUFFER)
        return "a texel buffer. Declare a storage buffer";
    if (dimension == DIMENSION_1D)
        return "a 1D image. Declare a 2D one, and give it a height of 1";
    if (dimension == DIMENSION_CUBE)
        return "a cube map. Declare a 2D array of six layers";
    if (opcode_at(m, image) != OP_TYPE_IMAGE || dimension > DIMENSION_3D)
        return "a kind of image for rendering. Declare a 2D one";
    if (operand(m, image, 6))
        return "a multisampled image. Resolve it to a plain one";
    if (operand(m, image, 4) == 1)
        return "a depth image with a comparing sampler. Sample an R32F image and compare in the "
               "shader";
    out->shape = dimension == DIMENSION_3D ? SM_SHAPE_3D
                 : operand(m, image, 5)    ? SM_SHAPE_ARRAY
                                           : SM_SHAPE_2D;
    out->has_integers = opcode_at(m, follow(m, image, 2)) == OP_TYPE_INT;
    out->image_format = operand(m, image, 8);
    return NULL;
}

// `type` is the position of the variable's type.
static const char *describe(const module *m, uint32_t at, uint32_t type, sm_spirv_binding *out)
{
    const note *variable = note_of(m, operand(m, at, 2));
    if (opcode_at(m, type) == OP_TYPE_RUNTIME_ARRAY)
        return "an array of descriptors with no length. Give it one, which may be a specialization "
               "constant";
    if (opcode_at(m, type) == OP_TYPE_ARRAY) {
        const note *length = note_of(m, operand(m, type, 3));
        out->count = length->lanes ? length->value[0] : 0;
        type = follow(m, type, 2);
    }
    if (out->count == 0 || opcode_at(m, type) == OP_TYPE_ARRAY)
        return "an array of arrays, or one whose length is 0 or cannot be worked out. Give it one "
               "plain length";
    switch (opcode_at(m, type)) {
    case OP_TYPE_STRUCT:
        out->resource =
            operand(m, at, 3) == STORAGE_BUFFER || note_of(m, operand(m, type, 1))->buffer_block
                ? SM_SPIRV_STORAGE_BUFFER
                : SM_SPIRV_UNIFORM_BLOCK;
        return describe_buffer(m, variable, type, out);
    case OP_TYPE_IMAGE:
        out->resource =
            operand(m, type, 7) == NOT_SAMPLED ? SM_SPIRV_STORAGE_IMAGE : SM_SPIRV_SAMPLED_IMAGE;
        out->write_only = variable->non_readable;
        return describe_image(m, type, out);
    case OP_TYPE_SAMPLED_IMAGE:
        out->resource = SM_SPIRV_COMBINED_IMAGE;
        return describe_image(m, follow(m, type, 2), out);
    case OP_TYPE_SAMPLER:
        out->resource = SM_SPIRV_SAMPLER;
        return NULL;
    default:
        return "an acceleration structure, or another type from an extension. Pass its address as "
               "a "
               "value";
    }
}

static uint8_t narrower(uint8_t a, uint8_t b)
{
    return a && b ? SM_MIN(a, b) : a | b;
}

// Several variables may declare one binding: as arrays of different types, or as an image and its
// sampler.
static const char *merge(sm_spirv_binding *known, sm_spirv_binding added)
{
    if (known->resource == SM_SPIRV_SAMPLER && added.shape) {
        sm_spirv_binding sampler = *known;
        *known = added;
        added = sampler;
    }
    if (known->resource != added.resource && known->resource >= SM_SPIRV_SAMPLED_IMAGE &&
        added.resource >= SM_SPIRV_SAMPLED_IMAGE)
        known->resource = added.resource = SM_SPIRV_COMBINED_IMAGE;
    if (known->resource != added.resource || known->count != added.count ||
        (added.shape && added.shape != known->shape))
        return "declared as two kinds of resource. Give each a binding of its own";
    if (known->resource == SM_SPIRV_UNIFORM_BLOCK ? added.head > known->head
                                                  : added.stride < known->stride) {
        known->head = added.head;
        known->stride = added.stride;
    }
    // It is read as several types. A vector of the same scalar changes nothing.
    if (known->element.scalar != added.element.scalar ||
        known->element.width != added.element.width)
        known->element = (seam_type){0};
    else if (added.element.size < known->element.size)
        known->element = added.element;
    known->write_only &= added.write_only;
    known->widest = SM_MAX(known->widest, added.widest);
    known->narrowest = narrower(known->narrowest, added.narrowest);
    known->counted = narrower(known->counted, added.counted);
    return NULL;
}

static uint64_t rank_of(const sm_spirv_binding *binding)
{
    return (uint64_t)binding->set << 32 | binding->number;
}

static seam_status read_binding(const module *m, uint32_t at, uint32_t type, sm_spirv_shader *out)
{
    const note *variable = note_of(m, operand(m, at, 2));
    if (!variable->has_binding)
        return malformed("the resource with id %u has no binding.", operand(m, at, 2));
    sm_spirv_binding added = {.set = variable->set, .number = variable->binding, .count = 1};
    sm_spirv_binding *place = out->bindings, *end = place + out->binding_count;
    while (place < end && rank_of(place) < rank_of(&added))
        place++;
    bool is_known = place < end && rank_of(place) == rank_of(&added);
    const char *problem = describe(m, at, type, &added);
    const char *name = find_name(m, OP_NAME, operand(m, at, 2), 0);
    if (name && *name)
        snprintf(added.name, sizeof added.name, "%s", name);
    if (!problem && is_known)
        problem = merge(place, added);
    if (problem) {
        return sm_fail(SEAM_ERROR_COMPILE,
                       "binding %u of set %u, \"%.64s\", is %s, or dispatch the shader in a native "
                       "scope.",
                       added.number, added.set, name && *name ? name : "unnamed", problem);
    }
    if (is_known)
        return SEAM_OK;
    if (added.count > SM_MAX_ARGUMENTS - out->descriptor_count)
        return sm_fail(SEAM_ERROR_LIMIT,
                       "with the %u of binding %u of set %u, the shader has more than %d "
                       "descriptors. Pack buffers into one, and images into layers.",
                       added.count, added.number, added.set, SM_MAX_ARGUMENTS);
    memmove(place + 1, place, (size_t)(end - place) * sizeof *place);
    *place = added;
    out->binding_count++;
    out->descriptor_count += added.count;
    return SEAM_OK;
}

// ---- Push constants and shared memory ----------------------------------------------------------

static uint32_t power_of_two_or(uint32_t value, uint32_t fallback)
{
    return sm_is_power_of_two(value) ? SM_MIN(value, 32) : fallback;
}

// Lists the members of the struct defined at `at`, which starts at `base`. False if some are left.
// NOLINTNEXTLINE(misc-no-recursion): `depth` bounds it
static bool list_members(const module *m, uint32_t at, uint32_t base, int depth,
                         sm_spirv_shader *out)
{
    for (uint32_t i = 0; 2 + i < length_at(m, at); i++) {
        sm_spirv_member member = member_of(m, at, i, 0);
        const note *type = note_of(m, operand(m, at, 2 + i));
        member.offset = clamped((uint64_t)base + member.offset);
        if (opcode_at(m, type->defined_at) == OP_TYPE_STRUCT && type->size && depth < 16) {
            if (!list_members(m, type->defined_at, member.offset, depth + 1, out))
                return false;
            continue;
        }
        if (out->member_count == SM_COUNT(out->members))
            return false;
        member.padded_size = clamped(sm_round_up(member.size, power_of_two_or(type->alignment, 1)));
        member.narrowest = power_of_two_or(type->narrowest, 1);
        member.widest = power_of_two_or(type->widest, 1);
        member.type = type_at(m, type->defined_at, member.size);
        const char *name = find_name(m, OP_MEMBER_NAME, operand(m, at, 1), i);
        if (name && *name)
            snprintf(member.name, sizeof member.name, "\"%.36s\"", name);
        else
            snprintf(member.name, sizeof member.name, "at byte %u", member.offset);
        out->members[out->member_count++] = member;
    }
    return true;
}

static int by_offset(const void *left, const void *right)
{
    const sm_spirv_member *a = left, *b = right;
    return (a->offset > b->offset) - (a->offset < b->offset);
}

static seam_status read_push_constants(const module *m, uint32_t block, sm_spirv_shader *out)
{
    if (opcode_at(m, block) != OP_TYPE_STRUCT)
        return malformed("its push constants are not a struct.");
    const note *type = note_of(m, operand(m, block, 1));
    out->push_size = type->size;
    out->push_alignment = SM_MAX(power_of_two_or(type->alignment, 4), 4);
    out->member_count = 0;
    bool complete = list_members(m, block, 0, 0, out);
    qsort(out->members, out->member_count, sizeof *out->members, by_offset);
    for (uint32_t i = 0; i < out->member_count; i++)
        if ((uint64_t)out->members[i].offset + out->members[i].size > out->push_size)
            return malformed("a push constant lies outside its block.");
    if (!complete) {
        sm_spirv_member *rest = &out->members[out->member_count - 1];
        rest->size = out->push_size - rest->offset;
        rest->padded_size =
            clamped(sm_round_up(out->push_size, out->push_alignment) - rest->offset);
        rest->type = (seam_type){0};
        rest->narrowest = power_of_two_or(type->narrowest, 1);
        rest->widest = power_of_two_or(type->widest, 1);
    }
    return SEAM_OK;
}

static void read_shared_variables(const module *m, sm_spirv_shader *out)
{
    uint32_t largest = 0, most = 0;
    for (uint32_t at = HEADER_WORDS; at < m->count; at += length_at(m, at)) {
        if (opcode_at(m, at) != OP_VARIABLE || operand(m, at, 3) != WORKGROUP ||
            !note_of(m, operand(m, at, 2))->used)
            continue;
        // Blocks, which have member offsets, all lie over the same shared memory.
        const note *shape = note_of(m, operand(m, follow(m, at, 1), 3));
        out->local_bytes = shape->members_from ? SM_MAX(out->local_bytes, shape->size)
                                               : out->local_bytes + shape->size;
        if (shape->size > most) {
            most = shape->size;
            largest = operand(m, at, 2);
        }
    }
    const char *name = find_name(m, OP_NAME, largest, 0);
    snprintf(out->largest_local, sizeof out->largest_local, name && *name ? "\"%.36s\"" : "%s",
             name && *name ? name : "its largest array");
}

static seam_status read_variable(const module *m, uint32_t at, sm_spirv_shader *out)
{
    uint32_t type = follow(m, follow(m, at, 1), 3);
    bool used = note_of(m, operand(m, at, 2))->used;
    uint32_t storage = operand(m, at, 3);
    // A lone shader takes all that it declares, as a function takes a parameter that it ignores.
    if (!used && m->entry_count > 1)
        return SEAM_OK;
    if (storage == PUSH_CONSTANT)
        return read_push_constants(m, type, out);
    if (storage == STORAGE_BUFFER || storage == UNIFORM || storage == UNIFORM_CONSTANT)
        return read_binding(m, at, type, out);
    return SEAM_OK;
}

static void count_descriptors(sm_spirv_shader *out)
{
    bool is_plain = true;
    for (const sm_spirv_binding *each = out->bindings; each < out->bindings + out->binding_count;
         each++) {
        out->descriptors[each->resource] += each->count;
        is_plain &= each->set == 0 && each->count == 1 && each->number < SM_MAX_ARGUMENTS;
        if (each->resource != SM_SPIRV_SAMPLER)
            out->positions = each->number + 1;
    }
    out->positions = is_plain ? out->positions : 0;
}

seam_status sm_spirv_read_variables(const module *m, sm_spirv_shader *out)
{
    read_shared_variables(m, out);
    for (uint32_t at = HEADER_WORDS; at < m->count; at += length_at(m, at))
        if (opcode_at(m, at) == OP_VARIABLE)
            SM_TRY(read_variable(m, at, out));
    count_descriptors(out);
    return SEAM_OK;
}
