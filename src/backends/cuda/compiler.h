// Compiles CUDA C++ with NVRTC, which is loaded on first use. It needs no driver and no GPU.
#ifndef SM_BACKENDS_CUDA_COMPILER_H
#define SM_BACKENDS_CUDA_COMPILER_H

#include <memseam/memseam.h>

typedef struct sm_cuda_target {
    int architecture;   // 90 for compute capability 9.0
    int driver_version; // 12040 for CUDA 12.4. The first call chooses an NVRTC that suits it
} sm_cuda_target;

// The caller frees the parts with sm_cuda_compiled_free.
typedef struct sm_cuda_compiled {
    char *image; // a cubin, or PTX for a GPU that is newer than NVRTC
    size_t size;
    char *ptx;     // beside a cubin, if NVRTC has it; else NULL
    char *lowered; // the mangled name of the expression, or NULL
} sm_cuda_compiled;

// Compiles `desc->cuda`, and instantiates `expression` unless that is NULL. Fails with
// SEAM_ERROR_UNSUPPORTED if there is no NVRTC.
seam_status sm_cuda_compile(const seam_kernel_desc *desc, const char *expression,
                            sm_cuda_target target, sm_cuda_compiled *out);
void sm_cuda_compiled_free(sm_cuda_compiled *compiled);

#endif
