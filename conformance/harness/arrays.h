// Allocated arrays of words, kernels and recordings, for cases that choose their own flags. All
// that these make is released when the case ends.
#ifndef CONFORMANCE_ARRAYS_H
#define CONFORMANCE_ARRAYS_H

#include "rig.h"

typedef struct array {
    seam_buffer *buffer;
    seam_span all;
    uint32_t *at; // NULL for a device-only buffer
} array;

// Zero-filled, or rising from `first` by 1.
array new_array(size_t count, seam_flags flags);
array new_ramp(size_t count, seam_flags flags, uint32_t first);

seam_kernel *new_kernel(const seam_kernel_desc *desc);
// The same for a description that may lack this device's form, or need a compiler that is not
// installed. The case is then skipped.
seam_kernel *new_kernel_or_skip(const seam_kernel_desc *desc);
void release_kernel_now(seam_kernel *kernel);
seam_recording *begin_recording(void);

// Queues to = from * 3 + amount, with a kernel made from conformance_step_kernel.
seam_status try_step(seam_kernel *kernel, seam_arg to, seam_span from, uint32_t amount);

uint64_t stat_of(seam_stat stat);
bool runs_on(const char *api);

// The start of every source for Metal.
#define MSL "#include <metal_stdlib>\nusing namespace metal;\n"

#endif
