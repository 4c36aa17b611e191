// Usage: blur [OUT.ppm]
//
// Blurs a picture with one kernel, written in Slang, and compares the result with the CPU's.
#include "blur.slang.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#define WIDTH 150
#define HEIGHT 100
#define RADIUS 4
#define TAPS (2 * RADIUS + 1)

static uint8_t sharp[HEIGHT][WIDTH][3], soft[HEIGHT][WIDTH][3];

static void check(seam_status status)
{
    if (status == SEAM_OK)
        return;
    fprintf(stderr, "blur: %s\n", seam_last_error());
    exit(1);
}

static void paint_checks(void)
{
    for (int y = 0; y < HEIGHT; y++)
        for (int x = 0; x < WIDTH; x++)
            for (int channel = 0; channel < 3; channel++)
                sharp[y][x][channel] = ((x ^ y) >> (channel + 2) & 1) * 255;
}

static void blur_on(seam_device *device, const float weights[TAPS])
{
    seam_kernel *kernel;
    seam_buffer *in, *out;
    seam_image *picture, *blurred;
    seam_image_desc shape = {.format = SEAM_FORMAT_RGBA8, .width = WIDTH, .height = HEIGHT};
    seam_layout rgb = seam_interleaved(SEAM_ELEMENT_UNORM8, WIDTH, HEIGHT, 3);
    check(blur_create(device, &kernel));
    check(seam_buffer_wrap(device, sharp, sizeof sharp, 0, &in));
    check(seam_buffer_wrap(device, soft, sizeof soft, 0, &out));
    check(seam_image_create(device, &shape, &picture));
    check(seam_image_create(device, &shape, &blurred));

    check(seam_copy_to_image(seam_image_all(picture), seam_all(in), rgb));
    check(blur_dispatch(kernel, seam_grid2(WIDTH, HEIGHT), picture, blurred,
                        (int32_t[]){WIDTH, HEIGHT}, weights));
    check(seam_copy_from_image(seam_all(out), rgb, seam_image_all(blurred)));
    check(seam_finish(device));

    check(seam_image_release(picture));
    check(seam_image_release(blurred));
    check(seam_buffer_release(in));
    check(seam_buffer_release(out));
    seam_kernel_release(kernel);
}

static int clamp(int at, int size)
{
    return at < 0 ? 0 : at < size ? at : size - 1;
}

static float blur_one(int x, int y, int channel, const float weights[TAPS])
{
    float sum = 0;
    for (int v = 0; v < TAPS; v++) {
        for (int u = 0; u < TAPS; u++) {
            const uint8_t *pixel =
                sharp[clamp(y + v - RADIUS, HEIGHT)][clamp(x + u - RADIUS, WIDTH)];
            sum += weights[v] * weights[u] * (float)pixel[channel];
        }
    }
    return sum;
}

static bool save(const char *path)
{
    FILE *file = fopen(path, "wb");
    bool written = file && fprintf(file, "P6 %d %d 255\n", WIDTH, HEIGHT) > 0 &&
                   fwrite(soft, sizeof soft, 1, file) == 1;
    return file && fclose(file) == 0 && written;
}

int main(int argc, char **argv)
{
    float weights[TAPS] = {1.0f / 256}; // the binomial coefficients, over their sum
    for (int i = 1; i < TAPS; i++)
        weights[i] = weights[i - 1] * (float)(TAPS - i) / (float)i;
    paint_checks();

    seam_device *device;
    check(seam_device_open(NULL, &device));
    printf("Blurring %d x %d pixels on %s.\n", WIDTH, HEIGHT, seam_device_name(device));
    blur_on(device, weights);
    seam_device_close(device);

    int wrong = 0;
    for (int y = 0; y < HEIGHT; y++)
        for (int x = 0; x < WIDTH; x++)
            for (int channel = 0; channel < 3; channel++)
                wrong += fabsf((float)soft[y][x][channel] - blur_one(x, y, channel, weights)) > 1;
    printf("%d values differ from the CPU's by more than 1.\n", wrong);
    if (argc > 1 && !save(argv[1])) {
        perror(argv[1]);
        return 1;
    }
    return wrong > 0;
}
