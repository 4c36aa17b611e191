// Algorithms of many passes that never leave the device. memseam.h includes this file.
#ifndef MEMSEAM_PASSES_H
#define MEMSEAM_PASSES_H

#include "memseam.h"

#ifdef __cplusplus
extern "C" {
#endif

// ---- Arguments of a dispatch -------------------------------------------------------------------

// More values of seam_arg_kind. They take no place in the order of binding.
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

// Makes an argument of `size` bytes that each group has to itself, with undefined contents. The
// n-th goes to the n-th `local` parameter in OpenCL C or `threadgroup` one in MSL, and on the CPU
// they follow the other `args`. In CUDA's `extern __shared__` they lie one after another, each at a
// multiple of 16. SPIR-V declares shared arrays of at least their total.
SEAM_API seam_arg seam_local(size_t size);

// Gives the address at which kernels see the span's first byte. It holds for the buffer's whole
// life. Fails with SEAM_ERROR_UNSUPPORTED where the device, or this buffer, has no addresses.
SEAM_API seam_status seam_span_address(seam_span span, uint64_t *out);

// Marks a span argument as one that the kernel reaches through an address, and does not bind:
// seam_reached(seam_reads(span)). It is uploaded, downloaded and kept alive like any other.
SEAM_API seam_arg seam_reached(seam_arg span);

// Makes an argument of a value that a recording reads again, from `data`, at each replay. Outside a
// recording it is a plain value.
SEAM_API seam_arg seam_variable(const void *data, size_t size);

// ---- Work --------------------------------------------------------------------------------------

// Queues a kernel whose grid the device reads from `threads` when its turn comes: one, two or three
// uint32_t, for x, y and z. Each is clamped to `most`, and then rounded up as any grid is; on
// Metal, always. If one is 0, nothing runs and no byte changes.
//
// CUDA and OpenCL take a grid only from the host, so there this call waits for the work before it,
// and adds 1 to SEAM_STAT_GRID_WAITS. Fails as seam_dispatch would for a grid of `most`.
SEAM_API seam_status seam_dispatch_indirect(seam_kernel *kernel, seam_span threads, seam_grid most,
                                            const seam_arg *args, size_t count);

// Queues an ascending sort of uint32_t keys. `count` is one uint32_t, which the device reads when
// its turn comes and clamps to the keys in the span. Later keys are left alone. The first sort on a
// device blocks while its kernels compile.
//
// Fails with SEAM_ERROR_LIMIT if `keys` has 2 GiB or more, and otherwise as seam_dispatch does.
SEAM_API seam_status seam_sort(seam_span keys, seam_span count);

// As seam_sort, but keeps one of each key, at the front, and leaves their number in `count`. The
// rest of the keys that were counted become unspecified.
SEAM_API seam_status seam_sort_unique(seam_span keys, seam_span count);

// Drops the buffer's results that have not been downloaded. From here on its bytes are unspecified,
// and may differ between host and device, until they are written again. Fails with SEAM_ERROR_BUSY
// or SEAM_ERROR_NOT_COMMITTED if native work writes the buffer.
SEAM_API seam_status seam_buffer_discard(seam_buffer *buffer);

// ---- Recordings --------------------------------------------------------------------------------

// A list of work that can be queued again and again. One thread at a time may use it.
typedef struct seam_recording seam_recording;

// Starts a recording. Until seam_record_end, this thread's dispatches, copies and conversions of
// spans, fills and sorts on the device are checked and recorded instead of queued. Its other kinds
// of work there, and a second recording, fail with SEAM_ERROR_BUSY.
SEAM_API seam_status seam_record_begin(seam_device *device, seam_recording **out);

// Ends a recording, which can then be replayed. Nothing has run yet.
SEAM_API seam_status seam_record_end(seam_recording *recording);

// Queues the recorded work as one piece, under the one rule. A recording keeps its kernels, but not
// its buffers: once one of those is released, this fails with SEAM_ERROR_INVALID. Otherwise it
// waits and fails as the recorded calls would.
SEAM_API seam_status seam_replay(seam_recording *recording);

// Releases a recording. Replays that are queued run to their end. NULL is ignored.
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
