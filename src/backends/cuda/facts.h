// What a CUDA device's attributes mean for memseam. Nothing here calls the driver.
#ifndef SM_BACKENDS_CUDA_FACTS_H
#define SM_BACKENDS_CUDA_FACTS_H

#include "backends/backend.h"

// Each is 0 where the driver does not know it.
typedef struct sm_cuda_attributes {
    size_t memory_bytes;
    int major, minor; // the compute capability
    int integrated;
    int maps_host_memory;
    int registers, registers_read_only;
    int pageable_access;  // kernels can use any host pointer
    int host_page_tables; // and do so in hardware, not by faults that move pages
    int group_threads, warp_threads, multiprocessors;
    int local_bytes, local_bytes_on_request; // the second for a kernel that asks
    int group[3], groups[3];
} sm_cuda_attributes;

// Whether kernels reach any host memory where it lies, with no registration.
bool sm_cuda_is_coherent(const sm_cuda_attributes *attributes);

// Everything but the name.
sm_facts sm_cuda_facts(const sm_cuda_attributes *attributes);

#endif
