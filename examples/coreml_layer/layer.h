// A network layer that subtracts from each element the mean of its pixel's channels.
#ifndef CENTER_LAYER_H
#define CENTER_LAYER_H

#include <memseam/metal.h>

typedef struct center_layer {
    seam_device *device; // NULL until the first use on a GPU
    seam_kernel *kernel;
} center_layer;

// Encodes the layer into a command buffer of `gpu`, which the caller commits later. A texture
// does not tell how many of its channels are padding, so the caller does.
seam_status center_layer_encode(center_layer *layer, SEAM_MTL(MTLDevice) gpu,
                                SEAM_MTL(MTLCommandBuffer) command_buffer,
                                SEAM_MTL(MTLTexture) input, SEAM_MTL(MTLTexture) output,
                                size_t channels);

// The same on the CPU, for planes with no gaps.
void center_layer_evaluate(const float *input, float *output, size_t pixels, size_t channels);

void center_layer_destroy(center_layer *layer);

#endif
