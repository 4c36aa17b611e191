// What the files of the SPIR-V reader share, and nothing else includes.
#ifndef SM_BACKENDS_VULKAN_SPIRV_NOTES_H
#define SM_BACKENDS_VULKAN_SPIRV_NOTES_H

#include "backends/vulkan/spirv.h"
#include "base/error.h"
#include "base/numbers.h"

#include <string.h>

#define HEADER_WORDS 5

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
    OP_TYPE_SAMPLER = 26,
    OP_TYPE_SAMPLED_IMAGE = 27,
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
    DIMENSION_1D = 0,
    DIMENSION_2D = 1,
    DIMENSION_3D = 2,
    DIMENSION_CUBE = 3,
    DIMENSION_BUFFER = 5,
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
    uint32_t type; // of a value that may be a pointer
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
    const sm_spirv_request *request;
    uint32_t given_ids[3], given[3]; // the constants that the group sets; a value of 0 sets none
} module;

static inline uint32_t opcode_at(const module *m, uint32_t at)
{
    return at ? m->words[at] & 0xFFFF : 0;
}

static inline uint32_t length_at(const module *m, uint32_t at)
{
    return at ? m->words[at] >> 16 : 0;
}

static inline uint32_t operand(const module *m, uint32_t at, uint32_t index)
{
    return index < length_at(m, at) ? m->words[at + index] : 0;
}

static inline note *note_of(const module *m, uint32_t id)
{
    return &m->notes[id < m->bound ? id : 0];
}

// The position of the instruction that defines an operand.
static inline uint32_t follow(const module *m, uint32_t at, uint32_t index)
{
    return note_of(m, operand(m, at, index))->defined_at;
}

#define malformed(...) sm_fail(SEAM_ERROR_COMPILE, "the SPIR-V is malformed: " __VA_ARGS__)

static inline uint32_t clamped(uint64_t size)
{
    return (uint32_t)SM_MIN(size, UINT32_MAX);
}

// Finds a decoration of a struct's member, and gives its position.
static inline uint32_t member_decoration(const module *m, uint32_t id, uint32_t member,
                                         uint32_t which)
{
    const note *type = note_of(m, id);
    for (uint32_t at = type->members_from; at && at <= type->members_to; at += length_at(m, at))
        if (opcode_at(m, at) == OP_MEMBER_DECORATE && operand(m, at, 1) == id &&
            operand(m, at, 2) == member && operand(m, at, 3) == which)
            return at;
    return 0;
}

// A member of the struct defined at `at`. With no offset of its own it starts at `end`.
static inline sm_spirv_member member_of(const module *m, uint32_t at, uint32_t index, uint32_t end)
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

// The string that starts at an operand. NULL unless it ends within the instruction.
static inline const char *string_at(const module *m, uint32_t at, uint32_t index)
{
    if (length_at(m, at) <= index)
        return NULL;
    const char *text = (const char *)&m->words[at + index];
    return memchr(text, 0, 4 * (size_t)(length_at(m, at) - index)) ? text : NULL;
}

// Lists the needs, once the types have been noted.
seam_status sm_spirv_read_needs(const module *m, sm_spirv_shader *out);

// Reads the descriptors, the push constants and the shared memory, once the variables that the
// entry point uses have been marked.
seam_status sm_spirv_read_variables(const module *m, sm_spirv_shader *out);

#endif
