// What the core needs of a GPU API for images. They only ever move raw texels: the core converts.
// The rules of backend.h hold here too.
#ifndef SM_BACKENDS_IMAGE_H
#define SM_BACKENDS_IMAGE_H

#include "backends/backend.h"

#define SM_FORMAT_END (SEAM_FORMAT_R32U + 1)

// A back end embeds this as the first member of a struct of its own. As memory it has no bytes,
// and only an image operand names it.
typedef struct sm_image {
    sm_memory memory;
    seam_image_desc desc; // no side is 0
    // Why kernels cannot read it, and why they cannot write it, as a clause. NULL if they can.
    const char *no_reads, *no_writes;
    const char *no_filter; // likewise, for linear filtering
} sm_image;

// The first layer of a plain 2D image is its only one. Those of a 3D image are its slices.
typedef struct sm_texel_copy {
    sm_image *image;
    size_t x, y, layer, width, height, layers;
    bool to_image;
    // Layers follow each other with no gap, and the memory holds whole rows. The place and the
    // pitch are multiples of the texel's size, and the place of 4.
    sm_place place;
    size_t pitch;
} sm_texel_copy;

typedef struct sm_image_limits {
    size_t width, height, layers; // all 0 if the device has no images
    bool copies_padded_rows;      // up to a pitch of `width` texels
    size_t volume[3];             // of a 3D image; all 0 if the device has none
} sm_image_limits;

typedef struct sm_image_api {
    // Unlocked.
    sm_image_limits (*limits)(sm_driver *driver);
    // Gives the multiples, and the pitch and size only if the driver chooses them. Unlocked.
    seam_status (*needs)(sm_driver *driver, const seam_image_desc *desc, seam_image_needs *out);
    // If `over.memory` is NULL it has memory of its own, whose contents are undefined, and its
    // first use is a `copy`. That call is unlocked. Over memory, it may queue a command on the work
    // lane.
    seam_status (*create)(sm_driver *driver, const seam_image_desc *desc, sm_place over,
                          size_t pitch, sm_image **out);
    // Unlocked.
    void (*free)(sm_driver *driver, sm_image *image);
    // A command on the work lane, never for an image over a buffer.
    seam_status (*copy)(sm_driver *driver, const sm_texel_copy *copy);
    void (*binding)(const sm_image *image, bool writes, seam_binding *out);
} sm_image_api;

static inline sm_image sm_image_init(const seam_image_desc *desc)
{
    return (sm_image){.memory = {.kind = SM_MEMORY_DEVICE, .size = 1, .is_image = true},
                      .desc = *desc};
}

// Its layers, or its slices.
static inline size_t sm_image_planes(const seam_image_desc *desc)
{
    return desc->depth ? desc->depth : desc->layers ? desc->layers : 1;
}

// Kernels see each of these as another type.
typedef enum sm_image_shape {
    SM_SHAPE_NONE,
    SM_SHAPE_2D,
    SM_SHAPE_ARRAY,
    SM_SHAPE_3D
} sm_image_shape;

static inline sm_image_shape sm_image_shape_of(const seam_image_desc *desc)
{
    return desc->depth ? SM_SHAPE_3D : desc->layers ? SM_SHAPE_ARRAY : SM_SHAPE_2D;
}

static inline sm_image_shape sm_operand_shape(const sm_operand *operand)
{
    return operand->kind == SM_OPERAND_IMAGE
               ? sm_image_shape_of(&((const sm_image *)operand->place.memory)->desc)
               : SM_SHAPE_NONE;
}

// "a 3D image", "no image" and so on.
const char *sm_shape_name(sm_image_shape shape);

// Fails unless `count` samplers serve a kernel that has `wanted` sampler parameters, the n-th going
// to the n-th. Those of further images may repeat the last, or give way to the code's own.
seam_status sm_samplers_check(const sm_operand *samplers, size_t count, size_t wanted);

// Bytes in a texel; 0 for an unknown format.
size_t sm_texel_size(seam_format format);

// The format whose entry in a back end's table is `native`; an error that names `api` if none is.
seam_status sm_format_find(const uint32_t table[SM_FORMAT_END], uint64_t native, const char *api,
                           seam_format *out);

#endif
