// The kernel dialect in C, for the CPU device: the body becomes a function of one thread, which
// run_range calls for each thread of its range.
#include "os/compiler.h"

#include <memseam/memseam.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <string.h>

typedef unsigned int uint;
typedef struct {
    uint x, y, z, w;
} uint4;

#define FUNCTION SM_UNUSED static inline
#define SPAN_READABLE const unsigned char
#define SPAN_WRITABLE unsigned char
#define SPAN_PARAMETER(index, name, access) SM_UNUSED SPAN_##access *name##_bytes
#define SPAN_ARGUMENT(index, name, access) spans[index]

#ifdef VALUES
#define VALUE_FIELD(name) uint name;
typedef struct {
    VALUES(VALUE_FIELD)
} kernel_values;
#else
typedef char kernel_values;
#endif

// A group that shares local memory is run by its first thread alone, which needs no barriers.
#ifdef LOCALS
#define THREAD_STEP GROUP_X
#else
#define THREAD_STEP 1
#endif
#define TEAM 1U
#define TEAM_OF_ONE 1
#define LOCAL_ARRAY(name, words) SM_UNUSED uint name[words];
#define DECLARE_LOCALS LOCALS(LOCAL_ARRAY)(void) 0
#define BARRIER (void)0
#define LOCAL_ADD(array, index, value) ((array)[index] += (value))

#define KERNEL                                                                        \
    static inline void run_thread(SM_UNUSED uint4 in_grid, SM_UNUSED uint4 grid_size, \
                                  SM_UNUSED kernel_values values, SPAN_LIST(SPAN_PARAMETER))
KERNEL;

static void run_range(const seam_cpu_range *range, void *const *args)
{
    // The compiler keeps local copies in registers; a store to a span might change the originals.
    void *spans[SPAN_COUNT];
    memcpy(spans, args, sizeof spans);
    kernel_values values = {0};
#ifdef VALUES
    memcpy(&values, args[SPAN_COUNT], sizeof values);
#endif
    const seam_cpu_range part = *range;
    const uint4 grid = {(uint)part.grid[0], (uint)part.grid[1], (uint)part.grid[2], 0};
    for (size_t z = part.begin[2]; z < part.end[2]; z++)
        for (size_t y = part.begin[1]; y < part.end[1]; y++)
            for (size_t x = part.begin[0]; x < part.end[0]; x += THREAD_STEP)
                run_thread((uint4){(uint)x, (uint)y, (uint)z, 0}, grid, values,
                           SPAN_LIST(SPAN_ARGUMENT));
}

#define GLOBAL_X in_grid.x
#define GLOBAL_Y in_grid.y
#define GLOBAL_Z in_grid.z
#define GRID_X grid_size.x
#define GRID_Y grid_size.y
#define GRID_Z grid_size.z
#define GROUP_ID (in_grid.x / GROUP_X)
#define LOCAL_ID (in_grid.x % GROUP_X)

// Spans hold any type. They need the alignment that GPUs need, so a sanitizer sees a breach here.
typedef uint SM_MAY_ALIAS any_word;
typedef struct SM_MAY_ALIAS {
    _Alignas(16) uint4 words;
} any_quad;

#define LOAD8(span, at) ((uint)span##_bytes[at])
#define LOAD32(span, at) (*(const any_word *)(span##_bytes + (at)))
#define LOAD128(span, at) ((*(const any_quad *)(span##_bytes + (at))).words)
#define STORE8(span, at, value) (span##_bytes[at] = (unsigned char)(value))
#define STORE32(span, at, value) (*(any_word *)(span##_bytes + (at)) = (value))
#define STORE128(span, at, value) (*(any_quad *)(span##_bytes + (at)) = (any_quad){value})
#define ATOMIC_MIN(span, at, value) lower_word((atomic_uint *)(span##_bytes + (at)), value)
#define ATOMIC_ADD(span, at, value) \
    atomic_fetch_add_explicit((atomic_uint *)(span##_bytes + (at)), value, memory_order_relaxed)

FUNCTION uint lower_word(atomic_uint *word, uint value)
{
    uint old = atomic_load_explicit(word, memory_order_relaxed);
    while (value < old && !atomic_compare_exchange_weak_explicit(
                              word, &old, value, memory_order_relaxed, memory_order_relaxed))
        continue;
    return old;
}

typedef union {
    uint bits;
    float real;
} float_bits;

#define UINT4(x, y, z, w) ((uint4){x, y, z, w})
#define TO_UINT(value) ((uint)(value))
#define TO_FLOAT(value) ((float)(value))
#define AS_UINT(value) ((float_bits){.real = (value)}.bits)
#define AS_FLOAT(value) ((float_bits){.bits = (value)}.real)

#undef min // Windows' C library has macros of these names
#undef max

FUNCTION uint min(uint a, uint b)
{
    return a < b ? a : b;
}

FUNCTION uint max(uint a, uint b)
{
    return a > b ? a : b;
}
