// The types and names of a kernel's parameters, of which the driver tells only the sizes. No driver
// is needed.
#ifndef SM_BACKENDS_CUDA_SIGNATURE_H
#define SM_BACKENDS_CUDA_SIGNATURE_H

#include "backends/backend.h"
#include "backends/cuda/compiler.h"

// What the compiler has told of a module's kernels so far. NULL is an empty list.
typedef struct sm_cuda_signature sm_cuda_signature;

// Fills in the first `count` parameters of `entry`, as far as its source or else its PTX tells.
// `exact` is its name in the PTX. The source is compiled unless `*known` has the kernel.
void sm_cuda_signature_read(sm_cuda_signature **known, const sm_code *code, sm_cuda_target target,
                            const char *entry, const char *exact, seam_parameter *out,
                            size_t count);

void sm_cuda_signatures_free(sm_cuda_signature *known);

#endif
