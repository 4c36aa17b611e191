// A SPIR-V reader that trusts nothing. One pass checks the framing and notes what each id is; the
// entry point's interface is then looked up in those notes. An operand that is missing reads as 0
// and an id that is out of range as undefined, so no input leads outside the module.
#include "backends/vulkan/spirv.h"

#include "base/error.h"
#include "base/numbers.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define MAGIC 0x07230203U
#define HEADER_WORDS 5
#define MOST_IDS 4194303U // the specification's universal limit

enum opcode {
    OP_NAME = 5,
    OP_MEMBER_NAME = 6,
    OP_ENTRY_POINT = 15,
    OP_EXECUTION_MODE = 16,
    OP_CAPABILITY = 17,
    OP_TYPE_BOOL = 20,
    OP_TYPE_INT = 21,
    OP_TYPE_FLOAT = 22,
    OP_TYPE_VECTOR = 23,
    OP_TYPE_MATRIX = 24,
    OP_TYPE_IMAGE = 25,
    OP_TYPE_ARRAY = 28,
    OP_TYPE_RUNTIME_ARRAY = 29,
    OP_TYPE_STRUCT = 30,
    OP_TYPE_POINTER = 32,
    OP_TYPE_FORWARD_POINTER = 39,
    OP_CONSTANT_TRUE = 41,
    OP_CONSTANT = 43,
    OP_CONSTANT_COMPOSITE = 44,
    OP_SPEC_CONSTANT_TRUE = 48,
    OP_SPEC_CONSTANT = 50,
    OP_SPEC_CONSTANT_COMPOSITE = 51,
    OP_SPEC_CONSTANT_OP = 52,
    OP_FUNCTION = 54,
    OP_FUNCTION_END = 56,
    OP_FUNCTION_CALL = 57,
    OP_VARIABLE = 59,
    OP_IMAGE_TEXEL_POINTER = 60,
    OP_STORE = 62,
    OP_COPY_MEMORY = 63,
    OP_ARRAY_LENGTH = 68,
    OP_DECORATE = 71,
    OP_MEMBER_DECORATE = 72,
    OP_VECTOR_SHUFFLE = 79,
    OP_COMPOSITE_EXTRACT = 81,
    OP_COMPOSITE_INSERT = 82,
    OP_COPY_OBJECT = 83,
    OP_SELECT = 169,
    OP_PHI = 245,
    OP_EXECUTION_MODE_ID = 331
};

enum decoration {
    SPEC_ID = 1,
    BUFFER_BLOCK = 3,
    ROW_MAJOR = 4,
    ARRAY_STRIDE = 6,
    MATRIX_STRIDE = 7,
    BUILT_IN = 11,
    NON_READABLE = 25,
    BINDING = 33,
    DESCRIPTOR_SET = 34,
    OFFSET = 35
};

enum storage_class {
    UNIFORM_CONSTANT = 0,
    UNIFORM = 2,
    WORKGROUP = 4,
    PUSH_CONSTANT = 9,
    STORAGE_BUFFER = 12
};

enum {
    DIMENSION_2D = 1,
    NOT_SAMPLED = 2,
    MODEL_GL_COMPUTE = 5,
    MODE_LOCAL_SIZE = 17,
    MODE_LOCAL_SIZE_ID = 38,
    BUILT_IN_WORKGROUP_SIZE = 25
};

// What is known of an id. A position counts words from the module's start, and 0 is none.
typedef struct note {
    uint32_t defined_at;
    uint32_t members_from, members_to; // its member decorations lie between these positions
    uint32_t size, alignment;          // of a type
    uint32_t narrowest, widest;        // of a type's scalars
    uint32_t lanes, value[4]; // of a constant scalar or vector; no lanes if it is not known
    uint32_t stride, set, binding, spec_id;
    uint32_t next_to_visit;
    bool has_binding, has_spec_id, buffer_block, non_readable, used, counted;
} note;

typedef struct module {
    const uint32_t *words;
    uint32_t count;
    uint32_t bound;
    note *notes; // that of id 0, which no module may use, stands for every id out of range
    uint32_t entry_count;
    uint32_t group_constant; // the id that is decorated as the WorkgroupSize
    bool counts_any;         // it asks for a length through a pointer that could be any variable
    uint32_t given_ids[3], given[3]; // specialisation constants that are set; a value of 0 is not
} module;

static uint32_t opcode_at(const module *m, uint32_t at)
{
    return at ? m->words[at] & 0xFFFF : 0;
}

static uint32_t length_at(const module *m, uint32_t at)
{
    return at ? m->words[at] >> 16 : 0;
}

static uint32_t operand(const module *m, uint32_t at, uint32_t index)
{
    return index < length_at(m, at) ? m->words[at + index] : 0;
}

static note *note_of(const module *m, uint32_t id)
{
    return &m->notes[id < m->bound ? id : 0];
}

// The position of the instruction that defines an operand.
static uint32_t follow(const module *m, uint32_t at, uint32_t index)
{
    return note_of(m, operand(m, at, index))->defined_at;
}

#define malformed(...) sm_fail(SEAM_ERROR_COMPILE, "the SPIR-V is malformed: " __VA_ARGS__)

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

static uint32_t clamped(uint64_t size)
{
    return (uint32_t)SM_MIN(size, UINT32_MAX);
}

// Finds a decoration of a struct's member, and gives its position.
static uint32_t member_decoration(const module *m, uint32_t id, uint32_t member, uint32_t which)
{
    const note *type = note_of(m, id);
    for (uint32_t at = type->members_from; at && at <= type->members_to; at += length_at(m, at))
        if (opcode_at(m, at) == OP_MEMBER_DECORATE && operand(m, at, 1) == id &&
            operand(m, at, 2) == member && operand(m, at, 3) == which)
            return at;
    return 0;
}

// A member of the struct defined at `at`. With no offset of its own it starts at `end`.
static sm_spirv_member member_of(const module *m, uint32_t at, uint32_t index, uint32_t end)
{
    uint32_t id = operand(m, at, 1);
    uint32_t offset = member_decoration(m, id, index, OFFSET);
    sm_spirv_member member = {.offset = offset ? operand(m, offset, 4) : end,
                              .size = note_of(m, operand(m, at, 2 + index))->size};
    uint32_t matrix = follow(m, at, 2 + index);
    if (offset && opcode_at(m, matrix) == OP_TYPE_MATRIX) {
        uint32_t lines = member_decoration(m, id, index, ROW_MAJOR) ? follow(m, matrix, 2) : matrix;
        uint32_t stride = operand(m, member_decoration(m, id, index, MATRIX_STRIDE), 4);
        member.size = clamped((uint64_t)operand(m, lines, 3) * stride);
    }
    return member;
}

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

// Only the low 32 bits are kept, which is all that a length can use.
static void evaluate(const module *m, uint32_t at, note *constant)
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
        for (int axis = 0; axis < 3; axis++)
            if (constant->has_spec_id && constant->spec_id == m->given_ids[axis] && m->given[axis])
                result.value[0] = m->given[axis];
    }
    constant->lanes = result.lanes;
    memcpy(constant->value, result.value, sizeof result.value);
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
            evaluate(m, at, target);
    }
    return SEAM_OK;
}

// ---- The entry point ---------------------------------------------------------------------------

// The string that starts at an operand. NULL unless it ends within the instruction.
static const char *string_at(const module *m, uint32_t at, uint32_t index)
{
    if (length_at(m, at) <= index)
        return NULL;
    const char *text = (const char *)&m->words[at + index];
    return memchr(text, 0, 4 * (size_t)(length_at(m, at) - index)) ? text : NULL;
}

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
        uint32_t opcode = opcode_at(m, constant->defined_at);
        bool known = opcode == OP_CONSTANT || opcode == OP_SPEC_CONSTANT;
        out->group[axis] = known ? operand(m, constant->defined_at, 3) : 0;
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
        return malformed("the entry point has no local size, or one that is 0 or computed.");
    return SEAM_OK;
}

// ---- Variables ---------------------------------------------------------------------------------

// The name that OP_NAME gives an id, or OP_MEMBER_NAME a member of it. NULL if it was stripped.
static const char *find_name(const module *m, uint32_t opcode, uint32_t id, uint32_t member)
{
    for (uint32_t at = HEADER_WORDS; at < note_of(m, id)->defined_at; at += length_at(m, at))
        if (opcode_at(m, at) == opcode && operand(m, at, 1) == id &&
            (opcode == OP_NAME || operand(m, at, 2) == member))
            return string_at(m, at, opcode == OP_NAME ? 2 : 3);
    return NULL;
}

static uint8_t narrower(uint8_t so_far, uint8_t element)
{
    return so_far ? SM_MIN(so_far, element) : element;
}

static bool is_storage_image(const module *m, uint32_t type)
{
    return opcode_at(m, type) == OP_TYPE_IMAGE && operand(m, type, 3) == DIMENSION_2D &&
           !operand(m, type, 6) && operand(m, type, 7) == NOT_SAMPLED;
}

// `block` is the position of the variable's type.
static seam_status read_binding(const module *m, uint32_t at, uint32_t block, sm_spirv_shader *out)
{
    const note *variable = note_of(m, operand(m, at, 2));
    uint32_t block_id = operand(m, block, 1);
    bool storage = operand(m, at, 3) == STORAGE_BUFFER || note_of(m, block_id)->buffer_block;
    if (!variable->has_binding)
        return malformed("the resource with id %u has no binding.", operand(m, at, 2));
    bool image = is_storage_image(m, block);
    if ((!image && (!storage || opcode_at(m, block) != OP_TYPE_STRUCT)) || variable->set != 0 ||
        variable->binding >= SM_MAX_ARGUMENTS)
        return sm_fail(
            SEAM_ERROR_COMPILE,
            "binding %u of set %u cannot be given an argument. Declare single storage buffers and "
            "2D storage images at bindings 0 to %d of set 0, and values as push constants.",
            variable->binding, variable->set, SM_MAX_ARGUMENTS - 1);

    out->binding_count = SM_MAX(out->binding_count, variable->binding + 1);
    if (image) {
        out->bindings[variable->binding] = (sm_spirv_binding){.write_only = variable->non_readable,
                                                              .is_image = true,
                                                              .is_array = operand(m, block, 5),
                                                              .image_format = operand(m, block, 8)};
        return SEAM_OK;
    }
    uint32_t members = length_at(m, block) - 2;
    bool write_only = members != 0;
    for (uint32_t i = 0; i < members && write_only; i++)
        write_only = member_decoration(m, block_id, i, NON_READABLE) != 0;
    uint32_t last = operand(m, block, members + 1);
    uint32_t stride = 16;
    if (opcode_at(m, note_of(m, last)->defined_at) == OP_TYPE_RUNTIME_ARRAY)
        stride |= note_of(m, last)->stride;

    sm_spirv_binding *binding = &out->bindings[variable->binding];
    uint8_t element = (uint8_t)(stride & (~stride + 1));
    binding->write_only =
        (write_only || variable->non_readable) && (binding->write_only || !binding->widest);
    binding->widest = SM_MAX(binding->widest, element);
    binding->narrowest = narrower(binding->narrowest, element);
    if (variable->counted || m->counts_any)
        binding->counted = narrower(binding->counted, element);
    return SEAM_OK;
}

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

static seam_status read_shader(module *m, const char **entry, sm_spirv_shader *out)
{
    for (uint32_t at = HEADER_WORDS; at < m->count; at += length_at(m, at)) {
        SM_TRY(take_note(m, at));
        m->entry_count += opcode_at(m, at) == OP_ENTRY_POINT;
        if (opcode_at(m, at) == OP_ARRAY_LENGTH) {
            note_of(m, operand(m, at, 3))->counted = true;
            m->counts_any |= opcode_at(m, follow(m, at, 3)) != OP_VARIABLE;
        }
        if (opcode_at(m, at) == OP_CAPABILITY &&
            out->capability_count < SM_COUNT(out->capabilities))
            out->capabilities[out->capability_count++] = operand(m, at, 1);
    }
    uint32_t function;
    SM_TRY(find_entry(m, entry, &function));
    SM_TRY(read_group(m, function, out));
    mark_used(m, function);
    read_shared_variables(m, out);
    for (uint32_t at = HEADER_WORDS; at < m->count; at += length_at(m, at)) {
        if (opcode_at(m, at) == OP_VARIABLE)
            SM_TRY(read_variable(m, at, out));
    }
    return SEAM_OK;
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

seam_status sm_spirv_read(const uint32_t *words, size_t size, const char **entry,
                          const uint32_t group[3], sm_spirv_shader *out)
{
    SM_TRY(check_header(words, size));
    module m = {.words = words, .count = (uint32_t)(size / 4), .bound = words[3]};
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
