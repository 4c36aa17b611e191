// The layer's logic: texture to planar floats, a kernel on those, and back to a texture.
#include "layer.h"

#define TRY(call)                        \
    do {                                 \
        seam_status try_status = (call); \
        if (try_status != SEAM_OK)       \
            return try_status;           \
    } while (0)

static const seam_kernel_desc center = {
    .entry = "center",
    .metal =
        "kernel void center(device float *planes [[buffer(0)]],\n"
        "                   constant uint &pixels [[buffer(1)]],\n"
        "                   constant uint &channels [[buffer(2)]],\n"
        "                   uint pixel [[thread_position_in_grid]]) {\n"
        "    if (pixel >= pixels) return;\n"
        "    float sum = 0;\n"
        "    for (uint c = 0; c < channels; c++) sum += planes[c * pixels + pixel];\n"
        "    for (uint c = 0; c < channels; c++) planes[c * pixels + pixel] -= sum / channels;\n"
        "}\n"};

void center_layer_evaluate(const float *input, float *output, size_t pixels, size_t channels)
{
    for (size_t pixel = 0; pixel < pixels; pixel++) {
        float sum = 0;
        for (size_t c = 0; c < channels; c++)
            sum += input[c * pixels + pixel];
        for (size_t c = 0; c < channels; c++)
            output[c * pixels + pixel] = input[c * pixels + pixel] - sum / (float)channels;
    }
}

// What one evaluation uses. Each has a tensor of its own, as several may await their commit.
typedef struct evaluation {
    seam_image *input, *output;
    seam_buffer *tensor;
    seam_scope *scope;
} evaluation;

static seam_status encode(const center_layer *layer, evaluation *run, void *command_buffer,
                          void *input, void *output, size_t channels)
{
    TRY(seam_metal_image_adopt(layer->device, input, &run->input));
    TRY(seam_metal_image_adopt(layer->device, output, &run->output));
    seam_image_desc shape = seam_image_describe(run->input);
    seam_layout planar = seam_planar(SEAM_ELEMENT_FLOAT, shape.width, shape.height, channels);
    TRY(seam_buffer_alloc(layer->device, seam_layout_size(planar), SEAM_DEVICE_ONLY, &run->tensor));
    seam_span tensor = seam_all(run->tensor);
    uint32_t pixels = (uint32_t)(shape.width * shape.height), count = (uint32_t)channels;
    seam_arg args[] = {seam_writes(tensor), seam_value(&pixels, sizeof pixels),
                       seam_value(&count, sizeof count)};

    TRY(seam_metal_encode_begin(layer->device, command_buffer, &run->scope));
    TRY(seam_copy_from_image(tensor, planar, seam_image_packed(run->input, channels)));
    TRY(seam_dispatch(layer->kernel, seam_grid1(pixels), args, 3));
    return seam_copy_to_image(seam_image_packed(run->output, channels), tensor, planar);
}

seam_status center_layer_encode(center_layer *layer, void *gpu, void *command_buffer, void *input,
                                void *output, size_t channels)
{
    // With a queue of its own, the device takes a command buffer that is enqueued already.
    if (!layer->device)
        TRY(seam_metal_device_adopt(gpu, NULL, &layer->device));
    if (!layer->kernel)
        TRY(seam_kernel_create(layer->device, &center, &layer->kernel));

    evaluation run = {0};
    seam_status status = encode(layer, &run, command_buffer, input, output, channels);
    seam_status ended = run.scope ? seam_metal_encode_end(run.scope, NULL) : SEAM_OK;
    // None of these waits: memseam keeps what the command buffer uses until it has run.
    seam_image_release(run.input);
    seam_image_release(run.output);
    seam_buffer_release(run.tensor);
    return status != SEAM_OK ? status : ended;
}

void center_layer_destroy(center_layer *layer)
{
    seam_kernel_release(layer->kernel);
    seam_device_close(layer->device);
    *layer = (center_layer){0};
}
