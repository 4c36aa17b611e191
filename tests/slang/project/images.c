// Checks the kernels of images.slang.
#include "images.slang.h"
#include "rig.h"

#include <math.h>

enum {
    WIDTH = 21,
    HEIGHT = 10,
    DEPTH = 3
};

static seam_image *filled(seam_image_desc desc, void *texels)
{
    seam_image *image = make_image(desc);
    seam_layout layout = seam_format_layout(desc.format, desc.width, desc.height);
    layout.items = desc.depth ? desc.depth : 1;
    OK(seam_copy_to_image(seam_image_all(image), wrap(texels, seam_layout_size(layout)), layout));
    return image;
}

static void fetch(void *to, seam_element element, size_t channels, const seam_image *image)
{
    seam_image_desc desc = seam_image_describe(image);
    seam_layout layout = seam_interleaved(element, WIDTH, HEIGHT, channels);
    layout.items = desc.depth || desc.layers ? DEPTH : 1;
    OK(seam_copy_from_image(wrap(to, seam_layout_size(layout)), layout, seam_image_all(image)));
    OK(seam_finish(device));
}

static seam_image_desc flat(seam_format format)
{
    return (seam_image_desc){.format = format, .width = WIDTH, .height = HEIGHT};
}

void check_images(void)
{
    static uint8_t given[HEIGHT][WIDTH][4], inverted[HEIGHT][WIDTH][4];
    static float reds[HEIGHT][WIDTH];
    for (size_t i = 0; i < sizeof given; i++)
        ((uint8_t *)given)[i] = (uint8_t)(i * 7 + i / 256);
    seam_image *source = filled(flat(SEAM_FORMAT_RGBA8), given);
    seam_image *bytes = make_image(flat(SEAM_FORMAT_RGBA8)),
               *red = make_image(flat(SEAM_FORMAT_R32F));
    const uint32_t size[] = {WIDTH, HEIGHT};
    seam_grid grid = seam_grid2(WIDTH, HEIGHT);
    OK(invert_create(device, &kernel));
    OK(invert_dispatch(kernel, grid, source, size, bytes, red));
    fetch(inverted, SEAM_ELEMENT_UNORM8, 4, bytes);
    fetch(reds, SEAM_ELEMENT_FLOAT, 1, red);
    for (int y = 0; y < HEIGHT; y++) {
        for (int x = 0; x < WIDTH; x++) {
            const uint8_t *texel = given[y][WIDTH - 1 - x];
            for (int channel = 0; channel < 4; channel++)
                EXPECT(inverted[y][x][channel] == 255 - texel[channel]);
            EXPECT(fabsf(reds[y][x] * 255 - (float)texel[0]) < 0.01f);
        }
    }
    EXPECT(is_refused(invert_dispatch(kernel, grid, source, size, red, bytes), SEAM_ERROR_INVALID,
                      "\"bytes\" got an image of R32F, but takes only RGBA8"));
}

// The kernel reads what it has written, and runs twice to add to that.
void check_layers(void)
{
    static uint32_t given[DEPTH][HEIGHT][WIDTH];
    static float sums[DEPTH][HEIGHT][WIDTH][4], firsts[DEPTH][HEIGHT][WIDTH];
    const size_t count = sizeof given / sizeof(uint32_t);
    for (size_t i = 0; i < count; i++)
        ((uint32_t *)given)[i] = (uint32_t)i;
    seam_image_desc volume = flat(SEAM_FORMAT_R32U), stack = flat(SEAM_FORMAT_RGBA16F);
    seam_image_desc block = flat(SEAM_FORMAT_R16F);
    volume.depth = block.depth = stack.layers = DEPTH;
    seam_image *source = filled(volume, given), *halves = make_image(stack),
               *solid = make_image(block);
    OK(layers_create(device, &kernel));
    for (int pass = 0; pass < 2; pass++)
        OK(layers_dispatch(kernel, seam_grid3(WIDTH, HEIGHT, DEPTH), source, halves, solid));
    fetch(sums, SEAM_ELEMENT_FLOAT, 4, halves);
    fetch(firsts, SEAM_ELEMENT_FLOAT, 1, solid);
    for (size_t i = 0; i < count; i++) {
        const float *sum = (float *)sums + 4 * i;
        EXPECT(sum[0] == 2 * (float)i && sum[1] == -1);
        EXPECT(sum[2] == 2 * WIDTH && sum[3] == 2 * HEIGHT);
        EXPECT(((float *)firsts)[i] == sum[0] + DEPTH);
    }
}

void check_samplers(void)
{
    static uint8_t ramp[2][4] = {{0}, {200}}, other[2][4] = {{30}, {90}}, corner[2][4] = {{51}};
    static float results[3];
    seam_status status = between_create(device, &kernel);
    if (runs_on("cpu")) {
        EXPECT(is_refused(status, SEAM_ERROR_UNSUPPORTED, "has no code for cpu"));
        return;
    }
    OK(status);
    seam_image_desc two = {.format = SEAM_FORMAT_RGBA8, .width = 2, .height = 1};
    seam_image *idle = make_image(two);
    OK(between_dispatch(kernel, seam_grid1(1), idle, make_image(two), SEAM_FILTER_NEAREST,
                        SEAM_EDGE_ZERO, filled(two, corner), filled(two, ramp), SEAM_FILTER_LINEAR,
                        SEAM_EDGE_CLAMP, filled(two, other), SEAM_FILTER_NEAREST, SEAM_EDGE_REPEAT,
                        wrap(results, sizeof results), (float[]){0.375f, 0.5f}));
    OK(seam_finish(device));
    const float wanted[] = {50, 30, 51};
    for (int i = 0; i < 3; i++)
        EXPECT(fabsf(results[i] * 255 - wanted[i]) < 1.01f);
}
