// A kernel's signature: what it takes, and how the code that a compiler made for each API wants
// that passed. memseam-slang writes these. Every dispatch of such a kernel is checked against its
// signature, and has one argument for each parameter, whatever the API.
#ifndef MEMSEAM_SIGNATURE_H
#define MEMSEAM_SIGNATURE_H

#include <memseam/memseam.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef int32_t seam_image_shape;
enum {
    SEAM_IMAGE_2D = 1,
    SEAM_IMAGE_ARRAY = 2,
    SEAM_IMAGE_3D = 3
};

// One parameter, as the source declares it.
typedef struct seam_declaration {
    const char *name;
    seam_arg_kind kind;     // SEAM_ARG_READS, _WRITES, _VALUE, _READS_IMAGE or _WRITES_IMAGE
    uint32_t options;       // SEAM_ARG_SAMPLED for an image that comes with its sampler
    uint32_t size;          // of a value, or of one element of a span
    seam_image_shape shape; // of an image
    uint32_t formats;       // that an image may have, each as 1 << its seam_format
    uint32_t reserved[5];
} seam_declaration;

typedef int32_t seam_passing;
enum {
    SEAM_PASS_PLAIN = 0, // as to a kernel that was written for the API
    // The values lie in one block, which is bound first. The spans and images follow it.
    SEAM_PASS_PACKED = 1,
    // For CUDA: a span is its pointer, followed by its count of elements in 64 bits.
    SEAM_PASS_COUNTED = 2,
    // One more value comes last. It has a uint64_t for each parameter: a span's count of elements.
    SEAM_PASS_COUNTS_LAST = 3
};

// How the code for one API is called.
typedef struct seam_convention {
    const char *api;     // as seam_device_api gives it
    const char *missing; // NULL, or a clause that says why the compiler made no code for this API
    const char *entry;   // NULL, or the function's name in that code
    seam_passing passing;
    // For SEAM_PASS_PACKED: the block's size, and for each parameter a value's offset in the block,
    // or a span's or image's rank among those that are bound. -1 if the code leaves it out.
    uint32_t block_size;
    const int32_t *places;
    uint64_t reserved[3];
} seam_convention;

// For seam_kernel_desc. An API that has no convention gets SEAM_PASS_PLAIN.
typedef struct seam_signature {
    const seam_declaration *parameters;
    size_t parameter_count;
    const seam_convention *conventions;
    size_t convention_count;
    uint64_t reserved[4];
} seam_signature;

#ifdef __cplusplus
}
#endif

#endif
