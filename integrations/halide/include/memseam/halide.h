// Runs an ahead-of-time Halide pipeline on memseam buffers, on the buffers' own context and queue.
//
// This is not part of the library, because it replaces weak functions of Halide's runtime. One C or
// C++ file, linked into the same executable or shared library as that runtime, holds the code:
//
//     #define SEAM_HALIDE_IMPLEMENTATION
//     #define SEAM_HALIDE_OPENCL // and _CUDA and _METAL: each API that the runtime was built for
//     #include <memseam/halide.h>
#ifndef MEMSEAM_HALIDE_H
#define MEMSEAM_HALIDE_H

#include <memseam/memseam.h>

#ifdef __cplusplus
extern "C" {
#endif

struct halide_buffer_t;
struct halide_filter_metadata_t;

// Two of the functions that Halide generates for every pipeline.
typedef struct seam_halide_pipeline {
    int (*argv)(void **args);
    const struct halide_filter_metadata_t *(*metadata)(void);
} seam_halide_pipeline;

#ifdef __cplusplus
#define SEAM_HALIDE_PIPELINE(name) (seam_halide_pipeline{name##_argv, name##_metadata})
#else
#define SEAM_HALIDE_PIPELINE(name) ((seam_halide_pipeline){name##_argv, name##_metadata})
#endif

#define SEAM_HALIDE_MAX_DIMENSIONS 8

// As in Halide, strides count elements. They may not be negative.
typedef struct seam_halide_dim {
    int32_t min, extent, stride;
} seam_halide_dim;

// One argument of a pipeline. Make it with the functions below; it is a plain value, and is checked
// where it is used.
typedef struct seam_halide_arg {
    seam_arg use;
    int32_t dimensions;
    seam_halide_dim dim[SEAM_HALIDE_MAX_DIMENSIONS];
    uint64_t skip;                // elements of the span that come before the first one
    const char *problem;          // NULL, or what was wrong with it
    uint8_t type_code, type_bits; // no bits: whatever type the pipeline has
    seam_device *device;          // these two are NULL unless it is an array
    struct halide_buffer_t *array;
} seam_halide_arg;

// Halide's own buffer or a crop of one, with its shape and type, as an input or an output. Its
// dirty flags need no setting. If a memseam buffer of `device` holds its bytes, the one rule
// applies to that. Otherwise they are wrapped for the call, which then waits for the pipeline.
seam_halide_arg seam_halide_array(seam_device *device, struct halide_buffer_t *array);

// `use` is seam_reads for an input, and seam_writes or seam_overwrites for an output. The element
// at the mins is the span's first. Bytes between the elements always keep their value.
seam_halide_arg seam_halide_buffer(seam_arg use, const seam_halide_dim *dim, int32_t dimensions);

// An image indexed (x, y, channel), whose rows start `row_stride` elements apart.
seam_halide_arg seam_halide_interleaved(seam_arg use, int32_t width, int32_t height,
                                        int32_t channels, int32_t row_stride);

// As seam_halide_interleaved, but with a plane for each channel.
seam_halide_arg seam_halide_planar(seam_arg use, int32_t width, int32_t height, int32_t channels,
                                   int32_t row_stride);

// A part of `arg` along one dimension. Its elements keep their coordinates.
seam_halide_arg seam_halide_crop(seam_halide_arg arg, int32_t dimension, int32_t min,
                                 int32_t extent);

// A scalar, which is copied at once. A pipeline with the user_context feature takes that first.
seam_halide_arg seam_halide_value(const void *data, size_t size);

// States the type of a span's elements or of a scalar, such as halide_type_float and 32, so that a
// pipeline with another type refuses it.
seam_halide_arg seam_halide_typed(seam_halide_arg arg, int code, int bits);

// Queues a GPU pipeline like a kernel: wait before you read its results. A CPU pipeline runs on the
// host's bytes before this returns, and the buffers may then belong to any device. If it fails, an
// output passed with seam_overwrites is undefined.
//
// These calls run one at a time, so an extern stage must not make one. The pipeline's errors come
// here rather than to Halide's error handler. A thread that is recording gets SEAM_ERROR_BUSY.
seam_status seam_halide_run(seam_halide_pipeline pipeline, const seam_halide_arg *args,
                            size_t count);

// For a GPU pipeline whose CPU stages touch its arguments. It gets the host's bytes, Halide makes
// device copies of its own, and the results are home when this returns.
seam_status seam_halide_run_on_host(seam_halide_pipeline pipeline, const seam_halide_arg *args,
                                    size_t count);

// Finishes the device's work, and frees the kernels and memory that Halide keeps on it. They keep
// the device alive, as its buffers do, so call this before seam_device_close.
seam_status seam_halide_release(seam_device *device);

// Why this thread's last seam_halide call failed. Never NULL.
const char *seam_halide_error(void);

#ifdef __cplusplus
}
#endif

#ifdef SEAM_HALIDE_IMPLEMENTATION
#include <memseam/halide/run.h>
#endif

#endif
