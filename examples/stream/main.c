// A triple-buffered frame loop. Waiting for the oldest frame's ticket brings that frame home while
// the device works on the next and uploads the one after it.
#include "../clock.h"
#include "stream_kernels.h"

#include <memseam/memseam.h>
#include <stdio.h>
#include <stdlib.h>

enum {
    SLOTS = 3,
    FRAME_WORDS = 1920 * 1080
};

typedef struct slot {
    seam_buffer *in, *out;
    uint32_t *pixels;
    const uint32_t *result;
    seam_ticket ticket;
} slot;

static _Noreturn void die(const char *cause)
{
    fprintf(stderr, "stream: %s\n", cause);
    exit(1);
}

static void check(seam_status status)
{
    if (status != SEAM_OK)
        die(seam_last_error());
}

// Allocated buffers are pinned where the device has memory of its own, so the CPU copies nothing.
static slot new_slot(seam_device *device)
{
    slot made = {0};
    check(seam_buffer_alloc(device, FRAME_WORDS * sizeof(uint32_t), 0, &made.in));
    check(seam_buffer_alloc(device, FRAME_WORDS * sizeof(uint32_t), 0, &made.out));
    made.pixels = seam_buffer_data(made.in);
    made.result = seam_buffer_data(made.out);
    if (!made.pixels || !made.result)
        die(seam_last_error());
    return made;
}

static void produce(slot *to, seam_kernel *kernel, uint32_t frame)
{
    for (uint32_t i = 0; i < FRAME_WORDS; i++)
        to->pixels[i] = i + frame;
    uint32_t size = FRAME_WORDS * sizeof(uint32_t);
    seam_arg args[] = {seam_overwrites(seam_all(to->out)), seam_reads(seam_all(to->in)),
                       seam_value(&size, sizeof size)};
    check(seam_dispatch(kernel, seam_grid1(size / 16), args, 3));
    check(seam_submit(seam_buffer_device(to->in), &to->ticket));
}

static void consume(const slot *from, uint32_t frame)
{
    check(seam_wait(seam_buffer_device(from->out), from->ticket, SEAM_FOREVER));
    uint32_t wrong = 0;
    for (uint32_t i = 0; i < FRAME_WORDS; i++)
        wrong |= from->result[i] ^ ~(i + frame);
    if (wrong)
        die("a frame came back wrong");
}

int main(int argc, char **argv)
{
    char *end = "";
    long frames = argc > 1 ? strtol(argv[1], &end, 10) : 120;
    if (argc > 2 || *end || frames < 1 || frames > 1000000) {
        fputs("usage: stream [FRAMES]\n"
              "FRAMES is 1 to 1000000; the default is 120.\n"
              "MEMSEAM_DEVICE chooses the device: cuda, metal, opencl, vulkan or cpu.\n",
              stderr);
        return 2;
    }
    seam_device *device;
    seam_kernel *kernel;
    check(seam_device_open(NULL, &device));
    check(seam_kernel_create(device, &stream_invert_kernel, &kernel));
    slot slots[SLOTS];
    for (int i = 0; i < SLOTS; i++)
        slots[i] = new_slot(device);

    double start = now_seconds();
    for (uint32_t frame = 0; frame < (uint32_t)frames + SLOTS; frame++) {
        if (frame >= SLOTS)
            consume(&slots[frame % SLOTS], frame - SLOTS);
        if (frame < (uint32_t)frames)
            produce(&slots[frame % SLOTS], kernel, frame);
    }
    printf("%s (%s), %s buffers\n", seam_device_name(device), seam_device_api(device),
           seam_placement_name(seam_buffer_placement(slots[0].in)));
    printf("%ld frames of 1920 x 1080 at %.0f a second, with the host writing and checking every "
           "pixel\n",
           frames, (double)frames / (now_seconds() - start));

    for (int i = 0; i < SLOTS; i++) {
        check(seam_buffer_release(slots[i].in));
        check(seam_buffer_release(slots[i].out));
    }
    seam_kernel_release(kernel);
    seam_device_close(device);
    return 0;
}
