// The memory layout of DLPack's structs, under names of our own.
#ifndef SM_INTEROP_DLPACK_ABI_H
#define SM_INTEROP_DLPACK_ABI_H

#include <stdbool.h>
#include <stdint.h>

#define SM_DL_MOST_AXES 64

enum {
    SM_DL_MAJOR = 1,
    SM_DL_MINOR = 1
};

enum {
    SM_DL_CPU = 1,
    SM_DL_CUDA = 2,
    SM_DL_CUDA_HOST = 3,
    SM_DL_OPENCL = 4,
    SM_DL_METAL = 8,
    SM_DL_ROCM_HOST = 11
};

enum {
    SM_DL_READ_ONLY = 1 << 0,
    SM_DL_PADDED = 1 << 2 // each lane of under 8 bits takes a whole byte
};

typedef struct sm_dl_tensor {
    void *data;
    int32_t device_type, device_id;
    int32_t ndim;
    uint8_t code, bits;
    uint16_t lanes;
    int64_t *shape, *strides;
    uint64_t byte_offset;
} sm_dl_tensor;

typedef struct sm_dl_legacy {
    sm_dl_tensor tensor;
    void *context;
    void (*deleter)(struct sm_dl_legacy *self);
} sm_dl_legacy;

typedef struct sm_dl_versioned {
    uint32_t major, minor;
    void *context;
    void (*deleter)(struct sm_dl_versioned *self);
    uint64_t flags;
    sm_dl_tensor tensor;
} sm_dl_versioned;

static inline bool sm_dl_is_on_host(const sm_dl_tensor *tensor)
{
    return tensor->device_type == SM_DL_CPU || tensor->device_type == SM_DL_CUDA_HOST ||
           tensor->device_type == SM_DL_ROCM_HOST;
}

#endif
