// Lists what a module needs of a device: its capabilities, and the uses of them that are optional.
#include "backends/vulkan/spirv_notes.h"

enum {
    OP_EXT_INST_IMPORT = 11,
    OP_FUNCTION_PARAMETER = 55,
    OP_LOAD = 61,
    OP_ACCESS_CHAIN = 65,
    OP_IN_BOUNDS_ACCESS_CHAIN = 66,
    OP_PTR_ACCESS_CHAIN = 67,
    OP_CONVERT_U_TO_PTR = 120,
    OP_BITCAST = 124,
    OP_ATOMIC_LOAD = 227,
    OP_ATOMIC_STORE = 228,
    OP_ATOMIC_XOR = 242,
    OP_SUBGROUP_FIRST = 333,
    OP_SUBGROUP_LAST = 366,
    OP_SUBGROUP_ROTATE = 4431,
    OP_READ_CLOCK = 5056,
    OP_ATOMIC_FLOAT_MIN = 5614,
    OP_ATOMIC_FLOAT_MAX = 5615,
    OP_ATOMIC_FLOAT_ADD = 6035,

    MODE_UNIFORM_FLOW = 4421,
    MODE_FIRST_FLOAT = 4459,
    MODE_LAST_FLOAT = 4463,
    MODE_RECONVERGENCE = 6023,
    STORAGE_IMAGE = 11,
    SCOPE_DEVICE = 1,
    NOTHING = 0 // the capability Matrix, which every device has
};

static bool may_give_pointer(uint32_t opcode)
{
    static const uint8_t opcodes[] = {OP_FUNCTION_PARAMETER,
                                      OP_FUNCTION_CALL,
                                      OP_VARIABLE,
                                      OP_IMAGE_TEXEL_POINTER,
                                      OP_ACCESS_CHAIN,
                                      OP_PTR_ACCESS_CHAIN,
                                      OP_COPY_OBJECT,
                                      OP_IN_BOUNDS_ACCESS_CHAIN,
                                      OP_CONVERT_U_TO_PTR,
                                      OP_BITCAST,
                                      OP_SELECT,
                                      OP_PHI,
                                      OP_COMPOSITE_EXTRACT,
                                      OP_LOAD};
    return opcode <= UINT8_MAX && memchr(opcodes, (int)opcode, sizeof opcodes);
}

static uint32_t need_of_atomic(const module *m, uint32_t at, sm_spirv_atomic kind)
{
    uint32_t id = operand(m, at, opcode_at(m, at) == OP_ATOMIC_STORE ? 1 : 3);
    uint32_t pointer = note_of(m, note_of(m, id)->type)->defined_at;
    uint32_t scalar = follow(m, pointer, 3), bits = operand(m, scalar, 2) & 127;
    if (opcode_at(m, scalar) == OP_TYPE_INT && bits != 32)
        kind = SM_SPIRV_INTEGER;
    else if (opcode_at(m, scalar) != OP_TYPE_FLOAT)
        return NOTHING;
    uint32_t storage = operand(m, pointer, 2);
    return SM_SPIRV_ATOMIC(storage == WORKGROUP       ? SM_SPIRV_IN_SHARED
                           : storage == STORAGE_IMAGE ? SM_SPIRV_IN_IMAGE
                                                      : SM_SPIRV_IN_BUFFER,
                           kind, bits);
}

static uint32_t need_of_subgroup_type(const module *m, uint32_t type)
{
    uint32_t scalar = opcode_at(m, type) == OP_TYPE_VECTOR ? follow(m, type, 2) : type;
    uint32_t bits = operand(m, scalar, 2);
    bool extended = (opcode_at(m, scalar) == OP_TYPE_INT && bits != 32) ||
                    (opcode_at(m, scalar) == OP_TYPE_FLOAT && bits == 16);
    return extended ? SM_SPIRV_SUBGROUP_TYPES : NOTHING;
}

static uint32_t need_of_mode(uint32_t mode, uint32_t bits)
{
    if (mode >= MODE_FIRST_FLOAT && mode <= MODE_LAST_FLOAT)
        return SM_SPIRV_FLOAT_MODE(mode, bits & 127);
    return mode == MODE_LOCAL_SIZE_ID   ? SM_SPIRV_GROUP_BY_IDS
           : mode == MODE_UNIFORM_FLOW  ? SM_SPIRV_UNIFORM_FLOW
           : mode == MODE_RECONVERGENCE ? SM_SPIRV_RECONVERGENCE
                                        : NOTHING;
}

static uint32_t need_of_instructions(const char *set)
{
    if (!set || strcmp(set, "GLSL.std.450") == 0 || strncmp(set, "NonSemantic.", 12) == 0)
        return NOTHING;
    return strcmp(set, "SPV_AMD_shader_trinary_minmax") == 0 ? SM_SPIRV_AMD_TRINARY
           : strcmp(set, "SPV_AMD_shader_ballot") == 0       ? SM_SPIRV_AMD_BALLOT
           : strcmp(set, "SPV_AMD_gcn_shader") == 0          ? SM_SPIRV_AMD_GCN
                                                             : SM_SPIRV_OTHER_INSTRUCTIONS;
}

static uint32_t need_at(const module *m, uint32_t at)
{
    uint32_t opcode = opcode_at(m, at);
    if (opcode >= OP_ATOMIC_LOAD && opcode <= OP_ATOMIC_XOR)
        return need_of_atomic(m, at, SM_SPIRV_FLOAT_MOVE);
    if (opcode >= OP_SUBGROUP_FIRST && opcode <= OP_SUBGROUP_LAST)
        return need_of_subgroup_type(m, follow(m, at, 1));
    switch (opcode) {
    case OP_CAPABILITY:
        return operand(m, at, 1);
    case OP_EXT_INST_IMPORT:
        return need_of_instructions(string_at(m, at, 2));
    case OP_EXECUTION_MODE:
    case OP_EXECUTION_MODE_ID:
        return need_of_mode(operand(m, at, 2), operand(m, at, 3));
    case OP_VARIABLE:
        return operand(m, at, 3) == WORKGROUP && operand(m, at, 4) ? SM_SPIRV_ZEROED_LOCALS
                                                                   : NOTHING;
    case OP_ATOMIC_FLOAT_ADD:
        return need_of_atomic(m, at, SM_SPIRV_FLOAT_ADD);
    case OP_ATOMIC_FLOAT_MIN:
    case OP_ATOMIC_FLOAT_MAX:
        return need_of_atomic(m, at, SM_SPIRV_FLOAT_MIN_MAX);
    case OP_SUBGROUP_ROTATE:
        return operand(m, at, 6) ? SM_SPIRV_CLUSTERED_ROTATE
                                 : need_of_subgroup_type(m, follow(m, at, 1));
    case OP_READ_CLOCK:
        return note_of(m, operand(m, at, 3))->value[0] == SCOPE_DEVICE ? SM_SPIRV_DEVICE_CLOCK
                                                                       : NOTHING;
    default:
        return NOTHING;
    }
}

seam_status sm_spirv_read_needs(const module *m, sm_spirv_shader *out)
{
    for (uint32_t at = HEADER_WORDS; at < m->count; at += length_at(m, at)) {
        if (may_give_pointer(opcode_at(m, at)))
            note_of(m, operand(m, at, 2))->type = operand(m, at, 1);
        uint32_t need = need_at(m, at);
        if (need == NOTHING || sm_spirv_needs(out, need))
            continue;
        if (out->need_count == SM_COUNT(out->needs))
            return sm_fail(SEAM_ERROR_LIMIT, "the module needs more than %zu capabilities.",
                           SM_COUNT(out->needs));
        out->needs[out->need_count++] = need;
    }
    return SEAM_OK;
}
