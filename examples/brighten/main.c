// Write, dispatch, wait, read: brightens a picture on the best device, straight from the decoder's
// memory, then paints on it and does so again.
#include "../clock.h"
#include "kernels.h"
#include "picture.h"

#include <inttypes.h>
#include <memseam/memseam.h>
#include <stdio.h>
#include <stdlib.h>

static const uint32_t amount = 25;

static void check(seam_status status)
{
    if (status != SEAM_OK) {
        fprintf(stderr, "brighten: %s\n", seam_last_error());
        exit(1);
    }
}

static void run_frame(const char *name, seam_kernel *kernel, seam_buffer *to, seam_buffer *from)
{
    seam_device *device = seam_buffer_device(from);
    uint64_t up = seam_device_stat(device, SEAM_STAT_BYTES_UPLOADED);
    uint64_t down = seam_device_stat(device, SEAM_STAT_BYTES_DOWNLOADED);
    double start = now_seconds();

    uint32_t count = (uint32_t)(seam_buffer_size(from) / 4);
    seam_arg args[] = {seam_overwrites(seam_all(to)), seam_reads(seam_all(from)),
                       seam_value(&count, sizeof count), seam_value(&amount, sizeof amount)};
    check(seam_dispatch(kernel, seam_grid1(count), args, 4));
    check(seam_finish(device));

    printf("%-13s %.2f ms, %" PRIu64 " bytes up, %" PRIu64 " bytes down\n", name,
           (now_seconds() - start) * 1e3, seam_device_stat(device, SEAM_STAT_BYTES_UPLOADED) - up,
           seam_device_stat(device, SEAM_STAT_BYTES_DOWNLOADED) - down);
}

int main(int argc, char **argv)
{
    if (argc > 3 || (argc > 1 && argv[1][0] == '-')) {
        fputs("usage: brighten [PICTURE [OUTPUT]]\n"
              "PICTURE is a PNG or a JPEG; the default is a 4K gradient.\n"
              "OUTPUT is written as a PNG; the default is brightened.png.\n"
              "MEMSEAM_DEVICE chooses the device: cuda, metal, opencl, vulkan or cpu.\n",
              stderr);
        return 2;
    }
    picture image = argc > 1 ? picture_load(argv[1]) : picture_make_4k();
    const char *output = argc > 2 ? argv[2] : "brightened.png";

    seam_device *device;
    seam_kernel *kernel;
    seam_buffer *source, *result;
    check(seam_device_open(NULL, &device));
    check(seam_kernel_create(device, &brighten_kernel, &kernel));
    // With SEAM_TRACK, a device that needs its own copy is sent only the pages that changed.
    check(seam_buffer_wrap(device, image.pixels, image.size, SEAM_TRACK, &source));
    check(seam_buffer_alloc(device, image.size, 0, &result));
    picture bright = {image.width, image.height, image.size, seam_buffer_data(result)};
    printf("device:       %s (%s)\n", seam_device_name(device), seam_device_api(device));
    printf("picture:      %d x %d, %s\n", image.width, image.height, seam_buffer_explain(source));

    run_frame("first frame:", kernel, result, source);
    picture_check_brighter(image, bright.pixels, amount);

    picture_paint_stroke(image); // plain stores, with no call to memseam
    run_frame("with stroke:", kernel, result, source);
    picture_check_brighter(image, bright.pixels, amount);

    picture_save_png(bright, output);
    printf("Every byte is right. Wrote %s\n", output);

    check(seam_buffer_release(result));
    check(seam_buffer_release(source));
    free(image.pixels);
    seam_kernel_release(kernel);
    seam_device_close(device);
    return 0;
}
