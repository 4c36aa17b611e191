// PTX kernels, parsed for an interpreter. Every operand is a slot in a thread's array of values:
// registers, but also constants, labels and the addresses of variables.
#ifndef CUDA_MODEL_PTX_H
#define CUDA_MODEL_PTX_H

#include "model.h"

// clang-format off
#define OPCODES(X) \
    X(mov) X(cvt) X(cvta) X(selp) X(setp) X(add) X(sub) X(mul) X(mad) X(fma) X(div) X(rem) X(neg) \
    X(abs) X(min) X(max) X(and) X(or) X(xor) X(not) X(shl) X(shr) X(bfe) X(bfi) \
    X(ld) X(st) X(atom) X(tex) X(sust) X(bra) X(bar) X(ret) X(trap)
#define MODES(X) X(hi) X(wide) X(to) X(a2d) X(3d) X(eq) X(ne) X(lt) X(le) X(gt) X(ge)

#define OPCODE(name) OP_##name,
#define MODE(name) MODE_##name,
typedef enum opcode { OPCODES(OPCODE) } opcode;
typedef enum mode { MODE_NONE, MODES(MODE) } mode;

// The first slots. Each but the first two has an x, a y and a z.
enum { SLOT_ZERO, SLOT_TRUE, SLOT_TID, SLOT_NTID = 5, SLOT_CTAID = 8, SLOT_NCTAID = 11, SLOT_END = 14 };

// A generic address has its state space in its top byte.
typedef enum space { GLOBAL, SHARED, LOCAL, PARAM } space;
// clang-format on

typedef struct type {
    char kind; // 'b', 'u', 's' or 'f'
    unsigned char bits;
} type;

typedef struct instruction {
    opcode op, atomic_op;
    mode mode;
    space space;
    type type, source; // they differ for cvt and tex
    bool negated;      // it runs when the guard is false
    unsigned guard, vector, operands[10];
    uint64_t offset; // of its address
} instruction;

struct CUfunc_st {
    char name[256];
    CUmodule module;
    struct CUfunc_st *next;
    size_t parameter_count, parameter_offsets[128], parameter_sizes[128];
    size_t bytes[PARAM + 1]; // that it declares in each state space
    unsigned max_threads, cluster[3];
    size_t max_dynamic_bytes;
    bool has_barrier;
    instruction *code;
    uint64_t *slots; // as a thread starts
    size_t code_count, slot_count;
};

typedef struct launch {
    CUfunction function;
    unsigned groups[3], group[3], dynamic_bytes;
    unsigned char *parameters;
} launch;

// A module's variable. Constant ones lie in global memory too.
typedef struct variable {
    char name[256];
    object *memory;
    struct variable *next;
} variable;

typedef struct contents {
    CUfunction kernels;
    variable *variables;
} contents;

// Called without the lock. `out` is to be freed even after a failure, whose reason `log` takes.
bool parse_ptx(const char *text, contents *out, char *log, size_t log_size);
// It leaves the variables' memory alone.
void free_contents(contents *old);

// Gives the four channels of a texture at some coordinates, as floats unless it reads integers. The
// third is the layer of a layered one.
void sample(const texels *view, const double at[3], bool counts_texels, uint64_t out[4]);

// Called without the lock. A fault is printed and returned.
CUresult run_grid(const launch *grid, CUcontext context);

#endif
