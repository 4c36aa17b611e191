// What memseam/cuda.h needs of the back end. It includes no CUDA header.
#ifndef SM_BACKENDS_CUDA_NATIVE_H
#define SM_BACKENDS_CUDA_NATIVE_H

#include "backends/backend.h"

struct CUctx_st;
struct CUstream_st;

extern const sm_backend sm_cuda_backend;

// A driver on the caller's context, or the current one. Its work lane is `stream`, or a new one.
seam_status sm_cuda_adopt(struct CUctx_st *context, struct CUstream_st *stream, sm_driver **out);

struct CUctx_st *sm_cuda_context(sm_driver *driver);

typedef struct sm_cuda_range {
    uint64_t address;
    size_t size;
} sm_cuda_range;

// `native` is an sm_cuda_range of device memory or of page-locked host memory. Unlocked.
seam_status sm_cuda_memory_adopt(sm_driver *driver, const void *native, sm_memory **out);

// `native` is a CUarray.
seam_status sm_cuda_image_adopt(sm_driver *driver, const void *native, sm_memory **out);

#endif
