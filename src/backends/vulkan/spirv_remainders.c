// Without VK_KHR_maintenance8, OpSRem is undefined for negative operands. OpSDiv never is.
#include "backends/vulkan/spirv.h"
#include "base/error.h"

#include <stdlib.h>
#include <string.h>

#define HEADER_WORDS 5
#define BOUND_WORD 3

// The first words of instructions that have a type, a result and two operands.
enum {
    SUBTRACT = 5 << 16 | 130,
    MULTIPLY = 5 << 16 | 132,
    DIVIDE = 5 << 16 | 135,
    REMAINDER = 5 << 16 | 138
};

seam_status sm_spirv_expand_remainders(const uint32_t *words, size_t *size, uint32_t **out)
{
    const uint32_t *end = words + *size / 4;
    size_t found = 0;
    *out = NULL;
    for (const uint32_t *at = words + HEADER_WORDS; at < end; at += *at >> 16)
        found += *at == REMAINDER;
    if (found == 0)
        return SEAM_OK;
    *size += found * 10 * sizeof *words;
    uint32_t *next = *out = malloc(*size);
    if (!next)
        return sm_fail_memory("a kernel's SPIR-V");

    memcpy(next, words, HEADER_WORDS * sizeof *words);
    next += HEADER_WORDS;
    for (const uint32_t *at = words + HEADER_WORDS; at < end; at += *at >> 16) {
        if (*at != REMAINDER) {
            memcpy(next, at, (*at >> 16) * sizeof *at);
            next += *at >> 16;
            continue;
        }
        uint32_t type = at[1], result = at[2], a = at[3], b = at[4];
        uint32_t quotient = (*out)[BOUND_WORD]++, product = (*out)[BOUND_WORD]++;
        const uint32_t steps[3][5] = {{DIVIDE, type, quotient, a, b},
                                      {MULTIPLY, type, product, quotient, b},
                                      {SUBTRACT, type, result, a, product}};
        memcpy(next, steps, sizeof steps);
        next += sizeof steps / sizeof *next;
    }
    return SEAM_OK;
}
