// A SPIR-V reader that trusts nothing. One pass checks the framing and notes what each id is; the
// entry point's interface is then looked up in those notes. An operand that is missing reads as 0
// and an id that is out of range as undefined, so no input leads outside the module.
#include "backends/vulkan/spirv_notes.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define MAGIC 0x07230203U
#define MOST_IDS 4194303U // the specification's universal limit

// ---- Framing -----------------------------------------------------------------------------------

static seam_status check_header(const uint32_t *words, size_t size)
{
    if (size % 4 || size <= 4 * HEADER_WORDS || size > SM_GIB)
        return malformed("it has %zu bytes, not a header of 20 and whole words after it. Give "
                         "`spirv_size` in bytes.",
                         size);
    if (words[0] != MAGIC)
        return malformed("it begins with 0x%08x, not the magic number 0x%08x. Give the compiler's "
                         "binary output, in the host's byte order.",
                         words[0], MAGIC);
    if ((words[1] & 0xFFFF00FF) != 0x00010000)
        return malformed("its version word is 0x%08x, which is no version 1.x.", words[1]);
    if (words[3] == 0 || words[3] > MOST_IDS || words[4] != 0)
        return malformed("its header gives %u ids and schema %u; 1 to %u ids and schema 0 are "
                         "allowed.",
                         words[3], words[4], MOST_IDS);
    return SEAM_OK;
}

static seam_status check_framing(const module *m)
{
    bool in_function = false, any_function = false;
    for (uint32_t at = HEADER_WORDS; at < m->count; at += length_at(m, at)) {
        uint32_t length = length_at(m, at), opcode = opcode_at(m, at);
        if (length == 0 || length > m->count - at)
            return malformed("the instruction at word %u has %u words, and %u are left. Is "
                             "`spirv_size` the whole size in bytes?",
                             at, length, m->count - at);
        if (opcode == OP_FUNCTION || opcode == OP_FUNCTION_END)
            in_function = opcode == OP_FUNCTION;
        any_function |= in_function;
    }
    if (in_function || !any_function)
        return malformed("it stops before the end of a function. Is `spirv_size` the whole size in "
                         "bytes?");
    return SEAM_OK;
}

// ---- Notes -------------------------------------------------------------------------------------

static void measure_struct(const module *m, uint32_t at, note *type)
{
    note whole = {.alignment = 1, .narrowest = 8};
    for (uint32_t i = 0; 2 + i < length_at(m, at); i++) {
        sm_spirv_member member = member_of(m, at, i, whole.size);
        const note *part = note_of(m, operand(m, at, 2 + i));
        whole.size = SM_MAX(whole.size, clamped((uint64_t)member.offset + member.size));
        whole.alignment = SM_MAX(whole.alignment, part->alignment);
        whole.narrowest = SM_MIN(whole.narrowest, part->narrowest);
        whole.widest = SM_MAX(whole.widest, part->widest);
    }
    type->size = whole.size;
    type->alignment = whole.alignment;
    type->narrowest = whole.narrowest;
    type->widest = whole.widest;
}

static void measure_scalar(note *type, uint32_t size)
{
    type->size = type->alignment = type->narrowest = type->widest = size;
}

// A type's parts are defined before it, so no recursion is needed.
static void measure_type(const module *m, uint32_t at, note *type)
{
    const note part = *note_of(m, operand(m, at, 2));
    const note *length = note_of(m, operand(m, at, 3));
    uint64_t count = operand(m, at, 3);
    type->narrowest = part.narrowest;
    type->widest = part.widest;
    switch (opcode_at(m, at)) {
    case OP_TYPE_BOOL:
        measure_scalar(type, 4);
        break;
    case OP_TYPE_INT:
    case OP_TYPE_FLOAT:
        measure_scalar(type, operand(m, at, 2) / 8);
        break;
    case OP_TYPE_POINTER:
    case OP_TYPE_FORWARD_POINTER:
        measure_scalar(type, 8);
        break;
    case OP_TYPE_VECTOR:
        type->size = clamped(count * part.size);
        type->alignment = clamped((count == 2 ? 2 : 4) * (uint64_t)part.size);
        break;
    case OP_TYPE_STRUCT:
        measure_struct(m, at, type);
        break;
    case OP_TYPE_ARRAY:
        count = length->lanes ? length->value[0] : 1;
        // fall through
    default:
        type->size = clamped(count * (type->stride ? type->stride : part.size));
        type->alignment = part.alignment;
    }
}

// A result of OpSpecConstantOp, whose own operands start at 4.
static note compute(const module *m, uint32_t at)
{
    const note *a = note_of(m, operand(m, at, 4)), *b = note_of(m, operand(m, at, 5));
    const note *c = note_of(m, operand(m, at, 6));
    note result = {0};
    uint32_t opcode = operand(m, at, 3), arity = length_at(m, at) - 4;
    if (opcode == OP_COMPOSITE_EXTRACT) {
        result.lanes = arity == 2 && operand(m, at, 5) < a->lanes;
        result.value[0] = a->value[operand(m, at, 5) % 4];
    } else if (opcode == OP_COMPOSITE_INSERT) {
        if (a->lanes == 1)
            result = *b;
        result.value[operand(m, at, 6) % 4] = a->value[0];
    } else if (opcode == OP_VECTOR_SHUFFLE) {
        result.lanes = a->lanes && b->lanes ? SM_MIN(arity - 2, 4) : 0;
        for (uint32_t i = 0; i < result.lanes; i++) {
            uint32_t lane = operand(m, at, 6 + i);
            result.value[i] = lane < a->lanes ? a->value[lane] : b->value[(lane - a->lanes) % 4];
        }
    } else if (a->lanes && (arity < 2 || b->lanes) && (arity < 3 || c->lanes)) {
        result.lanes = SM_MAX(a->lanes, b->lanes);
        for (uint32_t i = 0; i < result.lanes; i++) {
            // One condition may select between vectors.
            uint32_t operands[] = {a->value[i % a->lanes], b->value[i], c->value[i]};
            if (!sm_spirv_fold(opcode, operands, &result.value[i]))
                result.lanes = 0;
        }
    }
    return result;
}

// Gives a specialisation constant its value from the request, or else from the group.
static seam_status specialize(const module *m, uint32_t at, uint32_t id, uint32_t *value)
{
    for (int axis = 0; axis < 3; axis++)
        if (id == m->given_ids[axis] && m->given[axis])
            *value = m->given[axis];
    bool is_bool = opcode_at(m, at) != OP_SPEC_CONSTANT;
    uint32_t width = is_bool ? 4 : note_of(m, operand(m, at, 1))->size;
    for (size_t i = 0; i < m->request->value_count; i++) {
        sm_spirv_value *given = &m->request->values[i];
        if (given->id != id)
            continue;
        if ((given->size != width && !(is_bool && given->size == 1)) || width > sizeof given->bytes)
            return sm_fail(SEAM_ERROR_INVALID,
                           "the constant with id %u has %zu bytes, but the shader's has %u. Pass a "
                           "value of the shader's type.",
                           id, given->size, width);
        given->width = width;
        given->bytes = is_bool ? given->bytes != 0 : given->bytes;
        *value = (uint32_t)given->bytes;
    }
    return SEAM_OK;
}

// Only the low 32 bits are kept, which is all that a length can use.
static seam_status evaluate(const module *m, uint32_t at, note *constant)
{
    uint32_t opcode = opcode_at(m, at);
    note result = {.lanes = 1};
    if (opcode == OP_SPEC_CONSTANT_OP) {
        result = compute(m, at);
    } else if (opcode == OP_CONSTANT_COMPOSITE || opcode == OP_SPEC_CONSTANT_COMPOSITE) {
        result.lanes = SM_MIN(length_at(m, at) - 3, 4);
        for (uint32_t i = 0; i < result.lanes; i++) {
            const note *part = note_of(m, operand(m, at, 3 + i));
            result.value[i] = part->value[0];
            if (part->lanes != 1)
                result.lanes = 0;
        }
    } else {
        bool is_true = opcode == OP_CONSTANT_TRUE || opcode == OP_SPEC_CONSTANT_TRUE;
        result.value[0] = is_true ? 1 : operand(m, at, 3);
        if (constant->has_spec_id && opcode >= OP_SPEC_CONSTANT_TRUE)
            SM_TRY(specialize(m, at, constant->spec_id, &result.value[0]));
    }
    constant->lanes = result.lanes;
    memcpy(constant->value, result.value, sizeof result.value);
    return SEAM_OK;
}

static void decorate(module *m, uint32_t at, note *target)
{
    uint32_t value = operand(m, at, 3);
    switch (operand(m, at, 2)) {
    case SPEC_ID:
        target->spec_id = value;
        target->has_spec_id = true;
        break;
    case BINDING:
        target->binding = value;
        target->has_binding = true;
        break;
    case DESCRIPTOR_SET:
        target->set = value;
        break;
    case ARRAY_STRIDE:
        target->stride = value;
        break;
    case BUFFER_BLOCK:
        target->buffer_block = true;
        break;
    case NON_READABLE:
        target->non_readable = true;
        break;
    case BUILT_IN:
        if (value == BUILT_IN_WORKGROUP_SIZE)
            m->group_constant = operand(m, at, 1);
        break;
    default:
        break;
    }
}

static bool defines_type(uint32_t opcode)
{
    return (opcode >= OP_TYPE_BOOL && opcode <= OP_TYPE_POINTER) ||
           opcode == OP_TYPE_FORWARD_POINTER;
}

static bool defines_constant(uint32_t opcode)
{
    return (opcode >= OP_CONSTANT_TRUE && opcode <= OP_CONSTANT_COMPOSITE) ||
           (opcode >= OP_SPEC_CONSTANT_TRUE && opcode <= OP_SPEC_CONSTANT_OP);
}

static bool defines_value(uint32_t opcode)
{
    return defines_constant(opcode) || opcode == OP_FUNCTION || opcode == OP_VARIABLE;
}

static seam_status take_note(module *m, uint32_t at)
{
    uint32_t opcode = opcode_at(m, at);
    bool decorates = opcode == OP_DECORATE || opcode == OP_MEMBER_DECORATE;
    if (!decorates && !defines_type(opcode) && !defines_value(opcode))
        return SEAM_OK;
    uint32_t id = operand(m, at, defines_value(opcode) ? 2 : 1);
    if (id == 0 || id >= m->bound)
        return malformed("word %u names id %u, outside the header's bound of %u.", at, id,
                         m->bound);
    note *target = &m->notes[id];
    // A type is measured where it is defined, so nothing may change it afterwards.
    if (target->defined_at && opcode_at(m, target->defined_at) != OP_TYPE_FORWARD_POINTER)
        return malformed("word %u %s id %u, which word %u has defined already.", at,
                         decorates ? "decorates" : "defines", id, target->defined_at);
    if (opcode == OP_DECORATE) {
        decorate(m, at, target);
    } else if (opcode == OP_MEMBER_DECORATE) {
        target->members_from = target->members_from ? target->members_from : at;
        target->members_to = at;
    } else {
        target->defined_at = at;
        if (defines_type(opcode))
            measure_type(m, at, target);
        else if (defines_constant(opcode))
            SM_TRY(evaluate(m, at, target));
    }
    return SEAM_OK;
}

// ---- The entry point ---------------------------------------------------------------------------

// NULL unless it is a compute shader.
static const char *entry_name(const module *m, uint32_t at)
{
    bool computes = opcode_at(m, at) == OP_ENTRY_POINT && operand(m, at, 1) == MODEL_GL_COMPUTE;
    return computes ? string_at(m, at, 3) : NULL;
}

static seam_status find_entry(const module *m, const char **wanted, uint32_t *function)
{
    char names[160] = "";
    for (uint32_t at = HEADER_WORDS; at < m->count; at += length_at(m, at)) {
        const char *name = entry_name(m, at);
        if (!name)
            continue;
        bool matches_any = m->entry_count == 1 && strcmp(name, "main") == 0;
        if (matches_any || (*wanted && strcmp(name, *wanted) == 0)) {
            *wanted = name;
            *function = operand(m, at, 2);
            if (opcode_at(m, follow(m, at, 2)) != OP_FUNCTION)
                return malformed("entry point \"%.64s\" has no function.", name);
            return SEAM_OK;
        }
        size_t used = strlen(names);
        snprintf(names + used, sizeof names - used, "%s\"%.64s\"", used ? ", " : "", name);
    }
    return sm_fail(SEAM_ERROR_COMPILE, "the SPIR-V has no compute entry point \"%s\". It has %s.",
                   *wanted ? *wanted : "", *names ? names : "none: compile it as a compute shader");
}

// The operands of an instruction that may name a variable or a function, as a half-open range.
static void named_operands(const module *m, uint32_t at, uint32_t *first, uint32_t *end)
{
    uint32_t opcode = opcode_at(m, at);
    *first = *end = 3;
    if (opcode == OP_STORE || opcode == OP_COPY_MEMORY)
        *first = 1;
    else if (opcode == OP_FUNCTION_CALL || opcode == OP_SELECT || opcode == OP_PHI)
        *end = length_at(m, at);
    else if ((opcode >= OP_IMAGE_TEXEL_POINTER && opcode <= OP_ARRAY_LENGTH) ||
             opcode == OP_COPY_OBJECT)
        *end = 4; // loads and access chains lie in that range
}

// Marks the variables that a function and its callees use.
static void mark_used(const module *m, uint32_t function)
{
    note_of(m, function)->used = true;
    while (function) {
        uint32_t at = note_of(m, function)->defined_at;
        function = note_of(m, function)->next_to_visit;
        for (; at < m->count && opcode_at(m, at) != OP_FUNCTION_END; at += length_at(m, at)) {
            uint32_t i, end;
            for (named_operands(m, at, &i, &end); i < end; i++) {
                note *named = note_of(m, operand(m, at, i));
                if (!named->used && opcode_at(m, named->defined_at) == OP_FUNCTION) {
                    named->next_to_visit = function;
                    function = operand(m, at, i);
                }
                named->used = true;
            }
        }
    }
}

// Takes the group from the three constants that the instruction at `at` names from operand 3 on.
static void group_from_constants(const module *m, uint32_t at, sm_spirv_shader *out)
{
    for (uint32_t axis = 0; axis < 3; axis++) {
        const note *constant = note_of(m, operand(m, at, 3 + axis));
        out->group[axis] = constant->lanes == 1 ? constant->value[0] : 0;
        out->group_ids[axis] = constant->has_spec_id ? constant->spec_id : SM_SPIRV_FIXED;
    }
}

static seam_status read_group(const module *m, uint32_t function, sm_spirv_shader *out)
{
    for (uint32_t at = HEADER_WORDS; at < m->count; at += length_at(m, at)) {
        uint32_t opcode = opcode_at(m, at), mode = operand(m, at, 2);
        if (operand(m, at, 1) != function)
            continue;
        if (opcode == OP_EXECUTION_MODE_ID && mode == MODE_LOCAL_SIZE_ID)
            group_from_constants(m, at, out);
        if (opcode == OP_EXECUTION_MODE && mode == MODE_LOCAL_SIZE)
            for (uint32_t axis = 0; axis < 3; axis++)
                out->group[axis] = operand(m, at, 3 + axis);
    }
    // The built-in constant overrides the execution mode.
    if (m->group_constant)
        group_from_constants(m, note_of(m, m->group_constant)->defined_at, out);
    if (!out->group[0] || !out->group[1] || !out->group[2])
        return malformed(
            "the entry point has no local size, or one that is 0 or cannot be worked out.");
    return SEAM_OK;
}

static seam_status read_shader(module *m, const char **entry, sm_spirv_shader *out)
{
    for (uint32_t at = HEADER_WORDS; at < m->count; at += length_at(m, at)) {
        SM_TRY(take_note(m, at));
        m->entry_count += opcode_at(m, at) == OP_ENTRY_POINT;
        if (opcode_at(m, at) == OP_ARRAY_LENGTH) {
            note_of(m, operand(m, at, 3))->counted = true;
            m->counts_any |= opcode_at(m, follow(m, at, 3)) != OP_VARIABLE;
        }
    }
    SM_TRY(sm_spirv_read_needs(m, out));
    uint32_t function;
    SM_TRY(find_entry(m, entry, &function));
    SM_TRY(read_group(m, function, out));
    mark_used(m, function);
    return sm_spirv_read_variables(m, out);
}

static seam_status read_module(module m, const char **entry, sm_spirv_shader *out)
{
    m.notes = calloc(m.bound, sizeof *m.notes);
    if (!m.notes)
        return sm_fail_memory("reading SPIR-V");
    *out = (sm_spirv_shader){.minor_version = m.words[1] >> 8 & 0xFF,
                             .group_ids = {SM_SPIRV_FIXED, SM_SPIRV_FIXED, SM_SPIRV_FIXED}};
    seam_status status = read_shader(&m, entry, out);
    free(m.notes);
    return status;
}

seam_status sm_spirv_read(const uint32_t *words, size_t size, sm_spirv_request *request,
                          sm_spirv_shader *out)
{
    const char **entry = &request->entry;
    const uint32_t *group = request->group;
    SM_TRY(check_header(words, size));
    module m = {
        .words = words, .count = (uint32_t)(size / 4), .bound = words[3], .request = request};
    SM_TRY(check_framing(&m));
    SM_TRY(read_module(m, entry, out));
    // That has told which constants set the group. Arrays may be sized by them.
    bool given = group[0] || group[1] || group[2], changes = false;
    for (int axis = 0; axis < 3 && given; axis++) {
        m.given_ids[axis] = out->group_ids[axis];
        m.given[axis] = out->group_ids[axis] == SM_SPIRV_FIXED ? 0 : SM_MAX(group[axis], 1);
        changes |= m.given[axis] && m.given[axis] != out->group[axis];
    }
    return changes ? read_module(m, entry, out) : SEAM_OK;
}
