// What a kernel takes, as far as its API tells. It lets a language with typed arrays check and
// convert the arguments of a dispatch.
#ifndef MEMSEAM_PARAMETERS_H
#define MEMSEAM_PARAMETERS_H

#include <memseam/memseam.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef int32_t seam_scalar;
enum {
    SEAM_SCALAR_UNKNOWN = 0, // the API does not tell
    SEAM_SCALAR_VOID = 1,
    SEAM_SCALAR_BOOL = 2,
    SEAM_SCALAR_SIGNED = 3,
    SEAM_SCALAR_UNSIGNED = 4,
    SEAM_SCALAR_INTEGER = 5, // of either sign: PTX does not tell which
    SEAM_SCALAR_FLOAT = 6,
    SEAM_SCALAR_BFLOAT = 7,
    SEAM_SCALAR_STRUCT = 8 // or any other type whose parts are not told
};

// The type of a value, or of one element of a span.
typedef struct seam_type {
    seam_scalar scalar;
    uint32_t width; // bytes in one scalar; 0 for a type that has none
    uint32_t lanes; // scalars: more than 1 in a vector or an array
    uint32_t size;  // bytes, with any padding: 16 for most vectors of three floats. 0 if unknown
} seam_type;

typedef int32_t seam_takes;
enum {
    SEAM_TAKES_UNKNOWN = 0,
    SEAM_TAKES_SPAN = 1,
    SEAM_TAKES_VALUE = 2
};

typedef struct seam_parameter {
    char name[64]; // empty if the code does not hold it
    seam_takes takes;
    seam_type type;
    uint32_t reserved[11];
} seam_parameter;

// Fills in `count` entries: for each argument, the parameter that it would go to. Only the
// arguments' kinds and options are read, and a value's size, where 0 stands for the parameter's
// own. An entry is all zero where the argument takes no position or fits no parameter, and for a
// CPU kernel. The first call for CUDA source, or for OpenCL source with types of its own, compiles
// that source once more.
SEAM_API seam_status seam_kernel_parameters(seam_kernel *kernel, const seam_arg *args, size_t count,
                                            seam_parameter *out);

#ifdef __cplusplus
}
#endif

#endif
