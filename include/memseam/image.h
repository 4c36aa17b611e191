// Images: a device's textures, as kernel arguments and as one side of a converting copy. They have
// no host copy, and are ordered like buffers.
#include "memseam.h" // which includes this file in its turn

#ifndef MEMSEAM_IMAGE_H
#define MEMSEAM_IMAGE_H

#ifdef __cplusplus
extern "C" {
#endif

// The type of an image's texels. The 8-bit formats hold SEAM_ELEMENT_UNORM8.
typedef int32_t seam_format;
enum {
    SEAM_FORMAT_R8 = 1,
    SEAM_FORMAT_RG8 = 2,
    SEAM_FORMAT_RGBA8 = 3,
    SEAM_FORMAT_BGRA8 = 4,
    SEAM_FORMAT_R16F = 5,
    SEAM_FORMAT_RG16F = 6,
    SEAM_FORMAT_RGBA16F = 7,
    SEAM_FORMAT_R32F = 8,
    SEAM_FORMAT_RG32F = 9,
    SEAM_FORMAT_RGBA32F = 10,
    SEAM_FORMAT_R32U = 11
};

// Returns a format's name, such as "RGBA16F". The text lives for ever.
SEAM_API const char *seam_format_name(seam_format format);

// Returns the layout of a picture of that format's texels with no gaps. A copy between it and an
// image needs no conversion.
SEAM_API seam_layout seam_format_layout(seam_format format, size_t width, size_t height);

// The format and shape of an image, in texels.
typedef struct seam_image_desc {
    seam_format format;
    size_t width, height;
    size_t layers; // 0 for a plain 2D image. Kernels see an array of one as another type
    SEAM_ANONYMOUS union {
        size_t depth; // of a 3D image, which has no layers; else 0
        uint64_t reserved[4];
    };
} seam_image_desc;

// Makes a zero-filled image. Fails with SEAM_ERROR_UNSUPPORTED if the device lacks the format or
// the shape, and with SEAM_ERROR_LIMIT if the image is too large.
SEAM_API seam_status seam_image_create(seam_device *device, const seam_image_desc *desc,
                                       seam_image **out);

// What an image over a buffer needs of its bytes.
typedef struct seam_image_needs {
    size_t pitch;           // the least that will do, from one row to the next
    size_t pitch_multiple;  // of any other pitch; 0 if the driver takes no other
    size_t offset_multiple; // of the first texel's offset in a buffer from seam_buffer_alloc
    size_t size;            // of the span, at `pitch`
    uint64_t reserved[4];
} seam_image_needs;

// Tells how to lay out a buffer for seam_image_over. Fails with SEAM_ERROR_UNSUPPORTED where the
// device cannot lay such an image over a buffer.
SEAM_API seam_status seam_image_query(seam_device *device, const seam_image_desc *desc,
                                      seam_image_needs *out);

// Makes a plain 2D image whose texels are the span's own bytes, in whole rows of `pitch` bytes.
// Work on it is work on the span. Release it before the buffer. Fails as seam_image_query does, and
// with SEAM_ERROR_UNSUPPORTED over memory that the driver cannot use for an image.
SEAM_API seam_status seam_image_over(seam_span span, const seam_image_desc *desc, size_t pitch,
                                     seam_image **out);

// Releases an image. For a created one, it does not wait. For one over a buffer, and for an adopted
// one unless the API's header says otherwise, it waits and fails as seam_buffer_release does. NULL
// is ignored.
SEAM_API seam_status seam_image_release(seam_image *image);

// As seam_buffer_retire: `callback` runs when the device is done with the texels.
SEAM_API void seam_image_retire(seam_image *image, seam_release_callback callback, void *user);

// Returns an image's format and shape. The result is all zero for NULL.
SEAM_API seam_image_desc seam_image_describe(const seam_image *image);

// ---- Arguments ---------------------------------------------------------------------------------

// Makes an argument, for seam_dispatch or seam_native_begin, of an image that the work only reads.
SEAM_API seam_arg seam_reads_image(const seam_image *image);

// Makes an argument of an image that the work writes. The other texels keep their value.
SEAM_API seam_arg seam_writes_image(const seam_image *image);

// How a sampler reads between texels.
typedef int32_t seam_filter;
enum {
    SEAM_FILTER_NEAREST = 1,
    SEAM_FILTER_LINEAR = 2,
    // With either: coordinates count texels, and do not run from 0 to 1. The edge cannot repeat.
    SEAM_FILTER_UNNORMALIZED = 1 << 4
};

// What lies outside an image.
typedef int32_t seam_edge;
enum {
    SEAM_EDGE_CLAMP = 1, // the nearest texel
    SEAM_EDGE_REPEAT = 2,
    SEAM_EDGE_MIRROR = 3,
    SEAM_EDGE_ZERO = 4
};

// Makes an argument of an image that a dispatch reads through a sampler: a combined image sampler
// on Vulkan, a texture object on CUDA. Where samplers are parameters of their own, the n-th
// seam_sampled or seam_sampler goes to the n-th of them, wherever either stands. A CPU kernel gets
// the image alone. The dispatch fails with SEAM_ERROR_UNSUPPORTED if the format cannot be filtered.
SEAM_API seam_arg seam_sampled(const seam_image *image, seam_filter filter, seam_edge edge);

// Makes an argument of a sampler alone, for a kernel that has more samplers than images.
SEAM_API seam_arg seam_sampler(seam_filter filter, seam_edge edge);

// What a CPU kernel's argument points at, and a binding's `handle` on that device.
typedef struct seam_cpu_image {
    unsigned char *texels;
    size_t row_pitch, layer_pitch;
    seam_image_desc desc;
} seam_cpu_image;

// ---- Copies ------------------------------------------------------------------------------------

// A box of an image's texels. It is a plain value, and is checked where it is used. The slices of
// a 3D image count as its layers.
typedef struct seam_region {
    const seam_image *image;
    size_t x, y, layer;
    size_t width, height, layers;
    // With 0, each layer is one item with the format's channels. Otherwise an item has this many
    // channels, packed four to a layer of an RGBA image.
    size_t channels;
} seam_region;

// Returns the region of a whole image, with each layer as one item.
SEAM_API seam_region seam_image_all(const seam_image *image);

// Returns the region of one rectangle in each layer.
SEAM_API seam_region seam_image_rect(const seam_image *image, size_t x, size_t y, size_t width,
                                     size_t height);

// Returns the region of a whole RGBA image whose layers hold items of `channels` channels, four to
// a layer.
SEAM_API seam_region seam_image_packed(const seam_image *image, size_t channels);

// Queues a copy from a region of an image to a span. It converts, blocks and fails as seam_convert
// does, and fails with SEAM_ERROR_OUT_OF_RANGE if the region leaves the image.
SEAM_API seam_status seam_copy_from_image(seam_span to, seam_layout to_layout, seam_region from);

// As seam_copy_from_image, but from a span to a region of an image.
SEAM_API seam_status seam_copy_to_image(seam_region to, seam_span from, seam_layout from_layout);

#ifdef __cplusplus
}
#endif

#endif
