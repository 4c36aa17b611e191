// Algorithms of many passes that never leave the device. memseam.h includes this file.
#ifndef MEMSEAM_PASSES_H
#define MEMSEAM_PASSES_H

#include "memseam.h"

#ifdef __cplusplus
extern "C" {
#endif

// ---- Arguments of a dispatch -------------------------------------------------------------------

// These take no place in the order of binding.
enum {
    SEAM_ARG_LOCAL = 8,
    SEAM_ARG_SAMPLER = 9
};

// Bits of seam_arg's `options`.
enum {
    SEAM_ARG_REACHED = 1 << 0,
    SEAM_ARG_VARIABLE = 1 << 1,
    SEAM_ARG_UNIFORM = 1 << 2, // it may be combined with SEAM_ARG_VARIABLE
    SEAM_ARG_SAMPLED = 1 << 3
};

// Memory that each group has to itself, with undefined contents. The n-th goes to the n-th `local`
// parameter in OpenCL C or `threadgroup` one in MSL, and on the CPU they follow the other `args`.
// In CUDA's `extern __shared__` they lie one after another, each at a multiple of 16. SPIR-V
// declares shared arrays of at least their total.
SEAM_API seam_arg seam_local(size_t size);

// The address at which kernels see the span's first byte. It holds for the buffer's whole life.
// SEAM_ERROR_UNSUPPORTED where the device, or this buffer, has no addresses.
SEAM_API seam_status seam_span_address(seam_span span, uint64_t *out);

// Marks a span argument as one that the kernel reaches through an address, and does not bind:
// seam_reached(seam_reads(span)). It is uploaded, brought home and kept alive like any other.
SEAM_API seam_arg seam_reached(seam_arg span);

// A value that a recording reads again, from `data`, at each replay. Elsewhere it is a plain value.
SEAM_API seam_arg seam_variable(const void *data, size_t size);

// ---- Work --------------------------------------------------------------------------------------

// Queues a kernel whose grid the device reads from `threads` when its turn comes: one, two or three
// uint32_t, for x, y and z. Each is clamped to `most`, which must be within the device's limit, and
// then rounded up as any grid is; on Metal, always. If one is 0, nothing runs and no byte changes.
// CUDA and OpenCL take a grid only from the host, so there this call waits for the work before it,
// and adds 1 to SEAM_STAT_GRID_WAITS.
SEAM_API seam_status seam_dispatch_indirect(seam_kernel *kernel, seam_span threads, seam_grid most,
                                            const seam_arg *args, size_t count);

// Queues an ascending sort of uint32_t keys. `count` is one uint32_t, which the device reads when
// its turn comes and clamps to the keys in the span. Later keys are left alone.
SEAM_API seam_status seam_sort(seam_span keys, seam_span count);

// The same, but keeps one of each key, at the front, and leaves their number in `count`. The rest
// of the keys that were counted become unspecified.
SEAM_API seam_status seam_sort_unique(seam_span keys, seam_span count);

// Drops the buffer's results that have not come home, without waiting. From here on its bytes are
// unspecified, and may differ between host and device, until they are written again.
SEAM_API seam_status seam_buffer_discard(seam_buffer *buffer);

// ---- Recordings --------------------------------------------------------------------------------

// One thread at a time may use a recording.
typedef struct seam_recording seam_recording;

// Until seam_record_end, this thread's dispatches, copies and conversions of spans, fills and sorts
// on the device are checked and recorded instead of queued. Its other kinds of work there are
// refused.
SEAM_API seam_status seam_record_begin(seam_device *device, seam_recording **out);
SEAM_API seam_status seam_record_end(seam_recording *recording);

// Queues the recorded work as one piece, under the one rule. A recording keeps its kernels, but not
// its buffers: once one of those is released, this gives SEAM_ERROR_INVALID.
SEAM_API seam_status seam_replay(seam_recording *recording);

// Never blocks: queued replays run to their end. NULL is ignored.
SEAM_API void seam_recording_release(seam_recording *recording);

// More values of seam_stat: totals since the device was opened.
enum {
    SEAM_STAT_GRID_WAITS = 12,      // times that the host waited to learn an indirect grid
    SEAM_STAT_CHAINED_LAUNCHES = 13 // kernels replayed from a CUDA graph or a Vulkan command buffer
};

#ifdef __cplusplus
}
#endif

#endif
