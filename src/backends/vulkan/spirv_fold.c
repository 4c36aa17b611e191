// The arithmetic of specialisation constants, on which the length of an array may rest.
#include "backends/vulkan/spirv.h"

enum opcode {
    OP_U_CONVERT = 113,
    OP_S_CONVERT = 114,
    OP_S_NEGATE = 126,
    OP_I_ADD = 128,
    OP_I_SUB = 130,
    OP_I_MUL = 132,
    OP_U_DIV = 134,
    OP_S_DIV = 135,
    OP_U_MOD = 137,
    OP_S_REM = 138,
    OP_S_MOD = 139,
    OP_LOGICAL_EQUAL = 164,
    OP_LOGICAL_NOT_EQUAL = 165,
    OP_LOGICAL_OR = 166,
    OP_LOGICAL_AND = 167,
    OP_LOGICAL_NOT = 168,
    OP_SELECT = 169,
    OP_I_EQUAL = 170,
    OP_I_NOT_EQUAL = 171,
    OP_U_GREATER = 172,
    OP_S_GREATER = 173,
    OP_U_GREATER_EQUAL = 174,
    OP_S_GREATER_EQUAL = 175,
    OP_U_LESS = 176,
    OP_S_LESS = 177,
    OP_U_LESS_EQUAL = 178,
    OP_S_LESS_EQUAL = 179,
    OP_SHIFT_RIGHT_LOGICAL = 194,
    OP_SHIFT_RIGHT_ARITHMETIC = 195,
    OP_SHIFT_LEFT = 196,
    OP_BITWISE_OR = 197,
    OP_BITWISE_XOR = 198,
    OP_BITWISE_AND = 199,
    OP_NOT = 200
};

bool sm_spirv_fold(uint32_t opcode, const uint32_t operands[3], uint32_t *out)
{
    uint32_t a = operands[0], b = operands[1];
    int64_t x = (int32_t)a, y = (int32_t)b; // wide enough that no quotient overflows
    if (opcode >= OP_U_DIV && opcode <= OP_S_MOD && b == 0)
        return false;
    if (opcode >= OP_SHIFT_RIGHT_LOGICAL && opcode <= OP_SHIFT_LEFT && b >= 32)
        return false;
#define FOLD(name, result)         \
    case name:                     \
        *out = (uint32_t)(result); \
        return true
    switch (opcode) {
    case OP_S_CONVERT:
        FOLD(OP_U_CONVERT, a);
        FOLD(OP_S_NEGATE, -x);
        FOLD(OP_I_ADD, a + b);
        FOLD(OP_I_SUB, a - b);
        FOLD(OP_I_MUL, a * b);
        FOLD(OP_U_DIV, a / b);
        FOLD(OP_S_DIV, x / y);
        FOLD(OP_U_MOD, a % b);
        FOLD(OP_S_REM, x % y);
        FOLD(OP_S_MOD, (x % y + y) % y);
        FOLD(OP_LOGICAL_NOT, !a);
        FOLD(OP_SELECT, a ? b : operands[2]);
    case OP_LOGICAL_EQUAL:
        FOLD(OP_I_EQUAL, a == b);
    case OP_LOGICAL_NOT_EQUAL:
        FOLD(OP_I_NOT_EQUAL, a != b);
        FOLD(OP_U_GREATER, a > b);
        FOLD(OP_S_GREATER, x > y);
        FOLD(OP_U_GREATER_EQUAL, a >= b);
        FOLD(OP_S_GREATER_EQUAL, x >= y);
        FOLD(OP_U_LESS, a < b);
        FOLD(OP_S_LESS, x < y);
        FOLD(OP_U_LESS_EQUAL, a <= b);
        FOLD(OP_S_LESS_EQUAL, x <= y);
        FOLD(OP_SHIFT_RIGHT_LOGICAL, a >> b);
        FOLD(OP_SHIFT_RIGHT_ARITHMETIC, x >> b);
        FOLD(OP_SHIFT_LEFT, a << b);
    case OP_LOGICAL_OR:
        FOLD(OP_BITWISE_OR, a | b);
        FOLD(OP_BITWISE_XOR, a ^ b);
    case OP_LOGICAL_AND:
        FOLD(OP_BITWISE_AND, a & b);
        FOLD(OP_NOT, ~a);
    default:
        return false;
    }
#undef FOLD
}
